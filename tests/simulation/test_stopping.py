"""``simulate`` in pure exploration, and ``confusable`` in a class."""

import io
from functools import partial
from math import log

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import ata_verify as av
from ata_verify.render.simulation import figure, text
from ata_verify.simulation import PolicyFault
from tests.policies.adaptive_cases import BEST_ARM, CASES, build_instance

PAIR = av.Instance([[0.7, 0.2]], family="bernoulli", structure="unstructured")
FLAGS = ("simulate", "--means", "0.7,0.2", "--family", "bernoulli", "--goal", "best-arm")


class FirstSuccess:
    """Uses control 1 until it shows a 1, so its stopping time is geometric. It errs if that time is 1."""

    def __init__(self, task, answer=None):
        self.answer, self.step, self.state = answer, 0, 0

    def select(self):
        return 1

    def observe(self, control, state):
        self.step, self.state = self.step + 1, state

    def should_stop(self):
        return self.state == 1

    def recommend(self):
        return int(self.step == 1) if self.answer is None else self.answer


def test_estimates_match_the_geometric_distribution():
    (result,) = av.simulate(PAIR, FirstSuccess, **BEST_ARM, delta=0.1, runs=4000, jobs=1)
    assert result.stopping_time == pytest.approx(5, abs=0.25)
    assert result.stopping_time_stderr == pytest.approx((20 / 4000) ** 0.5, rel=0.1)
    assert [result.quantiles[level] for level in (0.05, 0.25, 0.75)] == [1, 2, 7]
    assert result.error_rate == pytest.approx(0.2, abs=0.025)
    assert result.error_interval == pytest.approx(binomtest(round(4000 * result.error_rate), 4000).proportion_ci())
    assert (result.shares, result.unfinished_runs) == ({"u0": 0, "u1": 1}, 0)
    assert result.bound == pytest.approx(float(av.solve(PAIR, **BEST_ARM)["t0"].constant) * 0.8 * log(9), rel=1e-5)


def test_unfinished_runs_are_cut_off_and_counted():
    simulation = av.simulate(PAIR, FirstSuccess, **BEST_ARM, delta=0.1, runs=2000, horizon=2, per_run=True, jobs=1)
    (result,) = simulation
    assert result.unfinished_runs == pytest.approx(2000 * 0.64, abs=80)
    assert result.stopping_time == pytest.approx(1.8, abs=0.04) and "cut off" in text(simulation)
    frame = simulation.to_frame()
    assert len(frame) == 2000 and frame["is_unfinished"].sum() == result.unfinished_runs
    assert frame["is_error"].mean() == result.error_rate


def test_default_cutoff_ends_a_policy_that_never_stops():
    instance = av.Instance([[1, 0]], family="bernoulli", structure="unstructured")
    (result,) = av.simulate(instance, FirstSuccess, **BEST_ARM, delta=0.1, runs=2)
    assert (result.unfinished_runs, result.stopping_time, result.error_rate) == (2, result.cutoff, 0)


@pytest.mark.parametrize(("answer", "error_rate"), [([0], 0), (np.int64(0), 0), ({0}, 0), ([], 1), ([0, 1], 1)])
def test_answer_is_a_control_or_a_collection(answer, error_rate):
    simulation = av.simulate(PAIR, partial(FirstSuccess, answer=answer), goal="threshold", threshold=0.5, delta=0.1)
    assert simulation[0].error_rate == error_rate


@pytest.mark.parametrize("answer", [2, -1, "u0", [0.5], True])
def test_invalid_answer_is_a_fault(answer):
    with pytest.raises(PolicyFault, match="recommend"):
        av.simulate(PAIR, partial(FirstSuccess, answer=answer), **BEST_ARM, delta=0.1)


def test_task_has_the_goal_and_delta_but_no_default_cutoff():
    tasks = []
    av.simulate(PAIR, lambda task: tasks.append(task) or FirstSuccess(task), **BEST_ARM, delta=[0.01, 0.1], runs=1)
    assert {(task.goal.name, task.delta, task.horizon, task.means) for task in tasks} == {
        ("best-arm", delta, None, ()) for delta in (0.01, 0.1)
    }


@pytest.mark.parametrize(
    ("policy", "keywords", "message"),
    [
        ("ucb", BEST_ARM | {"delta": 0.1}, "no stopping rule"),
        ("track-and-stop", BEST_ARM, "error probability"),
        ("track-and-stop", BEST_ARM | {"delta": [0.1, 0.7]}, "below 0.5"),
        ("track-and-stop", BEST_ARM | {"delta": 0.1, "budget": 5}, "regret only"),
        ("track-and-stop", BEST_ARM | {"delta": 0.1, "runs": 10**8}, "limit"),
        ("track-and-stop", {"goal": "threshold", "threshold": 0.7, "delta": 0.1}, "neither side"),
        ("ucb", {"horizon": 10, "delta": 0.1}, "does not apply"),
        ("ucb", {}, "horizon"),
    ],
)
def test_invalid_request_is_rejected(policy, keywords, message):
    with pytest.raises(av.InputError, match=message):
        av.simulate(PAIR, policy, **keywords)


def test_command_gives_each_delta_in_every_format(cli, tmp_path):
    flags = (*FLAGS, "--policy", "track-and-stop", "--delta", "1e-6,0.1", "--runs", "20")
    simulation = av.simulate(PAIR, "track-and-stop", **BEST_ARM, delta=[0.1, 1e-6], runs=20, jobs=1)
    times = [simulation["track-and-stop", "t0", delta].stopping_time for delta in (0.1, 1e-6)]
    assert [result["stopping_time"] for result in cli(*flags, "--json").json["results"]] == times
    assert pd.read_csv(io.StringIO(cli(*flags, "--csv").out))["stopping_time"].tolist() == times
    assert "T*·kl(δ, 1−δ)" in cli(*flags, "--plot", tmp_path / "out.svg").out and (tmp_path / "out.svg").exists()
    assert figure(simulation).axes[0].lines[0].get_xydata() == pytest.approx(np.c_[np.log([10, 1e6]), times])


def test_tied_parameters_are_left_out():
    instance = av.Instance([[0.5, 0.5], [0.7, 0.2], [0.2, 0.7]], family="bernoulli")
    simulation = av.simulate(instance, FirstSuccess, **BEST_ARM, delta=0.1, runs=1)
    assert (list(simulation.by_parameter), simulation.tied) == (["t1", "t2"], ("t0",))
    confusable = av.simulate(instance, FirstSuccess, **BEST_ARM, delta=0.1, runs=1, parameters=["t2"], confusable=True)
    assert list(confusable.by_parameter) == ["t2", "t1"]


@pytest.mark.parametrize(
    "case",
    [
        *("lipschitz-regret", "linear-regret", "unimodal-prices-regret", "gaussian-regret", "categorical-regret"),
        *("bernoulli-best-arm", "linear-top-m", "gaussian-threshold", "fixed-sum-best-arm"),
    ],
)
def test_confusable_adds_members_with_another_answer(case):
    name, goal = CASES[case]
    keywords = goal | {"delta": 0.1} if goal else {}
    simulation = av.simulate(build_instance(name), FirstSuccess, horizon=3, runs=1, confusable=True, **keywords)
    instance, parsed_goal = simulation.instance, av.solve(simulation.instance, ["t0"], **goal).goal
    assert len(simulation) == len(instance.parameters) > 1
    answer = parsed_goal.get_answer(instance, 0).tolist()
    for theta in range(1, len(instance.parameters)):
        assert parsed_goal.get_answer(instance, theta).tolist() != answer
        assert goal or (instance.law_index[theta, answer] == instance.law_index[0, answer]).all()


def test_too_many_witnesses_are_rejected(monkeypatch):
    monkeypatch.setattr("ata_verify.simulation.truths.MAX_WITNESS_ENTRIES", 11)
    with pytest.raises(av.InputError, match="witnesses × controls is 12"):
        av.simulate(build_instance("bernoulli"), "ucb", horizon=3, confusable=True)
