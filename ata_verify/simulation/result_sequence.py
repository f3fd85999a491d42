"""The base class of the collections that ``simulate`` returns."""

from collections.abc import Iterator
from typing import Protocol

from ata_verify.caller_syntax import format_option
from ata_verify.errors import InputError
from ata_verify.result_table import Tabular

_MAX_RESULTS_IN_REPR = 12


class PolicyResult(Protocol):
    """The estimates for one policy under one true parameter."""

    @property
    def policy(self) -> str:
        """The name of the policy."""

    @property
    def parameter(self) -> str:
        """The name of the true parameter."""


class ResultSequence[R: PolicyResult](Tabular):
    """A sequence of ``results``, ordered by parameter and then by policy."""

    results: tuple[R, ...]

    @property
    def policies(self) -> tuple[str, ...]:
        """The names of the policies."""
        return tuple(dict.fromkeys(result.policy for result in self.results))

    @property
    def by_parameter(self) -> dict[str, list[R]]:
        """The results under each true parameter."""
        groups: dict[str, list[R]] = {}
        for result in self.results:
            groups.setdefault(result.parameter, []).append(result)
        return groups

    def __iter__(self) -> Iterator[R]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def _format_repr(self, heading: str) -> str:
        lines = [heading, *map(repr, self.results[:_MAX_RESULTS_IN_REPR])]
        if len(self) > _MAX_RESULTS_IN_REPR:
            lines.append("...")
        return "<" + "\n  ".join(lines) + ">"


def resolve_per_run(per_run: bool | None, *, has_runs: bool) -> bool:
    """Return whether a table has a row for each run. ``per_run=None`` selects that if the runs were kept."""
    if per_run and not has_runs:
        raise InputError(f"the runs were not kept; simulate with {format_option('per_run', True)}")
    return has_runs and per_run is not False
