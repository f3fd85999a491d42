"""The simulator against river, MABWiser and SMPyBandits, and the scheme's own speed. One core, CPU time."""

import random
import time
from itertools import product

import numpy as np
from scipy.special import rel_entr

import ata_verify as av
from ata_verify.policies.adapters import smpybandits
from ata_verify.policies.protocol import make_task
from ata_verify.policies.scheme import Scheme
from benchmarks.measure import print_table, time_call

MEANS = {"apart": [0.1, 0.3, 0.5, 0.7, 0.9], "close": [0.5, 0.49, 0.48, 0.47, 0.46]}
IMED_MEANS = {"apart": [0.1, 0.35, 0.65, 0.9], "close": [0.5, 0.45, 0.43, 0.4]}
HORIZON = 10_000


def create_library_factories(control_count):
    """Return, by policy and library, a function that starts a run and returns its select and observe."""
    from mabwiser.mab import MAB, LearningPolicy
    from river import bandit, proba

    policies = smpybandits()
    controls = list(range(control_count))

    def start_river(policy):
        return lambda: policy.pull(controls), policy.update

    def start_smpybandits(policy_class):
        policy = policy_class(control_count)
        policy.startGame()
        return policy.choice, policy.getReward

    def start_mabwiser(learning_policy):
        policy = MAB(controls, learning_policy)
        policy.fit(controls, [0] * control_count)
        return policy.predict, lambda control, reward: policy.partial_fit([control], [reward])

    return {
        "ucb": {
            "river": lambda: start_river(bandit.UCB(delta=1)),
            "MABWiser": lambda: start_mabwiser(LearningPolicy.UCB1()),
            "SMPyBandits": lambda: start_smpybandits(policies.UCB),
        },
        "thompson": {
            "river": lambda: start_river(bandit.ThompsonSampling(proba.Beta())),
            "MABWiser": lambda: start_mabwiser(LearningPolicy.ThompsonSampling()),
            "SMPyBandits": lambda: start_smpybandits(policies.Thompson),
        },
        "klucb": {"SMPyBandits": lambda: start_smpybandits(policies.klUCB)},
    }


def measure_steps_per_second(select, observe, means, step_count):
    draw_uniform = random.Random(0).random
    start = time.process_time()
    for _ in range(step_count):
        control = select()
        observe(control, int(draw_uniform() < means[control]))
    return step_count / (time.process_time() - start)


def measure_simulation_seconds(instance, policy, horizon, runs):
    av.simulate(instance, policy, horizon=10, runs=2, parameters=["t0"])  # Compilation is not timed.
    return time_call(av.simulate, instance, policy, horizon=horizon, runs=runs, parameters=["t0"], jobs=1)[0]


def generate_library_rows():
    for (policy, factories), (name, means) in product(create_library_factories(5).items(), MEANS.items()):
        rates = {library: measure_steps_per_second(*create(), means, HORIZON) for library, create in factories.items()}
        fastest = max(rates, key=rates.get)
        instance = av.Instance([means], family="bernoulli")
        rate = HORIZON * 1000 / measure_simulation_seconds(instance, policy, HORIZON, 1000)
        yield policy, name, f"{rate:,.0f}", f"{fastest}: {rates[fastest]:,.0f}", f"{rate / rates[fastest]:,.0f}×"


def start_numpy_imed(control_count):
    """Return the select and observe of IMED as a script would write it, with one array operation over the controls."""
    counts, totals = np.zeros(control_count), np.zeros(control_count)

    def select():
        if not counts[-1]:
            return int(counts.argmin())
        means = totals / counts
        best_mean = means.max()
        divergences = rel_entr(means, best_mean) + rel_entr(1 - means, 1 - best_mean)
        return int((counts * divergences + np.log(counts)).argmin())

    def observe(control, reward):
        counts[control] += 1
        totals[control] += reward

    return select, observe


def generate_imed_rows():
    for name, means in IMED_MEANS.items():
        loop_rate = measure_steps_per_second(*start_numpy_imed(len(means)), means, 5 * HORIZON)
        instance = av.Instance([means], family="bernoulli")
        rate = HORIZON * 1000 / measure_simulation_seconds(instance, "imed", HORIZON, 1000)
        yield name, f"{rate:,.0f}", f"{loop_rate:,.0f}", f"{rate / loop_rate:,.0f}×"


def generate_scheme_rows():
    grid = [0.5, 0.1, 0.9], [0.2, 0.45, 0.7], [0.15, 0.4, 0.65], [0.05, 0.3, 0.8]
    cases = [
        ("(1/2, 1/4), (1/2, 3/4)", [[0.5, 0.25], [0.5, 0.75]], 200),
        ("a grid of 81 parameters, 4 controls", list(product(*grid)), 200),
        ("(0.5, 0.45), (0.5, 0.55)", [[0.5, 0.45], [0.5, 0.55]], 200),
        ("(0.5, 0.49), (0.5, 0.51)", [[0.5, 0.49], [0.5, 0.51]], 200),
        ("the same, with (0.48, 0.49), (0.52, 0.51)", [[0.5, 0.49], [0.5, 0.51], [0.48, 0.49], [0.52, 0.51]], 40),
        ("(0.5, 0.499), (0.5, 0.501)", [[0.5, 0.499], [0.5, 0.501]], 16),
    ]
    close_instance = av.Instance(cases[-1][1], family="bernoulli")
    av.simulate(close_instance, "ata", horizon=10**15, runs=4, jobs=1)  # Compiles the lookahead, untimed.
    for name, rows, runs in cases:
        instance = av.Instance(rows, family="bernoulli")
        seconds = measure_simulation_seconds(instance, "ata", 10**15, runs) * 1000 / runs
        scheme = Scheme(make_task(instance))
        rate = measure_steps_per_second(scheme.select, scheme.observe, rows[0], 200_000)
        yield name, f"{rate:,.0f}", f"{seconds:.1f} s"


def main() -> None:
    """Print the tables."""
    print(f"Five Bernoulli controls to n = {HORIZON:,}, in steps a second on one core.\n")
    headers = ["policy", "means", "simulate", "fastest library", "ratio"]
    print_table(headers, generate_library_rows())
    print_table(["IMED, four controls", "simulate", "NumPy loop", "ratio"], generate_imed_rows())
    headers = ["the scheme on", "steps a second", "per 1,000 runs to n = 1e15"]
    print_table(headers, generate_scheme_rows())
