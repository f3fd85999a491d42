"""The ``Goal`` base class.

Every asymptotic bound is the value of one covering program,

    min Σ cost(u)·c(u)   such that   Σ c(u)·I^u(θ, λ) ≥ 1 for every alternative λ,   c ≥ 0.

A goal supplies the columns u and their costs, and says which models λ are alternatives to θ.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from flint import fmpq

from ata_verify.arithmetic.array_types import Floats, Indices
from ata_verify.model.confusion_sets import ConfusionIndex, ParameterGroups
from ata_verify.model.parameter_table import ParameterTable

_ZERO = Fraction(0)


@dataclass(frozen=True, slots=True)
class Region:
    """The models λ whose mean rewards satisfy Σ coefficients[k]·R_λ(controls[k]) < limit.

    The controls of ``Goal.get_pinned_controls`` also keep the law that they have under θ.

    Attributes
    ----------
    controls : tuple of int
        The indices of one or two controls. A certificate names the region by them, in this order.
    coefficients : tuple of int
        1 for a control whose mean reward must fall, and -1 for one whose mean reward must rise.
    limit : Fraction
        The right-hand side of the strict inequality.
    """

    controls: tuple[int, ...]
    coefficients: tuple[int, ...]
    limit: Fraction

    @classmethod
    def above(cls, control: int, level: Fraction) -> Self:
        """Return the region R_λ(control) > level."""
        return cls((control,), (-1,), -level)

    @classmethod
    def below(cls, control: int, level: Fraction) -> Self:
        """Return the region R_λ(control) < level."""
        return cls((control,), (1,), level)

    @classmethod
    def swap(cls, higher: int, lower: int) -> Self:
        """Return the region R_λ(lower) > R_λ(higher)."""
        return cls((higher, lower), (1, -1), _ZERO)

    @property
    def control(self) -> int:
        """The control of a region that has only one."""
        (control,) = self.controls
        return control

    @property
    def level(self) -> Fraction:
        """The mean reward that ``control`` crosses."""
        (coefficient,) = self.coefficients
        return self.limit if coefficient > 0 else -self.limit


class IndexedCosts(NamedTuple):
    """Costs as exact ``values`` and as ``floats``, and the index among them by parameter and column."""

    values: list[fmpq]
    floats: Floats
    indices: Indices


class Goal(ABC):
    """What a policy must achieve, and hence which models it must distinguish from the truth θ.

    Attributes
    ----------
    name : str
        The identifier of the goal.
    symbol : str
        The symbol of the program's value.
    allocation_symbol, allocation_latex : str
        The symbol of the normalized solution c / Σc, as text and in LaTeX.
    quantity : str
        The quantity that the value bounds from below.
    scale : str
        The factor that multiplies the value in that bound.
    statement : str
        The bound as a sentence.
    answer_label : str
        The heading for the controls of ``get_answer``.
    is_exploration : bool
        Whether a policy stops and answers. Every control then has a unit cost, and none is pinned.
    compares_controls : bool
        Whether each region compares two controls. Otherwise it compares one control with a constant.
    keywords : tuple of str
        The keywords of ``solve`` that belong to this goal.
    delta : Fraction or None
        The error probability for which results also bound the number of samples.
    """

    name: ClassVar[str]
    symbol: ClassVar[str]
    allocation_symbol: ClassVar[str]
    allocation_latex: ClassVar[str]
    quantity: ClassVar[str]
    scale: ClassVar[str]
    statement: ClassVar[str]
    answer_label: ClassVar[str] = "best"
    is_exploration: ClassVar[bool] = False
    compares_controls: ClassVar[bool] = False
    keywords: ClassVar[tuple[str, ...]] = ()
    delta: Fraction | None = None

    @classmethod
    def from_keywords(cls, **keywords: Any) -> Self:
        """Build the goal from the users' values of its ``keywords``, or raise ``InputError``."""
        return cls()

    def to_dict(self) -> dict[str, Any]:
        """Return the goal as certificates and JSON results state it."""
        return {"name": self.name}

    def describe(self) -> str:
        """Return the name with its setting, such as ``top-m 2``."""
        return " ".join(map(str, self.to_dict().values()))

    def validate_table(self, table: ParameterTable) -> None:  # noqa: B027 (most goals suit every table)
        """Raise ``InputError`` if the goal has no meaning for the controls of ``table``."""

    def find_tied_parameters(self, table: ParameterTable) -> Indices:
        """Return the parameters that have no bound because their answer is not unique."""
        return np.empty(0, dtype=np.intp)

    def describe_tie(self, table: ParameterTable, theta: int) -> str:
        """Return a clause that explains why ``theta`` is among ``find_tied_parameters``."""
        raise NotImplementedError

    def get_pinned_controls(self, table: ParameterTable, theta: int) -> Indices:
        """Return the controls that have no column. Every alternative has θ's law on them."""
        return np.setdiff1d(np.arange(len(table.controls)), self.get_columns(table, theta))

    @abstractmethod
    def format_region(self, region: Region, controls: Sequence[str]) -> str:
        """Return the name of ``region`` in results, given the names of the ``controls``."""

    @property
    def rate_unit(self) -> str:
        """The unit of the rates c(u)."""
        return f"uses per {self.scale}"

    @abstractmethod
    def get_answer(self, table: ParameterTable, theta: int) -> Indices:
        """Return the controls that a policy must identify under ``theta``."""

    @abstractmethod
    def get_columns(self, table: ParameterTable, theta: int) -> Indices:
        """Return the controls that have a rate c(u) in the program of ``theta``, in increasing order."""

    @abstractmethod
    def get_costs(self, table: ParameterTable, theta: int, controls: Indices) -> tuple[list[fmpq], Floats]:
        """Return the cost of one use of each of ``controls`` under ``theta``, exactly and as floats."""

    def index_costs(self, table: ParameterTable, thetas: Indices, controls: Indices) -> IndexedCosts:
        """Return ``get_costs`` of each of ``thetas`` and its row of ``controls``. An override shares equal costs."""
        rows = [self.get_costs(table, theta, row) for theta, row in zip(thetas.tolist(), controls, strict=True)]
        values = [cost for costs, _ in rows for cost in costs]
        floats = np.concatenate([floats for _, floats in rows])
        return IndexedCosts(values, floats, np.arange(controls.size).reshape(controls.shape))

    def group_parameters(self, confusions: ConfusionIndex) -> ParameterGroups:
        """Group the parameters that have the same columns and alternatives. By default each one is alone."""
        count = len(confusions.table.parameters)
        return ParameterGroups(np.arange(count), np.full(count, count - 1))

    @abstractmethod
    def get_regions(self, table: ParameterTable, theta: int) -> list[Region]:
        """Return the regions whose union is the set of alternatives to ``theta``."""

    @abstractmethod
    def find_alternatives(self, confusions: ConfusionIndex, theta: int) -> Indices:
        """Return the parameters of ``confusions.table`` that lie in some region of ``theta``, in increasing order."""
