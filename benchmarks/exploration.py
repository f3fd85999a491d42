"""The unstructured class: T* against nested root finding, and the time and memory of large instances."""

import tempfile
from pathlib import Path

import numpy as np

import ata_verify as av
from benchmarks.measure import print_table, time_call
from benchmarks.root_finding import solve_with_brentq
from benchmarks.scale import measure_command


def generate_means(rng, count):
    """Return distinct means with six decimals, of which the best leads by 0.01 or more."""
    return np.append(0.91, (100_000 + rng.permutation(800_000)[: count - 1]) / 1e6)


def measure_against_brentq(rng):
    av.sample_complexity([0.5, 0.4], family="bernoulli")  # Imports are not timed.
    for count, repetition_count in ((10, 100), (1000, 3), (10_000, 1)):
        seconds = peer_seconds = 0
        for _ in range(repetition_count):
            means = generate_means(rng, count)
            peer_elapsed, rates = time_call(solve_with_brentq, means.tolist(), 1e-10)
            elapsed, bound = time_call(av.sample_complexity, means, family="bernoulli")
            assert abs(float(bound.constant) / sum(rates) - 1) < 1e-6
            seconds += elapsed / repetition_count
            peer_seconds += peer_elapsed / repetition_count
        yield (
            f"{count:,}",
            f"{seconds * 1000:,.1f} ms",
            f"{peer_seconds * 1000:,.1f} ms",
            f"{peer_seconds / seconds:.1f}×",
        )


def measure_commands(rng, path):
    for count, options in (
        (10_000, "--goal best-arm"),
        (100_000, "--goal best-arm"),
        (100, "--goal top-m --top 10"),
        (1000, "--goal top-m --top 500"),
        (5000, "--goal regret"),
        (100_000, "--goal regret"),
    ):
        np.save(path, generate_means(rng, count)[None])
        keys = ["--family", "bernoulli", "--structure", "unstructured"]
        seconds, _, peak_bytes = measure_command("bound", path, *keys, *options.split())
        yield f"`{options}`", f"{count:,}", f"{seconds:.1f} s", f"{peak_bytes / 1e6:,.0f} MB"


def main():
    rng = np.random.default_rng()
    print_table(["controls", "`sample_complexity`, proved", "nested `brentq`", "speed-up"], measure_against_brentq(rng))
    with tempfile.TemporaryDirectory() as directory:
        print_table(["`bound`", "controls", "time", "peak memory"], measure_commands(rng, Path(directory, "means.npy")))
