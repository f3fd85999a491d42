"""The value of a program as a proved number."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

from flint import arb

from ata_verify.arithmetic.decimals import round_decimal
from ata_verify.arithmetic.log_sum import to_fmpq
from ata_verify.arithmetic.precision import working_precision
from ata_verify.arithmetic.proved_number import ProvedNumber
from ata_verify.arithmetic.quotient_sum import Quotient, QuotientSum
from ata_verify.bounds.closed_form import ClosedForm, ZeroClosedForm
from ata_verify.bounds.unstructured import UnstructuredSolver
from ata_verify.optimization.solution import get_required_bits

if TYPE_CHECKING:
    import sympy


@dataclass(frozen=True, eq=False, repr=False)
class Constant(QuotientSum):
    """The regret constant C of (3.3), or T*. It supports ``float``, formatting and exact comparison.

    Attributes
    ----------
    lower, upper : Fraction
        Proved bounds: ``lower ≤ C ≤ upper``.
    closed_form : ClosedForm or None
        C as an expression; ``None`` if none is known.
    """

    lower: Fraction
    upper: Fraction
    closed_form: ClosedForm | None

    @property
    def exact(self) -> sympy.Expr | None:
        """C as a SymPy number, simplified if it is short and in named divergences otherwise."""
        return self.closed_form.expression if self.closed_form else None

    def _build_quotients(self) -> list[Quotient] | None:
        return self.closed_form.build_quotients() if self.closed_form else None


ZERO_CONSTANT = Constant(Fraction(0), Fraction(0), ZeroClosedForm())
"""The constant that results without rows share."""


@dataclass(frozen=True, eq=False, repr=False)
class UnstructuredConstant(QuotientSum):
    """The Lai–Robbins constant at a parameter's means. It supports ``float``, formatting and exact comparison.

    Attributes
    ----------
    lower, upper : Fraction
        Proved bounds on the constant.
    """

    lower: Fraction
    upper: Fraction
    _solver: UnstructuredSolver
    _theta: int

    def _build_quotients(self) -> list[Quotient]:
        return self._solver.build_quotients(self._theta)


@dataclass(frozen=True, eq=False, repr=False)
class Samples(ProvedNumber):
    """The number T*·kl(δ, 1−δ), which bounds the expected stopping time from below.

    Attributes
    ----------
    lower, upper : Fraction
        Proved bounds on that number. Only ``lower`` bounds the stopping time.
    delta : Fraction
        The error probability δ.
    """

    lower: Fraction
    upper: Fraction
    delta: Fraction


def compute_samples(lower: Fraction, upper: Fraction, delta: Fraction, digits: int) -> Samples:
    """Enclose T*·kl(δ, 1−δ), given ``lower ≤ T* ≤ upper``."""
    with working_precision(get_required_bits(digits) + 32):
        divergence = arb(to_fmpq((1 - 2 * delta) / delta)).log1p() * to_fmpq(1 - 2 * delta)
        # The margin lets a checker prove the inequality with its own intervals.
        samples_lower = round_decimal(divergence * to_fmpq(lower), digits + 2, "down", margin=-1)
        return Samples(samples_lower, round_decimal(divergence * to_fmpq(upper), digits + 2, "up"), delta)
