"""Convert the moments of an experiment to a named result, and attach the bounds for comparison."""

from collections.abc import Sequence
from dataclasses import replace
from math import log

import numpy as np

from ata_verify.arithmetic.array_types import Floats
from ata_verify.arithmetic.floats import to_float
from ata_verify.bounds.finite_horizon import HorizonBounds
from ata_verify.simulation.experiment import Experiment
from ata_verify.simulation.results import Result, Simulation, Slope
from ata_verify.simulation.runs import Moments


def compute_slope_weights(horizons: Sequence[int]) -> Floats:
    """Return the weights that map a run's losses to its least-squares slope over the last third of log n."""
    log_horizons = np.log(np.array(horizons, dtype=float))
    fit_start = min(2 / 3 * log_horizons[-1] - 1e-9, log_horizons[-2:].min())  # At least two points.
    is_fitted = log_horizons >= fit_start
    centred = np.where(is_fitted, log_horizons - log_horizons[is_fitted].mean(), 0)
    return np.asarray(centred / ((centred**2).sum() or 1))


def build_result(experiment: Experiment, moments: Moments) -> Result:
    """Return the result of ``experiment`` from the ``moments`` of its rows."""
    instance = experiment.task.instance
    horizons = tuple(experiment.horizons)
    loss_columns = slice(len(horizons))
    use_columns = slice(len(horizons), -1)
    stderrs = moments.list_stderrs()
    mean_uses = moments.mean[use_columns].tolist()
    mean_uses[experiment.best_control] += horizons[-1]

    (exploration,) = experiment.task.tables.get_explorations([experiment.theta])
    is_optimal = instance.is_optimal[experiment.theta].tolist()
    prescribed_uses = {
        name: None if is_optimal[control] else exploration.rates.get(control, 0.0) * log(horizons[-1])
        for control, name in enumerate(instance.controls)
    }
    return Result(
        policy=experiment.policy_name,
        parameter=instance.parameters[experiment.theta],
        horizons=horizons,
        loss=tuple(moments.mean[loss_columns].tolist()),
        stderr=tuple(stderrs[loss_columns]),
        slope=_build_slope(experiment, moments) if len(horizons) > 1 else None,
        constant=exploration.constant,
        uses=dict(zip(instance.controls, mean_uses, strict=True)),
        uses_stderr=dict(zip(instance.controls, stderrs[use_columns], strict=True)),
        prescribed=prescribed_uses,
        run_losses=np.concatenate(moments.kept_rows) if moments.kept_rows else None,
    )


def _build_slope(experiment: Experiment, moments: Moments) -> Slope:
    estimate = float(moments.mean[-1])
    start = experiment.horizons[int(np.flatnonzero(experiment.slope_weights)[0])]
    if moments.run_count == 1:
        return Slope(estimate, None, None, start)
    half_width = float(moments.confidence_half_width[-1])
    return Slope(estimate, estimate - half_width, estimate + half_width, start)


def attach_horizon_bounds(simulation: Simulation, bounds_by_horizon: list[HorizonBounds]) -> Simulation:
    """Return ``simulation`` with its budget, and each result's bound at each of its horizons."""
    results = tuple(
        replace(result, horizon_bound=tuple(to_float(bounds[result.parameter].lower) for bounds in bounds_by_horizon))
        for result in simulation
    )
    return replace(simulation, results=results, budget=bounds_by_horizon[0][results[0].parameter].budget)
