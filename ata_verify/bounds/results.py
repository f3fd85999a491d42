"""The results of ``solve``, with their JSON, certificate and notebook forms."""

import heapq
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, ValuesView
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import chain
from typing import Any

from ata_verify.arithmetic.decimals import format_rational, format_rounded_ratio
from ata_verify.arithmetic.proved_number import ProvedNumber
from ata_verify.bounds import summaries
from ata_verify.bounds.solved_parameter import SolvedParameter
from ata_verify.errors import format_value
from ata_verify.formatting import format_list
from ata_verify.html_table import MAX_LIST_ITEMS, MAX_ROWS, format_html_table
from ata_verify.model.confusion_sets import get_names
from ata_verify.model.goals import Goal
from ata_verify.model.instance import Instance
from ata_verify.optimization.solution import Solution
from ata_verify.result_table import Cell, Endpoint, ResultTable, Tabular, join_names

_MAX_HTML_FORM_LENGTH = 2000


@dataclass(frozen=True, eq=False, repr=False)
class Bound(SolvedParameter, Tabular):
    """The asymptotic bound of one parameter θ. Controls and parameters appear by name.

    An *alternative* is a member of B(θ). In a continuous class it is named after the control that it raises.

    Examples
    --------
    >>> import ata_verify as av
    >>> bound = av.solve(av.Instance([[1, 0], [1, 2]], family="gaussian", variance=1))["t0"]
    >>> bound.optimal, bound.B, bound.alpha, float(bound.constant)
    (('u0',), ('t1',), {'u1': Fraction(1, 1)}, 0.5)
    """

    def to_claim(self) -> dict[str, Any]:
        """Return this bound as a claim of a certificate."""
        if self.goal.is_exploration:
            return self._build_goal_claim("finite-alternatives") | {"dual": format_values(self.dual)}
        return {
            "kind": "asymptotic",
            "parameter": self.name,
            **_format_interval(self.solution),
            "rates": format_values(self.rates),
            "dual": format_values(self.dual),
        }

    def _build_goal_claim(self, kind: str) -> dict[str, Any]:
        """Return the fields that all claims with an explicit goal share."""
        return {
            "kind": kind,
            "parameter": self.name,
            "goal": self.goal.to_dict(),
            **_format_interval(self.solution),
            **self._format_samples(),
            "rates": format_values(self.rates),
        }

    def _format_samples(self) -> dict[str, Any]:
        if (samples := self.samples) is None:
            return {}
        return {"samples": {"delta": format_rational(samples.delta), "lower": format_rational(samples.lower)}}

    def to_dict(self, *, max_form_length: int | None = None) -> dict[str, Any]:
        """Return the JSON form. A closed form of more than ``max_form_length`` characters is omitted."""
        unstructured = self.unstructured
        sets = {}
        if confusions := self.sets:
            U_S = get_names(self.instance.controls, confusions.U_S)
            sets = {"B": confusions.B_names, "S": confusions.S_names, "U_S": U_S}
        return {
            "name": self.name,
            **({"goal": self.goal.to_dict()} if self.goal.is_exploration else {}),
            "optimal": self.optimal,
            **sets,
            "gaps": format_values(self.gaps),
            "constant": {**_format_interval(self.constant), "exact": self._format_exact(max_form_length)},
            **self._format_samples(),
            "alpha": self._map_shares(partial(format_rounded_ratio, digits=self.digits + 1), "0"),
            "alpha_unique": self.alpha_unique,
            "rates": format_values(self.rates),
            "binding": self.binding,
            "unstructured": None if unstructured is None else _format_interval(unstructured),
            "relies_on": self.relies_on,
        }

    def to_table(self) -> ResultTable:
        """Return a table with one row."""
        return _build_table(self.instance, self.goal, [self], self.digits)

    def list_alternatives(self, max_items: int) -> list[tuple[str, str]]:
        """Return labelled lines that describe the alternatives, with at most ``max_items`` items on each."""
        return summaries.list_sets(self, max_items)

    def _format_exact(self, max_length: int | None) -> str | None:
        form = self.constant.closed_form
        if form is None:
            return None
        is_short_enough = max_length is None or (form.is_short and len(form.text) <= max_length)
        return form.text if is_short_enough else None

    def __repr__(self) -> str:
        return f"<Bound {self.name!r}: {self.constant!r}>"

    def _repr_html_(self) -> str:
        rows = [
            (_get_answer_header(self.goal).capitalize(), format_list(self.optimal, MAX_LIST_ITEMS)),
            *summaries.list_closed_form(self, "Closed form (derived)", _MAX_HTML_FORM_LENGTH),
            *summaries.list_facts(self, MAX_LIST_ITEMS),
            *self.list_alternatives(MAX_LIST_ITEMS),
        ]
        return format_html_table(f"{self.name}: {self.goal.symbol} ≈ {summaries.format_constant(self)}", [], rows)


class _ResultValues[Result](ValuesView[Result]):
    """A view that iterates as fast as ``dict.values`` and, unlike it, can be pickled."""

    _mapping: dict[str, Result]

    def __iter__(self) -> Iterator[Result]:
        return iter(self._mapping.values())


@dataclass(frozen=True, eq=False, repr=False)
class ParameterResults[Result](Mapping[str, Result], Tabular):
    """A read-only mapping from the parameter names of one instance to results."""

    instance: Instance
    digits: int
    _results: dict[str, Result]

    def __getitem__(self, name: str) -> Result:
        return self._results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def values(self) -> ValuesView[Result]:
        """Return the results, in the order of the names."""
        return _ResultValues(self._results)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} for {len(self)} of {self.instance!r}>"

    @abstractmethod
    def _repr_html_(self) -> str: ...

    def _format_html(
        self,
        headers: Sequence[str],
        format_row: Callable[[Result], Sequence[str]],
        get_value: Callable[[Result], Fraction],
        note: str,
    ) -> str:
        """Format a row for each result or, if there are too many, for those with the largest ``get_value``."""
        results = list(self.values())
        if len(results) > MAX_ROWS:
            results = heapq.nlargest(MAX_ROWS, results, key=get_value)
            note += f" Showing the {MAX_ROWS} largest of {len(self):,}; index by name for any other."
        return format_html_table(self.instance.describe(), headers, map(format_row, results), note)


@dataclass(frozen=True, eq=False, repr=False)
class Bounds(ParameterResults[Bound]):
    """A read-only mapping from parameter names to their ``Bound``.

    Attributes
    ----------
    instance : Instance
        The instance that was solved.
    digits : int
        The number of proved digits.
    goal : Goal
        The goal, which supplies the words and symbols for these results.
    tied : tuple of str
        The parameters that have no bound because their answer is not unique.
    """

    goal: Goal
    tied: tuple[str, ...] = ()

    def __getitem__(self, name: str) -> Bound:
        if name not in self._results and name in self.tied:
            reason = self.goal.describe_tie(self.instance, self.instance.get_parameter_index(name))
            raise KeyError(f"{format_value(name)} has no bound: {reason}")
        return self._results[name]

    def to_table(self) -> ResultTable:
        """Return a row for each parameter. Those in ``tied`` come last, and have only a name."""
        table = _build_table(self.instance, self.goal, self.values(), self.digits)
        tied_rows = ([name, *[None] * (len(table.columns) - 1)] for name in self.tied)
        return replace(table, rows=chain(table.rows, tied_rows))

    def _repr_html_(self) -> str:
        goal = self.goal
        headers = ["θ", _get_answer_header(goal), f"{goal.symbol} ≈", "closed form", f"{goal.allocation_symbol} ≈"]
        if goal.delta is not None:
            headers.append(f"{goal.quantity} ≥")
        if self.instance.model_class.is_finite and not goal.is_exploration:
            headers.append("B")
        note = " ".join([goal.statement, *summaries.format_tie_note(self.tied)])
        return self._format_html(headers, _format_row, lambda bound: bound.solution.upper, note)


def _get_answer_header(goal: Goal) -> str:
    return goal.answer_label if goal.is_exploration else "optimal"


def _build_table(instance: Instance, goal: Goal, bounds: Iterable[Bound], digits: int) -> ResultTable:
    def build_row(bound: Bound) -> list[Cell]:
        lower, upper = bound.constant.lower, bound.constant.upper
        alpha, rates, unstructured = bound.alpha or {}, bound.rates, bound.unstructured
        return [
            bound.name,
            join_names(bound.optimal),
            (lower + upper) / 2,
            Endpoint(lower, "down"),
            Endpoint(upper, "up"),
            None if unstructured is None else (unstructured.lower + unstructured.upper) / 2,
            *([] if bound.samples is None else [Endpoint(bound.samples.lower, "down")]),
            *(alpha.get(control) for control in instance.controls),
            *(Endpoint(rates.get(control, Fraction(0)), "up") for control in instance.controls),
        ]

    samples = [] if goal.delta is None else ["samples"]
    per_control = [f"{quantity}:{control}" for quantity in ("alpha", "rate") for control in instance.controls]
    columns = ["parameter", "optimal", "constant", "lower", "upper", "unstructured", *samples, *per_control]
    return ResultTable(columns, map(build_row, bounds), digits + 2)


def _format_row(bound: Bound) -> list[str]:
    form = bound.constant.closed_form
    simplified = form.simplified if form else None
    cells = [
        bound.name,
        format_list(bound.optimal, 3),
        summaries.format_constant(bound),
        simplified or "",
        summaries.format_allocation(bound),
    ]
    if (samples := bound.samples) is not None:
        cells.append(summaries.format_samples(samples))
    return cells if bound.B is None else [*cells, format_list(bound.B)]


def _format_interval(constant: ProvedNumber | Solution) -> dict[str, str]:
    return {"lower": format_rational(constant.lower), "upper": format_rational(constant.upper)}


def format_values(values: Mapping[str, Fraction]) -> dict[str, str]:
    """Format each value as exact text, for JSON."""
    return {name: format_rational(value) for name, value in values.items()}
