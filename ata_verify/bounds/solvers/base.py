"""The ``Solver`` base class."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

from ata_verify.bounds.closed_form import ClosedForm
from ata_verify.bounds.constants import Constant
from ata_verify.bounds.program_builder import ProgramBuilder
from ata_verify.model.goals import Goal
from ata_verify.model.instance import Instance
from ata_verify.optimization.solution import Solution


class Solver(ABC):
    """Proves the value of one goal's program for the parameters of one instance.

    A solver and its solutions are pickled for worker processes.

    Attributes
    ----------
    default_digits : int
        The number of proved digits if the caller gives none.
    """

    default_digits: ClassVar[int] = 15

    def __init__(self, programs: ProgramBuilder, digits: int) -> None:
        self.programs = programs
        self.instance = programs.instance
        self.goal = programs.goal
        self.digits = digits

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.programs, self.digits)

    @classmethod
    @abstractmethod
    def accepts(cls, instance: Instance, goal: Goal) -> bool:
        """Return whether this solver handles the class and the family of ``instance`` with ``goal``."""

    @abstractmethod
    def solve(self, theta: int) -> Solution:
        """Return a solution with ``upper − lower ≤ 10^−digits · upper``, or raise ``Undecided``."""

    def split_into_batches(self, thetas: list[int]) -> Iterable[list[int]]:
        """Return the units of parallel work. A parameter that is in no batch has the value 0."""
        return [[theta] for theta in thetas]

    def solve_batch(self, thetas: list[int]) -> dict[int, Solution]:
        """Return the solutions of one batch. A parameter that is omitted has the value 0."""
        return {theta: self.solve(theta) for theta in thetas}

    def build_constant(self, theta: int, solution: Solution) -> Constant:
        """Return the value of ``solution`` as a proved number."""
        return Constant(solution.lower, solution.upper, self.build_closed_form(theta, solution))

    def build_closed_form(self, theta: int, solution: Solution) -> ClosedForm | None:
        """Return the value of ``solution`` as an expression, if one is known."""
        return None
