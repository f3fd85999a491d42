"""Track-and-Stop and OSSB against a Python loop and SMPyBandits, and the float programs. One core, CPU time."""

from math import sqrt

import numpy as np

import ata_verify as av
from ata_verify.policies.adapters import smpybandits
from ata_verify.policies.protocol import make_task
from benchmarks.measure import print_table, time_call
from benchmarks.root_finding import solve_with_brentq
from benchmarks.simulation import measure_simulation_seconds, measure_steps_per_second

MEANS = [0.5, 0.45, 0.43, 0.4]
HORIZON = 10_000
CLASS_RUN_COUNT = 10


def solve_weights(means):
    """Return w*, or equal weights on the best controls if they are tied."""
    best_mean = max(means)
    if means.count(best_mean) > 1:
        return [(mean == best_mean) / means.count(best_mean) for mean in means]
    rates = solve_with_brentq(means, 1e-6)
    return [rate / sum(rates) for rate in rates]


def start_python_tracking(control_count):
    """Return the select and observe of the sampling rule alone, without the stopping statistic."""
    counts, totals = [0] * control_count, [0] * control_count

    def select():
        step = sum(counts)
        if min(counts) < max(1, sqrt(step) - control_count / 2):
            return counts.index(min(counts))
        weights = solve_weights([total / count for total, count in zip(totals, counts, strict=True)])
        return max(range(control_count), key=lambda control: step * weights[control] - counts[control])

    def observe(control, reward):
        counts[control] += 1
        totals[control] += reward

    return select, observe


def generate_ratio_rows():
    instance = av.Instance([MEANS], family="bernoulli", structure="unstructured")
    options = {"goal": "best-arm", "delta": 0.1, "jobs": 1}
    av.simulate(instance, "track-and-stop", runs=1, **options)  # Compilation is not timed.
    seconds, simulation = time_call(av.simulate, instance, "track-and-stop", runs=300, **options)
    tracking_rate = 300 * simulation[0].stopping_time / seconds
    loop_rate = measure_steps_per_second(*start_python_tracking(len(MEANS)), MEANS, 3000)
    yield "track-and-stop", f"{tracking_rate:,.0f}", f"brentq: {loop_rate:,.0f}", f"{tracking_rate / loop_rate:,.0f}×"

    ossb_rate = HORIZON * 1000 / measure_simulation_seconds(instance, "ossb", HORIZON, 1000)
    policy = smpybandits().OSSB(len(MEANS))
    policy.startGame()
    with np.errstate(all="ignore"):  # The library divides by zero.
        library_rate = measure_steps_per_second(policy.choice, policy.getReward, MEANS, HORIZON)
    yield "ossb", f"{ossb_rate:,.0f}", f"SMPyBandits: {library_rate:,.0f}", f"{ossb_rate / library_rate:,.0f}×"


def generate_class_rows():
    random = np.random.default_rng(0)
    features = random.normal(size=(20, 4)).round(2)
    linear_keys = {"structure": "linear", "features": features, "coefficients": [[0.5, -0.25, 0.25, 0.1]]}
    bump = [round(0.3 + 0.05 * min(control, 16 - control), 2) for control in range(20)]
    instances = {
        "linear, Gaussian, 20 × 4": av.Instance(family="gaussian", variance=1, **linear_keys),
        "Lipschitz, Bernoulli, 20": av.Instance([bump], family="bernoulli", structure="lipschitz", lipschitz=0.06),
    }
    for name, instance in instances.items():
        program, means = make_task(instance).program, np.array(instance.get_means(0), dtype=float)
        counts = np.full(len(means), 1000)
        samples = [counts * (means + 0.01 * random.normal(size=len(means))) for _ in range(31)]
        allocation = program.solve(program.fit(counts, samples.pop()))
        measure_simulation_seconds(instance, "ossb", 10**5, CLASS_RUN_COUNT)  # Enough work to compile the kernels.
        fit_seconds = solve_seconds = 0
        for totals in samples:
            seconds, estimate = time_call(program.fit, counts, totals)
            fit_seconds += seconds / len(samples)
            seconds, allocation = time_call(program.solve, estimate, start=allocation, tolerance=1e-2)
            solve_seconds += seconds / len(samples)
        run_seconds = measure_simulation_seconds(instance, "ossb", 10**5, CLASS_RUN_COUNT) / CLASS_RUN_COUNT
        yield name, f"{1e3 * fit_seconds:.2f} ms", f"{1e3 * solve_seconds:.2f} ms", f"{100 * run_seconds:.0f} s"


def main() -> None:
    """Print both tables."""
    print(f"Bernoulli means {MEANS}, in steps a second on one core.\n")
    print_table(["policy", "simulate", "baseline", "ratio"], generate_ratio_rows())
    print_table(["class", "fit", "solve", "100 runs of OSSB to n = 1e5"], generate_class_rows())
