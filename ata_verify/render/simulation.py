"""Render a simulation as text tables and as a figure."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from math import ceil
from textwrap import fill
from typing import TYPE_CHECKING, Unpack

from ata_verify.arithmetic.decimals import format_rounded
from ata_verify.caller_syntax import format_option
from ata_verify.formatting import escape_names, format_count
from ata_verify.render import figures
from ata_verify.render.curves import draw_bound, draw_mean
from ata_verify.render.estimates import (
    MAX_DETAILED_PARAMETERS,
    format_control_table,
    format_estimate,
    format_horizon,
    format_number,
    label_panel,
    open_panel_grid,
)
from ata_verify.render.stopping import format_stopping_simulation, plot_stopping_simulation
from ata_verify.render.text.formatting import abbreviate_name, format_heading, format_table
from ata_verify.simulation.results import CAVEAT, Result, Simulation
from ata_verify.simulation.runs import build_horizon_grid
from ata_verify.simulation.stopping.results import StoppingSimulation

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_HORIZON_ROWS = 6
_MAX_LINEAR_RATIO = 40  # A curve this many times lower than another is unreadable on a linear scale.
_HORIZON_BOUND_HEADER = "loss ≥"


def text(simulation: Simulation | StoppingSimulation) -> str:
    """Format the losses, slopes and use counts, or the stopping times, under each true parameter.

    Parameters
    ----------
    simulation : Simulation or StoppingSimulation
        The result of ``simulate``.

    Returns
    -------
    str
        The tables that the command line prints.

    Examples
    --------
    >>> import ata_verify as av
    >>> simulation = av.simulate(av.Instance([[1, 0]], family="bernoulli"), "ata", horizon=100, runs=1)
    >>> text(simulation).splitlines()[1]
    '1 run to n = 100, seed 0'
    """
    if isinstance(simulation, StoppingSimulation):
        return format_stopping_simulation(simulation)
    settings = f"{format_count(simulation.runs, 'run')} to n = {format_horizon(simulation.horizon)}"
    settings += f", seed {simulation.seed}"
    if simulation.runs > 1:
        settings += "; mean ± standard error"
    sections = [f"{format_heading(simulation.instance)}\n{settings}"]
    by_parameter = simulation.by_parameter
    if len(by_parameter) > MAX_DETAILED_PARAMETERS:
        sections.append(_format_summary_table(simulation.results))
        sections.append(f"Name a parameter with {format_option('parameters')} for its horizons and uses.")
    else:
        for name, results in by_parameter.items():
            sections.append(f"{escape_names(name)} is true: C = {format_number(results[0].constant)}")
            sections.append(_format_loss_table(results))
            sections.append(_format_use_table(results))
    if simulation.budget is not None:
        sections.append(
            f"The column {_HORIZON_BOUND_HEADER!r} is proved for every scheme that loses at most "
            f"{format_rounded(simulation.budget)} by n, under every parameter."
        )
    return "\n\n".join([*sections, fill(CAVEAT, 100)])


def _is_power_of_ten(value: int) -> bool:
    return str(value).rstrip("0") == "1"


def _format_slope(result: Result) -> str:
    return "-" if result.slope is None else format_number(result.slope.estimate)


def _format_slope_interval(result: Result) -> str:
    slope = result.slope
    if slope is None or slope.lower is None or slope.upper is None:
        return "-"
    return f"{format_number(slope.lower)} to {format_number(slope.upper)}"


def _select_horizon_indices(horizons: Sequence[int]) -> list[int]:
    """Return the indices of all chosen checkpoints, or else of evenly spaced powers of ten and the last horizon."""
    if tuple(horizons) != build_horizon_grid(horizons[-1]):
        return list(range(len(horizons)))
    indices = [index for index, horizon in enumerate(horizons[:-1]) if horizon > 1 and _is_power_of_ten(horizon)]
    stride = max(1, ceil(len(indices) / (_MAX_HORIZON_ROWS - 1)))
    return [*indices[stride - 1 :: stride], len(horizons) - 1]


def _format_horizon_bound_cells(result: Result, index: int) -> list[str]:
    """Return the finite-horizon bound as one table cell, or no cell without a budget."""
    if result.horizon_bound is None:
        return []
    return [format_rounded(Fraction(result.horizon_bound[index]), 4, "down")]


def _format_loss_table(results: Sequence[Result]) -> str:
    first = results[0]
    rows = []
    for index in _select_horizon_indices(first.horizons):
        losses = [format_estimate(result.loss[index], result.stderr[index]) for result in results]
        bounds = [format_number(first.bound[index]), *_format_horizon_bound_cells(first, index)]
        rows.append([format_horizon(first.horizons[index]), *losses, *bounds])
    if first.slope:
        label = f"slope from {format_horizon(first.slope.start)}"
        rows.append([label, *map(_format_slope, results), format_number(first.constant)])
        if first.slope.lower is not None:
            rows.append(["its 95% interval", *map(_format_slope_interval, results), ""])
    headers = ["loss at n", *(result.policy for result in results), "C·log n"]
    if first.horizon_bound:
        headers.append(_HORIZON_BOUND_HEADER)
    return format_table(headers, [row + [""] * (len(headers) - len(row)) for row in rows])


def _format_use_table(results: Sequence[Result]) -> str:
    prescribed = results[0].prescribed

    def get_max_uses(control: str) -> float:
        return max(prescribed[control] or 0, *(result.uses[control] for result in results))

    def format_cells(control: str) -> list[str]:
        uses = [format_estimate(result.uses[control], result.uses_stderr[control]) for result in results]
        prescribed_uses = prescribed[control]
        return [*uses, "optimal" if prescribed_uses is None else format_number(prescribed_uses)]

    headers = ["uses of", *(result.policy for result in results), "c·log n"]
    return format_control_table(headers, prescribed, get_max_uses, format_cells)


def _format_summary_table(results: Sequence[Result]) -> str:
    rows = [
        [
            result.parameter,
            result.policy,
            format_estimate(result.loss[-1], result.stderr[-1]),
            format_number(result.bound[-1]),
            _format_slope(result),
            _format_slope_interval(result),
            format_number(result.constant),
            *_format_horizon_bound_cells(result, -1),
        ]
        for result in results
    ]
    headers = ["truth", "policy", "loss", "C·log n", "slope", "95% interval", "C"]
    return format_table([*headers, _HORIZON_BOUND_HEADER] if results[0].horizon_bound else headers, rows)


def figure(simulation: Simulation | StoppingSimulation, **options: Unpack[figures.PlotOptions]) -> Figure:
    """Plot each policy's loss, with a band of two standard errors, beside C·log n; or its stopping times.

    Parameters
    ----------
    simulation : Simulation or StoppingSimulation
        The result of ``simulate``.
    **options
        Labels, scales and the axes to draw in: see ``render.figures.PlotOptions``.

    Returns
    -------
    matplotlib.figure.Figure
        A figure with one panel for each true parameter.

    Raises
    ------
    InputError
        If there are more than 24 true parameters.

    Examples
    --------
    >>> import ata_verify as av
    >>> simulation = av.simulate(av.Instance([[1, 0]], family="bernoulli"), "ata", horizon=100, runs=1)
    >>> len(figure(simulation).axes)
    1
    """
    if isinstance(simulation, StoppingSimulation):
        return plot_stopping_simulation(simulation, options)
    by_parameter = simulation.by_parameter
    labels = [abbreviate_name(policy, 50) for policy in simulation.policies]
    bound_label = "" if simulation.budget is None else f"lower bound, budget {format_rounded(simulation.budget)}"
    title = f"Mean loss over {format_count(simulation.runs, 'run')}"
    if simulation.runs > 1:
        title += "; bands are ± 2 standard errors"
    with open_panel_grid(len(by_parameter), [*labels, "C·log n", *filter(None, [bound_label])], options) as canvas:
        for axes, results in zip(canvas.panels, by_parameter.values(), strict=True):
            _draw_panel(axes, results, labels, bound_label)
        if canvas.shares_y_axis and options.get("yscale") is None:
            canvas.y_max = _choose_loss_limit(simulation)
        if canvas.y_max:
            title += f"\nSome curves exceed the axis; {format_option('yscale', 'log')} shows all of them"
        canvas.title = title
    return canvas.figure


def _draw_panel(axes: Axes, results: Sequence[Result], labels: Sequence[str], bound_label: str) -> None:
    first = results[0]
    for index, (result, label) in enumerate(zip(results, labels, strict=True)):
        draw_mean(axes, result.horizons, result.loss, result.stderr, label=label, colour=figures.colour(index))
    draw_bound(axes, first.horizons, first.constant)
    if first.horizon_bound:
        horizons = [float(horizon) for horizon in first.horizons]
        axes.plot(horizons, first.horizon_bound, label=bound_label, color=figures.INK, linestyle=":", linewidth=1.5)
    label_panel(axes, first.parameter, "C", first.constant, xlabel="n", ylabel="loss")


def _choose_loss_limit(simulation: Simulation) -> float | None:
    """Return an upper limit of the y-axis if some curve would otherwise flatten C·log n and the best policy."""
    best_losses = [min(result.loss[-1] for result in results) for results in simulation.by_parameter.values()]
    reference = max(*best_losses, *(result.bound[-1] for result in simulation.results))
    losses = [result.loss[-1] for result in simulation.results]
    comparable_losses = [loss for loss in losses if loss <= _MAX_LINEAR_RATIO * reference]
    if not reference or len(comparable_losses) == len(losses):
        return None
    return 1.2 * max(reference, *comparable_losses)
