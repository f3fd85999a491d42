"""The plot of the constant along a sweep."""

from __future__ import annotations

from fractions import Fraction
from itertools import pairwise
from math import floor, log10
from statistics import median_high, median_low
from typing import TYPE_CHECKING, Any, Unpack

from ata_verify.caller_syntax import format_option
from ata_verify.errors import InputError
from ata_verify.model.goals import Goal
from ata_verify.render import figures
from ata_verify.render.text.formula import (
    MAX_COORDINATE_LENGTH,
    describe_undefined,
    format_coordinate,
    format_expression,
    format_settings,
)
from ata_verify.symbolic import Breakpoint, Formula, Formulas
from ata_verify.symbolic.output.results import SweepRange

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_PANELS = 12
_MAX_LABEL_LENGTH = 44
_MAX_LEGEND_PIECES = 10
_MAX_LABELLED_BREAKPOINTS = 6
_MAX_COORDINATE = Fraction(10) ** 300

type _Curve = list[tuple[Fraction, Fraction]]


def figure(formulas: Formulas, **options: Unpack[figures.PlotOptions]) -> Figure:
    """Plot C against the swept symbol, with one panel for each parameter.

    A parameter whose C is 0 on the whole range is omitted, unless that is true of all of them.

    Parameters
    ----------
    formulas : Formulas
        The result of ``ata_verify.formulas`` with ``sweep``.
    **options
        Labels, scales and the axes to draw in: see ``render.figures.PlotOptions``.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    InputError
        If there is no sweep, there are more than 12 panels, or floats cannot represent the range.

    Examples
    --------
    >>> import ata_verify as av
    >>> keys = {"family": "gaussian", "variance": 1, "symbols": ["x"], "parameters": [[0, "-x"], [0, "x"]]}
    >>> figure(av.formulas(keys, sweep=("x", 1, 2))).axes[0].get_xlabel()
    'x'
    """
    sweep = formulas.sweep
    if sweep is None:
        raise InputError(f"a plot shows a sweep; derive the formulas with {format_option('sweep')}")
    panels = [formula for formula in formulas.values() if any(piece.named.alpha for piece in formula.pieces)]
    panels = panels or list(formulas.values())[:1]
    figures.require_panel_count(len(panels), MAX_PANELS)
    if max(abs(sweep.lower), abs(sweep.upper)) > _MAX_COORDINATE or float(sweep.lower) == float(sweep.upper):
        raise InputError("this range cannot be drawn in floating point; rescale the symbol")
    column_count = 1 if len(panels) == 1 else 2 if len(panels) <= 6 else 3
    layout = figures.build_grid_layout(len(panels), column_count)
    curves_by_panel = [
        [[piece.sample_constant(interval) for interval in piece.intervals] for piece in formula.pieces]
        for formula in panels
    ]
    values = [y for pieces in curves_by_panel for curves in pieces for curve in curves for _, y in curve]
    exponent = figures.choose_exponent(median_low([y for y in values if y] or [Fraction(0)]))  # Ignore poles.
    unit = Fraction(10) ** exponent
    symbol = formulas.goal.symbol
    with figures.open_canvas(layout, (max(6.5, 4.6 * column_count), max(4.0, 3.2 * len(layout))), options) as canvas:
        for axes, formula, curves_by_piece in zip(canvas.panels, panels, curves_by_panel, strict=True):
            _draw_pieces(axes, formula, curves_by_piece, unit, symbol)
            _annotate_panel(axes, formula, sweep, formulas.goal)
            axes.set_ylabel(f"{symbol} / 1e{exponent}" if exponent else symbol)
        canvas.y_scale = _choose_y_scale([float(y / unit) for y in values if y / unit < _MAX_COORDINATE])
        title = ", ".join(filter(None, (formulas.instance.name, format_settings(formulas))))
        canvas.title = figures.escape_label(title)
    return canvas.figure


def _annotate_panel(axes: Axes, formula: Formula, sweep: SweepRange, goal: Goal) -> None:
    _draw_breakpoints(axes, formula.breakpoints)
    for index, interval in enumerate(formula.undefined):
        label = None if index or interval.start is interval.stop else describe_undefined(goal)
        axes.axvspan(float(interval.start), float(interval.stop), color=figures.FAINT, label=label, zorder=0)
    axes.set(xlim=(float(sweep.lower), float(sweep.upper)), xlabel=figures.escape_label(sweep.symbol))
    axes.set_title(figures.escape_label(formula.name))
    axes.grid(axis="y")
    if len(formula.pieces) <= _MAX_LEGEND_PIECES:
        axes.legend(frameon=True, framealpha=0.9, edgecolor="none")


def _draw_pieces(
    axes: Axes, formula: Formula, curves_by_piece: list[list[_Curve]], unit: Fraction, symbol: str
) -> None:
    """Draw one curve for each interval of each piece, in multiples of ``unit``."""
    for index, (piece, curves) in enumerate(zip(formula.pieces, curves_by_piece, strict=True)):
        equation = f"{symbol} = {format_expression(piece.constant)}"
        text = f"{index + 1}. {equation}" if len(equation) <= _MAX_LABEL_LENGTH else f"piece {index + 1}"
        for curve_index, curve in enumerate(curves):
            points = [(x, y / unit) for x, y in curve if y / unit < _MAX_COORDINATE]
            xs = [float(x) for x, _ in points]
            ys = [float(y) for _, y in points]
            label = None if curve_index else figures.escape_label(text)
            style: dict[str, Any] = (
                {"marker": "o", "linestyle": "", "zorder": 3, "clip_on": False} if len(points) == 1 else {}
            )
            axes.plot(xs, ys, color=figures.colour(index), label=label, in_layout=False, markersize=4, **style)


def _choose_y_scale(values: list[float]) -> dict[str, Any]:
    """Choose a logarithmic scale if a pole would otherwise flatten the curves."""
    positive_values = [value for value in values if value > 0]
    if not positive_values or max(positive_values) <= 20 * median_high(positive_values):
        return {"value": "linear"}
    if len(positive_values) == len(values):
        return {"value": "log"}
    return {"value": "symlog", "linthresh": 10.0 ** floor(log10(median_high(positive_values)))}


def _draw_breakpoints(axes: Axes, breakpoints: tuple[Breakpoint, ...]) -> None:
    for point in breakpoints:
        style = ":" if point.exact_text is None else "--"
        axes.axvline(float(point), color=figures.MUTED, linewidth=0.7, linestyle=style, zorder=0)
    if not 0 < len(breakpoints) <= _MAX_LABELLED_BREAKPOINTS:
        return
    # Where labels would overlap, only the last breakpoint gets one.
    left, right = axes.get_xlim()
    min_spacing = (right - left) / 14
    labelled = [point for point, successor in pairwise(breakpoints) if float(successor) - float(point) > min_spacing]
    labelled.append(breakpoints[-1])
    labels = [_format_tick_label(point) for point in labelled]
    top_axis = axes.secondary_xaxis("top")
    top_axis.set_xticks([float(point) for point in labelled], [figures.escape_label(label) for label in labels])
    top_axis.tick_params(labelsize=7, labelrotation=0 if sum(map(len, labels)) < 20 else 30, colors=figures.MUTED)
    top_axis.spines["top"].set_visible(False)


def _format_tick_label(point: Breakpoint) -> str:
    formula = "" if point.formula is None else format_expression(point.formula)
    return formula if 0 < len(formula) < MAX_COORDINATE_LENGTH else format_coordinate(point)
