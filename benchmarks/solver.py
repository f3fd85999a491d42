"""The solver against float baselines on one core. Each baseline value is compared with the proved one."""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import ata_verify as av
from ata_verify.optimization.kernel_selection import load_compiled_kernels
from benchmarks import highs_loop, instances, peers
from benchmarks.measure import measure_process_seconds, print_table, time_call

PEER_SAMPLE_SIZE = 200  # A peer solves this many of the programs, and its time is scaled up.
MAX_REPEATED_SECONDS = 0.1  # A shorter time is the median of five, on both sides.
PROBE = Path(__file__).parent.parent / "examples/probe.toml"

SOLVE_SCRIPT = """
import sys, time, numpy
from ata_verify import Instance, solve
table = numpy.load(sys.argv[1])
start = time.process_time()
lower_bounds = [bound.constant.lower for bound in solve(Instance(table, family="bernoulli"), jobs=1).values()]
print(time.process_time() - start, sum(map(float, lower_bounds)))
"""


def time_median(function, *arguments):
    """Return the CPU seconds of a call, and its result."""
    seconds, result = time_call(function, *arguments)
    if seconds < MAX_REPEATED_SECONDS:
        seconds = np.median([seconds, *(time_call(function, *arguments)[0] for _ in range(4))])
    return seconds, result


def solve_and_read(keys, digits):
    """Build the instance, solve it, and read every lower bound, since fractions are built on access."""
    bounds = av.solve(av.Instance(**keys), digits=digits, jobs=1)
    return bounds, [bound.constant.lower for bound in bounds.values()]


def time_peer(rng, peer, keys, bounds):
    """Return the CPU seconds of ``peer`` on all programs. It must find the same B and nearly the same values."""
    results = list(bounds.values())
    row_counts = np.array([len(bound.sets.B) for bound in results])
    solved, empty = (rng.permutation(np.flatnonzero(mask)) for mask in (row_counts > 0, row_counts == 0))
    sample = solved[:PEER_SAMPLE_SIZE]
    checked = np.concatenate((sample, empty[:20]))
    programs = list(highs_loop.iterate_float_programs(keys, checked))
    if [len(matrix) for matrix, _ in programs] != row_counts[checked].tolist():
        raise RuntimeError("the peer's programs have other rows")
    seconds, peer_values = time_median(lambda: [peer(*program) for program in programs[: len(sample)]])
    proved_values = [float(results[theta].constant) for theta in sample]
    if mismatch_count := np.count_nonzero(~np.isclose(peer_values, proved_values, rtol=1e-4)):
        if mismatch_count > len(sample) / 50:
            raise RuntimeError(f"a peer disagrees on {mismatch_count} of {len(sample)} parameters")
        print(f"A float peer differs from the proved value by over 1e-4 on {mismatch_count} of {len(sample)}.\n")
    return seconds * len(solved) / len(sample)


def time_solvers(rng, keys, digits=15):
    """Return the CPU seconds of solve, certify including solve, the CVXPY loop and the HiGHS loop."""
    solve_seconds, (bounds, _) = time_median(solve_and_read, keys, digits)
    certify_seconds, _ = time_call(av.certify, bounds)
    peer_seconds = [time_peer(rng, peer, keys, bounds) for peer in (peers.solve_with_cvxpy, highs_loop.ReusedHighs())]
    return solve_seconds, solve_seconds + certify_seconds, *peer_seconds


def format_row(workload, peer, own_seconds, peer_seconds):
    return workload, peer, f"{own_seconds:.2f} s", f"{peer_seconds / own_seconds:.1f}×"


def measure_speedups(rng):
    solve_seconds, certify_seconds, cvxpy_seconds, highs_seconds = time_solvers(
        rng, instances.generate_pooled(rng, 10_000, 20)
    )
    yield format_row("`solve`, 10,000 × 20", "CVXPY loop", solve_seconds, cvxpy_seconds)
    yield format_row("the same", "reused HiGHS", solve_seconds, highs_seconds)
    yield format_row("`certify` with its check, 10,000 × 20", "CVXPY loop", certify_seconds, cvxpy_seconds)
    for name, keys in (
        ("300 × 6", instances.generate_pooled(rng, 300, 6)),
        ("2,000 × 10, 4 states", instances.generate_categorical(rng, 2000, 10, 4)),
    ):
        solve_seconds, _, cvxpy_seconds, _ = time_solvers(rng, keys)
        yield format_row(f"`solve`, {name}", "CVXPY loop", solve_seconds, cvxpy_seconds)
    runs = [
        (measure_process_seconds("-m", "ata_verify", "bound", PROBE), measure_process_seconds("-c", peers.SCRIPT))
        for _ in range(5)
    ]
    yield format_row("`bound examples/probe.toml`, whole process", "CVXPY script", *np.median(runs, axis=0).tolist())
    if shutil.which("esolver"):
        keys = instances.generate_dense_program(rng, 2000, 50)
        solve_seconds, bounds = time_call(lambda: av.solve(av.Instance(**keys), ["t0"]))
        value, qsopt_seconds = peers.solve_with_qsopt(keys)
        if value != bounds["t0"].solution.rational:
            raise RuntimeError("QSopt_ex disagrees")
        yield format_row("one exact Gaussian program, 2,000 × 50", "QSopt_ex", solve_seconds, qsopt_seconds)


def measure_shapes(rng):
    for name, keys, digits in (
        ("5,000 × 20, Gaussian", instances.generate_pooled(rng, 5000, 20, family="gaussian"), 15),
        ("product grid, 5⁶ × 6", instances.generate_grid(rng, 5, 6), 15),
        ("Gaussian code, 4,096 × 70", instances.generate_cheating_code(rng, 6), 15),
        ("Bernoulli code, 1,024 × 37", instances.generate_cheating_code(rng, 5, "bernoulli"), 15),
        ("2,000 × 200", instances.generate_pooled(rng, 2000, 200), 15),
        ("2,000 × 10, 200 states", instances.generate_categorical(rng, 2000, 10, 200), 15),
        ("5,000 × 20, full-precision floats", instances.generate_pooled(rng, 5000, 20, full_precision=True), 15),
        ("2,000 × 10, 1,000 digits", instances.generate_pooled(rng, 2000, 10), 1000),
    ):
        solve_seconds, certify_seconds, cvxpy_seconds, highs_seconds = time_solvers(rng, keys, digits)
        yield (
            name,
            f"{solve_seconds:.3f} s",
            f"{cvxpy_seconds / solve_seconds:.1f}×",
            f"{highs_seconds / solve_seconds:.2f}×",
            f"{certify_seconds:.2f} s",
        )


def measure_other_shapes(rng):
    pooled = instances.generate_pooled(rng, 1000, 10)
    close_means = np.round(0.5 + pooled["parameters"] / 100, 5)
    rewards = rng.integers(0, 100, (10, 4)) / 100
    for name, keys, digits in (
        ("20 × 3,000, one S-class", instances.generate_one_class(rng, 20, 3000), 15),
        ("1,000 × 10, one S-class", instances.generate_one_class(rng, 1000, 10), 15),
        ("the same, all means distinct", instances.generate_one_class(rng, 1000, 10, decimal_count=12), 15),
        ("100,000 × 2, 300 means", instances.generate_from_levels(rng, 100_000, 2, 300), 15),
        ("20,000 × 2, 10,000 means", instances.generate_from_levels(rng, 20_000, 2, 10_000), 15),
        ("2,000 × 8, 4 means", instances.generate_from_levels(rng, 2000, 8, 4), 15),
        ("600 × 10, degenerate", instances.generate_degenerate(rng, 600, 10), 15),
        ("1,000 × 10, Poisson", pooled | {"family": "poisson"}, 15),
        ("1,000 × 10, exponential", pooled | {"family": "exponential"}, 15),
        ("1,000 × 10, gaps below 0.01", pooled | {"parameters": close_means}, 15),
        ("1,000 × 10, 4 states, rewards", instances.generate_categorical(rng, 1000, 10, 4) | {"rewards": rewards}, 15),
        ("1,000 × 10, 30 digits", pooled, 30),
        ("1,000 × 10, 100 digits", pooled, 100),
        ("1,000 × 10, 4,000 digits", pooled, 4000),
    ):
        solve_seconds, (bounds, _) = time_median(solve_and_read, keys, digits)
        highs_seconds = time_peer(rng, highs_loop.ReusedHighs(), keys, bounds)
        yield name, f"{solve_seconds:.3f} s", f"{highs_seconds / solve_seconds:.2f}×"


def run_script(*arguments):
    """Return the CPU seconds of a whole Python process, and the seconds and the total that it prints."""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # Idle threads would add to both sides' CPU time.
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, env=environment) as process:
        output = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    return usage.ru_utime + usage.ru_stime, *map(float, output.split())


def measure_new_processes(rng):
    for parameter_count, control_count in ((10, 3), (30, 4), (100, 5), (300, 6), (1000, 10), (2000, 10), (5000, 10)):
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "means.npy")
            np.save(path, instances.generate_pooled(rng, parameter_count, control_count)["parameters"])
            run_count = 3 if parameter_count <= 1000 else 1
            runs = [
                (run_script("-c", SOLVE_SCRIPT, path), run_script(highs_loop.__file__, path)) for _ in range(run_count)
            ]
        (process_seconds, solve_seconds, total), (script_seconds, loop_seconds, peer_total) = np.median(runs, axis=0)
        if not np.isclose(total, peer_total, rtol=1e-4):
            raise RuntimeError("the HiGHS script disagrees")
        yield (
            f"{parameter_count:,} × {control_count}",
            f"{solve_seconds:.3f} s",
            f"{loop_seconds / solve_seconds:.2f}×",
            f"{process_seconds:.2f} s",
            f"{script_seconds / process_seconds:.2f}×",
        )


def measure_large_programs(rng):
    keys = instances.generate_pooled(rng, 10_000, 20)
    seconds, _ = time_call(av.solve, av.Instance(**keys), goal="best-arm", jobs=1)
    yield "`best-arm`, pooled 10,000 × 20", f"{seconds:.1f} s"
    for count in (500, 1000):
        means = 0.5 + 0.3 * np.sin(9 * np.arange(count) / count)
        seconds, _ = time_call(av.lai_robbins, means, family="bernoulli", structure="lipschitz", lipschitz=f"3/{count}")
        yield f"Lipschitz, {count:,} controls", f"{seconds:.1f} s"


def main():
    rng = np.random.default_rng()
    compileall.compile_dir(Path(av.__file__).parent, quiet=1)  # As pip does for both sides.
    load_compiled_kernels()
    time_solvers(rng, instances.generate_pooled(rng, 40, 3))  # Both sides load their libraries first.
    print_table(["work", "peer", "our time", "speed-up"], measure_speedups(rng))
    print_table(["shape", "`solve`", "over CVXPY", "over HiGHS", "`certify`"], measure_shapes(rng))
    print_table(["shape", "`solve`", "over HiGHS"], measure_other_shapes(rng))
    headers = ["new process", "`solve`", "over the HiGHS loop", "whole process", "over the HiGHS script"]
    print_table(headers, measure_new_processes(rng))
    print_table(["large programs", "`solve`"], measure_large_programs(rng))
