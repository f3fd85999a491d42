"""A conformance test as a list of named checks, for a test suite."""

from collections.abc import Callable
from functools import cache
from typing import Any
from unittest import SkipTest

from ata_verify.conformance.api import conform
from ata_verify.conformance.report import Report
from ata_verify.conformance.rules.registry import select_rule
from ata_verify.policies.protocol import Factory


class Check:
    """A callable that raises ``AssertionError`` if its clause is broken, and ``SkipTest`` if another one is."""

    def __init__(self, name: str, get_report: Callable[[], Report]) -> None:
        self.__name__ = name  # pytest names a parametrised test after this.
        self._get_report = get_report

    def __call__(self) -> None:
        __tracebackhide__ = True
        report = self._get_report()
        failed_checks = _list_failed_checks(report)
        if self.__name__ in failed_checks:
            raise AssertionError(str(report))
        if report.failure:
            raise SkipTest(f"the test ended at a fault in {failed_checks[-1]}")

    def __repr__(self) -> str:
        return self.__name__


def _list_failed_checks(report: Report) -> list[str]:
    failures = filter(None, (report.failure, report.further_failure))
    if names := ["protocol" if failure.protocol else failure.clause for failure in failures]:
        return names
    if report:
        return []
    return ["variants" if report.verdict == "variant" else "coverage"]


def checks(policy: str | Factory | None = None, rule: str | None = None, **keywords: Any) -> list[Check]:
    """Return one named check for each clause of a rule, and for ``protocol``, ``variants`` and ``coverage``.

    The checks share one call of ``conform``, made by the first that runs. One fault therefore fails one check, and the
    others are skipped.

    Parameters
    ----------
    policy, rule, **keywords
        The arguments of ``conform``.

    Returns
    -------
    list of Check
        Callables without arguments, for ``pytest.mark.parametrize``.

    Raises
    ------
    InputError
        If the rule or one of its options is invalid.

    Examples
    --------
    >>> checks("ucb", rule="ucb")
    [protocol, start, index, variants, coverage]
    """
    names = ("protocol", *select_rule(policy, rule, keywords.get("options")).clauses, "variants", "coverage")
    get_report = cache(lambda: conform(policy, rule, **keywords))
    return [Check(name, get_report) for name in names]
