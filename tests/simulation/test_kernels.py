"""Compiled kernels make the same choices as stepped policies, and the environment samples the right laws."""

import os
import shutil
import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import ata_verify
from ata_verify import Instance, simulate
from ata_verify.policies.classical import KLUCB, UCB, Thompson
from ata_verify.policies.loading import load_factory
from ata_verify.policies.protocol import make_task
from ata_verify.simulation.compilation import JointBetaGenerator, sample_beta_jointly
from ata_verify.simulation.environment import Environment
from ata_verify.simulation.experiment import Experiment
from ata_verify.simulation.runs import Moments, build_horizon_grid, run_replications

INSTANCES = {
    "bernoulli": Instance([[0.3, 0.5, 0.45, 0.5, 0]], family="bernoulli"),
    "deterministic": Instance([[0.99, 1, 1]], family="bernoulli"),
    "single": Instance([[0.5]], family="bernoulli"),
    "reversed": Instance([[0.3, 0.5]], family="bernoulli", rewards=[1, 0]),
    "categorical": Instance([[[0.2, 0.3, 0.5], [0.5, 0, 0.5]]], family="categorical", rewards=[-5, 0, 7]),
    "pricing": Instance([[0.9, 0.5, 0.3, 1]], family="bernoulli", rewards=[[0, 1], [0, 2.1], [0, 3.3], [0.7, 0.7]]),
    "gaussian": Instance([[-3, -2.5, -4]], family="gaussian", variance=[1, 4, 9]),
    "poisson": Instance([[0, 2, 2.2, 0.3]], family="poisson"),
    "large_poisson": Instance([[40, 41]], family="poisson"),
    "exponential": Instance([[1, 2, 2.2]], family="exponential"),
}
BINARY = ["bernoulli", "deterministic", "single", "reversed"]
PAIRS = [
    *(
        (policy, name)
        for policy in ("ucb", "ucb(scale=1/2)", "ucb(scale=0)")
        for name in (*BINARY, "categorical", "gaussian")
    ),
    *((policy, name) for policy in ("klucb", "klucb(loglog=0)") for name in INSTANCES),
    *(("thompson", name) for name in (*BINARY, "gaussian", "categorical", "pricing")),
    *(("imed", name) for name in (*BINARY, "categorical", "pricing", "gaussian")),
    *((policy, name) for policy in ("epsilon-greedy", "softmax", "exp3") for name in ("bernoulli", "single")),
]


@pytest.mark.parametrize(("a", "b"), [(1, 1), (1, 3), (2, 1), (4, 7), (1, 1e9), (3e12, 1e12), (2, 1e15)])
def test_compiled_beta_sampler_has_the_beta_law(a, b):
    random = np.random.default_rng(0)
    samples = [sample_beta_jointly(random, a, b) for _ in range(20_000)]
    assert stats.kstest(samples, stats.beta(a, b).cdf).pvalue > 1e-3


def assert_compiled_matches_stepped(factory, instance):
    horizons = build_horizon_grid(5000)
    task = make_task(instance)
    for seed in range(3):
        experiment = Experiment("policy", factory, task, 0, horizons, task, None, np.zeros(len(horizons)))
        (row,) = experiment(np.random.default_rng(seed), 1)

        random = np.random.default_rng(seed)
        stepped = factory(task.with_seed(JointBetaGenerator(np.random.SFC64(random.integers(2**63)))))
        environment = Environment(instance, 0, random)
        samplers = environment.create_samplers()
        gaps = []
        for noise in islice(environment.generate_noise(), horizons[-1]):
            u = stepped.select()
            stepped.observe(u, samplers[u](noise))
            gaps.append(environment.gaps[u])
        assert row[: len(horizons)] == pytest.approx(np.cumsum(gaps)[np.array(horizons) - 1], rel=1e-9)


@pytest.mark.parametrize(("policy", "name"), PAIRS)
def test_compiled_and_stepped_runs_agree_for_one_seed(policy, name):
    assert_compiled_matches_stepped(load_factory(policy), INSTANCES[name])


@pytest.mark.parametrize("policy_class", [UCB, KLUCB, Thompson])
def test_subclass_is_stepped_and_has_the_same_loss(policy_class):
    class Subclass(policy_class):
        choices = 0

        def select(self):
            Subclass.choices += 1
            return super().select()

    compiled, stepped = simulate(INSTANCES["bernoulli"], [policy_class, Subclass], horizon=200, runs=300, jobs=1)
    assert Subclass.choices == 200 * 300
    assert abs(compiled.loss[-1] - stepped.loss[-1]) < 4 * np.hypot(compiled.stderr[-1], stepped.stderr[-1])


@pytest.mark.parametrize(
    ("name", "u", "law"),
    [
        ("bernoulli", 0, stats.bernoulli(0.3)),
        ("categorical", 0, stats.rv_discrete(values=([0, 1, 2], [0.2, 0.3, 0.5]))),
        ("gaussian", 2, stats.norm(-4, 3)),
        ("poisson", 2, stats.poisson(2.2)),
        ("exponential", 1, stats.expon(scale=2)),
    ],
)
def test_observations_have_their_law(name, u, law):
    environment = Environment(INSTANCES[name], 0, np.random.default_rng(0))
    samples = np.array(list(map(environment.create_samplers()[u], islice(environment.generate_noise(), 20_000))))
    points = law.ppf([0.1, 0.3, 0.6, 0.9])
    assert (samples[:, None] <= points).mean(axis=0) == pytest.approx(law.cdf(points), abs=0.015)


def test_large_multinomial_has_the_right_variance_and_support():
    instance = Instance([[["1/3", "1/7", "11/21", 0]]], family="categorical")
    (sample_counts,) = Environment(instance, 0, np.random.default_rng(0)).create_count_samplers()
    n = 10**17
    counts = np.array([sample_counts(n) for _ in range(2000)])
    assert (counts.sum(axis=1) == n).all()
    assert not counts[:, 3].any()
    assert stats.kstest((counts[:, 0] - n // 3) / np.sqrt(n * 2 / 9), "norm").pvalue > 1e-3


@pytest.mark.parametrize("block_size", [1, 7, 5000])
def test_blocks_pool_to_the_moments_of_all_runs(block_size):
    rows = []

    def run_trial(random, count):
        rows.extend(1e9 + random.random((count, 2)))
        return np.array(rows[-count:])

    (moments,) = run_replications([run_trial], runs=1500, seed=0, block_size=block_size, jobs=1)
    assert moments.run_count == len(np.unique(rows, axis=0)) == 1500
    assert moments.mean == pytest.approx(np.mean(rows, axis=0), abs=1e-4)
    assert moments.stderr == pytest.approx(stats.sem(rows), rel=1e-4)


def test_confidence_interval_matches_the_t_test():
    values = np.array([1.0, 2.0, 6.0])
    assert 3 + Moments.from_rows(values[:, None]).confidence_half_width[0] == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval().high
    )


def test_simulation_runs_without_a_writable_cache(tmp_path):
    copy = tmp_path / "ata_verify"
    shutil.copytree(Path(ata_verify.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    # A file at the path of each cache directory blocks even the root user.
    (blocked := copy / "simulation" / "__pycache__").touch()
    environment = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    script = (
        "import ata_verify as av; print(av.__file__);"
        "instance = av.Instance([[0, 1]], family='bernoulli');"
        "print(sum(av.simulate(instance, 'thompson', horizon=9)[0].uses.values()))"
    )
    process = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert process.stderr == ""
    package_file, uses = process.stdout.splitlines()
    assert (Path(package_file).parent, float(uses)) == (copy, pytest.approx(9))
    assert not list(tmp_path.rglob("*.nbi"))


def test_second_process_loads_the_kernel_from_the_cache():
    simulate(INSTANCES["bernoulli"], "ucb", horizon=9, jobs=1)
    script = "import ata_verify as av; av.simulate(av.Instance([[0, 1]], family='bernoulli'), 'ucb', horizon=9)"
    environment = os.environ | {"NUMBA_DEBUG_CACHE": "1"}
    process = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert "data loaded" in process.stdout and "data saved" not in process.stdout
