"""The negative log-likelihood of data, and its minimum over a polyhedron."""

from dataclasses import dataclass
from math import inf

import numpy as np

from ata_verify.arithmetic.array_types import Floats
from ata_verify.model.families import Family
from ata_verify.policies.programs.polyhedron import FloatPolyhedron

_MAX_NEWTON_STEPS = 200
_MIN_STEP_LENGTH = 1e-9
_DECREASE_TOLERANCE = 1e-9
_REGULARIZATION = 1e-10  # An unused control or an unseen state gives no curvature.


def compute_divergences(family: Family, means: Floats, other_means: Floats, variances: Floats) -> Floats:
    """Return kl(``means``, ``other_means``) in a one-parameter family, with broadcasting."""
    if family.is_convex:
        with np.errstate(all="ignore"):
            return np.asarray(family.compute_offset_divergences(means, other_means - means, variances)[0])
    return np.asarray(np.frompyfunc(family.compute_float_divergence, 3, 1)(means, other_means, variances), dtype=float)


@dataclass(frozen=True, eq=False)
class Misfit:
    """Σ ``counts``·I(``entries``, λ) as a function of λ: the negative log-likelihood, up to a constant."""

    family: Family
    counts: Floats
    entries: Floats
    variances: Floats

    def evaluate(self, candidate: Floats) -> tuple[float, Floats, Floats]:
        """Return the value at λ = ``candidate``, and the first and second derivative in each coordinate."""
        offsets = np.clip(candidate, self.family.min_mean, self.family.max_mean) - self.entries
        if self.family.is_convex:
            terms = self.family.compute_offset_divergences(self.entries, offsets, self.variances)
        else:  # The Fisher information stands in for a second derivative that may be negative.
            information = 1 / np.vectorize(self.family.compute_variance)(candidate, self.variances)
            divergences = compute_divergences(self.family, self.entries, candidate, self.variances)
            terms = divergences, offsets * information, information
        values, slopes, curvatures = (np.where(self.counts > 0, self.counts * term, 0) for term in terms)
        return float(values.sum()), slopes, curvatures

    def minimize(self, polyhedron: FloatPolyhedron, start: Floats) -> tuple[Floats, float, bool]:
        """Run Newton's method from the feasible x = ``start``. Return x, the value, and whether it converged."""
        with np.errstate(all="ignore"):
            point = start
            value, slopes, curvatures = self.evaluate(polyhedron.get_entries(point))
            for _ in range(_MAX_NEWTON_STEPS if len(start) else 0):
                step = _solve_newton_step(polyhedron, point, slopes, curvatures)
                decrease = -slopes @ polyhedron.basis @ step
                if not decrease > _DECREASE_TOLERANCE * (1 + value):
                    return point, value, bool(decrease > -1e3 * _DECREASE_TOLERANCE * (1 + value))
                length = 1.0
                while True:
                    trial = self.evaluate(polyhedron.get_entries(point + length * step))
                    if trial[0] <= value - 0.1 * length * decrease:
                        break
                    length /= 2
                    if length < _MIN_STEP_LENGTH:
                        return point, value, bool(decrease < 1e3 * _DECREASE_TOLERANCE * (1 + value))
                point = point + length * step
                value, slopes, curvatures = trial
        return point, value, not len(start)


def _solve_newton_step(polyhedron: FloatPolyhedron, point: Floats, slopes: Floats, curvatures: Floats) -> Floats:
    """Minimize the quadratic model over ``polyhedron``, as a least-distance problem, whose dual is NNLS."""
    gradient = slopes @ polyhedron.basis
    hessian = polyhedron.basis.T * curvatures @ polyhedron.basis
    ridge = _REGULARIZATION * hessian.trace() / len(point)
    if len(polyhedron.matrix):  # A linear term would otherwise send the free step far outside, and cost accuracy.
        ridge = max(
            ridge, 1e-4 * np.abs(slopes[curvatures == 0]).max(initial=0) / (np.abs(polyhedron.bounds).max() or inf)
        )
    try:
        factor = np.linalg.inv(np.linalg.cholesky(hessian + (ridge or 1.0) * np.eye(len(point)))).T
    except np.linalg.LinAlgError:
        return np.full(len(point), np.nan)
    free_step = -factor @ (gradient @ factor)
    excesses = polyhedron.matrix @ free_step - np.maximum(polyhedron.bounds - polyhedron.matrix @ point, 0)
    if not (excesses > 0).any():
        return np.asarray(free_step)
    from scipy.optimize import nnls

    rows = polyhedron.matrix @ factor
    norms = np.linalg.norm(rows, axis=1)
    scale = (excesses / norms).max()
    system = np.vstack((-rows.T, excesses / scale)) / norms
    target = np.append(np.zeros(len(point)), 1)
    try:
        residuals = system @ nnls(system, target, maxiter=30 * len(rows))[0] - target
    except RuntimeError, ValueError:
        return np.full(len(point), np.nan)
    return np.asarray(free_step - factor @ residuals[:-1] * (scale / residuals[-1]))
