"""Simulated runs of the estimation methods, and the registry of those methods."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from math import inf, sqrt
from typing import ClassVar, NamedTuple

import numpy as np

from ata_verify.arithmetic.array_types import Floats
from ata_verify.identification.estimators import PowerIterationState
from ata_verify.identification.results import MethodResult, Series
from ata_verify.identification.system import System
from ata_verify.parallel import report_progress
from ata_verify.simulation.runs import Moments

_WORK_PER_REPORT = 200_000  # Frequencies × rounds between progress reports.


@dataclass(frozen=True, eq=False)
class Plant:
    """A system and its noise. ``norm``, ``peak``, ``gaps`` and √``variance`` are in multiples of ``unit``."""

    system: System
    unit: Fraction
    norm: float
    peak: float
    gaps: Floats
    variance: float


class MethodTrial(ABC):
    """Runs of one method, recorded after each round in ``checkpoints``. It holds only floats, so it can be pickled."""

    has_regret: ClassVar[bool]

    def __init__(self, plant: Plant, checkpoints: tuple[int, ...]) -> None:
        self.checkpoints = checkpoints
        self._unit = float(plant.unit)
        self._norm = plant.norm
        self._variance = plant.variance
        self._frequency_count = len(plant.gaps)

    @property
    @abstractmethod
    def block_size(self) -> int:
        """The number of runs that share one random generator and one task."""

    @abstractmethod
    def _simulate(self, generator: np.random.Generator, estimates: Floats, regrets: Floats, power: Floats) -> None:
        """Fill one row per run: the estimates and regrets by checkpoint, and the share of power by frequency."""

    def __call__(self, generator: np.random.Generator, run_count: int) -> Floats:
        """Return a row per run: the squared errors, the estimates, the regrets and the shares of power."""
        estimates, regrets = np.zeros((2, run_count, len(self.checkpoints)))
        power = np.zeros((run_count, self._frequency_count))
        self._simulate(generator, estimates, regrets, power)
        return np.hstack([(estimates - self._norm) ** 2, estimates, regrets, power])

    def build_result(self, method: str, moments: Moments) -> MethodResult:
        """Convert the moments of the rows to a result in the system's units."""
        boundaries = [len(self.checkpoints) * count for count in (1, 2, 3)]
        squared_error, estimate, regret, power = np.split(moments.mean, boundaries)
        squared_error_stderr, estimate_stderr, regret_stderr, _ = np.split(moments.stderr, boundaries)
        error = np.sqrt(squared_error)
        error_stderr = squared_error_stderr / np.where(error > 0, 2 * error, 1)  # The delta method.
        has_stderr = moments.run_count > 1

        def to_series(values: Floats) -> Series:
            return tuple((values * self._unit).tolist())

        return MethodResult(
            method=method,
            rounds=self.checkpoints,
            estimate=to_series(estimate),
            estimate_stderr=to_series(estimate_stderr) if has_stderr else None,
            error=to_series(error),
            error_stderr=to_series(error_stderr) if has_stderr else None,
            regret=to_series(regret) if self.has_regret else None,
            regret_stderr=to_series(regret_stderr) if self.has_regret and has_stderr else None,
            power=tuple(power.tolist()),
        )


class BanditTrial(MethodTrial):
    """Plain or weighted Thompson sampling, simulated in the frequency domain."""

    has_regret = True

    def __init__(self, plant: Plant, checkpoints: tuple[int, ...], *, weighted: bool) -> None:
        super().__init__(plant, checkpoints)
        self._weighted = weighted
        self._gaps = plant.gaps
        self._gains = plant.peak - plant.gaps

    @property
    def block_size(self) -> int:
        """Enough runs to outweigh the cost of sending a task."""
        return min(max(200_000 // (self._frequency_count * self.checkpoints[-1]), 1), 1000)

    def _simulate(self, generator: np.random.Generator, estimates: Floats, regrets: Floats, power: Floats) -> None:
        from ata_verify.identification import posterior

        frequency_count = self._frequency_count
        run_count = len(estimates)
        round_count = self.checkpoints[-1]
        table = posterior.get_sampling_table(self._weighted)
        noise_sd = sqrt(self._variance / (2 * frequency_count + 1))
        for run in range(run_count):
            sums = np.zeros(frequency_count, dtype=complex)
            total_power = np.zeros(frequency_count)
            completed = 0
            for index, checkpoint in enumerate(self.checkpoints):
                while completed < checkpoint:
                    chunk_size = min(checkpoint - completed, _WORK_PER_REPORT // frequency_count)
                    posterior.simulate_rounds(generator, self._gains, noise_sd, table, sums, total_power, chunk_size)
                    completed += chunk_size
                    report_progress((run + completed / round_count) / run_count)
                estimates[run, index] = posterior.estimate_peak(sums, total_power)
                regrets[run, index] = total_power @ self._gaps
            power[run] = total_power / round_count


class PowerTrial(MethodTrial):
    """Power iterations on a plant that is at rest before each batch."""

    has_regret = False

    def __init__(self, plant: Plant, checkpoints: tuple[int, ...]) -> None:
        super().__init__(plant, checkpoints)
        self._impulse_response = plant.system.compute_impulse_response(2 * self._frequency_count + 1, plant.unit)

    @property
    def block_size(self) -> int:
        """The number of runs that are vectorized together."""
        return max(2500 // self._frequency_count, 1)

    def _simulate(self, generator: np.random.Generator, estimates: Floats, regrets: Floats, power: Floats) -> None:
        from scipy import fft

        length = len(self._impulse_response)
        round_count = self.checkpoints[-1]
        padded_length = fft.next_fast_len(2 * length, real=True)
        transfer = fft.rfft(self._impulse_response, padded_length)
        state = PowerIterationState(generator, len(estimates), length)
        energy = np.zeros((len(estimates), len(transfer)))
        index_by_checkpoint = {checkpoint: index for index, checkpoint in enumerate(self.checkpoints)}
        for completed in range(1, round_count + 1):
            spectra = fft.rfft(state.inputs, padded_length)
            energy += spectra.real**2 + spectra.imag**2
            outputs = fft.irfft(spectra * transfer, padded_length)[:, :length]
            latest_estimates = state.update(outputs + sqrt(self._variance) * generator.standard_normal(outputs.shape))
            if completed in index_by_checkpoint:
                estimates[:, index_by_checkpoint[completed]] = latest_estimates
            if completed % 64 == 0:
                report_progress(completed / round_count)
        # The autocorrelation of the inputs, wrapped to one period, gives their power on the frequency grid.
        autocorrelation = fft.irfft(energy, padded_length)
        wrapped = autocorrelation[:, :length] + autocorrelation[:, -length:]
        power[:] = 2 * fft.rfft(wrapped).real[:, 1:].clip(min=0) / (length**2 * round_count)


class Method(NamedTuple):
    """The display name of an estimation method, the factory of its trials, and its limit on the rounds."""

    title: str
    create_trial: Callable[[Plant, tuple[int, ...]], MethodTrial]
    max_rounds: float = inf


METHODS = {
    "ts": Method("Thompson sampling", partial(BanditTrial, weighted=False)),
    "wts": Method("weighted Thompson sampling", partial(BanditTrial, weighted=True)),
    "power": Method("power iterations", PowerTrial, max_rounds=10**9),  # Each round has a fixed cost in Python.
}
