"""The base class of the monitors that depend only on each control's rewards."""

from abc import abstractmethod
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from ata_verify.conformance.monitor import Bounds, Monitor
from ata_verify.conformance.rules.rewards.statistics import RewardStatistics
from ata_verify.conformance.rules.rewards.warmup import WarmupMonitor
from ata_verify.model.instance import Instance
from ata_verify.policies.protocol import Task, TaskTables, get_tables

_MAX_LISTED_CONTROLS = 6


class RewardMonitor(Monitor):
    """A monitor that keeps the statistics of the rewards, and checks the warm-up before the rest of its rule."""

    def __init__(self, task: Task, options: Mapping[str, Any]) -> None:
        super().__init__(task)
        self.statistics = RewardStatistics(task.n_controls, options.get("discount", 1), options.get("batch", 1))
        self.previous_step = (-1, 0.0)  # The control and its reward.
        self.is_warming_up = False  # At the choice last checked.
        self._warmup_length = options.get("warmup", 0)
        self._warmup = WarmupMonitor(self._warmup_length, self.statistics, self.use_counts)
        self._rewards = task.rewards and [list(map(float, row)) for row in task.rewards]

    def check_choice(self, control: int) -> None:
        self.is_warming_up = not self._warmup.is_complete and self._warmup.check_choice(control)
        if self.is_warming_up:
            self._branch_counts["start"] += 1
        else:
            self._check_choice_after_warmup(control)

    @abstractmethod
    def _check_choice_after_warmup(self, control: int) -> None:
        """Check a choice that the warm-up does not govern."""

    def observe(self, control: int, state: Any) -> None:
        self.step_count += 1
        self.use_counts[control] += 1
        reward = self._rewards[control][state] if self._rewards else state
        self.previous_step = control, reward
        self.statistics.add_reward(control, reward)

    def predict_choice(self) -> Bounds | None:
        return None if self._warmup.find_due_controls() else self._compute_bounds()

    def _compute_bounds(self) -> Bounds | None:
        """Return the result of ``predict_choice`` at a step that the warm-up does not govern."""
        return None

    def _format_statistics(self) -> str:
        controls = range(min(len(self.use_counts), _MAX_LISTED_CONTROLS))
        return ", ".join(map(self._format_control, controls))

    def _format_control(self, u: int) -> str:
        return f"{self.instance.controls[u]} at {self.statistics.totals[u]:.8g}/{self.statistics.counts[u]:.8g}"

    def _add_start_branch(self, branches: set[str]) -> set[str]:
        """Return ``branches``, with ``start`` if the warm-up is a positive constant."""
        has_warmup = isinstance(self._warmup_length, int | float) and self._warmup_length > 0
        return branches | {"start"} if has_warmup else branches


def list_possible_rewards(instance: Instance) -> list[set[Fraction]]:
    """Return the rewards of each control that have positive probability under some θ; empty without states."""
    return get_tables(instance).get_or_build(_build_possible_rewards)


def _build_possible_rewards(tables: TaskTables) -> list[set[Fraction]]:
    instance = tables.instance
    possible_rewards = []
    for u, rewards in enumerate(instance.rewards or ()):
        laws = [instance.laws[index] for index in set(instance.law_index[:, u].tolist())]
        possible_rewards.append({reward for law in laws for p, reward in zip(law, rewards, strict=True) if p})
    return possible_rewards


def format_interval(lower: float, upper: float, decimal_places: int) -> str:
    """Return the two bounds, or one number if they print alike."""
    return " to ".join(dict.fromkeys(f"{bound:.{decimal_places}f}" for bound in (lower, upper)))
