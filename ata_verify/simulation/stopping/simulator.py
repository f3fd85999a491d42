"""Run every pure-exploration policy under every true parameter, at every δ."""

from dataclasses import replace
from fractions import Fraction
from math import ceil, log

import numpy as np

from ata_verify.arithmetic.floats import to_float
from ata_verify.bounds.asymptotic import solve
from ata_verify.bounds.results import Bound
from ata_verify.caller_syntax import format_option
from ata_verify.conversion.fields import is_list, require_list
from ata_verify.errors import InputError, format_value
from ata_verify.model.goals import Goal, build_goal
from ata_verify.model.goals.exploration import compute_float_scale, parse_delta
from ata_verify.model.instance import Instance
from ata_verify.policies.capabilities import get_capabilities, unwrap_factory
from ata_verify.policies.protocol import Factory, Task, get_tables
from ata_verify.policies.registry import is_built_in
from ata_verify.simulation.runs import Moments
from ata_verify.simulation.settings import RunSettings, require_result_count
from ata_verify.simulation.stopping.experiment import OUTCOME_COLUMN_COUNT, StoppingExperiment, build_doubling_horizons
from ata_verify.simulation.stopping.results import QUANTILE_LEVELS, StoppingResult, StoppingSimulation

MAX_DELTAS = 100
MAX_KEPT_RUNS = 10_000_000
_MIN_DELTA = Fraction(1, 10**300)
_MIN_CUTOFF = 10_000
_MAX_CUTOFF = 10**15  # Use counts are floats.


def parse_deltas(delta: object, goal: Goal) -> tuple[float, ...]:
    """Return the distinct error probabilities in decreasing order; none for regret."""
    delta = goal.delta if delta is None else delta
    if not goal.is_exploration:
        build_goal(goal.name, delta=delta)  # Raises the usual error if there is a `delta`.
        return ()
    items = require_list(delta, "delta") if is_list(delta) else [delta]
    deltas = [value for item in items if (value := parse_delta(item)) is not None]
    if not deltas:
        raise InputError(f"the goal {goal.name} needs an error probability, such as {format_option('delta', 0.05)}")
    if len(deltas) > MAX_DELTAS:
        raise InputError(f"{len(deltas):,} values are past the limit of {MAX_DELTAS}", parameter="delta")
    if min(deltas) < _MIN_DELTA:
        raise InputError("a simulation needs a value of at least 1e-300", parameter="delta")
    return tuple(sorted(set(map(float, deltas)), reverse=True))


def simulate_stopping(
    instance: Instance,
    thetas: list[int],
    goal: Goal,
    deltas: tuple[float, ...],
    horizon: int | None,
    per_run: bool,
    settings: RunSettings,
) -> StoppingSimulation:
    """Return the stopping times and the errors under the parameters ``thetas``."""
    result_count = len(thetas) * len(settings.factories) * len(deltas)
    require_result_count(result_count)
    if result_count * settings.runs > MAX_KEPT_RUNS:
        reason = f"the quantiles need all {result_count * settings.runs:,} runs, past the limit of {MAX_KEPT_RUNS:,}"
        raise InputError(reason, parameter="runs")
    # The default cut-off depends on the truth, so a task has a horizon only if the caller gave one.
    task = Task(get_tables(instance), seed=0, goal=goal, delta=deltas[0], horizon=horizon)
    for label, factory in settings.factories.items():
        _require_stopping_rule(label, factory, goal)
    policy_tasks = settings.create_policy_tasks(task)
    bounds = solve(instance, [instance.parameters[theta] for theta in thetas], goal=goal)

    def build_experiment(bound: Bound, label: str, delta: float) -> StoppingExperiment:
        typical_length = min(to_float(bound.constant.upper) * (10 - log(delta)) + task.n_controls, _MAX_CUTOFF)
        horizons = build_doubling_horizons(horizon or _choose_cutoff(typical_length, task.n_controls))
        policy_task = replace(policy_tasks[label], delta=delta)
        factory, timeout = settings.factories[label], settings.get_timeout(label)
        return StoppingExperiment(
            label, factory, task, bound.theta, horizons, policy_task, timeout, ceil(typical_length)
        )

    experiments = [
        build_experiment(bound, label, delta) for bound in bounds.values() for label in policy_tasks for delta in deltas
    ]
    longest_first = sorted(experiments, key=lambda experiment: experiment.expected_length, reverse=True)
    by_policy = [[each for each in longest_first if each.policy_name == label] for label in policy_tasks]
    moments = settings.run_trials(experiments, settings.choose_job_count(by_policy), OUTCOME_COLUMN_COUNT)
    results = [
        _build_result(experiment, bounds[instance.parameters[experiment.theta]], experiment_moments, per_run)
        for experiment, experiment_moments in zip(experiments, moments, strict=True)
    ]
    tied = tuple(instance.parameters[theta] for theta in goal.find_tied_parameters(instance).tolist())
    return StoppingSimulation(instance, goal, deltas, settings.runs, settings.seed, tuple(results), tied)


def _require_stopping_rule(label: str, factory: Factory, goal: Goal) -> None:
    policy_class = unwrap_factory(factory)
    is_known_class = is_built_in(policy_class) or get_capabilities(factory).is_compiled
    if is_known_class and not hasattr(policy_class, "should_stop"):
        raise InputError(
            f"policy {format_value(label)} has no stopping rule, which the goal {goal.name} needs; "
            "use track-and-stop, or a policy with should_stop() and recommend()"
        )


def _choose_cutoff(typical_length: float, control_count: int) -> int:
    """Return a power of ten that a correct policy rarely reaches. A structured threshold grows with the controls."""
    length = min(max(typical_length * (50 + 2 * control_count), _MIN_CUTOFF), _MAX_CUTOFF)
    return int(10 ** len(str(ceil(length) - 1)))


def _build_result(experiment: StoppingExperiment, bound: Bound, moments: Moments, per_run: bool) -> StoppingResult:
    outcomes = np.concatenate(moments.kept_rows).astype(np.int64)
    lengths, error_count, unfinished_count = outcomes[:, 0], int(outcomes[:, 1].sum()), int(outcomes[:, 2].sum())
    stderrs = moments.list_stderrs()
    controls, delta = bound.instance.controls, experiment.policy_task.delta
    assert delta is not None
    constant, alpha = to_float(bound.constant.lower), bound.alpha
    quantiles = np.quantile(lengths, QUANTILE_LEVELS, method="inverted_cdf").tolist()
    return StoppingResult(
        policy=experiment.policy_name,
        parameter=bound.name,
        delta=delta,
        stopping_time=float(lengths.mean()),
        stopping_time_stderr=stderrs[0],
        quantiles=dict(zip(QUANTILE_LEVELS, quantiles, strict=True)),
        error_rate=error_count / len(lengths),
        error_interval=compute_binomial_interval(error_count, len(lengths)),
        unfinished_runs=unfinished_count,
        cutoff=experiment.horizons[-1],
        constant=constant,
        bound=constant * compute_float_scale(delta),
        shares=dict(zip(controls, moments.mean[OUTCOME_COLUMN_COUNT:].tolist(), strict=True)),
        shares_stderr=dict(zip(controls, stderrs[OUTCOME_COLUMN_COUNT:], strict=True)),
        alpha=None if alpha is None else {control: float(alpha.get(control, 0)) for control in controls},
        run_outcomes=outcomes if per_run else None,
    )


def compute_binomial_interval(count: int, trial_count: int) -> tuple[float, float]:
    """Return the 95% interval of Clopper and Pearson for ``count`` events in ``trial_count`` trials.

    >>> [round(end, 4) for end in compute_binomial_interval(0, 100)]  # 1 − 0.025^(1/100)
    [0.0, 0.0362]
    """
    from scipy.special import betaincinv

    lower = float(betaincinv(count, trial_count - count + 1, 0.025)) if count else 0.0
    upper = float(betaincinv(count + 1, trial_count - count, 0.975)) if count < trial_count else 1.0
    return lower, upper
