"""Decode the cells of a recorded step: its control, its state, its propensity and its recommendation."""

import re
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from math import inf
from typing import Any

from ata_verify.conformance.monitor import Step
from ata_verify.conversion.scalars import parse_rational
from ata_verify.errors import InputError, format_value, suggest_name
from ata_verify.model.families import Family
from ata_verify.model.instance import Instance

_REQUIRED_ENCODINGS = {"control_index": "index", "control_name": "name", "state_index": "index", "state_value": "name"}
_DEFAULT_ENCODINGS = {"state": "index", "value": "name"}
_EXPLICIT_HEADERS = {"control": "control_index or control_name", "state": "state_index or state_value"}
MISSING_CELLS = ("", "na", "<na>", "n/a", "#n/a", "nan", "null", "none")
_NO_RECOMMENDATION_CELLS = (*MISSING_CELLS, "-", "-1", "-1.0")
_PLAIN_DECIMAL = re.compile(r"0?\.([0-9]+)")


class EncodingError(InputError):
    """A column's numbers could be indices or names, or are a mixture of both."""


class _Column:
    """Decodes one column. Its numbers have one encoding: all are indices, or all are names (a state's value)."""

    def __init__(self, names: Sequence[str], noun: str, header: str) -> None:
        self._names, self._noun, self._header = names, noun, header
        self._encoding = _REQUIRED_ENCODINGS.get(header)
        self._indices_by_number: dict[Fraction, list[int]] = {}
        for index, name in enumerate(names):
            with suppress(InputError):
                self._indices_by_number.setdefault(parse_rational(name), []).append(index)
        self.used_default = False

    def decode_cell(self, cell: Any) -> int:
        """Return the index of the control or state in ``cell``."""
        names, noun = self._names, self._noun
        try:
            number = parse_rational(cell)
        except InputError:
            if cell in names:
                return names.index(cell)
            remedy = suggest_name(cell, names)
            raise InputError(f"there is no {noun} {format_value(cell)}; give its index, or {remedy}") from None
        candidates = self._find_candidates(cell, number)
        if not candidates:
            remedy = "nor one of " + format_value(", ".join(names), 100) if self._indices_by_number else "count from 0"
            raise InputError(f"the {noun} {format_value(cell)} is not an index from 0 to {len(names) - 1}; {remedy}")
        if len(candidates) == 2 and candidates["index"] == candidates["name"]:
            return candidates["index"]
        self._encoding = self._encoding or self._infer_encoding(cell, candidates)
        if self._encoding not in candidates:
            name_kind = "names" if noun == "control" else "values"
            expected_kind = "indices" if self._encoding == "index" else name_kind
            raise EncodingError(
                f"the {noun} {format_value(cell)} is not one of the {expected_kind} "
                f"that the header or earlier rows imply; write only indices or only {name_kind}, "
                f"in a column named {_EXPLICIT_HEADERS[noun]}"
            )
        return candidates[self._encoding]

    def _find_candidates(self, cell: Any, number: Fraction) -> dict[str, int]:
        """Return the index that a numeric cell denotes under each possible encoding."""
        candidates = {}
        if number.denominator == 1 and 0 <= number < len(self._names):
            candidates["index"] = int(number)
        if str(cell) in self._names:
            candidates["name"] = self._names.index(str(cell))
        elif len(matches := self._indices_by_number.get(number, [])) == 1:
            candidates["name"] = matches[0]
        return candidates

    def _infer_encoding(self, cell: Any, candidates: dict[str, int]) -> str:
        if len(candidates) == 1:
            return next(iter(candidates))
        # A JSON number under the key `control` is an index, as in the protocol.
        is_protocol_index = self._header == "control" and not isinstance(cell, str)
        if encoding := "index" if is_protocol_index else _DEFAULT_ENCODINGS.get(self._header):
            self.used_default = True
            return encoding
        by_index, by_name = (format_value(self._names[candidates[key]]) for key in ("index", "name"))
        raise EncodingError(
            f"the {self._noun} {format_value(cell)} is ambiguous: it is the index of {by_index}, "
            f"and also the {self._noun} {by_name}; name the column {_EXPLICIT_HEADERS[self._noun]}"
        )


class StepDecoder:
    """Decodes steps on one instance. Results are cached, because most traces repeat a few cells."""

    def __init__(self, instance: Instance) -> None:
        self._instance = instance
        self._columns: dict[tuple[str, str], _Column] = {}
        self._control_header = ""  # Of the most recent step.
        self._decode_control = lru_cache(4096, typed=True)(self._parse_control)
        self._decode_state = lru_cache(4096, typed=True)(self._parse_state)
        self._decode_recommendation = lru_cache(4096, typed=True)(self._parse_recommendation)

    @property
    def used_default_encoding(self) -> bool:
        """Whether an ambiguous number was decoded by its header's default, which a later row may contradict."""
        return any(column.used_default for column in self._columns.values())

    def decode_step(self, control: Any, state: Any, control_header: str = "", state_header: str = "") -> Step:
        """Decode two cells, given the names of their columns if the file has any."""
        if not isinstance(control, str | int | float) or not isinstance(state, str | int | float):
            raise InputError(f"expected a control and a state, not {format_value(control)} and {format_value(state)}")
        instance = self._instance
        u = self._decode_control(control, control_header)
        self._control_header = control_header
        if instance.states:
            return u, self._decode_state(u, state, state_header)
        return u, _parse_observation(state, instance.law_family)

    def decode_recommendation(self, cell: Any) -> int | None:
        """Return the control in ``cell``, which is encoded as the steps' controls are, or ``None`` if it is missing."""
        if isinstance(cell, list) and len(cell) == 1:  # As in the protocol.
            (cell,) = cell
        if cell is None:
            return None
        if type(cell) not in (str, int, float):
            raise InputError(f"expected a control as the recommendation, not {format_value(cell)}")
        return self._decode_recommendation(cell.strip() if isinstance(cell, str) else cell, self._control_header)

    def _get_column(self, names: Sequence[str], noun: str, header: str) -> _Column:
        if (noun, header) not in self._columns:
            self._columns[noun, header] = _Column(names, noun, header)
        return self._columns[noun, header]

    def _parse_control(self, cell: Any, header: str) -> int:
        return self._get_column(self._instance.controls, "control", header).decode_cell(cell)

    def _parse_recommendation(self, cell: Any, header: str) -> int | None:
        if isinstance(cell, str) and cell not in self._instance.controls:
            cell = cell.removesuffix(",0")  # Missing cells turn a column into floats, here with a decimal comma.
        try:
            return self._parse_control(cell, header)
        except InputError as error:
            if str(cell).lower() in _NO_RECOMMENDATION_CELLS:
                return None
            raise type(error)(f"{error}; leave the recommendation empty until the policy stops") from None

    def _parse_state(self, u: int, cell: Any, header: str) -> int:
        instance = self._instance
        if instance.law_family.is_scalar and str(cell).lower() in ("false", "true"):
            cell = int(str(cell).lower() == "true")
        if not (header == "reward" and instance.rewards):
            return self._get_column(instance.states or (), "state", header).decode_cell(cell)
        if instance.rewards[u].count(reward := parse_rational(cell, "reward")) != 1:
            raise InputError(
                f"the reward {format_value(cell)} does not single out a state of control "
                f"{format_value(instance.controls[u])}; record the state's index in a column named state"
            )
        return instance.rewards[u].index(reward)


def _parse_observation(cell: Any, family: Family) -> float:
    try:
        value = float(cell)
    except ValueError, OverflowError:
        number = parse_rational(cell, "state")
        value = float(number) if abs(number) < 1e300 else inf
    is_below_support = family.domain.lower is not None and value < family.domain.lower
    if not abs(value) < 1e150 or is_below_support or (family.is_integer_valued and value % 1):
        raise InputError(f"the value {format_value(cell)} cannot come from the {family.name} family")
    return value


def parse_propensity(cell: Any) -> tuple[float, float] | None:
    """Return the probability in ``cell`` with the error that rounding may have caused, or ``None`` if it is missing.

    A short number such as 0.5 is taken to be rounded to two decimal places.

    >>> parse_propensity("0.622"), parse_propensity("0,5")
    ((0.622, 0.0005), (0.5, 0.005))
    """
    text = str(cell).strip().replace(",", ".")
    if text.lower() in MISSING_CELLS:
        return None
    if match := _PLAIN_DECIMAL.fullmatch(text):
        return float(text), 0.5 * 10.0 ** -max(len(match[1]), 2)
    propensity = parse_rational(text.removesuffix("%"), "propensity") / (100 if text.endswith("%") else 1)
    if not 0 <= propensity <= 1:
        raise InputError(f"expected a propensity from 0 to 1, not {format_value(cell)}")
    is_rounded = propensity in (0, 1) or text.endswith("%")
    return float(propensity), 0.005 if is_rounded else 0.005 * float(propensity)
