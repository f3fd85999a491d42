"""A deterministic limit on the work of a derivation.

Each expensive step charges an estimate of its cost, in units of about a microsecond, computed from the sizes of its
operands. A step behind a process-wide cache is charged by its caller, so that earlier calls do not change the outcome.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


class WorkLimitExceeded(Exception):
    """The active ``WorkBudget`` is exhausted."""


@dataclass
class WorkBudget:
    """A ``limit`` on units of work, of which ``used`` have been charged."""

    limit: int
    used: int = 0


_active_budget: ContextVar[WorkBudget | None] = ContextVar("work_budget", default=None)


@contextmanager
def limit_work(limit: int) -> Iterator[WorkBudget]:
    """Make ``charge_work`` raise ``WorkLimitExceeded`` after ``limit`` units, inside a ``with`` block."""
    budget = WorkBudget(limit)
    with _active_budget.set(budget):
        yield budget


def charge_work(units: int) -> None:
    """Charge ``units`` to the active budget, if there is one."""
    if budget := _active_budget.get():
        budget.used += units
        if budget.used > budget.limit:
            raise WorkLimitExceeded
