"""The ε-neighbourhoods of (4.1), and the parameters that the empirical measures of a run fit."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from itertools import islice, product
from math import inf, prod

from ata_verify.conformance.rules.ata.hidden_states import ALL_CONFIGS, BOUNDARY
from ata_verify.conformance.rules.ata.parameter_table import Parameter, ParameterTable

ROUNDING = 1e-14  # A measure this near to a boundary is on it, for a policy that computes in floats.
_MAX_BOUNDARY_COMBINATIONS = 4096


class NeighbourhoodClassifier:
    """Assigns empirical measures to the ε-neighbourhoods of (4.1)."""

    def __init__(self, parameter_table: ParameterTable, epsilon: Sequence[Fraction]) -> None:
        self.parameter_table = parameter_table
        self.epsilon = epsilon
        self.radii = [float(min(value, Fraction(2))) for value in epsilon]

    def classify(self, u: int, counts: Sequence[int]) -> tuple[int | None, list[int], float]:
        """Return the law whose neighbourhood contains the measure of ``counts``, the boundary laws, and a margin.

        The measure is on the boundary of each boundary law's neighbourhood. Every measure within the margin of this
        one, in the sup-distance, is classified in the same way.
        """
        use_count = sum(counts)
        radius = self.radii[u]
        first_probabilities = self.parameter_table.first_probabilities[u]
        measure = [count / use_count for count in counts]
        containing_law = None
        boundary_laws = []
        margin = radius
        candidate_range = (
            bisect_left(first_probabilities, measure[0] - 2 * radius),
            bisect_right(first_probabilities, measure[0] + 2 * radius),
        )
        for i in range(*candidate_range):
            depth = radius - max(
                [abs(q - p) for q, p in zip(measure, self.parameter_table.float_laws[u][i], strict=True)]
            )
            margin = min(margin, abs(depth))
            if depth > ROUNDING:
                containing_law = i
            elif depth >= -ROUNDING:
                boundary_laws.append(i)
                pairs = zip(counts, self.parameter_table.laws[u][i], strict=True)
                if max(abs(Fraction(count, use_count) - p) for count, p in pairs) < self.epsilon[u]:
                    containing_law = i
        return containing_law, boundary_laws, margin - 2 * ROUNDING

    def find_reachable_branches(self) -> set[str]:
        """Return the branches that some history may reach. Only provably unreachable ones are omitted."""
        parameter_table = self.parameter_table
        # Neighbourhoods are convex, so a control whose single samples all fall in one never leaves it.
        laws_after_one_sample = [
            {self.classify(u, [int(x == y) for y in range(parameter_table.state_count)])[0] for x in possible}
            for u, possible in enumerate(parameter_table.supports)
        ]
        fixed_controls = {u for u, laws in enumerate(laws_after_one_sample) if len(laws) == 1}
        can_enumerate = prod(map(len, laws_after_one_sample)) <= len(parameter_table.duplicates)
        starts = (
            [parameter_table.find_parameter(laws) for laws in product(*laws_after_one_sample)]
            if can_enumerate
            else [None]
        )
        absorbing = [theta for theta in starts if theta and theta.best_control in fixed_controls and not len(theta.B)]
        if len(absorbing) == len(starts):
            return {"start", "C1"}
        branches = {"start", "C1", "C3"}
        if parameter_table.confusable_parameters:
            branches |= {"C2first", "C2a", "C2b1", "C2b2b"}
        if any(theta.U_S for theta in parameter_table.confusable_parameters):
            branches.add("C2b2a")
        return branches

    @cached_property
    def settling_time(self) -> int:
        """The approximate number of stages needed to bring every measure well inside a neighbourhood."""
        return int(min(1e6, len(self.radii) / max(min(self.radii, default=inf), 1e-9)))


class EmpiricalMeasures:
    """The measures of one run. The monitor adds each sample to ``counts``.

    Attributes
    ----------
    counts : list of list of int
        The number of samples, by control and state.
    next_classification : list of float
        By control, the use count at which its measure can first change its neighbourhood.
    theta : Parameter or None
        The parameter that the measures fit, with the strict inequality of (4.1).
    candidates : list of (Parameter or None, int)
        Each parameter that a policy may assign them to, with the configurations in which it may.
    boundary_key : int or None
        Identifies the boundary point at which the measures lie, if they lie on one.
    """

    def __init__(self, classifier: NeighbourhoodClassifier) -> None:
        self._classifier = classifier
        self._parameter_table = classifier.parameter_table
        control_count = len(classifier.radii)
        self.counts = [[0] * self._parameter_table.state_count for _ in range(control_count)]
        self.next_classification = [0.0] * control_count
        self.theta: Parameter | None = None
        self.candidates: list[tuple[Parameter | None, int]] = [(None, ALL_CONFIGS)]
        self.boundary_key: int | None = None
        self._containing_laws: list[int | None] = [None] * control_count
        self._boundary_laws: dict[int, list[int]] = {}

    def classify_measure(self, u: int) -> bool:
        """Classify the measure of control ``u``, and return whether the other attributes may have changed."""
        containing_law, boundary_laws, margin = self._classifier.classify(u, self.counts[u])
        # j more samples move a measure by at most j / (uses + j).
        self.next_classification[u] = sum(self.counts[u]) * (1 + margin)
        if containing_law == self._containing_laws[u] and not boundary_laws and u not in self._boundary_laws:
            return False
        self._containing_laws[u] = containing_law
        self._boundary_laws.pop(u, None)
        if boundary_laws:
            self._boundary_laws[u] = boundary_laws
        self.theta = self._parameter_table.find_parameter(tuple(self._containing_laws))
        self.candidates = [(self.theta, ALL_CONFIGS)]
        self.boundary_key = None
        if self._boundary_laws:
            self._add_boundary_candidates()
        return True

    def _add_boundary_candidates(self) -> None:
        controls = sorted(self._boundary_laws)
        measures = [Fraction(count, sum(self.counts[u])) for u in controls for count in self.counts[u]]
        self.boundary_key = hash((*self._containing_laws, *controls, *measures))
        law_choices = [self._boundary_laws.get(u, [law]) for u, law in enumerate(self._containing_laws)]
        combinations = islice(product(*law_choices), _MAX_BOUNDARY_COMBINATIONS)
        parameters = dict.fromkeys([None, *map(self._parameter_table.find_parameter, combinations)])
        self.candidates += [(theta, BOUNDARY) for theta in parameters if theta is not self.theta]
