"""The monitor of every index rule: with probability 1 − ε, select a control with the largest index."""

from collections.abc import Mapping, Sequence
from math import isnan
from typing import Any

from ata_verify.conformance.monitor import Bounds, VariantSet, Violation, select_fewest_variants
from ata_verify.conformance.rules.frequency import FrequencyTest
from ata_verify.conformance.rules.index.formulas import Index
from ata_verify.conformance.rules.rewards.monitor import list_possible_rewards
from ata_verify.conformance.rules.scores.monitor import ScoreMonitor
from ata_verify.policies.protocol import Task


class IndexMonitor(ScoreMonitor):
    """Check that one of ``indices`` accounts for every choice of a run.

    ``explores`` says that the index sometimes favours a control with a lower mean, so that a pass must show it.
    """

    def __init__(
        self,
        task: Task,
        options: Mapping[str, Any],
        frequency_test: FrequencyTest | None,
        indices: list[Index],
        *,
        explores: bool,
    ) -> None:
        super().__init__(task, options, frequency_test)
        self._indices = indices
        self._explores = explores
        self._requires_fair_ties = options["ties"] == "fair"

    def _check_choice_after_warmup(self, control: int) -> None:
        if self._requires_fair_ties:
            self._record_tie(control)
        is_defined = self._check_largest_index(control) if self._epsilon == 0 else self._check_mixed_choice(control)
        if is_defined:
            self._count_branch(control)
        else:
            self._branch_counts["undefined"] += 1

    def _check_largest_index(self, control: int) -> bool:
        """Discard the indices that forbid ``control``, and return whether it has a defined index."""
        consistent, is_defined = [], False
        for index in self._indices:
            is_largest = index.judge_choice(control, self.statistics)
            if is_largest is not False:
                consistent.append(index)
            if is_largest:
                is_defined = True
        if not consistent:
            raise self._create_violation(control)
        self._indices = consistent
        return is_defined

    def _check_mixed_choice(self, control: int) -> bool:
        """Check a choice that may be uniform, and return whether the indices are defined."""
        bounds = self._compute_bounds()
        if bounds is None:
            return False
        if bounds[1][control] == 0:  # ε has fallen to 0.
            raise self._create_violation(control)
        self._record_random_choice(control, bounds)
        return True

    def _compute_bounds(self) -> Bounds | None:
        best_controls: set[int] = set()
        for index in self._indices:
            values = index.compute_values(self.statistics)
            if any(map(isnan, values)):
                return None
            best_controls.update(index.find_best_controls(values, self.statistics))
        upper = [float(u in best_controls) for u in range(len(self.use_counts))]
        lower = upper if len(best_controls) == 1 else [0.0] * len(upper)
        return self._mix_uniform_choice(lower, upper)

    def _record_tie(self, control: int) -> None:
        """Test ``control`` for uniformity if it is in a tie that no rounding error could have broken."""
        statistics = self.statistics
        ties = set()
        for index in self._indices:
            values = index.compute_values(statistics)
            best_controls = index.find_best_controls(values, statistics)
            if len({(values[u], statistics.means[u]) for u in best_controls}) > 1 or any(map(isnan, values)):
                return
            ties.add(tuple(best_controls))
        tied_controls = ties.pop()
        if ties or len(tied_controls) < 2 or control not in tied_controls:
            return
        is_exact = all(statistics.means[u] in (0, 1) and statistics.has_constant_rewards(u) for u in tied_controls)
        if is_exact and self._frequency_test:
            self._frequency_test.add_tie(tied_controls, control)

    def get_compared_names(self) -> tuple[str, ...]:
        return ("indices", "probabilities") if self._is_comparison_due() else ()

    def check_exposed_values(self, name: str, values: Sequence[float], control: int) -> None:
        if name == "probabilities":
            self._check_exposed_probabilities(values, control)
            return
        self.comparison_count += 1
        consistent = [index for index in self._indices if index.find_mismatch(values, self.statistics) is None]
        if consistent:
            self._indices = consistent
            return
        index = self._get_simplest_index()
        u = index.find_mismatch(values, self.statistics) or 0
        t = self.statistics.get_time(index.clock)
        reason = (
            f"with t = {t:.8g} and rewards/uses as shown, {self._format_control(u)} "
            f"has the index {index.compute_values(self.statistics)[u]:.5f}, but the policy exposes {values[u]:.5f}"
        )
        raise Violation("index", reason, chosen=control, assuming=index.variants)

    def _get_simplest_index(self) -> Index:
        variants = select_fewest_variants(self.variant_sets)
        return next(index for index in self._indices if index.variants == variants)

    def _create_violation(self, control: int) -> Violation:
        index = self._get_simplest_index()
        values = index.compute_values(self.statistics)
        allowed = [u for u in index.find_best_controls(values, self.statistics) if u != control]
        listed_controls = sorted({control, *allowed[:4], *range(min(len(values), 6))})
        details = ", ".join(f"{self._format_control(u)} has {values[u]:.5f}" for u in listed_controls)
        t = self.statistics.get_time(index.clock)
        reason = f"the largest index is required; with t = {t:.8g} and rewards/uses as shown, {details}"
        return Violation("index", reason, chosen=control, allowed=allowed, assuming=index.variants)

    @property
    def variant_sets(self) -> set[VariantSet]:
        return {index.variants for index in self._indices}

    @property
    def reachable_branches(self) -> set[str]:
        is_degenerate = len(self.use_counts) == 1 or len(set().union(*list_possible_rewards(self.instance))) == 1
        return self._add_start_branch({"exploit", "explore"} if self._explores and not is_degenerate else {"exploit"})
