"""H∞ estimation against a plain NumPy script. One core, CPU time."""

from functools import partial

import numpy as np
from scipy import signal

from ata_verify.identification import hinf
from benchmarks.measure import measure_cpu_seconds, print_table

RESONANCE = ([0.2], [1, -0.8644836893890236, 0.64])
FREQUENCIES, ROUNDS, RUNS = 50, 10_000, 100
DRAWS = 500  # Monte Carlo samples for the baseline's weights, whose error is then up to 0.02.
METHODS = ("ts", "wts", "power")


def run_numpy_baseline(draws: int, rounds: int) -> None:
    """Run Thompson sampling in NumPy, vectorized over the runs. ``draws=1`` gives the unweighted method."""
    random = np.random.default_rng(0)
    length = 2 * FREQUENCIES + 1
    gains = signal.freqz(*RESONANCE, 2 * np.pi * np.arange(1, FREQUENCIES + 1) / length)[1]
    shape = RUNS, FREQUENCIES
    powers = np.full(shape, 1 / FREQUENCIES)
    total_power = np.zeros(shape)
    sums = np.zeros(shape, dtype=complex)

    def sample_noise(*size: int) -> np.ndarray:
        return np.asarray(random.standard_normal((*size, 2)).view(complex)[..., 0] / length**0.5)

    for _ in range(rounds):
        total_power += powers
        sums += powers * gains + np.sqrt(powers) * sample_noise(*shape)
        argmax_indices = np.abs(sums / total_power + sample_noise(draws, *shape) / np.sqrt(total_power)).argmax(axis=-1)
        powers = (argmax_indices[..., None] == np.arange(FREQUENCIES)).mean(axis=0)


def main() -> None:
    simulate = partial(hinf, *RESONANCE, frequencies=FREQUENCIES, variance=1, jobs=1)
    simulate(rounds=3, runs=1)  # Imports and compilation.
    baseline_seconds = {
        "ts": measure_cpu_seconds(partial(run_numpy_baseline, 1, ROUNDS // 10)) * 10,
        "wts": measure_cpu_seconds(partial(run_numpy_baseline, DRAWS, ROUNDS // 1000)) * 1000,
    }
    rows = []
    for method in METHODS:
        cpu_seconds = measure_cpu_seconds(partial(simulate, methods=method, rounds=ROUNDS, runs=RUNS))
        ratio = f"{baseline_seconds[method] / cpu_seconds:.1f}×" if method in baseline_seconds else "-"
        rows.append([f"{method}: {RUNS} runs of {ROUNDS:,} rounds, K = {FREQUENCIES}", f"{cpu_seconds:.2f}", ratio])
    for name, system, count in (
        ("order 2", RESONANCE, 50),
        ("order 2", RESONANCE, 5000),
        ("order 12", signal.butter(12, 0.2), 50),
        ("129 taps", (signal.firwin(129, 0.3), [1]), 50),
        ("order 256, with poles", (signal.firwin(257, 0.3), 0.4 ** np.arange(257) ** 0.5 * ([9] + [1] * 256)), 5000),
    ):
        cpu_seconds = measure_cpu_seconds(partial(hinf, system, frequencies=count, variance=1))
        rows.append([f"proved norm and C: {name}, K = {count:,}", f"{cpu_seconds:.2f}", "-"])
    headers = ["task", "CPU seconds", "faster than NumPy (extrapolated from fewer rounds)"]
    print_table(headers, rows)
