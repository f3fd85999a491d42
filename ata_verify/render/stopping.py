"""Render a pure-exploration simulation as text tables and as a figure."""

from collections.abc import Sequence
from math import log
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np

from ata_verify.caller_syntax import format_option
from ata_verify.formatting import escape_names, format_count
from ata_verify.model.goals.exploration import compute_float_scale
from ata_verify.render import figures
from ata_verify.render.estimates import (
    MAX_DETAILED_PARAMETERS,
    format_control_table,
    format_estimate,
    format_horizon,
    format_number,
    label_panel,
    open_panel_grid,
)
from ata_verify.render.text.formatting import abbreviate_name, format_heading, format_table
from ata_verify.simulation.stopping.results import CAVEAT, StoppingResult, StoppingSimulation

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_BOUND_LABEL = "T*·kl(δ, 1−δ)"


def format_stopping_simulation(simulation: StoppingSimulation) -> str:
    """Format the stopping times, error rates and shares under each true parameter."""
    settings = f"{simulation.goal.describe()}: {format_count(simulation.runs, 'run')}, seed {simulation.seed}"
    if simulation.runs > 1:
        settings += "; mean ± standard error"
    sections = [f"{format_heading(simulation.instance)}\n{settings}"]
    by_parameter = simulation.by_parameter
    if len(by_parameter) > MAX_DETAILED_PARAMETERS:
        sections.append(_format_time_table(simulation.results, has_truths=True))
        sections.append(f"Name a parameter with {format_option('parameters')} for its shares.")
    else:
        for name, results in by_parameter.items():
            sections.append(f"{escape_names(name)} is true: T* = {format_number(results[0].constant)}")
            sections.append(_format_time_table(results, has_truths=False))
            sections.append(
                _format_share_table([result for result in results if result.delta == simulation.deltas[-1]])
            )
    if any(result.unfinished_runs for result in simulation):
        remedy = f"raise {format_option('horizon')}"
        sections.append(f"A run that was cut off counts with its length, so those means are too low; {remedy}.")
    if simulation.tied:
        sections.append(f"Not simulated: {format_count(len(simulation.tied), 'parameter')} without a unique answer.")
    return "\n\n".join([*sections, fill(CAVEAT, 100)])


def _format_time_table(results: Sequence[StoppingResult], *, has_truths: bool) -> str:
    has_unfinished_runs = any(result.unfinished_runs for result in results)
    headers = ["policy", "δ", "stopping time", "5%", "median", "95%", _BOUND_LABEL, "error rate", "its 95% interval"]
    rows = []
    for result in results:
        row = [
            result.policy,
            f"{result.delta:g}",
            ("≥ " if result.unfinished_runs else "")
            + format_estimate(result.stopping_time, result.stopping_time_stderr),
            *(f"{result.quantiles[level]:,}" for level in (0.05, 0.5, 0.95)),
            format_number(result.bound),
            f"{result.error_rate:.3g}",
            "{:.2g} to {:.2g}".format(*result.error_interval),
        ]
        if has_unfinished_runs:
            row.append(f"{result.unfinished_runs:,} at {format_horizon(result.cutoff)}")
        rows.append([result.parameter, *row] if has_truths else row)
    if has_unfinished_runs:
        headers.append("cut off")
    return format_table(["truth", *headers] if has_truths else headers, rows)


def _format_share_table(results: Sequence[StoppingResult]) -> str:
    first = results[0]
    alpha = first.alpha or {}

    def get_max_share(control: str) -> float:
        return max(alpha.get(control, 0), *(result.shares[control] for result in results))

    def format_cells(control: str) -> list[str]:
        shares = [format_estimate(result.shares[control], result.shares_stderr[control]) for result in results]
        return [*shares, format_number(alpha[control]) if alpha else "-"]

    headers = [f"share at δ = {first.delta:g}", *(result.policy for result in results), "w*"]
    return format_control_table(headers, first.shares, get_max_share, format_cells)


def plot_stopping_simulation(simulation: StoppingSimulation, options: figures.PlotOptions) -> Figure:
    """Plot each policy's mean stopping time against log(1/δ), beside T*·kl(δ, 1−δ)."""
    labels = {policy: abbreviate_name(policy, 50) for policy in simulation.policies}
    title = f"Mean stopping time over {format_count(simulation.runs, 'run')}"
    if simulation.runs > 1:
        title += "; bars are ± 2 standard errors"
    if any(result.unfinished_runs for result in simulation):
        title += "\n▲ marks a mean that is too low, because runs were cut off"
    with open_panel_grid(len(simulation.by_parameter), [*labels.values(), _BOUND_LABEL], options) as canvas:
        canvas.title = title
        for axes, results in zip(canvas.panels, simulation.by_parameter.values(), strict=True):
            _draw_panel(axes, results, labels)
    return canvas.figure


def _draw_panel(axes: Axes, results: Sequence[StoppingResult], labels: dict[str, str]) -> None:
    for index, (policy, label) in enumerate(labels.items()):
        curve = [result for result in results if result.policy == policy]
        x = np.array([-log(result.delta) for result in curve])
        y = np.array([result.stopping_time for result in curve])
        margins = [2 * (result.stopping_time_stderr or 0) for result in curve]
        colour = figures.colour(index)
        axes.errorbar(x, y, margins, label=figures.escape_label(label), color=colour, marker="o", ms=3, capsize=3)
        is_cut_off = np.array([result.unfinished_runs > 0 for result in curve])
        axes.plot(x[is_cut_off], y[is_cut_off], "^", color=colour, markersize=8)
    first = results[0]
    x = np.linspace(log(2), -1.03 * log(min(result.delta for result in results)), 200)
    bound = [first.constant * compute_float_scale(delta) for delta in np.exp(-x).tolist()]
    axes.plot(x, bound, label=_BOUND_LABEL, color=figures.INK, linestyle="--", linewidth=1)
    label_panel(axes, first.parameter, "T*", first.constant, xlabel="log(1/δ)", ylabel="samples")
