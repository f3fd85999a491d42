"""Hypothesis as the search engine: it generates cases, and simplifies the structure of one that fails."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from random import Random
from typing import Any

from hypothesis import HealthCheck, Phase, Verbosity, configuration, given, seed, settings
from hypothesis.control import _current_build_context
from hypothesis.errors import Flaky, HypothesisWarning
from hypothesis.strategies import SearchStrategy

from ata_verify.conformance.histories import Case

_BATCH_SIZE = 10  # Hypothesis soon mutates its earlier cases instead of generating new ones, so batches are small.


class SearchBudgetExhausted(BaseException):
    """Ends a search. Hypothesis does not catch it, because it is not an ``Exception``."""


class _InternalError(BaseException):
    """Carries an error of the tester itself past Hypothesis, which would otherwise shrink it."""


class _CaseFailed(Exception):
    """Tells Hypothesis to shrink the current case."""


@contextmanager
def _silence_hypothesis() -> Iterator[None]:
    """Prevent Hypothesis from creating its cache directory, and from warning the user about this search."""
    home: Any = configuration.storage_directory(intent_to_write=False)
    configuration.set_hypothesis_home_dir(os.devnull)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", HypothesisWarning)
            yield
    finally:
        configuration.set_hypothesis_home_dir(getattr(home, "path", home))


# The search is independent of any enclosing @given test, whose nested_given health check would fail.
@_current_build_context.with_value(None)
def search_cases(cases: SearchStrategy[Case], is_failing: Callable[[Case], bool], rng: Random) -> None:
    """Try one batch of ``cases``, then simpler forms of one that fails, until ``is_failing`` raises."""

    @seed(rng.getrandbits(64))
    @settings(
        settings.get_profile("default"),
        max_examples=_BATCH_SIZE,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[Phase.generate, Phase.shrink],
        print_blob=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @given(cases)
    def search(case: Case) -> None:
        try:
            failed = is_failing(case)
        except Exception as error:
            raise _InternalError(error) from None
        if failed:
            raise _CaseFailed

    try:
        with _silence_hypothesis(), suppress(_CaseFailed, Flaky):
            search()
    except _InternalError as wrapper:
        raise wrapper.args[0] from wrapper.args[0].__cause__
