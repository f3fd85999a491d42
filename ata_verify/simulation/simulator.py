"""``simulate``: validate the request, and run every policy under every true parameter."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

from ata_verify.bounds.finite_horizon import solve_budget_bounds
from ata_verify.caller_syntax import format_option
from ata_verify.conversion.scalars import parse_integer
from ata_verify.errors import InputError, format_value
from ata_verify.model.goals import Goal, build_goal
from ata_verify.model.instance import Instance
from ata_verify.parallel import Progress, parse_job_count
from ata_verify.policies.protocol import Factory, Task, get_tables
from ata_verify.policies.watchdog import DEFAULT_TIMEOUT, parse_timeout
from ata_verify.simulation.experiment import Experiment
from ata_verify.simulation.results import Simulation
from ata_verify.simulation.runs import MAX_RUNS, parse_checkpoints, parse_seed
from ata_verify.simulation.settings import RunSettings, load_factories, parse_time_limit, require_result_count
from ata_verify.simulation.stopping.simulator import parse_deltas, simulate_stopping
from ata_verify.simulation.summary import attach_horizon_bounds, build_result, compute_slope_weights
from ata_verify.simulation.truths import select_truths

MAX_HORIZON = 10**18
MAX_RUN_LOSSES = 5_000_000

type Policies = str | Factory | Iterable[str | Factory] | Mapping[str, str | Factory]


def simulate(
    instance: Instance,
    policies: Policies,
    *,
    horizon: int | float | str | None = None,
    goal: str | Goal | None = None,
    top: int | str | None = None,
    threshold: Fraction | float | str | None = None,
    delta: Fraction | float | str | Iterable[Fraction | float | str] | None = None,
    runs: int | float | str = 100,
    checkpoints: Iterable[int | float | str] | None = None,
    per_run: bool = False,
    parameters: Iterable[str] | None = None,
    confusable: bool = False,
    budget: Fraction | float | str | None = None,
    seed: int | str = 0,
    jobs: int | str | None = None,
    client: Any = None,
    max_hours: float | str = 24,
    timeout: float | str = DEFAULT_TIMEOUT,
    progress: Progress | None = None,
) -> Any:
    """Estimate the loss L_n(θ) = Σ d(u)·E T_n(u), or the stopping time, of each policy under each true parameter θ.

    Parameters
    ----------
    instance : Instance
        The problem.
    policies : str, callable, iterable or mapping
        A built-in name such as ``"ucb(scale=1/2)"``, ``"module:factory"``, ``"path.py:factory"`` or a factory;
        a list of those; or a mapping from labels to those.
    horizon : int
        The number of steps in a run, up to 1e18. Losses are also reported at round numbers below it.
        In pure exploration it is optional, and is the step at which a run is cut off.
    goal, top, threshold : optional
        The goal, as for ``solve``. The default is regret.
    delta : number or list of numbers
        In pure exploration, the error probability. Each of up to 100 values gets its own results.
    runs : int, default 100
        The number of independent runs, up to 1e9.
    checkpoints : list of int, optional
        Up to 1,000 horizons at which to report the loss besides ``horizon``, in place of the round numbers.
    per_run : bool, default False
        Keep the losses of every run, in ``run_losses`` and as the rows of ``to_frame()``.
    parameters : iterable of str, optional
        The names of the true parameters. The default is all of them.
    confusable : bool, default False
        Also run under the alternatives to each θ in ``parameters``: B(θ) or, in a class, the witnesses.
    budget : Fraction, float or str, optional
        Also compute the bound of ``solve_horizon`` for this budget, as each result's ``horizon_bound``.
    seed : int, default 0
        Determines every result, whatever ``jobs`` and ``client`` are.
    jobs : int, optional
        The number of processes. The default is every core if the work is long enough, and otherwise one.
    client : distributed.Client, optional
        A Dask cluster on which to run.
    max_hours : float, default 24
        The limit on the estimated running time.
    timeout : float, default 10
        The seconds allowed for each step of a policy that is not built in. Its factory gets 2·timeout + 2.
    progress : callable, optional
        Called with the completed and the total units of work.

    Returns
    -------
    Simulation or StoppingSimulation
        A result for each pair of a policy and a parameter and, in pure exploration, for each δ.

    Raises
    ------
    InputError
        If an argument is invalid, a policy does not support ``instance``, or the estimate exceeds ``max_hours``.
    PolicyFault
        If a policy raises an exception, violates the protocol or exceeds ``timeout``.

    Examples
    --------
    The scheme uses a control that always pays 0 only once.

    >>> instance = Instance([[1, 0]], family="bernoulli")
    >>> simulate(instance, "ata", horizon=10**15, runs=3)["ata", "t0"].loss[-1]
    1.0
    """
    if not isinstance(instance, Instance):
        raise InputError(f"expected an Instance, not {format_value(instance)}; make one with av.load")
    parsed_goal = build_goal(goal, top=top, threshold=threshold)
    if horizon is not None:
        horizon = parse_integer(horizon, "horizon", maximum=MAX_HORIZON)
    settings = RunSettings(
        runs=parse_integer(runs, "runs", maximum=MAX_RUNS),
        seed=parse_seed(seed),
        jobs=parse_job_count(jobs),
        client=client,
        max_seconds=parse_time_limit(max_hours),
        timeout=parse_timeout(timeout),
        factories=load_factories(policies),
        progress=progress,
    )
    deltas = parse_deltas(delta, parsed_goal)
    if parsed_goal.is_exploration:
        for keyword, value in ("checkpoints", checkpoints), ("budget", budget):
            if value is not None:
                raise InputError(f"applies to regret only, not to {parsed_goal.name}; remove it", parameter=keyword)
        instance, thetas = select_truths(instance, parameters, confusable, parsed_goal)
        return simulate_stopping(instance, thetas, parsed_goal, deltas, horizon, per_run, settings)
    if horizon is None:
        raise InputError(f"regret needs the number of steps in a run, such as {format_option('horizon', 10000)}")
    horizons = parse_checkpoints(checkpoints, horizon)
    instance, thetas = select_truths(instance, parameters, confusable, parsed_goal)
    return _simulate_regret(instance, thetas, horizons, budget, per_run, settings)


def _simulate_regret(
    instance: Instance, thetas: list[int], horizons: tuple[int, ...], budget: Any, per_run: bool, settings: RunSettings
) -> Simulation:
    result_count = len(thetas) * len(settings.factories)
    require_result_count(result_count)
    if per_run and (loss_count := result_count * settings.runs * len(horizons)) > MAX_RUN_LOSSES:
        raise InputError(
            f"{loss_count:,} losses are past the limit of {MAX_RUN_LOSSES:,}; "
            f"reduce {format_option('runs')}, or choose a few {format_option('checkpoints')}",
            parameter="per_run",
        )
    by_policy = _build_experiments(instance, thetas, horizons, settings)
    experiments = [experiment for group in zip(*by_policy, strict=True) for experiment in group]
    jobs = settings.choose_job_count(by_policy)

    bounds_by_horizon = None
    if budget is not None:  # Before the runs, so that an invalid budget or instance fails early.
        names = [instance.parameters[theta] for theta in thetas]
        bounds_by_horizon = solve_budget_bounds(instance, names, list(horizons), budget, jobs=jobs)

    moments = settings.run_trials(experiments, jobs, len(horizons) if per_run else 0)
    results = tuple(map(build_result, experiments, moments))
    simulation = Simulation(instance, horizons[-1], settings.runs, settings.seed, results)
    return attach_horizon_bounds(simulation, bounds_by_horizon) if bounds_by_horizon else simulation


def _build_experiments(
    instance: Instance, thetas: list[int], horizons: tuple[int, ...], settings: RunSettings
) -> list[list[Experiment]]:
    """Return an experiment for each policy and, within it, for each true parameter."""
    task = Task(get_tables(instance), seed=0, horizon=horizons[-1])
    policy_tasks = settings.create_policy_tasks(task)
    task.tables.get_explorations(thetas)

    slope_weights = compute_slope_weights(horizons)
    return [
        [
            Experiment(
                label, factory, task, theta, horizons, policy_tasks[label], settings.get_timeout(label), slope_weights
            )
            for theta in thetas
        ]
        for label, factory in settings.factories.items()
    ]
