"""Samplers at large counts, against exact moments and distributions."""

import os
import subprocess
import sys
from random import Random

import numpy as np
import pytest
from scipy import stats

from ata_verify import Instance, conform
from ata_verify.cli.main import main
from ata_verify.conformance.histories import create_sampler
from ata_verify.model.families import multinomial
from ata_verify.policies.classical import KLUCB
from ata_verify.policies.protocol import make_task
from ata_verify.simulation.compilation import compile_advance
from ata_verify.simulation.environment import Environment

SAMPLE_COUNT = 60_000


def assert_moments(samples, mean, variance):
    """Assert that the mean, the variance and the fraction of odd values are each within five standard errors."""
    samples = np.array(samples, dtype=np.int64)
    scores, tolerance = (samples - mean) / variance**0.5, 5 / len(samples) ** 0.5
    assert abs(scores.mean()) < tolerance
    assert abs(scores.var() - 1) < tolerance * 2**0.5
    assert abs((samples % 2).mean() - 0.5) < tolerance / 2


@pytest.mark.parametrize("mean", [10**8, 3 * 10**14, 10**15])
def test_poisson_moments_in_stepping_and_conformance(mean):
    instance = Instance([[mean]], family="poisson")
    (sample_outcome,) = Environment(instance, 0, np.random.default_rng(1)).create_samplers()
    assert_moments([sample_outcome(0.0) for _ in range(SAMPLE_COUNT)], mean, mean)
    sample_state = create_sampler(instance, 0, 0, Random(1))
    assert_moments([sample_state() for _ in range(SAMPLE_COUNT)], mean, mean)


@pytest.mark.parametrize("mean", [3 * 10**14, 10**15])
def test_poisson_moments_in_the_kernel(mean):
    instance = Instance([[mean]], family="poisson")
    policy = KLUCB(make_task(instance))
    use_counts, reward_sums, memory = np.zeros((3, SAMPLE_COUNT, 1))
    batch = policy.kernel_state._replace(
        variances=np.ones(1),
        use_counts=use_counts,
        reward_sums=reward_sums,
        memory=memory,
        random=np.random.default_rng(0),
    )
    source = Environment(instance, 0, np.random.default_rng(1)).create_reward_source([])
    compile_advance(policy.kernel, batch, source)(0, 1)
    assert_moments(reward_sums[:, 0], mean, mean)


@pytest.mark.parametrize(
    ("trial_count", "mean"), [(10**15, 3 * 10**14), (10**18, 3 * 10**17), (10**18, 1000), (10**16, 100)]
)
@pytest.mark.parametrize("state_count", [2, 3])
def test_multinomial_moments(trial_count, mean, state_count):
    remainder = f"{trial_count - mean}/{trial_count * (state_count - 1)}"
    law = [f"{mean}/{trial_count}"] + [remainder] * (state_count - 1)
    environment = Environment(Instance([[law]], family="categorical"), 0, np.random.default_rng(1))
    (sample_counts,) = environment.create_count_samplers()
    counts = np.array([sample_counts(trial_count) for _ in range(SAMPLE_COUNT)])
    assert (counts.sum(axis=1) == trial_count).all()
    assert_moments(counts[:, 0], mean, mean * (1 - mean / trial_count))


def test_binomial_reduction_preserves_the_distribution(monkeypatch):
    # At small counts an off-by-one error in the reduction is visible.
    monkeypatch.setattr(multinomial, "_MAX_DIRECT_COUNT", 0)
    monkeypatch.setattr(multinomial, "_MAX_INVERSION_MEAN", 1)
    random = np.random.default_rng(1)
    counts = np.bincount([multinomial.sample_binomial(random, 8, 0.4) for _ in range(SAMPLE_COUNT)], minlength=9)
    assert stats.chisquare(counts, SAMPLE_COUNT * stats.binom.pmf(range(9), 8, 0.4)).pvalue > 1e-5


def test_klucb_conforms_at_the_poisson_limit():
    assert conform("klucb", instance=Instance([[10**15, 10**15 - 10**7]], family="poisson"), effort=0.1).failure is None


def test_commands_have_the_same_output_with_the_jit_disabled(capsys):
    commands = [
        "simulate --means 0,0.5,1 --family bernoulli --policy ucb klucb thompson --horizon 200 --runs 2",
        "simulate --means 0,1e15 --family poisson --policy klucb --horizon 200 --runs 2",
        "hinf --num 0.2 --den 1,-0.5 --frequencies 5 --variance 0.1 --rounds 30 --runs 2",
    ]
    program = "import sys; from ata_verify.cli.main import main; sys.exit(max(main(c.split()) for c in sys.argv[1:]))"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    result = subprocess.run([sys.executable, "-c", program, *commands], env=environment, capture_output=True, text=True)
    assert result.returncode == 0 and "Warning" not in result.stderr, result.stderr
    assert main(commands[0].split()) == 0
    assert result.stdout.startswith(capsys.readouterr().out)
