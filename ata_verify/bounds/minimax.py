"""The minimax bound: the largest budget that a finite-horizon bound shows no scheme to meet."""

from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import accumulate
from math import log
from typing import Any

from ata_verify.arithmetic.decimals import format_rational, format_rounded
from ata_verify.arithmetic.floats import compute_log
from ata_verify.bounds.horizon_program import format_claim
from ata_verify.bounds.horizon_search import BallSearch, HorizonProof, HorizonSearch, HorizonSearchBuilder, compute_exp
from ata_verify.formatting import format_list
from ata_verify.html_table import format_html_table
from ata_verify.model.instance import Instance
from ata_verify.parallel import Progress
from ata_verify.result_table import Endpoint, ResultTable, Tabular, join_names

_DIGITS = 8
_LOG_TOLERANCE = 1e-10
_LOG_MARGIN = 1e-7  # More than the rounding to _DIGITS digits, so that a smaller improvement is not pursued.
# The first search tries these multiples of the largest gap in turn, because few rows bind at a large budget.
_INITIAL_BUDGET_RATIOS = (64, 16, 8, 4, 1, 1e-2, 1e-100)
_MAX_ROUNDS = 50


@dataclass(frozen=True)
class MinimaxBound(Tabular):
    """By step ``max_horizon``, every scheme loses at least ``lower`` under some parameter.

    Attributes
    ----------
    instance : Instance
        The instance that was solved.
    max_horizon : int
        The requested number of steps.
    lower : Fraction
        The proved lower bound on the largest loss over the parameters.
    parameter : str
        The parameter of the claim: a scheme that kept within the budget ``lower`` would exceed it under this one.
    horizon : int
        The horizon of the claim, at most ``max_horizon``. Loss never decreases, so the bound holds from there on.

    Examples
    --------
    >>> import ata_verify as av
    >>> bound = av.solve_horizon(av.Instance([[0.5, 0.4], [0.501, 0.6]], family="bernoulli"), horizon=10**9)
    >>> round(float(bound.lower), 5), bound.parameter
    (9.33796, 't0')
    """

    instance: Instance = field(repr=False)
    max_horizon: int
    lower: Fraction
    parameter: str
    proof: HorizonProof = field(repr=False)

    @property
    def horizon(self) -> int:
        """The horizon of the claim."""
        return self.proof.horizon

    def to_claim(self) -> dict[str, Any]:
        """Return a claim whose ``lower`` exceeds its ``budget``; or, for a bound of zero, a trivial claim."""
        budget = self.lower or Fraction(1)
        return format_claim(self.parameter, self.horizon, budget, self.proof.lower, self.proof.witnesses)

    def to_dict(self) -> dict[str, Any]:
        """Return the bound as JSON-serializable data."""
        return {
            "lower": format_rational(self.lower),
            "parameter": self.parameter,
            "horizon": self.horizon,
            "max_horizon": self.max_horizon,
            "binding": list(self.proof.witnesses),
        }

    def to_table(self) -> ResultTable:
        """Return a table with one row."""
        lower = Endpoint(self.lower, "down")
        row = (self.max_horizon, lower, self.parameter, self.horizon, join_names(self.proof.witnesses))
        return ResultTable(["max_horizon", "lower", "parameter", "horizon", "binding"], [row])

    def __repr__(self) -> str:
        return f"<MinimaxBound: loss ≥ {format_rational(self.lower)} by step {self.max_horizon:,}>"

    def _repr_html_(self) -> str:
        headers = ["horizon", "minimax loss ≥", "proved at", "θ", "binding"]
        loss = format_rounded(self.lower, 7, "down")
        binding = format_list(list(self.proof.witnesses))
        row = [f"{self.max_horizon:,}", loss, f"{self.horizon:,}", self.parameter, binding]
        note = "Every scheme loses at least this much under some parameter."
        return format_html_table(self.instance.describe(), headers, [row], note)


def solve_minimax(
    searches: HorizonSearchBuilder,
    thetas: list[int],
    horizons: list[int],
    *,
    digits: int,
    exact_horizon: bool,
    progress: Progress | None,
) -> list[MinimaxBound]:
    """Return the bound for each of the increasing ``horizons``, from the claims about ``thetas``.

    The best budget so far prunes the rows of each later parameter, so the search runs in one process.
    """
    instance = searches.programs.instance
    ordered = searches.sort_parameters(thetas)
    max_gap = instance.mean_differences[len(instance.mean_levels) - 1, 0][0]
    initial_log_budgets = [compute_log(max_gap) + log(ratio) for ratio in _INITIAL_BUDGET_RATIOS] if max_gap else []

    def search_parameters(horizon: int, completed_count: int) -> MinimaxBound:
        trivial_proof = HorizonProof(horizon, Fraction(0), {})
        best = MinimaxBound(instance, horizon, Fraction(0), instance.parameters[thetas[0]], trivial_proof)
        for completed, theta in enumerate(ordered, start=completed_count + 1):
            for log_budget in [compute_log(best.lower)] if best.lower else initial_log_budgets:
                search = searches.build(theta, horizon, log_budget)
                improvement = search and _prove_larger_budget(search, horizon, log_budget, digits, exact_horizon)
                if improvement and improvement[0] > best.lower:
                    budget, proof = improvement
                    best = MinimaxBound(instance, horizon, budget, instance.parameters[theta], proof)
                    break
            if progress:
                progress(completed, len(horizons) * len(ordered))
        return best

    bounds: list[MinimaxBound] = []
    for horizon in reversed(horizons):  # The best claim of a longer range is often in this one too.
        if bounds and bounds[-1].horizon <= horizon:
            bounds.append(replace(bounds[-1], max_horizon=horizon))
            if progress:
                progress(len(bounds) * len(ordered), len(horizons) * len(ordered))
            continue
        bounds.append(search_parameters(horizon, len(bounds) * len(ordered)))
        # This parameter is likely to give a large budget at the next horizon too, which prunes the others.
        ordered.insert(0, ordered.pop(ordered.index(instance.get_parameter_index(bounds[-1].parameter))))
    bounds.reverse()
    return bounds if exact_horizon else list(accumulate(bounds, _carry_forward))


def _carry_forward(earlier: MinimaxBound, later: MinimaxBound) -> MinimaxBound:
    """Return the better bound at the horizon of ``later``, since loss never decreases."""
    return replace(earlier, max_horizon=later.max_horizon) if earlier.lower > later.lower else later


def _prove_larger_budget(
    search: HorizonSearch, max_horizon: int, log_budget: float, digits: int, exact_horizon: bool
) -> tuple[Fraction, HorizonProof] | None:
    """Return the largest budget found above ``exp(log_budget)``, and a proof whose bound exceeds it; or None."""
    for estimator in (search, BallSearch(search)):
        proposal = _maximize_budget(estimator, max_horizon, log_budget, exact_horizon)
        if proposal is None:
            break
        proposed_log_budget, horizon = proposal
        for log_margin in (1e-9, _LOG_MARGIN):
            budget = compute_exp(proposed_log_budget - log_margin, _DIGITS)
            proof = search.solve_precisely(horizon, budget, digits)
            if proof.lower > budget:
                return budget, proof
    return None


def _maximize_budget(
    search: HorizonSearch | BallSearch, max_horizon: int, log_budget: float, exact_horizon: bool
) -> tuple[float, int] | None:
    """Return a larger ``log_budget`` that the bound still exceeds, and its horizon; or None if there is none.

    This alternates between the best horizon for the budget, and the largest budget at that horizon.
    """
    improvement = None
    for _ in range(_MAX_ROUNDS):
        horizon = max_horizon if exact_horizon else search.find_best_horizon(max_horizon, log_budget, log_budget)
        log_bound = search.estimate_log_bound(horizon, log_budget)
        if not log_bound > log_budget + _LOG_MARGIN:
            break
        high = log_bound  # The bound decreases as the budget increases, so they cross below this.
        while high - log_budget > _LOG_TOLERANCE:
            middle = (log_budget + high) / 2
            if search.estimate_log_bound(horizon, middle) > middle:
                log_budget = middle
            else:
                high = middle
        improvement = log_budget, horizon
    return improvement
