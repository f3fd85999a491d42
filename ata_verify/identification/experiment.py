"""``hinf``: validate the arguments, prove the bounds, and simulate the methods."""

from collections.abc import Iterable
from fractions import Fraction
from math import sqrt
from typing import Any

import numpy as np

from ata_verify.caller_syntax import format_option
from ata_verify.conversion.scalars import parse_integer
from ata_verify.errors import InputError, format_value, suggest_name
from ata_verify.identification.estimators import MAX_MAGNITUDE, parse_frequency_count, parse_variance
from ata_verify.identification.grid import FrequencyGrid
from ata_verify.identification.norm import compute_norm
from ata_verify.identification.results import Identification, MethodResult
from ata_verify.identification.system import System
from ata_verify.identification.trials import METHODS, Plant
from ata_verify.parallel import Progress, parse_job_count
from ata_verify.simulation.runs import MAX_RUNS, build_horizon_grid, parse_seed, run_replications

MAX_WORK = 10**11  # Frequencies × rounds × runs.


def hinf(
    num: Any,
    den: Any = None,
    *,
    frequencies: int,
    variance: Any,
    methods: str | Iterable[str] | None = None,
    rounds: int | None = None,
    runs: int = 100,
    seed: int = 0,
    jobs: int | None = None,
    client: Any = None,
    progress: Progress | None = None,
) -> Identification:
    """Enclose the H∞ norm of a stable system, its peak gain g* on a grid of K frequencies, and the regret constant.

    The constant is::

        C = Σ σ²/(g* − g_k) over the gains g_k < g*,   σ² = 2·variance/(2K + 1).

    Parameters
    ----------
    num, den : sequence of numbers
        The coefficients of 1, z⁻¹, z⁻², ... Alternatively, pass a ``scipy.signal.dlti`` as the only argument.
    frequencies : int
        The number K of grid frequencies 2πk/(2K + 1), at most 5,000.
    variance : number
        The variance of the output noise, for an input of unit power.
    methods : str or iterable of str, optional
        The methods to simulate, from ``"ts"``, ``"wts"`` and ``"power"``. The default is all three.
    rounds : int, optional
        The number of batches in a run. If omitted, nothing is simulated.
    runs : int
        The number of independent runs of each method.
    seed : int
        The random seed. Results do not depend on ``jobs`` or ``client``.
    jobs : int, optional
        The number of processes. By default, long work uses every core.
    client : distributed.Client, optional
        A Dask client to use instead of local processes.
    progress : callable, optional
        Called as ``progress(completed, total)``.

    Returns
    -------
    Identification
        The proved ``norm``, ``grid_norm`` and ``constant``, and a ``MethodResult`` for each simulated method.

    Raises
    ------
    InputError
        If the system is unstable or not causal, or an argument is out of range.
    Undecided
        If the norm or the order of the gains is unresolved at the maximum precision.

    Examples
    --------
    >>> result = hinf([1], [1, -0.5], frequencies=10, variance=1)
    >>> result.norm, round(float(result.grid_norm), 4), round(float(result.constant), 4)
    (Enclosure(lower=2, upper=2), 1.8429, 1.1287)
    """
    system = num if isinstance(num, System) and den is None else System(num, den)
    frequency_count = parse_frequency_count(frequencies)
    noise_variance = parse_variance(variance)
    runs = parse_integer(runs, "runs", maximum=MAX_RUNS)
    seed = parse_seed(seed)
    jobs = parse_job_count(jobs)
    method_names = _parse_methods(METHODS if methods is None else methods)
    if rounds is None and methods is not None and method_names:
        raise InputError(f"rounds is missing; give the number to simulate, as in {format_option('rounds', 1000)}")
    checkpoints = () if rounds is None else build_horizon_grid(parse_integer(rounds, "rounds", maximum=MAX_WORK))
    if checkpoints and frequency_count * checkpoints[-1] * runs > MAX_WORK:
        raise InputError(f"frequencies × rounds × runs exceeds the limit of {MAX_WORK:.0e}; reduce one of them")
    for name in method_names if checkpoints else ():
        if checkpoints[-1] > METHODS[name].max_rounds:
            raise InputError(f"the limit for the method {name} is {METHODS[name].max_rounds:,}", parameter="rounds")

    norm, peak_frequency = compute_norm(system)
    if norm.upper and not _is_in_float_range(norm.upper):
        raise InputError("the norm of the system must be in [1e-100, 1e100]; change the units")
    grid = FrequencyGrid.from_system(system, frequency_count)
    constant = grid.compute_regret_constant(noise_variance)
    if constant.upper > MAX_MAGNITUDE**3:
        reason = "too large for the gaps between the gains: the regret constant exceeds 1e300; check the units"
        raise InputError(reason, parameter="variance")
    # The simulation works in multiples of this unit, so its results do not depend on the system's units.
    unit = system.scale or Fraction(sqrt(noise_variance)) or Fraction(1)
    peak, gaps = grid.to_floats(unit)

    results: list[MethodResult] = []
    relative_variance = noise_variance / unit**2
    if checkpoints and noise_variance and not _is_in_float_range(relative_variance):
        reason = "variance / max(|num|)**2 must be in [1e-100, 1e100] for a simulation; check the units"
        raise InputError(reason, parameter="variance")
    if checkpoints and method_names:
        plant = Plant(system, unit, float(norm.upper / unit), peak, np.array(gaps), float(relative_variance))
        trials = [METHODS[name].create_trial(plant, checkpoints) for name in method_names]
        block_sizes = [trial.block_size for trial in trials]
        moments = run_replications(
            trials, runs=runs, seed=seed, block_size=block_sizes, jobs=jobs, client=client, progress=progress
        )
        for name, trial, trial_moments in zip(method_names, trials, moments, strict=True):
            results.append(trial.build_result(name, trial_moments))
    return Identification(
        system=system,
        variance=noise_variance,
        norm=norm,
        peak_frequency=peak_frequency,
        grid_norm=grid.enclose_peak(),
        constant=constant,
        gains=tuple(max(peak - gap, 0.0) * float(unit) for gap in gaps),
        best=grid.best_indices,
        runs=runs if results else 0,
        seed=seed,
        results=tuple(results),
    )


def _parse_methods(methods: Any) -> list[str]:
    names = list(methods) if isinstance(methods, Iterable) and not isinstance(methods, str) else [methods]
    for name in names:
        if not isinstance(name, str) or name not in METHODS:
            raise InputError(f"{format_value(name)} is unknown; {suggest_name(name, METHODS)}", parameter="methods")
    return list(dict.fromkeys(names))


def _is_in_float_range(value: Fraction) -> bool:
    return Fraction(1, MAX_MAGNITUDE) <= value <= MAX_MAGNITUDE
