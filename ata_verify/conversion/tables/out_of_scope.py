"""Reject the tables that state another problem: transitions of a Markov chain, and pairwise preferences."""

import re
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from ata_verify.caller_syntax import format_option
from ata_verify.conversion.tables.cell_types import parse_float, parse_floats
from ata_verify.conversion.tables.labels import normalize_label
from ata_verify.conversion.tables.options import TableOptions
from ata_verify.errors import InputError, format_value

_NEXT_STATE_LABEL = re.compile(r"(next|new|to) ?(state|s|obs)|(id ?)?(state|s) ?(next|to|prime)|successor")
_SHORT_NEXT_STATE_LABEL = re.compile(r"(state|s) ?[12p]|ns")  # Only beside a state and an action.
_PREFERENCE_TOLERANCE = 0.011  # Published matrices are rounded to two decimals.
_SAMPLE_ROW_COUNT = 100


def reject_out_of_scope_labels(labels: Sequence[str]) -> None:
    """Raise ``InputError`` if ``labels`` are those of a list of transitions or of duels."""
    phrases = list(map(normalize_label, labels))
    has_state_and_action = {"s", "a"} <= set(phrases) or {"state", "action"} <= set(phrases)
    for label, phrase in zip(labels, phrases, strict=True):
        if (
            label.lower() in ("s'", "s′", "state'")
            or _NEXT_STATE_LABEL.fullmatch(phrase)
            or (has_state_and_action and _SHORT_NEXT_STATE_LABEL.fullmatch(phrase))
            or (phrase == "to" and "from" in phrases)
        ):
            raise InputError(
                f"the column {format_value(label)} shows that this is a transition list, which is out of scope: "
                "each control must give independent observations from one law, as in a bandit"
            )
    if {"winner", "loser"} <= set(phrases):
        raise InputError("the columns 'winner' and 'loser' are pairwise preferences; dueling bandits are out of scope")


def reject_transition_list(rows: Any) -> None:
    """Raise ``InputError`` if rows start with a state, an action and a next state, and have their probabilities."""
    sample = rows[:_SAMPLE_ROW_COUNT]
    if len(sample) < 3 or len({len(row) for row in sample}) > 1 or len(sample[0]) < 4:
        return
    indices = parse_floats([row[:3] for row in sample])
    if (indices != np.floor(indices)).any() or len(np.unique(indices, axis=0)) < len(indices):
        return
    entries = parse_floats(sample)
    _, groups = np.unique(indices[:, :2], axis=0, return_inverse=True)
    if len(rows) > len(sample):  # The last group may be incomplete.
        entries, groups = entries[groups != groups[-1]], groups[groups != groups[-1]]
    for column in entries[:, 3:].T:
        if ((column > 0) & (column < 1)).any() and np.allclose(np.bincount(groups, column)[groups], 1, atol=1e-3):
            raise InputError(
                "the rows are a state, an action, a next state and its probability; a transition list is out of scope. "
                f"If they are means, list the controls with {format_option('columns')}"
            )


def reject_preference_matrix(
    rows: Any, row_names: Sequence[str] | None, labels: Sequence[str] | None, options: TableOptions
) -> None:
    """Raise ``InputError`` if a table compares each control with each other one, unless its roles are stated."""
    if options.transpose is not None or options.columns is not None or options.samples:
        return
    size = len(rows)
    has_same_names = labels is not None and list(labels) == list(row_names or ())
    if size < (2 if has_same_names else 3) or any(len(row) != size for row in rows):
        return

    def get_entry(row: int, column: int) -> float:
        return parse_float(rows[row][column])

    diagonal = np.array([get_entry(index, index) for index in range(size)])
    has_blank_diagonal = bool(np.isnan(diagonal).all())

    def are_complementary(total: float) -> bool:
        return all(
            abs(get_entry(row, column) + get_entry(column, row) - total) < _PREFERENCE_TOLERANCE * max(total, 1)
            for row, column in combinations(range(size), 2)
        )

    has_zero_diagonal = bool((diagonal == 0).all())
    has_probabilities = (has_blank_diagonal or has_zero_diagonal or (diagonal == 0.5).all()) and are_complementary(1)
    has_percentages = (diagonal == 50).all() and are_complementary(100)
    # Counts of wins and margins have a diagonal of zeros. A symmetric table compares nothing.
    has_wins = has_zero_diagonal and size > 2 and get_entry(0, 1) != get_entry(1, 0)
    if has_probabilities or (has_same_names and (has_blank_diagonal or has_percentages or has_wins)):
        raise InputError(
            "this is a preference matrix, whose entries compare two controls; dueling bandits are out of scope. "
            f"If each row is a parameter, use {format_option('transpose', False)}"
        )
