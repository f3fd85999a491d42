"""The float program of a finite set of parameters."""

from functools import cached_property
from math import inf
from typing import Any

import numpy as np

from ata_verify.arithmetic.array_types import Floats, Indices, Mask
from ata_verify.model.confusion_sets import ConfusionIndex
from ata_verify.model.goals import Goal
from ata_verify.model.instance import Instance
from ata_verify.policies.programs.base import Allocation, Estimate, FloatProgram
from ata_verify.policies.programs.covering import solve_covering
from ata_verify.policies.programs.misfit import compute_divergences


class FiniteProgram(FloatProgram):
    """The estimate is a parameter, and its program has a row for each alternative. Each program is solved once.

    Attributes
    ----------
    laws : numpy.ndarray
        By parameter and control, the probabilities of the states, or else the mean and any variance.
    """

    @classmethod
    def accepts(cls, instance: Instance, goal: Goal) -> bool:
        return instance.model_class.is_finite

    def __init__(self, instance: Instance, goal: Goal) -> None:
        super().__init__(instance, goal)
        self.laws: Floats = instance.laws.floats[instance.law_index]
        self._confusions = ConfusionIndex(instance)
        self._tied_parameters = set(goal.find_tied_parameters(instance).tolist())
        self._rates: dict[int, Floats] = {}
        self._solutions: dict[int, tuple[Estimate, Allocation, Mask]] = {}

    @cached_property
    def likelihood_table(self) -> Floats:
        """−log p(x; u, θ) as ``[u, x, θ]`` or, in a family without states, the mean as ``[u, 0, θ]``."""
        table = np.ascontiguousarray(self.laws.transpose(1, 2, 0))
        with np.errstate(divide="ignore"):
            return -np.log(table) if self.family.has_states else table

    def get_estimate(self, theta: int) -> Estimate:
        """Return the parameter ``theta`` as an estimate."""
        entries = self.laws[theta]
        if self.family.is_scalar:
            entries = entries[:, 1 if self.family.has_states else 0]
        estimate = self.build_estimate(entries.copy())
        if theta in self._tied_parameters:
            return Estimate(estimate.entries, estimate.means, estimate.answer, theta)
        answer = tuple(self.goal.get_answer(self.instance, theta).tolist())  # Exact, where floats could tie.
        return Estimate(estimate.entries, estimate.means, answer, theta)

    def get_solution(self, theta: int) -> tuple[Estimate, Allocation, Mask]:
        """Return ``theta`` as an estimate, its allocation, and whether each parameter is among its alternatives."""
        if theta not in self._solutions:
            estimate = self.get_estimate(theta)
            is_alternative = np.zeros(len(self.laws), dtype=bool)
            is_alternative[self.find_alternatives(theta)] = True
            self._solutions[theta] = estimate, self.solve(estimate), is_alternative
        return self._solutions[theta]

    def find_alternatives(self, theta: int) -> Indices:
        """Return the parameters that the data must rule out. For a tied ``theta`` they include ``theta`` itself."""
        if theta in self._tied_parameters:
            return np.array([theta])
        return self.goal.find_alternatives(self._confusions, theta)

    def find_ties(self, estimate: Estimate) -> Mask:
        return super().find_ties(estimate) & (estimate.parameter in self._tied_parameters)

    def fit_entries(self, counts: Floats, entries: Floats) -> Estimate:
        return self.get_estimate(int(self._compute_misfits(counts, entries).argmin()))

    def compute_rates(self, estimate: Estimate, warm_start: Any, tolerance: float) -> tuple[Floats, None]:
        theta = estimate.parameter
        assert theta is not None
        if theta not in self._rates:
            columns = self.goal.get_columns(self.instance, theta)
            costs = np.zeros(self.control_count)
            costs[columns] = self.goal.get_costs(self.instance, theta, columns)[1]
            matrix = self._compute_divergences(self.laws[theta], self.laws[self.find_alternatives(theta)])
            self._rates[theta] = solve_covering(costs, matrix)
        return self._rates[theta].copy(), None

    def measure_evidence(self, counts: Floats, entries: Floats, estimate: Estimate, cutoff: float) -> float:
        assert estimate.parameter is not None
        misfits = self._compute_misfits(counts, entries)
        least_misfit = float(misfits[estimate.parameter])
        if least_misfit == inf:
            return 0.0
        return float(misfits[self.find_alternatives(estimate.parameter)].min(initial=inf)) - least_misfit

    def _compute_misfits(self, counts: Floats, entries: Floats) -> Floats:
        """Return Σ n·I(empirical law, θ) by θ: the negative log-likelihood, up to a constant."""
        laws = entries.reshape(self.control_count, -1)
        if self.family.has_states and self.family.is_scalar:
            laws = np.column_stack((1 - entries, entries))
        return np.where(counts > 0, self._compute_divergences(laws, self.laws), 0) @ counts

    def _compute_divergences(self, laws: Floats, other_laws: Floats) -> Floats:
        """Return the divergences from ``laws`` to each row of ``other_laws``, by row and control."""
        if self.family.has_states:
            from scipy.special import kl_div

            return np.asarray(kl_div(laws, other_laws).sum(axis=2))
        return compute_divergences(self.family, laws[:, 0], other_laws[:, :, 0], self.variances)
