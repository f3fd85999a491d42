"""The symbolic counterpart of a ``Goal``."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from ata_verify.symbolic.algebra.rational_functions import RationalFunction
from ata_verify.symbolic.conditions import Clause
from ata_verify.symbolic.evaluation import Point
from ata_verify.symbolic.instance import SymbolicInstance
from ata_verify.symbolic.laws import SymbolicLaw

type Row = dict[int, RationalFunction]


@dataclass(frozen=True)
class Alternatives:
    """The alternatives of one parameter wherever ``clauses`` hold.

    ``laws`` has, for each alternative, the laws of the controls that may differ from the parameter's.
    ``B`` has their indices in a finite set, and is None in a continuous class.
    ``rows`` are further rows of the program, which belong to no single alternative.
    """

    laws: list[dict[int, SymbolicLaw]]
    clauses: list[Clause] = field(default_factory=list)
    B: tuple[int, ...] | None = None
    rows: list[Row] = field(default_factory=list)


class SymbolicGoal(ABC):
    """The goal of the parameter ``theta`` near ``point``.

    Attributes
    ----------
    answer : tuple[int, ...]
        The optimal controls, or those that a policy must name.
    costs : dict[int, RationalFunction]
        The columns of the program, with their costs.
    is_tied : bool
        Whether there is no program, because the answer is not unique.
    clauses : list[Clause]
        The condition under which these stay the same. If ``is_tied``, it is false, and the tie persists wherever its
        atoms keep their signs.
    """

    answer: tuple[int, ...]
    costs: Row
    is_tied: bool = False
    clauses: list[Clause]

    def __init__(self, instance: SymbolicInstance, theta: int, point: Point) -> None:
        self.instance = instance
        self.theta = theta
        self.point = point

    @abstractmethod
    def classify_parameter(self, other: int) -> tuple[bool, list[Clause]]:
        """Return whether the parameter ``other`` is an alternative, and the condition under which that stays so."""

    @abstractmethod
    def find_unstructured_alternatives(self) -> Alternatives:
        """Return the closest alternatives among all laws of a scalar family."""
