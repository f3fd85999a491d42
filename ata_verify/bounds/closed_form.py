"""The constant as an expression.

For an optimal basis M with costs d, C = det [[0, d], [−1, M]] / det M. Each diagonal block of M gives one term.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ata_verify.arithmetic.decimals import format_fraction
from ata_verify.arithmetic.expression_text import (
    format_determinant,
    format_log_sum,
    format_rational_expression,
    join_terms,
)
from ata_verify.arithmetic.log_sum import LogSum
from ata_verify.arithmetic.quotient_sum import Matrix, Quotient
from ata_verify.arithmetic.simplification import format_simplified
from ata_verify.arithmetic.sparsity import find_diagonal_blocks
from ata_verify.bounds.program_builder import ProgramBuilder
from ata_verify.optimization.covering_program import BORDER, Basis, CoveringProgram
from ata_verify.optimization.rational_basis import compute_exact_value
from ata_verify.optimization.solution import Solution

if TYPE_CHECKING:
    import sympy

_MAX_RATIONAL_LENGTH = 4000  # Python parses no integer of more than 4,300 digits.
_MAX_NAMED_ENTRIES = 24  # The limit for expanding a determinant of named divergences.
_MAX_SELF_CONTAINED_ENTRIES = 2500  # The limit is higher here, since SymPy evaluates a sum but not a Determinant.
_MAX_SHORT_TERMS = 32
_MAX_SHORT_BLOCK_SIZE = 3
_ZERO_KEY = -1


@dataclass(frozen=True)
class Divergence:
    """The divergence I^control(θ, alternative), with its exact value as text."""

    control: str
    alternative: str
    text: str


class ClosedForm(ABC):
    """The exact forms of one constant. Each is built on first access."""

    @property
    @abstractmethod
    def simplified(self) -> str | None:
        """The constant in lowest terms, such as ``1/(50*log(3))``; ``None`` if that is not short."""

    @property
    @abstractmethod
    def named(self) -> str:
        """The form for readers: ``simplified``, or else an expression in the divergences I1, I2, ..."""

    @property
    @abstractmethod
    def divergences(self) -> dict[str, Divergence]:
        """The divergence that each name in ``named`` stands for."""

    @property
    @abstractmethod
    def text(self) -> str:
        """The self-contained form, which ``sympy.sympify`` parses."""

    @property
    @abstractmethod
    def expression(self) -> sympy.Expr:
        """``named`` as a SymPy number."""

    @property
    @abstractmethod
    def is_short(self) -> bool:
        """An estimate of whether ``text`` is short enough to read, made without building it."""

    @property
    @abstractmethod
    def min_length(self) -> int:
        """An estimate of the length of ``named`` from below, made without building it."""

    @abstractmethod
    def build_quotients(self) -> list[Quotient] | None:
        """Return the constant as a sum of quotients, or ``None`` if it is not one."""


@dataclass(frozen=True)
class ZeroClosedForm(ClosedForm):
    """The value of a program without rows. It has no mutable state, so results can share it."""

    simplified = named = text = "0"
    is_short = True
    min_length = 0

    @property
    def divergences(self) -> dict[str, Divergence]:
        return {}

    @property
    def expression(self) -> sympy.Expr:
        import sympy

        return sympy.Integer(0)

    def build_quotients(self) -> list[Quotient]:
        return []


class BlockClosedForm(ClosedForm):
    """The value of a square basis with ``size`` rows. A subclass supplies its entries and its diagonal blocks."""

    def __init__(self, programs: ProgramBuilder, size: int, rational: Fraction | None) -> None:
        self._programs = programs
        self._size = size
        self._rational = rational

    @property
    @abstractmethod
    def _blocks(self) -> list[Basis]:
        """The rows and columns of each diagonal block."""

    @property
    @abstractmethod
    def _keys(self) -> Mapping[tuple[int, int], int]:
        """A key for each non-zero entry by its row and column, in row-major order. Equal keys mean equal entries."""

    @abstractmethod
    def _get_entry(self, row: int, column: int) -> LogSum:
        """Return an entry of the basis, or the cost of ``column`` if ``row`` is ``BORDER``."""

    @abstractmethod
    def _get_labels(self, row: int, column: int) -> tuple[str, str]:
        """Return the names of the control of ``column`` and of the alternative of ``row``."""

    @cached_property
    def simplified(self) -> str | None:
        if self._rational is not None:
            text = format_fraction(self._rational)
            return text if len(text) <= _MAX_RATIONAL_LENGTH else None
        if not self.is_short:
            return None
        return format_simplified(tuple(self._get_entries([BORDER, *rows], columns) for rows, columns in self._blocks))

    @cached_property
    def named(self) -> str:
        return self.simplified or self.format_in_divergences()

    @cached_property
    def divergences(self) -> dict[str, Divergence]:
        return {} if self.simplified else self.name_divergences()

    def format_in_divergences(self) -> str:
        """Format the constant in the divergences I1, I2, ..., even if it has a ``simplified`` form."""
        return self._format_sum(self._entry_names, _MAX_NAMED_ENTRIES)

    def name_divergences(self) -> dict[str, Divergence]:
        """Return the divergence that each name in ``format_in_divergences`` stands for."""
        return {
            self._entry_names[key]: Divergence(*self._get_labels(*position), format_log_sum(self._get_entry(*position)))
            for key, position in self._first_positions.items()
        }

    @cached_property
    def text(self) -> str:
        if self.simplified:
            return self.simplified
        entry_texts = {key: f"({self.divergences[name].text})" for key, name in self._entry_names.items()}
        return self._format_sum(entry_texts, _MAX_SELF_CONTAINED_ENTRIES)

    @cached_property
    def expression(self) -> sympy.Expr:
        import sympy

        from ata_verify.arithmetic.sympy_numbers import parse_closed_form

        if (rational := self._exact_value) is not None:
            return sympy.Rational(rational.numerator, rational.denominator)
        return parse_closed_form(self.named, {name: divergence.text for name, divergence in self.divergences.items()})

    @property
    def is_short(self) -> bool:
        if self._rational is not None and self.simplified:
            return True
        terms_per_divergence = max(2, len(self._programs.instance.laws[0]))
        if self._size * terms_per_divergence > _MAX_SHORT_TERMS:
            return False
        if self._size <= _MAX_SHORT_BLOCK_SIZE:
            return True
        return all(len(rows) <= _MAX_SHORT_BLOCK_SIZE for rows, _ in self._blocks)

    @property
    def min_length(self) -> int:
        if self.is_short:
            return 0
        return self._size**2 if self._rational is None else self._size

    def build_quotients(self) -> list[Quotient]:
        """Return C as a sum with one term for each diagonal block of the basis."""
        if self._exact_value is not None:
            return [Quotient.from_scalars(self._exact_value, LogSum(Fraction(1)))]
        quotients = []
        for rows, columns in self._blocks:
            costs = tuple(self._get_entry(BORDER, column).rational for column in columns)
            quotients.append(Quotient(costs, self._get_entries(rows, columns)))
        return quotients

    @cached_property
    def _exact_value(self) -> Fraction | None:
        """The value if the entries are rational. Unlike ``_rational``, it may be costly to compute."""
        return self._rational

    @cached_property
    def _first_positions(self) -> dict[int, tuple[int, int]]:
        """The first row and column of each distinct non-zero entry of the basis, by its key."""
        positions: dict[int, tuple[int, int]] = {}
        for position, key in self._keys.items():
            positions.setdefault(key, position)
        return positions

    @cached_property
    def _entry_names(self) -> dict[int, str]:
        return {key: f"I{number}" for number, key in enumerate(self._first_positions, start=1)}

    def _get_entries(self, rows: list[int], columns: list[int]) -> Matrix:
        return tuple(tuple(self._get_entry(row, column) for column in columns) for row in rows)

    def _format_sum(self, entry_texts: Mapping[int, str], max_entries: int) -> str:
        """Format C, given the text of each non-zero entry by its key."""
        terms = []
        for rows, columns in self._blocks:
            keys = [[self._keys.get((row, column), _ZERO_KEY) for column in columns] for row in rows]
            matrix = [[entry_texts.get(key, "0") for key in row] for row in keys]
            costs = [self._format_cost(column) for column in columns]
            if len(rows) == 1:
                terms.append(f"{costs[0]}/{matrix[0][0]}")
            else:
                bordered = [["0", *costs], *(["-1", *row] for row in matrix)]
                terms.append(f"{format_determinant(bordered, max_entries)}/{format_determinant(matrix, max_entries)}")
        return join_terms(terms)

    def _format_cost(self, column: int) -> str:
        text = format_rational_expression(self._get_entry(BORDER, column).rational)
        return f"({text})" if "/" in text else text


class VertexClosedForm(BlockClosedForm):
    """The value of the optimal basis of a program with explicit rows."""

    def __init__(self, programs: ProgramBuilder, theta: int, solution: Solution) -> None:
        super().__init__(programs, len(solution.rows), solution.rational)
        self._theta = theta
        self._solution = solution

    @property
    def is_short(self) -> bool:
        # Most bases are rejected by a row, without building them: its non-zero entries all lie in one block.
        solution, instance = self._solution, self._programs.instance
        if solution.rational is None and instance.model_class.is_finite and self._size > _MAX_SHORT_BLOCK_SIZE:
            true_laws = instance.law_index[self._theta].tolist()
            for row in solution.rows:
                laws = instance.law_index[row].tolist()
                if sum([laws[column] != true_laws[column] for column in solution.columns]) > _MAX_SHORT_BLOCK_SIZE:
                    return False
        return super().is_short

    @cached_property
    def _exact_value(self) -> Fraction | None:
        if self._rational is None and self._programs.divergences.has_rational_entries:
            return compute_exact_value(self._basis)
        return self._rational

    @cached_property
    def _basis(self) -> CoveringProgram:
        """The program restricted to its optimal basis, so that a closed form does not retain a large matrix."""
        alternatives = np.array(self._solution.rows, dtype=np.intp)
        controls = np.array(self._solution.columns, dtype=np.intp)
        return self._programs.build_subprogram(self._theta, alternatives, controls)

    @cached_property
    def _blocks(self) -> list[Basis]:
        return [([0], [0])] if self._size == 1 else find_diagonal_blocks(self._basis.matrix != 0)

    @cached_property
    def _keys(self) -> Mapping[tuple[int, int], int]:
        positions = np.argwhere(self._basis.matrix != 0).tolist()
        return {(row, column): self._basis.entry_keys.item(row, column) for row, column in positions}

    def _get_entry(self, row: int, column: int) -> LogSum:
        return self._basis.get_exact_entry(row, column)

    def _get_labels(self, row: int, column: int) -> tuple[str, str]:
        control = self._programs.instance.controls[self._basis.controls[column]]
        return control, self._programs.labels[self._basis.alternatives[row]]
