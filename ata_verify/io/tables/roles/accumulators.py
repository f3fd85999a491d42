"""Exact running totals for each pair of a parameter and a control."""

import decimal
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

from ata_verify.caller_syntax import format_option
from ata_verify.conversion import fields
from ata_verify.conversion.scalars import MAX_DIGITS, format_literal, is_rational_literal, parse_rational
from ata_verify.errors import InputError, format_value
from ata_verify.model.families import Family

type Pair = tuple[str, str]
type Number = Decimal | Fraction

EXACT_CONTEXT = decimal.Context(prec=decimal.MAX_PREC)
"""Sums and products of decimals are exact in this context, and much faster than those of fractions."""


@dataclass(frozen=True)
class Batch:
    """Distinct rows. Row i has the cells ``columns[...][i]``, and occurs ``weights[i]`` times.

    ``locate`` describes the cell with a row index and a column index, for a message.
    """

    parameters: Sequence[str]
    controls: Sequence[str]
    weights: Sequence[int]
    columns: Sequence[Sequence[str]]
    locate: Callable[[int, int], str]

    @property
    def pairs(self) -> Iterator[Pair]:
        """The parameter and the control of each row."""
        return zip(self.parameters, self.controls, strict=True)

    def parse_numbers(self, column: int) -> Sequence[Number]:
        """Return the exact values of a column of normalised numbers."""
        cells = self.columns[column]
        try:
            numbers = list(map(Decimal, cells))
            exponents = list(map(Decimal.adjusted, numbers))
            if min(exponents) > -MAX_DIGITS and max(exponents) < MAX_DIGITS and max(map(len, cells)) < MAX_DIGITS:
                return numbers
        except decimal.InvalidOperation:
            pass
        return [parse_rational(cell, self.locate(row, column)) for row, cell in enumerate(cells)]

    def parse_counts(self, column: int) -> list[int]:
        """Return a column of non-negative integers."""
        numbers = self.parse_numbers(column)
        for row, number in enumerate(numbers):
            if number < 0 or number != int(number):
                cell = format_value(self.columns[column][row])
                raise InputError(f"{self.locate(row, column)}: {cell} is not a count; expected an integer, 0 or more")
        return list(map(int, numbers))


class Accumulator(ABC):
    """Reduces rows to one entry for each pair. ``has_numbers`` is whether the rows' cells must be numbers."""

    has_numbers = True

    @abstractmethod
    def add_batch(self, batch: Batch) -> None:
        """Add the rows of ``batch``. This is called in ``EXACT_CONTEXT``."""

    @abstractmethod
    def compute_row(self, parameter: str, controls: Sequence[str]) -> list[Any]:
        """Return each control's mean or probabilities, or ``None`` if it has no observation. Call this once."""

    def get_keys(self) -> dict[str, Any]:
        """Return the instance keys, other than the entries, that the rows determine."""
        return {}


@dataclass(slots=True)
class _Total:
    """The sum of ``count`` observations. If they all have one ``literal``, it is read as in a table of means."""

    literal: str | None
    decimal_sum: Decimal = Decimal(0)
    fraction_sum: Fraction = Fraction(0)
    count: int = 0

    @classmethod
    def from_literal(cls, literal: str) -> _Total:
        if literal.replace(".", "").lstrip("-").isdigit():
            return cls(literal, decimal_sum=Decimal(literal), count=1)
        return cls(literal, fraction_sum=parse_rational(literal), count=1)

    def compute_mean(self) -> str | Fraction | None:
        if self.literal or not self.count:
            return self.literal
        numerator, denominator = self.decimal_sum.as_integer_ratio()
        mean = Fraction(numerator, denominator * self.count)
        return mean + self.fraction_sum / self.count if self.fraction_sum else mean


class MeanAccumulator(Accumulator):
    """Averages a column of values, or divides a column of totals by a second column of trials."""

    def __init__(self, family: Family) -> None:
        self._family = family
        # A lone observation is kept as its literal, since a long table has millions of those.
        self._entries: dict[str, dict[str, _Total | str]] = defaultdict(dict)

    def add_batch(self, batch: Batch) -> None:
        has_trials = len(batch.columns) > 1
        values: Sequence[Any] = batch.parse_numbers(0)
        trials = batch.parse_counts(1) if has_trials else [1] * len(values)
        if has_trials:
            self._validate_totals(batch, values, trials)
        else:
            for extreme in (min(values), max(values)):
                self._validate_value(batch, values.index(extreme), extreme, 1)
        is_decimal = isinstance(values[0], Decimal)
        literals: Sequence[str | None] = [None] * len(values) if has_trials else batch.columns[0]
        rows = zip(batch.parameters, batch.controls, batch.weights, values, trials, literals, strict=True)
        for parameter, control, weight, value, trial_count, literal in rows:
            entries = self._entries[parameter]
            total = entries.get(control)
            if total is None and literal and weight == 1:
                entries[control] = literal
                continue
            if not isinstance(total, _Total):
                total = entries[control] = _Total(literal) if total is None else _Total.from_literal(total)
            if is_decimal:
                total.decimal_sum += value if weight == 1 else value * weight
            else:
                total.fraction_sum += value * weight
            total.count += trial_count * weight
            if literal != total.literal:
                total.literal = None

    def compute_row(self, parameter: str, controls: Sequence[str]) -> list[str | Fraction | None]:
        entries = map(self._entries.pop(parameter, {}).get, controls)
        return [entry.compute_mean() if isinstance(entry, _Total) else entry for entry in entries]

    def _validate_totals(self, batch: Batch, totals: Sequence[Number], trials: list[int]) -> None:
        for row, (total, trial_count) in enumerate(zip(totals, trials, strict=True)):
            if self._family.has_states and total != int(total):
                raise InputError(
                    f"{batch.locate(row, 0)}: {batch.columns[0][row]} is not a number of successes; "
                    f"if the column contains rates, remove {format_option('trials_column')}"
                )
            if total and not trial_count:
                raise InputError(f"{batch.locate(row, 1)}: there are 0 trials, but the total is not 0")
            self._validate_value(batch, row, total, trial_count)

    def _validate_value(self, batch: Batch, row: int, total: Number, trial_count: int) -> None:
        """Reject a value outside the family's range, which averaging could hide."""
        domain = self._family.domain
        is_too_small = domain.lower is not None and total < domain.lower * trial_count
        is_too_large = domain.upper is not None and total > domain.upper * trial_count
        if not (is_too_small or is_too_large):
            return
        has_trials = len(batch.columns) > 1
        value = batch.columns[0][row] + (f" in {trial_count} trials" if has_trials else "")
        remedy = f"; if it is a total, add {format_option('trials_column')}" if is_too_large and not has_trials else ""
        raise InputError(
            f"{batch.locate(row, 0)}: a {self._family.title} mean {domain.describe()}, but this is {value}{remedy}"
        )


class CountAccumulator(Accumulator):
    """Sums a column of counts for each state."""

    def __init__(self, family: Family, labels: Sequence[str], states: Any) -> None:
        if not family.has_states:
            reason = f"a {family.title} law has no states; use {format_option('family', 'categorical')}"
            raise InputError(reason, parameter="count_columns")
        if family.is_scalar and len(labels) != 2:
            reason = f"a {family.title} law has 2 states, not {len(labels)}; name the failures, then the successes"
            raise InputError(reason, parameter="count_columns")
        self._is_scalar = family.is_scalar
        self._default_states = list(labels) if states is None and all(map(is_rational_literal, labels)) else None
        self._counts: dict[Pair, list[int]] = defaultdict(lambda: [0] * len(labels))

    def add_batch(self, batch: Batch) -> None:
        for state in range(len(batch.columns)):
            for pair, weight, count in zip(batch.pairs, batch.weights, batch.parse_counts(state), strict=True):
                self._counts[pair][state] += weight * count

    def compute_row(self, parameter: str, controls: Sequence[str]) -> list[Any]:
        laws = [_normalize_counts(self._counts.get((parameter, control), [])) for control in controls]
        return [law and law[1] for law in laws] if self._is_scalar else laws

    def get_keys(self) -> dict[str, Any]:
        return {"states": self._default_states} if self._default_states else {}


class StateAccumulator(Accumulator):
    """Counts the states in a column of observations. By default the states are the observed numbers, in order."""

    def __init__(self, states: Any) -> None:
        self._are_states_given = states is not None
        self._states: list[str] = []
        if states is not None:
            self._states = list(fields.parse_state_names(states, len(fields.require_list(states, "states"))))
        self.has_numbers = all(map(is_rational_literal, self._states))
        self._counts: dict[Pair, Counter[str]] = defaultdict(Counter)

    def add_batch(self, batch: Batch) -> None:
        (cells,) = batch.columns
        state_by_cell = {
            cell: format_literal(parse_rational(cell)) if is_rational_literal(cell) else cell for cell in set(cells)
        }
        new_states = set(state_by_cell.values()).difference(self._states)
        if new_states and self._are_states_given:
            row = next(row for row, cell in enumerate(cells) if state_by_cell[cell] in new_states)
            reason = f"{format_value(cells[row])} is not a state; add it to {format_option('states')}"
            raise InputError(f"{batch.locate(row, 0)}: {reason}")
        if new_states:
            fields.require_within_limit(len(self._states) + len(new_states), fields.MAX_STATES, "states")
            self._states = sorted([*self._states, *new_states], key=parse_rational)
        for pair, weight, cell in zip(batch.pairs, batch.weights, cells, strict=True):
            self._counts[pair][state_by_cell[cell]] += weight

    def compute_row(self, parameter: str, controls: Sequence[str]) -> list[Any]:
        fields.require_within_limit(len(self._counts) * len(self._states), fields.MAX_ENTRIES, "numbers")
        counters = (self._counts[parameter, control] for control in controls)
        return [_normalize_counts([counter[state] for state in self._states]) for counter in counters]

    def get_keys(self) -> dict[str, Any]:
        return {} if self._are_states_given else {"states": self._states}


def _normalize_counts(counts: list[int]) -> list[Fraction] | None:
    total = sum(counts)
    return [Fraction(count, total) for count in counts] if total else None
