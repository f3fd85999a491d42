"""The number formats, the table of controls and the grid of panels that all simulations share."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from math import ceil, floor, log10
from typing import TYPE_CHECKING

from ata_verify.formatting import format_count
from ata_verify.render import figures
from ata_verify.render.text.formatting import abbreviate_name, format_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_PANELS = 24
MAX_DETAILED_PARAMETERS = 6  # With more, each result gets one line.
_MAX_CONTROL_ROWS = 12
_LEGEND_WIDTH = 80  # In characters.


def format_horizon(horizon: int) -> str:
    """Format a number of steps, with an exponent if it is large and round."""
    digits = str(horizon).rstrip("0")
    return f"{digits}e{len(str(horizon)) - 1}" if len(digits) == 1 and horizon >= 10**6 else f"{horizon:,}"


def format_number(value: float) -> str:
    """Format ``value`` to four significant digits, or as an integer with separators."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"


def format_control_table(
    headers: Sequence[str],
    controls: Collection[str],
    get_usage: Callable[[str], float],
    format_cells: Callable[[str], Sequence[str]],
) -> str:
    """Format a row for each of the ``controls`` with the highest usage, in their given order, and count the rest."""
    listed_controls = set(sorted(controls, key=get_usage, reverse=True)[:_MAX_CONTROL_ROWS])
    rows = [[control, *format_cells(control)] for control in controls if control in listed_controls]
    table = format_table(headers, rows)
    if omitted_count := len(controls) - len(listed_controls):
        table += f"\n{format_count(omitted_count, 'less used control')} left out; the JSON form has them all"
    return table


def format_estimate(mean: float, stderr: float | None) -> str:
    """Format ``mean`` to the second significant digit of ``stderr``."""
    if stderr is None:
        return format_number(mean)
    if not 1e-6 <= stderr < 1e9 or abs(mean) >= 1e9:
        return f"{format_number(mean)} ± {stderr:.2g}"
    decimals = max(0, 1 - floor(log10(stderr)))
    return f"{mean:,.{decimals}f} ± {stderr:,.{decimals}f}"


@contextmanager
def open_panel_grid(panel_count: int, labels: Sequence[str], options: figures.PlotOptions) -> Iterator[figures.Canvas]:
    """Provide a grid of panels, and add a shared legend, with room for ``labels``, after they are drawn."""
    figures.require_panel_count(panel_count, MAX_PANELS)
    column_count = _choose_column_count(panel_count)
    layout = figures.build_grid_layout(panel_count, column_count)
    legend_column_count = max(1, min(len(labels), _LEGEND_WIDTH // (6 + max(map(len, labels)))))
    legend_height = 0.2 * ceil(len(labels) / legend_column_count)
    size = max(6.0, 3.3 * column_count), max(3.4, 2.6 * len(layout)) + legend_height
    with figures.open_canvas(layout, size, options) as canvas:
        yield canvas
        entries = canvas.panels[-1].get_legend_handles_labels()
        canvas.add_legend(*entries, location="outside lower center", column_count=legend_column_count)


def label_panel(axes: Axes, parameter: str, symbol: str, constant: float, *, xlabel: str, ylabel: str) -> None:
    """Title the panel of ``parameter`` with its ``constant``, and label the axes."""
    title = f"{abbreviate_name(parameter, 24)}: {symbol} = {format_number(constant)}"
    axes.set(title=figures.escape_label(title), xlabel=xlabel, ylabel=ylabel)
    axes.grid(True)


def _choose_column_count(panel_count: int) -> int:
    if panel_count == 4:
        return 2
    return min(panel_count, 3) if panel_count <= 9 else 4
