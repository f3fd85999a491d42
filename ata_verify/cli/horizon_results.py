"""The finite-horizon results of ``bound`` and ``certify``."""

import argparse
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ata_verify.bounds.finite_horizon import (
    HorizonBound,
    HorizonBounds,
    solve_budget_bounds,
    solve_minimax_bounds,
)
from ata_verify.bounds.minimax import MinimaxBound
from ata_verify.bounds.results import Bounds
from ata_verify.cli.console import ExitStatus, show_progress
from ata_verify.model.instance import Instance
from ata_verify.render.horizon_plot import plot_horizon_bounds, plot_minimax_bounds
from ata_verify.render.text.horizon import format_horizon_bounds, format_minimax_bounds
from ata_verify.result_table import ResultTable, concatenate_tables

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class HorizonResults(ABC):
    """The bounds at each requested horizon, in increasing order of horizon."""

    @property
    @abstractmethod
    def claims(self) -> Sequence[HorizonBound | MinimaxBound]:
        """The bounds to certify."""

    @property
    def status(self) -> ExitStatus:
        """The exit status."""
        return ExitStatus.HOLDS

    def get_document_keys(self) -> dict[str, Any]:
        """Return the keys to add to the top level of the JSON."""
        return {}

    def get_parameter_keys(self, name: str) -> dict[str, Any]:
        """Return the keys to add to the JSON of the parameter ``name``."""
        return {}

    @abstractmethod
    def to_table(self) -> ResultTable:
        """Return the rows of every horizon."""

    @abstractmethod
    def format_text(self, asymptotic: Bounds, *, named: bool) -> str:
        """Format the bounds for the terminal. ``named`` means that the user selected the parameters."""

    @abstractmethod
    def draw_figure(self, asymptotic: Bounds, **plot_options: Any) -> Figure:
        """Plot the bounds against the horizon."""


@dataclass(frozen=True)
class _BudgetResults(HorizonResults):
    at_horizons: list[HorizonBounds]

    @property
    def claims(self) -> list[HorizonBound]:
        return [bound for bounds in self.at_horizons for bound in bounds.values()]

    @property
    def status(self) -> ExitStatus:
        return ExitStatus.REFUTED if any(bound.exceeds_budget for bound in self.claims) else ExitStatus.HOLDS

    def get_parameter_keys(self, name: str) -> dict[str, Any]:
        entries = [bounds[name].to_dict() for bounds in self.at_horizons]
        return entries[-1] | {"horizons": entries}

    def to_table(self) -> ResultTable:
        return concatenate_tables([result.to_table() for result in self.at_horizons])

    def format_text(self, asymptotic: Bounds, *, named: bool) -> str:
        return format_horizon_bounds(self.at_horizons, asymptotic, named=named)

    def draw_figure(self, asymptotic: Bounds, **plot_options: Any) -> Figure:
        return plot_horizon_bounds(self.at_horizons, asymptotic, **plot_options)


@dataclass(frozen=True)
class _MinimaxResults(HorizonResults):
    at_horizons: list[MinimaxBound]

    @property
    def claims(self) -> list[MinimaxBound]:
        return self.at_horizons

    def get_document_keys(self) -> dict[str, Any]:
        entries = [bound.to_dict() for bound in self.at_horizons]
        return {"minimax": entries[-1] | {"horizons": entries}}

    def to_table(self) -> ResultTable:
        return concatenate_tables([result.to_table() for result in self.at_horizons])

    def format_text(self, asymptotic: Bounds, *, named: bool) -> str:
        return format_minimax_bounds(self.at_horizons)

    def draw_figure(self, asymptotic: Bounds, **plot_options: Any) -> Figure:
        return plot_minimax_bounds(self.at_horizons, **plot_options)


def compute_horizon_results(instance: Instance, horizons: list[int], arguments: argparse.Namespace) -> HorizonResults:
    """Return the bounds within ``--budget``, or without it the minimax bounds."""
    keywords = {"exact_horizon": arguments.exact_horizon, "digits": arguments.digits, "jobs": arguments.jobs}
    with show_progress("searching horizons") as progress:
        keywords["progress"] = progress
        if arguments.budget is None:
            return _MinimaxResults(solve_minimax_bounds(instance, arguments.theta, horizons, **keywords))
        return _BudgetResults(solve_budget_bounds(instance, arguments.theta, horizons, arguments.budget, **keywords))
