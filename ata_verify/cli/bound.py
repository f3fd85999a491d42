"""``ata-verify bound``. ``certify`` uses the same arguments and output."""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from ata_verify.bounds.asymptotic import solve
from ata_verify.bounds.results import Bound, Bounds
from ata_verify.cli import horizon, instance_arguments, options, outputs
from ata_verify.cli.console import ExitStatus, print_diagnostic, print_json, show_progress
from ata_verify.model.goals import require_regret
from ata_verify.model.instance import Instance
from ata_verify.render.text.bounds import format_bounds
from ata_verify.result_table import ResultTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ata_verify.bounds.finite_horizon import HorizonBound
    from ata_verify.bounds.minimax import MinimaxBound
    from ata_verify.cli.horizon_results import HorizonResults

_MAX_JSON_FORM_LENGTH = 2000


def configure(parser: argparse.ArgumentParser) -> None:
    add_bound_arguments(parser)
    outputs.add_csv_option(parser)


def add_bound_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that ``bound`` and ``certify`` share."""
    options.add_theta_option(parser)
    options.add_digits_option(parser)
    options.add_jobs_option(parser)
    options.add_json_option(parser)
    options.add_goal_options(parser)
    horizon.add_horizon_arguments(parser)
    instance_arguments.add_instance_arguments(parser)


@dataclass(frozen=True)
class BoundResults:
    """The asymptotic bounds, and those at the requested horizons, if any."""

    bounds: Bounds
    at_horizons: HorizonResults | None

    @property
    def claims(self) -> Sequence[Bound | HorizonBound | MinimaxBound]:
        """The bounds to certify: those at the horizons if there are any, and otherwise the asymptotic ones."""
        return self.at_horizons.claims if self.at_horizons else list(self.bounds.values())

    @property
    def status(self) -> ExitStatus:
        """The exit status, which is ``REFUTED`` if no scheme can meet the budget."""
        return self.at_horizons.status if self.at_horizons else ExitStatus.HOLDS

    def to_table(self) -> ResultTable:
        """Return the table of the bounds at the horizons if there are any, and otherwise of the asymptotic ones."""
        return (self.at_horizons or self.bounds).to_table()

    def draw_figure(self, **plot_options: Any) -> Figure:
        """Plot the bounds against the horizons, which ``--plot`` requires."""
        assert self.at_horizons
        return self.at_horizons.draw_figure(self.bounds, **plot_options)


def compute_bounds(arguments: argparse.Namespace, validate: Callable[[Instance], None] | None = None) -> BoundResults:
    """Compute the requested bounds. ``validate`` first receives the instance, and may raise ``InputError``."""
    goal = options.parse_goal(arguments)
    if arguments.horizon is not None:
        require_regret(goal, "a finite-horizon bound")
    horizons = horizon.parse_horizons(arguments)
    instance = instance_arguments.read_instance(arguments)
    if validate:
        validate(instance)
    keywords = {"parameters": arguments.theta, "digits": arguments.digits, "jobs": arguments.jobs}
    at_horizons = None
    if horizons:
        from ata_verify.cli.horizon_results import compute_horizon_results

        at_horizons = compute_horizon_results(instance, horizons, arguments)
    with show_progress("solving") as progress:
        return BoundResults(solve(instance, goal=goal, progress=progress, **keywords), at_horizons)


def _iterate_json_entries(result: BoundResults, max_form_length: int | None) -> Iterator[dict[str, Any]]:
    """Yield one parameter's JSON at a time, because all the lists B and S together can exceed memory."""
    with show_progress("writing") as progress:
        for written_count, (name, bound) in enumerate(result.bounds.items()):
            if not sys.stdout.isatty():  # On a terminal, the bar would be interleaved with the JSON.
                progress(written_count, len(result.bounds))
            entry = bound.to_dict(max_form_length=max_form_length)
            if result.at_horizons:
                entry |= result.at_horizons.get_parameter_keys(name)
            yield entry


def _format_single_parameter_note(result: BoundResults) -> str:
    """Suggest ``--structure`` only where the instance and the other options accept it."""
    instance = result.bounds.instance
    goal = result.bounds.goal
    note = f"note: a lone parameter has no alternative, so {goal.symbol} = 0"
    if result.at_horizons:
        return f"{note}; add its alternatives as further parameters"
    is_lai_robbins = instance.laws_are_means and not goal.is_exploration
    unstructured_bound = "Lai–Robbins' bound" if is_lai_robbins else "the bound over all laws of the family"
    return f"{note}; --structure unstructured gives {unstructured_bound}"


def print_results(result: BoundResults, arguments: argparse.Namespace, **extra_keys: Any) -> None:
    """Print the bounds as text or, with ``extra_keys`` added, as JSON."""
    bounds = result.bounds
    is_selected = arguments.theta is not None
    if arguments.json:
        entries = _iterate_json_entries(result, None if is_selected else _MAX_JSON_FORM_LENGTH)
        horizon_keys = result.at_horizons.get_document_keys() if result.at_horizons else {}
        tie_keys = {"tied": bounds.tied} if bounds.goal.is_exploration else {}
        print_json({**horizon_keys, **tie_keys, "parameters": entries, **extra_keys})
    elif result.at_horizons:
        print(result.at_horizons.format_text(bounds, named=is_selected))
    else:
        print(format_bounds(bounds, named=is_selected))


def print_notes(result: BoundResults, arguments: argparse.Namespace) -> None:
    """Print advice on a constant that may mislead, to standard error."""
    bounds = result.bounds
    if len(bounds.instance.parameters) == 1 and bounds.instance.model_class.is_finite:
        print_diagnostic(_format_single_parameter_note(result))
    elif not (result.at_horizons or bounds.goal.is_exploration):
        from ata_verify.analysis.validation import format_near_confusion_note

        if advice := format_near_confusion_note(bounds.instance, arguments.theta, bounds=bounds):
            print_diagnostic(advice)


def run(arguments: argparse.Namespace) -> ExitStatus:
    outputs.resolve_csv_option(arguments)
    result = compute_bounds(arguments)
    outputs.output_result(
        arguments,
        partial(print_results, result, arguments),
        build_table=result.to_table,
        draw_figure=result.draw_figure,
    )
    print_notes(result, arguments)
    return result.status
