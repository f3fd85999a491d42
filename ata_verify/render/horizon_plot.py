"""Plot finite-horizon bounds against the horizon, with C·log n for comparison."""

from __future__ import annotations

import heapq
from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Unpack

import numpy as np

from ata_verify.arithmetic.decimals import format_rounded
from ata_verify.bounds.finite_horizon import HorizonBounds
from ata_verify.bounds.minimax import MinimaxBound
from ata_verify.bounds.results import Bounds
from ata_verify.caller_syntax import format_option
from ata_verify.render import figures

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_CURVES = 6
_SIZE = 6.4, 4.0


def plot_horizon_bounds(
    results: Sequence[HorizonBounds], asymptotic: Bounds, **options: Unpack[figures.PlotOptions]
) -> Figure:
    """Plot the parameters with the largest bounds.

    Parameters
    ----------
    results : Sequence[HorizonBounds]
        Results of ``solve_horizon`` with one budget, by increasing horizon.
    asymptotic : Bounds
        The result of ``solve`` for the same parameters.
    **options
        Labels, scales and the axes to draw in: see ``render.figures.PlotOptions``.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import ata_verify as av
    >>> instance = av.Instance([["1/2", "1/4"], ["1/2", "3/4"]], family="bernoulli")
    >>> results = [av.solve_horizon(instance, horizon=n, budget=100) for n in (10**3, 10**4)]
    >>> plot_horizon_bounds(results, av.solve(instance), ylabel="regret").axes[0].get_ylabel()
    'regret'
    """
    names = _select_parameters(results, asymptotic)
    horizons = np.array([float(bounds[names[0]].horizon) for bounds in results])
    constants = {name: asymptotic[name].constant.upper for name in names}
    losses = {name: [bounds[name].lower for bounds in results] for name in names}
    exponent = figures.choose_exponent(max(*constants.values(), *map(max, losses.values())))
    unit = Fraction(10) ** exponent
    with figures.open_canvas([[0]], _SIZE, options) as canvas:
        (axes,) = canvas.panels
        handles = []
        for index, name in enumerate(names):
            colour = figures.colour(index)
            scaled_losses = [float(loss / unit) for loss in losses[name]]
            handles += axes.plot(horizons, scaled_losses, "o-", linewidth=0.6, markersize=4, color=colour)
            axes.plot(horizons, float(constants[name] / unit) * np.log(horizons), "--", color=colour)
        handles += axes.plot([], [], "--", color=figures.MUTED)
        axes.legend(handles, [*map(figures.escape_label, names), "C·log n"])
        budget = format_rounded(results[0][names[0]].budget)
        _label_axes(axes, exponent, f"Dots: proved lower bounds, within a budget of {budget}")
        if len(names) < len(results[0]):
            note = (
                f"Showing {len(names)} of {len(results[0]):,} parameters, those with the largest bounds; "
                f"choose others with {format_option('parameters')}"
            )
            axes.annotate(
                note,
                (0.5, 0),
                (0, -6),
                xycoords=axes.xaxis.label,
                textcoords="offset points",
                ha="center",
                va="top",
                fontsize=8,
                color=figures.MUTED,
            )
    return canvas.figure


def plot_minimax_bounds(results: Sequence[MinimaxBound], **options: Unpack[figures.PlotOptions]) -> Figure:
    """Plot minimax bounds against the horizon.

    Parameters
    ----------
    results : Sequence[MinimaxBound]
        Results of ``solve_horizon`` without a budget, by increasing horizon.
    **options
        Labels, scales and the axes to draw in: see ``render.figures.PlotOptions``.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import ata_verify as av
    >>> instance = av.Instance([["1/2", "1/4"], ["1/2", "3/4"]], family="bernoulli")
    >>> plot_minimax_bounds([av.solve_horizon(instance, horizon=n) for n in (10, 100)]).axes[0].get_xscale()
    'log'
    """
    exponent = figures.choose_exponent(max(bound.lower for bound in results))
    horizons = [float(bound.max_horizon) for bound in results]
    scaled_losses = [float(bound.lower / Fraction(10) ** exponent) for bound in results]
    with figures.open_canvas([[0]], _SIZE, options) as canvas:
        (axes,) = canvas.panels
        axes.plot(horizons, scaled_losses, "o-", linewidth=0.6, markersize=4, color=figures.colour(0))
        _label_axes(axes, exponent, "Dots: proved lower bounds on the largest loss over the parameters")
    return canvas.figure


def _label_axes(axes: Axes, exponent: int, title: str) -> None:
    axes.set(xscale="log", xlabel="horizon n", ylabel=f"loss / 1e{exponent}" if exponent else "loss", title=title)


def _select_parameters(results: Sequence[HorizonBounds], asymptotic: Bounds) -> list[str]:
    """Select the parameters with the largest positive bounds, or one parameter if all bounds are zero."""

    def get_largest_bounds(name: str) -> tuple[Fraction, Fraction]:
        return max(bounds[name].lower for bounds in results), asymptotic[name].constant.upper

    largest = heapq.nlargest(_MAX_CURVES, results[0], key=get_largest_bounds)
    return [name for name in largest if any(get_largest_bounds(name))] or largest[:1]
