"""Lower bounds on the loss at a finite horizon: for every scheme within a budget, and the minimax bound."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, overload

from ata_verify.arithmetic.decimals import format_rational, format_rounded
from ata_verify.arithmetic.floats import compute_log
from ata_verify.bounds.asymptotic import parse_solve_arguments
from ata_verify.bounds.horizon_program import Witness, format_claim
from ata_verify.bounds.horizon_search import HorizonProof, HorizonSearchBuilder, clamp_digits
from ata_verify.bounds.minimax import MinimaxBound, solve_minimax
from ata_verify.bounds.program_builder import ProgramBuilder
from ata_verify.bounds.results import ParameterResults
from ata_verify.caller_syntax import format_option
from ata_verify.conversion.fields import is_list
from ata_verify.conversion.scalars import parse_integer, parse_rational
from ata_verify.errors import InputError, format_value
from ata_verify.formatting import format_list
from ata_verify.model.instance import Instance
from ata_verify.parallel import Progress, map_parallel, parse_job_count
from ata_verify.result_table import Cell, Endpoint, ResultTable, join_names

MAX_HORIZON = 10**30
_BATCH_SIZE = 16
_MINIMAX_SEARCH_COUNT = 5  # The typical number of searches for a parameter that raises the minimax bound.


@dataclass(frozen=True)
class HorizonBound:
    """A scheme that loses at most ``budget`` under every parameter loses at least ``lower`` under this one.

    Attributes
    ----------
    name : str
        The parameter.
    horizon : int
        The number of steps.
    budget : Fraction
        The assumed upper bound on the loss under every parameter.
    lower : Fraction
        The proved lower bound on the loss under this parameter.
    witnesses : dict
        The slope ``w`` and the ``weight`` of each alternative that the proof uses, by name.
    best_horizon : int
        The horizon of the claim, at most ``horizon``. Loss never decreases, so the bound holds from there on.
    """

    name: str
    horizon: int
    budget: Fraction
    lower: Fraction
    witnesses: dict[str, Witness]
    best_horizon: int

    @property
    def exceeds_budget(self) -> bool:
        """Whether the bound proves that no scheme stays within the budget."""
        return self.lower > self.budget

    def to_claim(self) -> dict[str, Any]:
        """Return the bound as a claim of a certificate."""
        return format_claim(self.name, self.best_horizon, self.budget, self.lower, self.witnesses)

    def to_dict(self) -> dict[str, Any]:
        """Return the bound as JSON-serializable data."""
        return {
            "horizon": self.horizon,
            "best_horizon": self.best_horizon,
            "loss": {"lower": format_rational(self.lower)},
            "binding": list(self.witnesses),
            "exceeds_budget": self.exceeds_budget,
        }


class HorizonBounds(ParameterResults[HorizonBound]):
    """The bounds at one horizon, by parameter name."""

    def to_table(self) -> ResultTable:
        """Return a row for each parameter."""

        def build_row(bound: HorizonBound) -> list[Cell]:
            claim: list[Cell] = [bound.name, bound.horizon, bound.budget, Endpoint(bound.lower, "down")]
            return [*claim, bound.best_horizon, bound.exceeds_budget, join_names(bound.witnesses)]

        columns = ["parameter", "horizon", "budget", "lower", "best_horizon", "exceeds_budget", "binding"]
        return ResultTable(columns, map(build_row, self.values()), self.digits + 2)

    def _repr_html_(self) -> str:
        def format_row(bound: HorizonBound) -> list[str]:
            loss = format_rounded(bound.lower, 7, "down")
            binding = format_list(list(bound.witnesses))
            budget = format_rational(bound.budget)
            return [bound.name, f"{bound.horizon:,}", budget, loss, f"{bound.best_horizon:,}", binding]

        note = "Proved for every scheme that keeps within the budget under every parameter."
        if any(bound.exceeds_budget for bound in self.values()):
            note += " A bound exceeds the budget, so there is no such scheme."
        headers = ["θ", "horizon", "budget", "loss ≥", "proved at", "binding"]
        return self._format_html(headers, format_row, lambda bound: bound.lower, note)


@overload
def solve_horizon(
    instance: Instance, parameters: Iterable[str] | None = None, *, budget: Fraction | float | str, **keywords: Any
) -> HorizonBounds: ...
@overload
def solve_horizon(
    instance: Instance, parameters: Iterable[str] | None = None, *, budget: None = None, **keywords: Any
) -> MinimaxBound: ...
def solve_horizon(  # type: ignore[misc]
    instance: Instance,
    parameters: Iterable[str] | None = None,
    *,
    horizon: int | float | str,
    budget: Fraction | float | str | None = None,
    exact_horizon: bool = False,
    digits: int | None = 15,
    jobs: int | None = None,
    client: Any = None,
    progress: Progress | None = None,
) -> HorizonBounds | MinimaxBound:
    """Prove a lower bound on the loss by a horizon: under each parameter θ within a budget, or else the minimax bound.

    Loss never decreases, so the result is the largest bound found over the horizons n up to ``horizon``.
    The bound at n is the minimum of Σ d(u)·N(u) over the expected uses N that sum to n and satisfy::

        Σ N(u)·I^u(θ, θ') ≥ kl(N(O)/n, q),   q = budget / (n · min over u in O of d_θ'(u)),

    for each θ' with q < N(O)/n, where O is the set of optimal controls of θ.

    Parameters
    ----------
    instance : Instance
        An instance with a finite set of parameters.
    parameters : iterable of str, optional
        The names of the parameters to solve. The default is all of them.
    horizon : int, float or str
        The number of steps: an integer from 1 to 1e30.
    budget : Fraction, float or str, optional
        The largest loss that a scheme may have under any parameter. Omit it for the minimax bound, which is the
        largest budget that no scheme meets.
    exact_horizon : bool
        Make the claim at ``horizon`` itself, without searching the shorter horizons.
    digits : int
        The significant digits of the solver, clamped to the range 15 to 40. With the default, an instance of more than
        100 parameters is solved to at least 8. The minimax bound always has 8.
    jobs : int, optional
        The number of processes. By default, long work uses every core. The minimax search uses one.
    client : distributed.Client, optional
        A Dask client to use instead of local processes.
    progress : callable, optional
        Called as ``progress(completed, total)``.

    Returns
    -------
    HorizonBounds or MinimaxBound
        With a budget, a mapping from each parameter's name to its ``HorizonBound``.

    Raises
    ------
    InputError
        If the instance has a continuous class, or an argument is out of range.
    Undecided
        If the program does not converge at the maximum precision.

    Examples
    --------
    >>> instance = Instance([[0.5, 0.4], [0.5, 0.6]], family="bernoulli")
    >>> round(float(solve_horizon(instance, horizon=10**4, budget=100)["t0"].lower), 6)
    2.808026
    >>> solve_horizon(instance, horizon=10**4).lower > 2.808026
    True
    """
    if is_list(horizon):
        raise InputError("give one number; for several horizons, make a call for each", parameter="horizon")
    horizons = [parse_integer(horizon, "horizon", maximum=MAX_HORIZON)]
    keywords: dict[str, Any] = {"exact_horizon": exact_horizon, "digits": digits, "jobs": jobs, "progress": progress}
    if budget is None:
        return solve_minimax_bounds(instance, parameters, horizons, **keywords)[0]
    return solve_budget_bounds(instance, parameters, horizons, budget, client=client, **keywords)[0]


def solve_minimax_bounds(
    instance: Instance,
    parameters: Iterable[str] | None,
    horizons: list[int],
    *,
    exact_horizon: bool = False,
    digits: int | None = 15,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[MinimaxBound]:
    """Return the minimax bound for each of the increasing ``horizons``. The other arguments are ``solve_horizon``'s."""
    thetas, digits = parse_solve_arguments(instance, parameters, digits, allow_empty=False)
    searches = _create_searches(instance, len(thetas) * len(horizons) * _MINIMAX_SEARCH_COUNT)
    parse_job_count(jobs)
    digits = clamp_digits(digits)
    return solve_minimax(searches, thetas, horizons, digits=digits, exact_horizon=exact_horizon, progress=progress)


def solve_budget_bounds(
    instance: Instance,
    parameters: Iterable[str] | None,
    horizons: list[int],
    budget: Fraction | float | str,
    *,
    exact_horizon: bool = False,
    digits: int | None = 15,
    jobs: int | None = None,
    client: Any = None,
    progress: Progress | None = None,
) -> list[HorizonBounds]:
    """Return the bounds for each of the increasing ``horizons``. The other arguments are ``solve_horizon``'s."""
    thetas, digits = parse_solve_arguments(instance, parameters, digits)
    digits = clamp_digits(digits)
    searches = _create_searches(instance, len(thetas) * len(horizons))
    max_loss = parse_rational(budget, "budget")
    if max_loss <= 0:
        reason = f"{format_value(budget)} is not above 0; give the largest loss that a scheme may have"
        raise InputError(reason, parameter="budget")

    ordered = searches.sort_parameters(thetas)
    batches = [ordered[start : start + _BATCH_SIZE] for start in range(0, len(ordered), _BATCH_SIZE)]
    solve_batch = _BudgetSolver(searches, horizons, max_loss, digits, exact_horizon).solve_batch
    results = map_parallel(solve_batch, batches, jobs=jobs, client=client, progress=progress)
    bounds_by_name = {bounds[0].name: bounds for batch in results for bounds in batch}
    names = [instance.parameters[theta] for theta in thetas]
    return [
        HorizonBounds(instance, digits, {name: bounds_by_name[name][index] for name in names})
        for index in range(len(horizons))
    ]


def _create_searches(instance: Instance, search_count: int) -> HorizonSearchBuilder:
    if not instance.model_class.is_finite:
        raise InputError(
            "a finite-horizon bound needs a finite set of parameters, not a continuous class as with "
            f"{format_option('structure')}; list the truth and its alternatives as the rows of an instance"
        )
    return HorizonSearchBuilder(ProgramBuilder(instance), search_count)


@dataclass(frozen=True)
class _BudgetSolver:
    """Solves one parameter at each of the increasing ``horizons``, for one budget."""

    searches: HorizonSearchBuilder
    horizons: list[int]
    budget: Fraction
    digits: int
    exact_horizon: bool

    def solve(self, theta: int) -> list[HorizonBound]:
        name = self.searches.programs.instance.parameters[theta]
        search = self.searches.build(theta, self.horizons[-1], compute_log(self.budget))
        if search is None:
            proofs = [HorizonProof(horizon, Fraction(0), {}) for horizon in self.horizons]
        elif self.exact_horizon:
            proofs = [search.prove(horizon, self.budget, self.digits) for horizon in self.horizons]
        else:
            proofs = search.prove_best(self.horizons, self.budget, self.digits)
        return [
            HorizonBound(name, horizon, self.budget, proof.lower, proof.witnesses, proof.horizon)
            for horizon, proof in zip(self.horizons, proofs, strict=True)
        ]

    def solve_batch(self, thetas: list[int]) -> list[list[HorizonBound]]:
        return [self.solve(theta) for theta in thetas]
