"""What UCB and KL-UCB share: the choice of the largest upper confidence bound."""

from math import inf, log
from typing import NamedTuple

from ata_verify.policies.finite_rewards import RewardLevels
from ata_verify.policies.kernel import Kernel, KernelPolicy, KernelState, RewardSource

_NO_CONTROL = -1
_MIN_REPEAT_COUNT = 3  # Consecutive repeats of a control, after which a window of further repeats is tried.
_MIN_WINDOW_SIZE = 16


class ExplorationConstants(NamedTuple):
    """The constants of the exploration level log t + ``loglog``·log log t, where t is at least ``min_step``."""

    loglog: float
    min_step: int
    levels: RewardLevels | None = None


class IndexKernel(Kernel):
    """Select the largest index max{q : n·K_inf(q) ≤ exploration level}. The last memory cell is the previous choice."""

    def get_memory_size(self, control_count: int) -> int:
        return 1

    def select(self, state: KernelState, step: int) -> int:
        level = self.compute_level(state, step)
        control, _ = self.find_largest_index(state, level, int(state.memory[-1]), _NO_CONTROL)
        state.memory[-1] = control
        return control

    def update(self, state: KernelState, control: int, reward: float) -> None:
        self.count_reward(state, control, reward)

    def compute_level(self, state: KernelState, step: int) -> float:
        """Return the exploration level after ``step`` observations."""
        loglog, min_step, _ = state.constants
        log_step = log(step if step > min_step else min_step)
        return log_step + loglog * log(log_step) if loglog else log_step

    def find_largest_index(self, state: KernelState, level: float, guess: int, excluded: int) -> tuple[int, float]:
        """Return the control other than ``excluded`` with the largest index, and that index.

        Ties go to the lowest control. A correct ``guess`` saves solving for the other indices.
        """
        use_counts = state.use_counts
        best_control = guess
        mean = self.compute_control_mean(state, guess)
        best_index = self.compute_control_upper_bound(state, guess, mean, level / use_counts[guess])
        for control in range(len(use_counts)):
            if control == guess or control == excluded:  # noqa: SIM109 - faster than building a tuple.
                continue
            mean = self.compute_control_mean(state, control)
            control_level = level / use_counts[control]
            if not state.family.has_closed_form_upper_bound:
                # One divergence rules out most controls. The margin leaves near ties to the index itself.
                cutoff = best_index - 1e-9 * abs(best_index)
                if mean < cutoff and self.compute_control_divergence(state, control, mean, cutoff) > control_level:
                    continue
            index = self.compute_control_upper_bound(state, control, mean, control_level)
            if index > best_index or (index == best_index and control < best_control):
                best_control = control
                best_index = index
        return best_control, best_index

    def advance(self, state: KernelState, source: RewardSource, start: int, stop: int) -> None:
        # The index of an idle control rises only with the level. So the selected control is selected again
        # while its index at the current level exceeds every other index at the level that ends the window.
        control_count = len(state.use_counts)
        step = start
        control = 0
        repeat_count = 0
        window_size = _MIN_WINDOW_SIZE
        while step < stop:
            level = self.compute_level(state, step)
            previous = control
            control = step if step < control_count else self.find_largest_index(state, level, previous, _NO_CONTROL)[0]
            repeat_count = repeat_count + 1 if control == previous else 0

            window_end = step + 1
            rival_index = -inf
            if control_count == 1:
                window_end = stop
            elif repeat_count >= _MIN_REPEAT_COUNT:
                window_end = min(step + window_size, stop)
                end_level = self.compute_level(state, window_end)
                _, rival_index = self.find_largest_index(state, end_level, (control + 1) % control_count, control)
                rival_index += 1e-12 * abs(rival_index)
            step += self.repeat_control(state, source, control, window_end - step, level, rival_index)

            if repeat_count >= _MIN_REPEAT_COUNT and step == window_end:
                window_size = min(2 * window_size, step)
            elif repeat_count >= _MIN_REPEAT_COUNT:
                window_size = max(window_size // 4, _MIN_WINDOW_SIZE)
                repeat_count = 0

    def repeat_control(
        self, state: KernelState, source: RewardSource, control: int, max_steps: int, level: float, rival_index: float
    ) -> int:
        """Use ``control`` once, and again while its index exceeds ``rival_index``. Return the number of uses."""
        step_count = 0
        while True:
            reward = self.sample_reward(source, control)
            state.use_counts[control] += 1
            state.reward_sums[control] += reward
            self.count_reward(state, control, reward)
            step_count += 1
            if step_count == max_steps:
                return step_count
            mean = self.compute_control_mean(state, control)
            divergence = self.compute_control_divergence(state, control, mean, rival_index) if mean < rival_index else 0
            if not state.use_counts[control] * divergence < level:
                return step_count


class IndexPolicy(KernelPolicy):
    """A policy that selects the largest upper confidence bound."""

    kernel: IndexKernel = IndexKernel()

    def indices(self) -> list[float]:
        """Return the current index of each control; ∞ for an unused one."""
        kernel, state = self.kernel, self.kernel_state
        level = kernel.compute_level(state, self._step)
        indices = [inf] * len(state.use_counts)
        for control, count in enumerate(state.use_counts):
            if count:
                mean = kernel.compute_control_mean(state, control)
                indices[control] = float(kernel.compute_control_upper_bound(state, control, mean, level / count))
        return indices
