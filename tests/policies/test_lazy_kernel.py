"""The moment at which a lazy kernel is compiled depends on timing, so it must not change any result."""

import numpy as np
import pytest

import ata_verify as av
from ata_verify.policies import lazy_kernel
from ata_verify.policies.programs import chain
from ata_verify.policies.protocol import make_task
from ata_verify.policies.scheme import lookahead


def simulate_scheme():
    instance = av.Instance([[0.5, 0.45, 0.44], [0.5, 0.55, 0.44], [0.5, 0.45, 0.56]], family="bernoulli")
    return av.simulate(instance, "ata", horizon=10**9, runs=3, parameters=["t0"], jobs=1)[0].loss


def fit_chain():
    instance = av.Instance([[0.5] * 12], family="bernoulli", structure="lipschitz", lipschitz=0.05)
    return make_task(instance).program.fit([7] * 12, np.random.default_rng(0).integers(0, 8, 12)).means.tolist()


@pytest.mark.parametrize(("kernel", "compute"), [(lookahead._run_walk, simulate_scheme), (chain._fit_chain, fit_chain)])
def test_interpreted_and_compiled_results_are_identical(kernel, compute, monkeypatch):
    monkeypatch.setattr(kernel, "_compiled", None)
    monkeypatch.setattr(lazy_kernel, "_MAX_INTERPRETED_SECONDS", float("inf"))
    interpreted = compute()
    monkeypatch.setattr(lazy_kernel, "_MAX_INTERPRETED_SECONDS", -1)
    assert compute() == interpreted
    assert kernel._compiled is not None


@pytest.mark.parametrize("run_walk", [lookahead._run_walk._function, lookahead._run_walk_in_arrays])
def test_walk_stops_at_the_first_draw_that_meets_a_condition(run_walk):
    random, exit_count = np.random.default_rng(0), 0
    for _ in range(200):  # Small integers make the sums exact, and ties frequent.
        increments, columns = random.integers(-2, 4, (3, 4)).astype(float), random.integers(0, 3, 8)
        start = np.array([0.0, 1.0, -6.0, -9.0])
        positions, expected_ratios = start.copy(), []
        for column in columns:
            positions += increments[column]
            expected_ratios.append(min(positions[:2]))
            expected_exit = max(positions[2:]) >= 0
            if expected_exit or expected_ratios[-1] >= 4:
                break
        log_ratios = np.empty(len(columns))
        draw_count, has_exit = run_walk(columns, increments, start, 2, 4.0, log_ratios)
        assert (log_ratios[:draw_count].tolist(), has_exit) == (expected_ratios, expected_exit)
        exit_count += has_exit
    assert 20 < exit_count < 180
