"""Numbers of the form Σ d·M⁻¹·1, with d rational and M a matrix of sums of logarithms."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from operator import mul
from random import Random
from typing import Any

from flint import arb, arb_mat, fmpq, fmpq_mat

from ata_verify.arithmetic.decimals import to_integer_ratio
from ata_verify.arithmetic.determinants import ZERO, Vector, is_determinant_zero
from ata_verify.arithmetic.log_sum import LogSum, compute_coordinates, to_fmpq, to_fraction
from ata_verify.arithmetic.precision import working_precision
from ata_verify.arithmetic.proved_number import Endpoints, ProvedNumber

type Matrix = tuple[tuple[LogSum, ...], ...]


@dataclass(frozen=True)
class Quotient:
    """``costs · matrix⁻¹ · 1``, for an invertible ``matrix``."""

    costs: tuple[Fraction, ...]
    matrix: Matrix

    @staticmethod
    def from_scalars(numerator: Fraction, denominator: LogSum) -> Quotient:
        """Return ``numerator / denominator``."""
        return Quotient((numerator,), ((denominator,),))

    def __neg__(self) -> Quotient:
        return Quotient(tuple(-cost for cost in self.costs), self.matrix)

    def evaluate(self, matrix_type: Any, values: dict[LogSum, Any]) -> Any:
        """Evaluate in ``arb_mat`` or ``fmpq_mat`` arithmetic, with each entry replaced by ``values[entry]``."""
        matrix = matrix_type([[values[entry] for entry in row] for row in self.matrix])
        solution = matrix.solve(matrix_type([[1]] * len(self.costs)))
        return sum(map(mul, solution.entries(), map(to_fmpq, self.costs)))


class QuotientSum(ProvedNumber):
    """A proved number that is a sum of quotients, so it can be refined and tested for equality."""

    def _build_quotients(self) -> list[Quotient] | None:
        """Return the terms of the sum, or None if they are unknown."""
        raise NotImplementedError

    @cached_property
    def _quotients(self) -> list[Quotient] | None:
        return self._build_quotients()

    def _enclose(self, bits: int) -> Endpoints | None:
        if self._quotients is None:
            return None
        with working_precision(bits):
            balls = {entry: entry.enclose() for entry in _list_entries(self._quotients)}
            try:
                total = sum((quotient.evaluate(arb_mat, balls) for quotient in self._quotients), arb(0))
            except ZeroDivisionError:  # Too few bits to invert a matrix.
                return None
            if not total.is_finite():
                return None
            return Fraction(*to_integer_ratio(total, "down")), Fraction(*to_integer_ratio(total, "up"))

    def _find_rational(self) -> Fraction | None:
        if self._quotients is None:
            return None
        # If the logarithms cancel, substituting any numbers for them gives the value.
        vectors = _compute_coordinates(self._quotients)
        generator = Random(0)
        bases = sorted({base for vector in vectors.values() for base in vector})
        point = {base: generator.getrandbits(64) for base in bases} | {1: 1}
        values = {entry: to_fmpq(sum(c * point[base] for base, c in v.items())) for entry, v in vectors.items()}
        candidate = to_fraction(sum((quotient.evaluate(fmpq_mat, values) for quotient in self._quotients), fmpq(0)))
        if not self.lower <= candidate <= self.upper:
            return None
        negated = Quotient.from_scalars(-candidate, LogSum(Fraction(1)))
        return candidate if bases == [1] or _prove_zero([*self._quotients, negated]) else None

    def _prove_equal(self, other: ProvedNumber) -> bool:
        if not isinstance(other, QuotientSum) or self._quotients is None or other._quotients is None:
            return False
        left, right = Counter(self._quotients), Counter(other._quotients)
        return _prove_zero([*(left - right).elements(), *(-quotient for quotient in (right - left).elements())])


def _list_entries(quotients: Sequence[Quotient]) -> list[LogSum]:
    return list(dict.fromkeys(entry for quotient in quotients for row in quotient.matrix for entry in row))


def _compute_coordinates(quotients: Sequence[Quotient]) -> dict[LogSum, Vector]:
    entries = _list_entries(quotients)
    return dict(zip(entries, compute_coordinates(entries), strict=True))


def _merge_scalars(quotients: Sequence[Quotient], vectors: dict[LogSum, Vector]) -> list[Quotient]:
    """Combine the 1 × 1 quotients that have proportional denominators, and drop the zero terms."""
    merged = [quotient for quotient in quotients if len(quotient.costs) > 1]
    totals: dict[frozenset[tuple[int, Fraction]], tuple[Fraction, LogSum, Fraction]] = {}
    for quotient in quotients:
        if len(quotient.costs) == 1:
            denominator = quotient.matrix[0][0]
            vector = vectors[denominator]
            scale = vector[min(vector)]
            direction = frozenset((base, coefficient / scale) for base, coefficient in vector.items())
            total, first_denominator, first_scale = totals.get(direction, (Fraction(0), denominator, scale))
            totals[direction] = total + quotient.costs[0] * first_scale / scale, first_denominator, first_scale
    return merged + [Quotient.from_scalars(total, denominator) for total, denominator, _ in totals.values() if total]


def _prove_zero(quotients: Sequence[Quotient]) -> bool:
    """Test whether the sum is formally zero. For block-diagonal M, det [[M, 1], [d, 0]] = −det M · d·M⁻¹·1."""
    vectors = _compute_coordinates(quotients)
    quotients = _merge_scalars(quotients, vectors)
    if not quotients:
        return True
    indices: dict[frozenset[tuple[int, Fraction]], int] = {}

    def get_index(vector: Vector) -> int:
        return indices.setdefault(frozenset(vector.items()), len(indices)) if any(vector.values()) else ZERO

    costs = [cost for quotient in quotients for cost in quotient.costs]
    pattern: list[tuple[int, ...]] = []
    for quotient in quotients:
        left_padding = [ZERO] * len(pattern)
        right_padding = [ZERO] * (len(costs) - len(pattern) - len(quotient.costs))
        for row in quotient.matrix:
            entries = [get_index(vectors[entry]) for entry in row]
            pattern.append((*left_padding, *entries, *right_padding, get_index({1: Fraction(1)})))
    pattern.append((*(get_index({1: cost}) for cost in costs), ZERO))
    return bool(is_determinant_zero(tuple(pattern), [dict(items) for items in indices]))
