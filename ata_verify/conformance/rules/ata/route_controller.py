"""Choose the states that steer a run of the scheme along a ``Route``."""

from collections.abc import Sequence
from random import Random

import numpy as np

from ata_verify.conformance.histories import Leg
from ata_verify.conformance.rules.ata.monitor import SchemeMonitor
from ata_verify.conformance.rules.ata.parameter_table import Parameter
from ata_verify.conformance.steering import Route

_MAX_SETTLING_TIME = 1500
_MAX_BOUNDARY_ATTEMPTS = 6
# Directions, in units of ε, that lead from a law to the boundary of its neighbourhood and keep the sum at 1.
_BOUNDARY_DIRECTIONS = ((1, -1), (1, -0.5, -0.5), (1, -1, 0.5, -0.5), (1, -1, 1, -1))


class RouteController:
    """In each leg, drive the empirical measures to the target parameter, then respond in the leg's manner."""

    def __init__(self, route: Route, monitor: SchemeMonitor) -> None:
        self.monitor = monitor
        self.parameter_table = monitor.parameter_table
        self.seed = route.seed
        self.rng = Random(route.seed)
        self.legs = iter(route.legs)
        self.settling_time = monitor.classifier.settling_time
        self.horizon = route.horizon + 4 * min(max(0, self.settling_time - 100), _MAX_SETTLING_TIME)
        self.remaining_steps = self.approach_budget = 0  # The steps left in which to reach the target.

    def _start_leg(self, leg: Leg) -> None:
        self.target: Parameter = self.parameter_table.get_parameter(leg.theta)
        self.laws = [self.parameter_table.float_laws[u][law] for u, law in enumerate(self.target.laws)]
        self.manner = leg.manner
        self.remaining_steps = leg.steps
        self.has_arrived = False
        self.approach_budget = 30 + 4 * self.settling_time + 2 * self.monitor.step_count
        self.suspect_index = self.seed % (len(self.target.B) or 1)
        self.boundary_points: dict[int, Sequence[float]] = {}
        if leg.manner == "boundary":
            bounded = [u for u, radius in enumerate(self.monitor.classifier.radii) if radius < 1]
            self.boundary_points = {
                u: self._draw_boundary_point(u) for u in self.rng.sample(bounded, (len(bounded) + 1) // 2)
            }

    def respond(self, u: int) -> int | None:
        """Return the state that control ``u`` produces, or ``None`` at the end of the route."""
        monitor = self.monitor
        while self.remaining_steps <= 0 or self.approach_budget <= 0:
            if (leg := next(self.legs, None)) is None:
                return None
            self._start_leg(leg)
        if monitor.step_count >= self.horizon:
            return None
        is_at_target = monitor.measures.theta is self.target
        self.has_arrived |= is_at_target
        if self.has_arrived:
            self.remaining_steps -= 1
        else:
            self.approach_budget -= 1

        if self.has_arrived and u in self.boundary_points:
            return self._move_towards(u, self.boundary_points[u])
        if self.has_arrived and self.manner == "leave":
            return self._move_away(u)
        if self.has_arrived and self.manner == "sample":
            return self.rng.choices(range(self.parameter_table.state_count), self.laws[u])[0]
        if is_at_target and self.manner != "centre" and (interior_states := self._find_interior_states(u)):
            return self._choose_interior_state(u, interior_states)
        # At another θ with this law on its best control, the other controls are selected only after leaving.
        current = monitor.measures.theta
        if current and not is_at_target and u == current.best_control and current.laws[u] == self.target.laws[u]:
            return self._move_away(u)
        return self._move_towards(u, self.laws[u])

    def _move_towards(self, u: int, measure: Sequence[float]) -> int:
        """Return the state that brings the empirical measure of ``u`` closest to ``measure``."""
        counts, use_count = self.monitor.measures.counts[u], self.monitor.use_counts[u] + 1
        return max(self.parameter_table.supports[u], key=lambda x: measure[x] * use_count - counts[x])

    def _move_away(self, u: int) -> int:
        """Return the state that takes the empirical measure of ``u`` furthest from its target law."""
        counts, use_count, law = self.monitor.measures.counts[u], self.monitor.use_counts[u] + 1, self.laws[u]
        return max(self.parameter_table.supports[u], key=lambda x: counts[x] + 1 - law[x] * use_count)

    def _find_interior_states(self, u: int) -> list[int]:
        """Return the states after which the empirical measure of ``u`` is strictly inside its neighbourhood."""
        counts, use_count, law = self.monitor.measures.counts[u], self.monitor.use_counts[u] + 1, self.laws[u]
        max_deviation = self.monitor.classifier.radii[u] * use_count - 1e-9
        deviations = [count - p * use_count for count, p in zip(counts, law, strict=True)]
        deficient_states = [x for x, deviation in enumerate(deviations) if deviation <= -max_deviation]
        return [
            x
            for x in self.parameter_table.supports[u]
            if abs(deviations[x] + 1) < max_deviation and all(y == x for y in deficient_states)
        ]

    def _choose_interior_state(self, u: int, interior_states: list[int]) -> int:
        """Return the one of ``interior_states`` that moves Λ as the manner requires."""
        monitor, theta = self.monitor, self.target
        parameter_state = monitor.hidden_states[0].parameter_states.get(theta.index)
        if (
            len(interior_states) == 1
            or u == theta.best_control
            or parameter_state is None
            or self.manner in ("wander", "boundary")
        ):
            return self.rng.choice(interior_states)
        ratios = theta.log_ratios[:, u * self.parameter_table.state_count :]
        if self.manner == "suspect":
            return max(interior_states, key=lambda x: ratios[:, x].mean() - 4 * ratios[self.suspect_index, x])
        _, samples = next(monitor.ratios.generate_samples(monitor.hidden_states[0].configs, theta, parameter_state))
        increments = ratios[samples.closest_alternative]
        if self.manner == "convince" and len(affected_rows := np.flatnonzero(ratios[:, interior_states].any(axis=1))):
            # This control may be uninformative about the closest alternative, so raise the closest that it affects.
            increments = ratios[affected_rows[theta.log_ratios[affected_rows].dot(samples.counts).argmin()]]
        if not increments[interior_states].any():
            return self.rng.choice(interior_states)
        if self.manner == "skim":
            deficit = monitor.ratios.compute_log_threshold(monitor.step_count + 3) - samples.log_ratio
            return min(interior_states, key=lambda x: abs(increments[x] - deficit))
        select = min if self.manner == "doubt" else max
        return select(interior_states, key=lambda x: increments[x])

    def _draw_boundary_point(self, u: int) -> Sequence[float]:
        """Return a random point on the boundary of the neighbourhood of ``u``, or its centre if none is found."""
        support, radius = self.parameter_table.supports[u], self.monitor.classifier.radii[u]
        for _ in range(_MAX_BOUNDARY_ATTEMPTS if len(support) > 1 else 0):
            direction = self.rng.choice(
                [direction for direction in _BOUNDARY_DIRECTIONS if len(direction) <= len(support)]
            )
            unit, point = self.rng.choice([radius, -radius]), list(self.laws[u])
            for x, shift in zip(self.rng.sample(support, len(direction)), direction, strict=True):
                point[x] += unit * shift
            if min(point) > -1e-12:
                return point
        return self.laws[u]
