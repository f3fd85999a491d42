"""The result classes of ``formulas``."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import sympy

from ata_verify.arithmetic.decimals import format_rational, round_decimal
from ata_verify.arithmetic.precision import synchronized
from ata_verify.arithmetic.proved_number import Endpoints, ProvedNumber
from ata_verify.errors import InputError
from ata_verify.model.goals import Goal
from ata_verify.model.instance import Instance
from ata_verify.symbolic.algebra.real_numbers import AlgebraicNumber, RealNumber
from ata_verify.symbolic.conditions import Clause, get_atoms
from ata_verify.symbolic.evaluation import Point
from ata_verify.symbolic.limits import MAX_JSON_ALPHA_LENGTH
from ata_verify.symbolic.output.notation import Notation
from ata_verify.symbolic.output.printing import format_connective, serialize_expression
from ata_verify.symbolic.simplex import Vertex

DIGITS = 20
_PLOT_DIGITS = 6
_MAX_REFINEMENT_BITS = 4096

type Branches = list[list[list[Any]]]


class SweepRange(NamedTuple):
    """The closed range [lower, upper] of a symbol."""

    symbol: str
    lower: Fraction
    upper: Fraction


@dataclass(frozen=True, eq=False)
class Breakpoint(ProvedNumber):
    """A value of the swept symbol at which a piece starts or stops.

    Attributes
    ----------
    lower, upper : Fraction
        Proved bounds on the value.
    exact_text : str or None
        The value as text if it is proved algebraic, and None if it is only bracketed.
    formula : sympy.Expr or None
        The value in the other symbols, if a single equation of degree 1 or 2 determines it.
    equation : sympy.Eq or None
        The equation that the value solves, if a single one determines it.
    """

    _number: RealNumber = field(repr=False, compare=False)
    lower: Fraction
    upper: Fraction
    exact_text: str | None
    formula: sympy.Expr | None = None
    equation: sympy.Eq | None = None

    @cached_property
    def exact(self) -> sympy.Expr | None:
        """``exact_text`` as a SymPy number."""
        return None if self.exact_text is None else sympy.sympify(self.exact_text)

    @synchronized
    def _enclose(self, bits: int) -> Endpoints | None:
        return self._number.get_bounds(bits) if bits <= _MAX_REFINEMENT_BITS else None

    def _find_rational(self) -> Fraction | None:
        return self._number.rational if isinstance(self._number, AlgebraicNumber) else None

    @synchronized
    def _prove_equal(self, other: ProvedNumber) -> bool:
        return isinstance(other, Breakpoint) and self._number.prove_equal(other._number)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form."""
        return {
            "kind": "bracketed" if self.exact_text is None else "exact",
            "exact": self.exact_text,
            "lower": format_rational(self.lower),
            "upper": format_rational(self.upper),
            "formula": None if self.formula is None else serialize_expression(self.formula),
            "equation": None if self.equation is None else serialize_expression(self.equation),
        }


@dataclass(frozen=True)
class Interval:
    """An interval of the swept symbol; a single value if ``start is stop``.

    Attributes
    ----------
    start, stop : Breakpoint
        The endpoints.
    has_start, has_stop : bool
        Whether each endpoint belongs to the interval.
    """

    start: Breakpoint
    stop: Breakpoint
    has_start: bool
    has_stop: bool

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form."""
        return {
            "from": self.start.to_dict() | {"included": self.has_start},
            "to": self.stop.to_dict() | {"included": self.has_stop},
        }


@dataclass(frozen=True)
class NamedForm:
    """A piece written with a name for each divergence.

    Attributes
    ----------
    constant, alpha
        As in ``Piece``.
    branches : list[list[list[sympy.Rel]]]
        The condition, as ``[branch][clause][relation]``: in some branch, every clause has a true relation.
    divergences : dict[sympy.Symbol, sympy.Expr]
        The definition of each name.
    totals : dict[sympy.Symbol, sympy.Expr]
        The name and the definition of the sum of the rates, if it is too long to repeat in each value of ``alpha``.
    """

    constant: sympy.Expr
    alpha: dict[str, sympy.Expr] | None
    branches: Branches
    divergences: dict[sympy.Symbol, sympy.Expr]
    totals: dict[sympy.Symbol, sympy.Expr]


@dataclass(frozen=True, eq=False)
class Piece:
    """Formulas for C and α that are proved wherever ``condition`` holds.

    Attributes
    ----------
    intervals : tuple[Interval, ...]
        The intervals of a sweep that the piece covers; empty at a point.
    """

    _instance: Instance
    _goal: Goal
    _notation: Notation
    _vertices: tuple[Vertex, ...]
    _branches: list[tuple[Clause, ...]]
    intervals: tuple[Interval, ...] = ()

    @cached_property
    @synchronized  # The pieces of a sweep share one notation, which numbers divergences on first use.
    def named(self) -> NamedForm:
        """The piece with named divergences, which is shorter to read."""
        vertex = self._vertices[0]
        notation = self._notation.with_point(vertex.point)
        constant = notation.convert_sum(vertex.terms)
        proportions, totals = notation.convert_proportions(vertex.rates)
        alpha = None
        if proportions:
            alpha = {self._instance.controls[u]: proportions.get(u, sympy.S.Zero) for u in vertex.columns}
        for other in self._vertices:
            notation.with_point(other.point).name_divergences(get_atoms(other.clauses))
        branches = _map_branches(notation.convert_literal, self._branches)
        relations = [relation for branch in branches for clause in branch for relation in clause]
        divergences = notation.get_definitions([constant, *proportions.values(), *totals.values(), *relations])
        return NamedForm(constant, alpha, branches, divergences, totals)

    @cached_property
    def constant(self) -> sympy.Expr:
        """The constant C, or T* for an exploration goal."""
        return self._notation.inline_divergences(self.named.constant)

    @cached_property
    def alpha(self) -> dict[str, sympy.Expr] | None:
        """An optimal α over the suboptimal controls, or w* over all controls; None if no exploration is needed."""
        if self.named.alpha is None:
            return None
        inline = self._notation.inline_divergences
        totals = {symbol: inline(total) for symbol, total in self.named.totals.items()}
        return {control: inline(value).xreplace(totals) for control, value in self.named.alpha.items()}

    @cached_property
    @synchronized
    def _guarded_branches(self) -> Branches:
        """``named.branches``, with relations that can be evaluated at any real point."""
        return _map_branches(self._notation.guard_relation, self.named.branches)

    @cached_property
    def condition(self) -> sympy.logic.boolalg.Boolean:
        """Where the formulas hold: the entries are valid, B is the same, and the basis is feasible and optimal."""
        branches = _map_branches(self._notation.inline_divergences, self._guarded_branches)
        return sympy.Or(*(sympy.And(*(sympy.Or(*clause) for clause in branch)) for branch in branches))

    @property
    def optimal(self) -> tuple[str, ...] | None:
        """The controls with the best mean, or an exploration goal's answer; None if they change within the piece."""
        return _get_common_names({vertex.answer for vertex in self._vertices}, self._instance.controls)

    @property
    def B(self) -> tuple[str, ...] | None:
        """The alternatives B(θ); None in a continuous class, or if it changes within the piece."""
        return _get_common_names({vertex.B for vertex in self._vertices}, self._instance.parameters)

    def sample_constant(self, interval: Interval, step_count: int = 100) -> list[tuple[Fraction, Fraction]]:
        """Return pairs of the swept symbol and C to six digits, at ``step_count`` equal steps across ``interval``."""

        def evaluate(x: RealNumber | Fraction) -> Fraction:
            return enclose_constant(self._vertices[0], x, _PLOT_DIGITS)[0]

        lower, upper = interval.start.upper, interval.stop.lower
        if interval.start is interval.stop:
            return [(lower, evaluate(interval.start._number))]
        if lower >= upper:
            return []
        first_step = 0 if interval.has_start else 1
        last_step = step_count if interval.has_stop else step_count - 1
        grid = [lower + (upper - lower) * Fraction(step, step_count) for step in range(first_step, last_step + 1)]
        return [(x, evaluate(x)) for x in grid]

    @synchronized
    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form, in which every expression is self-contained."""
        named = self.named
        serialize = self._notation.serialize_inlined
        total_length = sum(len(serialize(symbol)) for symbol in named.totals)
        if total_length * len(self._vertices[0].rates) > MAX_JSON_ALPHA_LENGTH:
            raise InputError(
                f"alpha would take over {MAX_JSON_ALPHA_LENGTH:,} characters of JSON, since each value repeats the sum "
                "of all the rates; use the text output or Piece.alpha"
            )
        branch_texts = [
            format_connective("And", [format_connective("Or", clause) for clause in branch])
            for branch in _map_branches(self._notation.serialize_guarded, named.branches)
        ]
        document: dict[str, Any] = {
            "constant": serialize(named.constant),
            "condition": format_connective("Or", branch_texts),
            "alpha": named.alpha and {control: serialize(value) for control, value in named.alpha.items()},
            "optimal": self.optimal,
            "B": self.B,
        }
        if self.intervals:
            document["intervals"] = [interval.to_dict() for interval in self.intervals]
        return document

    def __repr__(self) -> str:
        return f"<Piece: {self._goal.symbol} = {self.named.constant}>"


@synchronized  # It refines breakpoints, and extends caches that all pieces share.
def enclose_constant(vertex: Vertex, x: RealNumber | Fraction, digits: int = DIGITS) -> tuple[Fraction, Fraction]:
    """Return decimal bounds on C at the coordinate ``x`` of the vertex's line, where its condition must hold."""
    value = Point(vertex.point.line, x).enclose_sum(vertex.terms, 4 * digits + 8)
    return round_decimal(value, digits, "down"), round_decimal(value, digits, "up")


def _map_branches(function: Callable[[Any], Any], branches: list[Any]) -> Branches:
    return [[[function(item) for item in clause] for clause in branch] for branch in branches]


def _get_common_names(index_tuples: set[Any], names: tuple[str, ...]) -> tuple[str, ...] | None:
    indices, *others = index_tuples
    return None if others or indices is None else tuple(names[index] for index in indices)


@dataclass(frozen=True)
class Formula:
    """The constant of one parameter, as a piecewise formula.

    Attributes
    ----------
    name : str
        The name of the parameter.
    pieces : tuple[Piece, ...]
        One piece at a point. In a sweep they are in increasing order, and with ``undefined`` they cover the range.
    value : tuple[Fraction, Fraction] or None
        At a point, a lower and an upper bound on C.
    breakpoints : tuple[Breakpoint, ...]
        The endpoints of intervals in the interior of the range.
    undefined : tuple[Interval, ...]
        The intervals on which the entries are not a valid instance, or an exploration goal's answer is tied.
    """

    name: str
    pieces: tuple[Piece, ...]
    value: tuple[Fraction, Fraction] | None = None
    breakpoints: tuple[Breakpoint, ...] = ()
    undefined: tuple[Interval, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form."""
        document: dict[str, Any] = {"name": self.name, "pieces": [piece.to_dict() for piece in self.pieces]}
        if self.value:
            lower, upper = self.value
            document["value"] = {"lower": format_rational(lower), "upper": format_rational(upper)}
        else:
            document["breakpoints"] = [point.to_dict() for point in self.breakpoints]
            document["undefined"] = [interval.to_dict() for interval in self.undefined]
        return document


@dataclass(frozen=True, eq=False)
class Formulas(Mapping[str, Formula]):
    """A ``Formula`` for each selected parameter, by name.

    Attributes
    ----------
    instance : Instance
        The instance at one valid point.
    settings : dict[str, Fraction]
        The values of the symbols that are not swept.
    sweep : SweepRange or None
        The swept symbol and its range.
    goal : Goal
        The goal.
    tied : tuple[str, ...]
        At a point, the parameters that have no formula because their answer is not unique.
    """

    instance: Instance
    settings: dict[str, Fraction]
    sweep: SweepRange | None
    _by_name: dict[str, Formula] = field(repr=False)
    goal: Goal
    tied: tuple[str, ...]

    def __getitem__(self, name: str) -> Formula:
        return self._by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form."""
        sweep = None
        if self.sweep:
            symbol, lower, upper = self.sweep
            sweep = {"symbol": symbol, "from": format_rational(lower), "to": format_rational(upper)}
        goal_keys = {"goal": self.goal.to_dict(), "tied": list(self.tied)} if self.goal.is_exploration else {}
        return goal_keys | {
            "set": {symbol: format_rational(value) for symbol, value in self.settings.items()},
            "sweep": sweep,
            "parameters": [formula.to_dict() for formula in self._by_name.values()],
        }
