"""The asymptotic bounds: validate the arguments, select a solver, and solve each parameter's program."""

from collections.abc import Iterable
from typing import Any

from ata_verify.bounds.comparison import UnstructuredComparison
from ata_verify.bounds.program_builder import ProgramBuilder
from ata_verify.bounds.region_bound import RegionBound
from ata_verify.bounds.region_solution import RegionSolution
from ata_verify.bounds.results import Bound, Bounds
from ata_verify.bounds.solvers.base import Solver
from ata_verify.bounds.solvers.registry import require_solver_type
from ata_verify.caller_syntax import format_function
from ata_verify.conversion.fields import is_dataframe
from ata_verify.conversion.scalars import parse_integer
from ata_verify.errors import InputError, format_value
from ata_verify.model.goals import Goal, build_goal
from ata_verify.model.instance import Instance
from ata_verify.optimization.solution import Solution
from ata_verify.parallel import Progress, map_parallel

MAX_DIGITS = 4000  # Python parses no integer of more than 4,300 digits.


def solve(
    instance: Instance,
    parameters: Iterable[str] | None = None,
    *,
    goal: str | Goal | None = None,
    top: int | None = None,
    threshold: Any = None,
    delta: Any = None,
    digits: int | None = None,
    jobs: int | None = None,
    client: Any = None,
    progress: Progress | None = None,
) -> Bounds:
    """Compute the asymptotic regret bound of Theorem 3.1, or the sample complexity, for each parameter.

    The constant of a parameter θ is the value of a linear program::

        C(θ) = min Σ d(u)·c(u)   such that   Σ c(u)·I^u(θ, θ') ≥ 1 for θ' in B(θ),   c ≥ 0.

    For an exploration goal the constant is T*: each cost is 1, and θ' ranges over the models with another answer.

    Parameters
    ----------
    instance : Instance
        The instance to solve.
    parameters : iterable of str, optional
        The names of the parameters to solve. The default is all those with a unique answer.
    goal : {"regret", "best-arm", "top-m", "threshold"}, default "regret"
        What a policy must achieve.
    top : int, optional
        The number of controls that ``"top-m"`` finds.
    threshold : number, optional
        The mean reward with which ``"threshold"`` compares each control.
    delta : number, optional
        An error probability in (0, 1/2). With it, each bound of an exploration goal has ``samples``.
    digits : int, optional
        Each constant is enclosed with ``upper − lower ≤ 10^−digits · upper``. At most 4,000. The default is 15, or
        6 for a convex program with no one-dimensional reduction.
    jobs : int, optional
        The number of processes for long computations. The default is one per core. Results do not depend on it.
    client : dask.distributed.Client, optional
        A cluster to use in place of local processes.
    progress : callable, optional
        Called with the number of completed batches and their total.

    Returns
    -------
    Bounds
        A mapping from each parameter's name to its ``Bound``.

    Raises
    ------
    InputError
        If a parameter is unknown, an argument is out of range, the class does not support the goal, or a requested
        answer is tied.
    Undecided
        If exact arithmetic reaches its limit before it proves an interval.

    Examples
    --------
    >>> from ata_verify import Instance
    >>> bound = solve(Instance([[1, 0], [1, 2]], family="gaussian", variance=1))["t0"]
    >>> bound.B, bound.rates, bound.constant
    (('t1',), {'u1': Fraction(1, 2)}, Constant(lower=0.5, upper=0.5))
    """
    thetas, parsed_digits = parse_solve_arguments(instance, parameters, digits)
    goal = build_goal(goal, top=top, threshold=threshold, delta=delta)
    goal.validate_table(instance)
    solver_type = require_solver_type(instance, goal)
    thetas, tied = separate_tied(instance, goal, thetas, is_selected=parameters is not None)
    solver = solver_type(
        ProgramBuilder(instance, goal), solver_type.default_digits if digits is None else parsed_digits
    )
    return Bounds(instance, solver.digits, run_solver(solver, thetas, jobs, client, progress), goal, tied)


def run_solver(
    solver: Solver, thetas: list[int], jobs: int | None, client: Any, progress: Progress | None
) -> dict[str, Bound]:
    """Return the bounds of ``thetas`` by name. Each must have a unique answer."""
    batches = list(solver.split_into_batches(thetas))
    solutions = {}
    for batch_solutions in map_parallel(solver.solve_batch, batches, jobs=jobs, client=client, progress=progress):
        solutions.update(batch_solutions)
    return _create_bounds(solver, thetas, solutions)


def separate_tied(
    instance: Instance, goal: Goal, thetas: list[int], *, is_selected: bool
) -> tuple[list[int], tuple[str, ...]]:
    """Return the ``thetas`` with a unique answer, and the others' names. A tie is an error if it ``is_selected``."""
    if not (all_tied := set(goal.find_tied_parameters(instance).tolist())):
        return thetas, ()
    tied = [theta for theta in thetas if theta in all_tied]
    if tied and (is_selected or len(tied) == len(thetas)):
        name = format_value(instance.parameters[tied[0]])
        others = f", nor does any of the other {len(tied) - 1:,}" if len(tied) > 1 and not is_selected else ""
        raise InputError(f"parameter {name} has no {goal.symbol}{others}: {goal.describe_tie(instance, tied[0])}")
    return [theta for theta in thetas if theta not in all_tied], tuple(instance.parameters[theta] for theta in tied)


def _create_bounds(solver: Solver, thetas: list[int], solutions: dict[int, Solution]) -> dict[str, Bound]:
    """Return the bounds by name, in the order of ``thetas``. Those that are not in ``solutions`` are 0."""
    comparison = UnstructuredComparison(solver)
    names = solver.instance.parameters
    bounds = Bound.create_empty(solver, thetas, comparison)
    for theta, solution in solutions.items():
        if isinstance(solution, RegionSolution):
            bounds[names[theta]] = RegionBound(solver, theta, solution, comparison)
        else:
            bounds[names[theta]] = Bound(solver, theta, solution, comparison)
    return bounds


def lai_robbins(
    means: Any, *, family: str, structure: str = "unstructured", digits: int | None = None, **keys: Any
) -> Bound:
    """Compute the bound at one vector of means in a continuous class.

    In the unstructured class the constant is that of Lai and Robbins, Σ (μ* − μ_k) / I(μ_k, μ*).

    Parameters
    ----------
    means : sequence of numbers, Series or DataFrame
        The mean of each control. The labels of a Series, or of a DataFrame with one row or column, name the controls.
    family : str
        The name of a family with one mean for each law.
    structure : {"unstructured", "unimodal", "lipschitz"}, default "unstructured"
        The class of alternatives.
    digits : int, optional
        The number of proved digits, as in ``solve``.
    **keys
        Other keywords of ``Instance``, such as ``variance``, ``lipschitz`` or ``edges``.

    Returns
    -------
    Bound
        The bound at ``means``.

    Raises
    ------
    InputError
        If ``means`` is outside the family's domain or outside the class.

    Examples
    --------
    >>> lai_robbins([0.9, 0.8], family="bernoulli").constant.exact
    1/(-16*log(3) + 26*log(2))
    """
    return solve(_build_truth(means, family=family, structure=structure, **keys), digits=digits)["t0"]


def _build_truth(means: Any, **keys: Any) -> Instance:
    """Return the instance whose only parameter, t0, has these ``means``."""
    if is_dataframe(means):
        from ata_verify.conversion.tables.dataframes import extract_series

        means = extract_series(means)
    return Instance([means], **keys)


def sample_complexity(
    means: Any,
    *,
    family: str,
    goal: str = "best-arm",
    top: int | None = None,
    threshold: Any = None,
    delta: Any = None,
    structure: str = "unstructured",
    digits: int | None = None,
    **keys: Any,
) -> Bound:
    """Compute the characteristic time T* and its weights w* at one vector of means.

    An algorithm that errs with probability at most δ needs at least T*·kl(δ, 1−δ) samples on average.

    Parameters
    ----------
    means : sequence of numbers, Series or DataFrame
        The mean of each control, as in ``lai_robbins``.
    family : str
        The name of the family of laws.
    goal : {"best-arm", "top-m", "threshold"}, default "best-arm"
        What the algorithm must identify.
    top, threshold, delta, digits : optional
        As in ``solve``.
    structure : str, default "unstructured"
        The class of alternatives.
    **keys
        Other keywords of ``Instance``, such as ``variance`` or ``controls``.

    Returns
    -------
    Bound
        ``constant`` is T* and ``alpha`` is w*. With ``delta``, ``samples.lower`` bounds the expected stopping time.

    Raises
    ------
    InputError
        If ``means`` is outside the class, its answer is not unique, or ``goal`` is regret.

    Examples
    --------
    >>> bound = sample_complexity([0.5, 0.45, 0.43, 0.4], family="bernoulli", delta=0.05)
    >>> f"{bound.constant:.12f}", [round(float(weight), 3) for weight in bound.alpha.values()], int(bound.samples)
    ('989.792140262026', [0.417, 0.39, 0.136, 0.057], 2622)
    """
    parsed_goal = build_goal(goal, top=top, threshold=threshold, delta=delta)
    if not parsed_goal.is_exploration:
        raise InputError(f"regret has no sample complexity; use {format_function('lai_robbins')}", parameter="goal")
    instance = _build_truth(means, family=family, structure=structure, **keys)
    return solve(instance, goal=parsed_goal, digits=digits)["t0"]


def parse_solve_arguments(
    instance: Instance, parameters: Iterable[str] | None, digits: object, *, allow_empty: bool = True
) -> tuple[list[int], int]:
    """Validate the arguments that all solvers share. Return the parameters' indices and the number of digits."""
    if not isinstance(instance, Instance):
        raise InputError(f"expected an Instance, not {format_value(instance)}; make one with av.load or av.Instance")
    digits = Solver.default_digits if digits is None else digits
    thetas = instance.select_parameters(parameters, allow_empty=allow_empty)
    return thetas, parse_integer(digits, "digits", maximum=MAX_DIGITS)
