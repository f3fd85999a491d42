"""The Lai–Robbins constant Σ (μ* − μ_k) / I(μ_k, μ*) at each parameter's means, for comparison with C.

Its program is diagonal, so the value is a sum with a term for each control, and parameters can share terms.
"""

from fractions import Fraction

import numpy as np
from flint import fmpq

from ata_verify.arithmetic.array_types import Floats, Indices
from ata_verify.arithmetic.decimals import round_decimal
from ata_verify.arithmetic.float_balls import FloatBalls
from ata_verify.arithmetic.floats import MAX_GUARDED, MIN_GUARDED, RELATIVE_ERROR
from ata_verify.arithmetic.log_sum import LogSum, to_fmpq
from ata_verify.arithmetic.number_arrays import Array, create_zeros, to_balls, to_rationals
from ata_verify.arithmetic.precision import Number, working_precision
from ata_verify.arithmetic.quotient_sum import Quotient
from ata_verify.arithmetic.summation import sum_pairwise
from ata_verify.bounds.program_builder import ProgramBuilder
from ata_verify.model.instance import Instance
from ata_verify.optimization.solution import get_required_bits

type _Interval = tuple[Fraction, Fraction]

_GUARD_BITS = 32
_MAX_BLOCK_ENTRIES = 2**16


class UnstructuredSolver:
    """Computes Lai–Robbins constants to ``digits`` digits, for an instance with ``laws_are_means``."""

    def __init__(self, instance: Instance, digits: int) -> None:
        self._instance = instance
        self._digits = digits
        self._term_bits = get_required_bits(digits) + _GUARD_BITS
        self._block: dict[int, _Interval] = {}

    def __reduce__(self) -> tuple[type, tuple[Instance, int]]:
        return UnstructuredSolver, (self._instance, self._digits)

    def compute_interval(self, theta: int) -> _Interval:
        """Return proved lower and upper bounds on the constant of ``theta``."""
        block = self._block
        if theta not in block:
            # Sequential access reads ahead in blocks of doubling size, whose rows share terms and NumPy's overhead.
            size = 2 * len(block) if theta - 1 in block else 1
            max_size = max(_MAX_BLOCK_ENTRIES // len(self._instance.controls), 1)
            block = self._block = self._compute_block(theta, theta + min(size, max_size))
        return block[theta]

    def build_quotients(self, theta: int) -> list[Quotient]:
        """Return the non-zero terms of the constant of ``theta`` exactly."""
        controls = np.flatnonzero(~self._instance.is_optimal[theta]).tolist()
        terms = (self._build_exact_term(theta, control) for control in controls)
        return [Quotient.from_scalars(gap, divergence) for gap, divergence in terms if divergence]

    def _compute_block(self, start: int, stop: int) -> dict[int, _Interval]:
        instance, digits = self._instance, self._digits + 2
        is_suboptimal = ~instance.is_optimal[start:stop]
        rows, controls = np.nonzero(is_suboptimal)
        thetas = start + rows
        keys = instance.law_index[thetas, controls] * len(instance.mean_levels) + instance.best_rank[thetas]
        _, distinct, inverse = np.unique(keys, return_index=True, return_inverse=True)
        terms = create_zeros(*is_suboptimal.shape)
        with working_precision(self._term_bits + _GUARD_BITS):
            terms[is_suboptimal] = self._compute_terms(thetas[distinct], controls[distinct])[inverse]
            return {
                theta: (round_decimal(total, digits, "down"), round_decimal(total, digits, "up"))
                for theta, total in enumerate(map(sum_pairwise, terms.tolist()), start)
            }

    def _compute_terms(self, thetas: Indices, controls: Indices) -> Array:
        """Return the term of each suboptimal entry: exactly, or with ``_term_bits`` correct bits."""
        terms = create_zeros(len(thetas))
        unknown_positions = list(range(len(thetas)))
        if self._instance.law_family.has_shifted_divergence:
            terms = self._enclose_terms(thetas, controls)
            unknown_positions = [position for position, term in enumerate(terms) if not self._is_accurate(term)]
        for position in unknown_positions:
            terms[position] = self._refine_term(thetas.item(position), controls.item(position))
        return terms

    def _enclose_terms(self, thetas: Indices, controls: Indices) -> Array:
        """Return the term of each suboptimal entry. Its ball is wide if the gap is tiny or the divergence infinite."""
        instance = self._instance
        means = self._convert_means(instance.mean_rank[thetas, controls])
        gaps = self._convert_means(instance.best_rank[thetas]) - means
        terms: Array = gaps / instance.law_family.compute_shifted_divergences(means, gaps)
        return terms * to_rationals(instance.variance)[controls] if instance.variance else terms

    def _convert_means(self, ranks: Indices) -> Array:
        """Return the means with these ``ranks``: as balls, or exactly if the divergences are rational."""
        levels = self._instance.mean_levels
        distinct_ranks, inverse = np.unique(ranks, return_inverse=True)
        means = np.fromiter((to_fmpq(levels[rank]) for rank in distinct_ranks.tolist()), dtype=object)
        return (means if self._instance.law_family.has_rational_divergence else to_balls(means))[inverse]

    def _is_accurate(self, term: Number) -> bool:
        return isinstance(term, fmpq) or (term.is_finite() and term.rel_accuracy_bits() >= self._term_bits)

    def _refine_term(self, theta: int, control: int) -> Number:
        """Return a term from its exact divergence, at whatever precision that needs."""
        gap, divergence = self._build_exact_term(theta, control)
        if divergence is None:
            return fmpq(0)
        if not divergence.logs:
            return to_fmpq(gap / divergence.rational)
        bits = self._term_bits
        while True:  # Distinct laws have a positive divergence, so the loop terminates.
            bits *= 2
            with working_precision(bits):
                if self._is_accurate(term := to_fmpq(gap) / divergence.enclose()):
                    return term

    def _build_exact_term(self, theta: int, control: int) -> tuple[Fraction, LogSum | None]:
        """Return the gap, and the divergence to the law with the best mean and the same known variance."""
        instance = self._instance
        family, law = instance.law_family, instance.get_law(theta, control)
        best_mean = instance.mean_levels[instance.best_rank.item(theta)]
        (mean,) = family.get_entry(law)
        raised_law = family.build_law((best_mean,), law[-1] if family.has_variance else None)
        return best_mean - mean, family.compute_divergence(law, raised_law)


def enclose_constants_in_floats(programs: ProgramBuilder, thetas: Indices) -> tuple[Floats, Floats]:
    """Return proved lower and upper bounds on the constants of ``thetas``, to about eight digits; NaN if unknown."""
    instance = programs.instance
    if len(set(instance.variance or ())) > 1:  # A raised control keeps its variance, so its law is not in the table.
        return np.full(len(thetas), np.nan), np.full(len(thetas), np.nan)
    laws, is_optimal = instance.law_index[thetas], instance.is_optimal[thetas]
    best_laws = np.take_along_axis(laws, is_optimal.argmax(axis=1)[:, None], axis=1)
    divergences = np.where(is_optimal, np.inf, programs.divergences.get_floats(laws, best_laws))
    means = instance.mean_levels.floats
    with np.errstate(all="ignore"):
        best_means = FloatBalls.from_rounded(means[instance.best_rank[thetas], None])
        gaps = best_means - FloatBalls.from_rounded(means[instance.mean_rank[thetas]])
        lower = (np.maximum(gaps.midpoints - gaps.radii, 0) / divergences).sum(axis=1)
        upper = ((gaps.midpoints + gaps.radii) / divergences).sum(axis=1)
        margin = RELATIVE_ERROR + (laws.shape[1] + 8) * 2.0**-52  # The divergences, then the quotients and their sum.
        is_in_range = (lower > MIN_GUARDED) & (upper < MAX_GUARDED)
        return np.where(is_in_range, lower * (1 - margin), np.nan), np.where(is_in_range, upper * (1 + margin), np.nan)
