"""The Matplotlib style, palette and options of all figures, and reproducible image files.

Draw inside ``with open_canvas():`` or ``with style():``.
This module does not use pyplot, so it opens no window and registers no figure.
"""

from __future__ import annotations

import io
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Any, TypedDict, cast

from ata_verify.caller_syntax import format_option
from ata_verify.errors import InputError, format_value, suggest_name
from ata_verify.files import PathLike, stage_file
from ata_verify.formatting import escape_names, format_count

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SCALES = ("linear", "log", "symlog")
SUFFIXES = (".svg", ".png", ".pdf")
PALETTE = (  # Okabe and Ito's colour-blind-safe palette, then three darker colours.
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442"),
    *("#332288", "#999933", "#882255"),
)
INK = "#1a1a1a"
"""The colour of primary text and reference lines."""
MUTED = "#6b6b6b"
"""The colour of secondary text and axes."""
FAINT = "#e3e3e3"
"""The colour of grid lines."""

_MATPLOTLIB_LOCK = RLock()  # Its settings and its mathtext parser are global to the process.
_MAX_UNSCALED_EXPONENT = 100
_RC_PARAMS: dict[Any, Any] = {
    # Matplotlib bundles this font and draws missing glyphs with it. It warns for each unless the font is listed.
    "font.family": ["sans-serif", "Last Resort High-Efficiency"],
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.5,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # Publishers reject Type 3 fonts.
    "svg.hashsalt": "ata-verify",
}
_METADATA_WITHOUT_DATE: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


@contextmanager
def style() -> Iterator[None]:
    """Apply the package's Matplotlib settings inside a ``with`` block, in place of the user's.

    Other threads that draw with this module wait until the block ends.

    Examples
    --------
    >>> with style():
    ...     axes = new_figure(4, 3).add_subplot()
    >>> axes.spines["top"].get_visible()
    False
    """
    import matplotlib.style
    from matplotlib.rcsetup import cycler

    settings = _RC_PARAMS | {"axes.prop_cycle": cycler(color=PALETTE)}
    with _MATPLOTLIB_LOCK, matplotlib.style.context(["default", settings]):
        yield


def new_figure(width: float = 6.5, height: float = 4.0) -> Figure:
    """Create an empty figure with constrained layout.

    Parameters
    ----------
    width, height : float
        The size in inches.

    Returns
    -------
    matplotlib.figure.Figure
        A figure that pyplot does not manage.

    Examples
    --------
    >>> new_figure(4, 3).get_size_inches().tolist()
    [4.0, 3.0]
    """
    from matplotlib.figure import Figure

    with style():
        return Figure(figsize=(width, height), layout="constrained")


class PlotOptions(TypedDict, total=False):
    """The keywords of every function that plots a result. A value of ``None`` selects the default.

    Attributes
    ----------
    axes : matplotlib.axes.Axes, or a sequence or array of them
        Where to draw, one for each panel. They keep the caller's style. The default is a new figure.
    title, xlabel, ylabel : str
        The text that replaces the default. Matplotlib typesets what is between dollar signs.
    xscale, yscale : str
        ``"linear"``, ``"log"`` or ``"symlog"``.
    sharey : bool
        Whether the panels of different parameters have one y-axis. The default is true.
    """

    axes: Any
    title: str | None
    xlabel: str | None
    ylabel: str | None
    xscale: str | None
    yscale: str | None
    sharey: bool | None


def validate_plot_options(options: PlotOptions) -> None:
    """Raise ``InputError`` for an unknown keyword, an unknown scale, or a label that Matplotlib cannot typeset."""
    keywords = PlotOptions.__optional_keys__
    for keyword, value in options.items():
        if keyword not in keywords:
            raise InputError(f"{format_value(keyword)} is not a plot option; {suggest_name(keyword, sorted(keywords))}")
        if value is None:
            continue
        if keyword in ("xscale", "yscale") and value not in SCALES:
            raise InputError(f"{format_value(value)} is unknown; {suggest_name(value, SCALES)}", parameter=keyword)
        # The caller's own axes may be typeset by LaTeX, which accepts more.
        if keyword in ("title", "xlabel", "ylabel") and options.get("axes") is None:
            _validate_label(str(value), keyword)


def _validate_label(text: str, keyword: str) -> None:
    from matplotlib.cbook import is_math_text
    from matplotlib.mathtext import MathTextParser

    try:
        for line in filter(is_math_text, text.splitlines()):
            with _MATPLOTLIB_LOCK:
                MathTextParser("path").parse(line)
    except ValueError, RecursionError:
        reason = rf"the text between $ signs in {format_value(text)} is not valid mathtext; write \$ for a dollar sign"
        raise InputError(reason, parameter=keyword) from None


@dataclass
class Canvas:
    """The panels of one plot, and the defaults that the user's ``options`` override.

    Attributes
    ----------
    figure : matplotlib.figure.Figure
        The figure that contains ``panels``.
    panels : list[matplotlib.axes.Axes]
        The axes to draw in.
    x_panels, y_panels : list[matplotlib.axes.Axes]
        The panels that have the x-axis and the y-axis to which the options refer; by default all.
    title : str
        The default title of a new figure.
    y_scale : dict
        The arguments of ``set_yscale`` for the default scale.
    y_max : float or None
        The upper limit of a shared linear y-axis, if curves may exceed it.
    """

    figure: Figure
    panels: list[Axes]
    options: PlotOptions
    x_panels: list[Axes]
    y_panels: list[Axes]
    title: str = ""
    y_scale: dict[str, Any] = field(default_factory=lambda: {"value": "linear"})
    y_max: float | None = None

    @property
    def owns_figure(self) -> bool:
        """Whether ``figure`` is new. Otherwise nothing outside ``panels`` may change."""
        return self.options.get("axes") is None

    @property
    def shares_y_axis(self) -> bool:
        """Whether ``y_panels`` have the same limits."""
        return self.options.get("sharey") in (None, True)

    def add_legend(self, handles: Sequence[Any], labels: Sequence[str], *, location: str, column_count: int) -> None:
        """Add a legend at ``location`` of a new figure, or else inside the first panel."""
        if self.owns_figure:
            self.figure.legend(handles, labels, loc=cast(Any, location), ncols=column_count)
        else:
            self.panels[0].legend(handles, labels)

    def _apply_labels(self) -> None:
        title, xlabel, ylabel = self.options.get("title"), self.options.get("xlabel"), self.options.get("ylabel")
        if title is None:
            if self.title and self.owns_figure:
                self.figure.suptitle(self.title, fontsize=9, color=MUTED)
        elif self.owns_figure and len(self.panels) > 1:
            self.figure.suptitle(title)
        else:
            self.panels[0].set_title(title)
        for axes in self.x_panels if xlabel is not None else ():
            axes.set(xlabel=xlabel)
        for axes in self.y_panels if ylabel is not None else ():
            axes.set(ylabel=ylabel)

    def _apply_scales(self) -> None:
        if xscale := self.options.get("xscale"):
            for axes in self.x_panels:
                if xscale == "log" and not axes.dataLim.x1 > 0:
                    raise InputError("a logarithmic axis needs positive values; use symlog", parameter="xscale")
                if xscale == "log" and axes.get_xlim()[0] <= 0:
                    axes.set_autoscalex_on(True)
                axes.set_xscale(xscale)
        y_scale = {"value": self.options["yscale"]} if self.options.get("yscale") else self.y_scale
        for axes in self.y_panels:
            if y_scale["value"] == "log" and not axes.dataLim.y1 > 0:
                axes.update_datalim([(axes.get_xlim()[1], 1)])  # A logarithmic axis needs a positive value.
            axes.set_yscale(**y_scale)
            axes.autoscale(axis="y")
        limits = [axes.get_ylim() for axes in self.y_panels]
        if self.shares_y_axis:
            limits = [(min(lower for lower, _ in limits), max(upper for _, upper in limits))] * len(limits)
        for axes, (lower, upper) in zip(self.y_panels, limits, strict=True):
            axes.set_ylim(lower if y_scale["value"] == "log" else 0, self.y_max or upper)


@contextmanager
def open_canvas(layout: Sequence[Sequence[int]], size: tuple[float, float], options: PlotOptions) -> Iterator[Canvas]:
    """Provide the panels of a plot, and apply ``options`` to them at the end of the ``with`` block.

    ``layout`` has the index of the panel in each cell of a grid, or -1 for an empty cell. It and the ``size`` in inches
    apply to a new figure only.

    >>> with open_canvas([[0, 1]], (6, 3), {"ylabel": "regret"}) as canvas:
    ...     lines = canvas.panels[0].plot([0, 1], [0, 100])
    >>> canvas.panels[1].get_ylabel(), canvas.panels[1].get_ylim() == canvas.panels[0].get_ylim()
    ('regret', True)
    """
    validate_plot_options(options)
    panel_count = 1 + max(map(max, layout))
    owns_figure = options.get("axes") is None
    with style() if owns_figure else _MATPLOTLIB_LOCK:
        if owns_figure:
            axes_by_index = new_figure(*size).subplot_mosaic(cast(Any, layout), empty_sentinel=-1)
            panels = [axes_by_index[cast(Any, index)] for index in range(panel_count)]
        else:
            panels = _parse_axes(options["axes"], panel_count)
        canvas = Canvas(cast("Figure", panels[0].get_figure(root=True)), panels, options, panels, panels)
        yield canvas
        canvas._apply_labels()
        canvas._apply_scales()


def _parse_axes(value: Any, panel_count: int) -> list[Axes]:
    import numpy as np
    from matplotlib.axes import Axes

    panels = list(np.asarray(value, dtype=object).flat)
    if not all(isinstance(axes, Axes) for axes in panels):
        raise InputError(f"expected Matplotlib axes, got {format_value(value)}", parameter="axes")
    if len(panels) != panel_count:
        reason = f"this plot has {format_count(panel_count, 'panel')}, and needs axes for each; got {len(panels)}"
        raise InputError(reason, parameter="axes")
    return panels


def require_panel_count(panel_count: int, max_panels: int) -> None:
    """Raise ``InputError`` if a plot would have more than ``max_panels`` panels, one for each parameter."""
    if panel_count > max_panels:
        raise InputError(
            f"a plot shows at most {max_panels} parameters, not {panel_count:,}; "
            f"select fewer with {format_option('parameters')}"
        )


def build_grid_layout(panel_count: int, column_count: int) -> list[list[int]]:
    """Return the ``layout`` of ``open_canvas`` that fills a grid row by row."""
    cells = [*range(panel_count), *[-1] * (-panel_count % column_count)]
    return [cells[start : start + column_count] for start in range(0, panel_count, column_count)]


def colour(index: int) -> str:
    """Return the colour of a series.

    Parameters
    ----------
    index : int
        The index of the series. The palette repeats after ten colours.

    Returns
    -------
    str
        The colour as ``#RRGGBB``.

    Examples
    --------
    >>> colour(0), colour(10)
    ('#0072B2', '#0072B2')
    """
    return PALETTE[index % len(PALETTE)]


def choose_exponent(largest: Fraction) -> int:
    """Return the power of ten to divide by so that values up to ``largest`` fit Matplotlib's floats; usually 0."""
    if not largest:
        return 0
    exponent = math.floor(math.log10(largest.numerator) - math.log10(largest.denominator))
    return exponent if abs(exponent) > _MAX_UNSCALED_EXPONENT else 0


def escape_label(text: str) -> str:
    """Escape a user's ``text`` so that Matplotlib neither parses it as mathtext nor omits it from a legend."""
    label = escape_names(text).replace("$", r"\$")
    return f"\N{ZERO WIDTH SPACE}{label}" if label.startswith("_") else label


def render_image(figure: Figure, image_format: str) -> bytes:
    """Render ``figure`` in the ``image_format`` svg, png or pdf."""
    buffer = io.BytesIO()
    with style():
        figure.savefig(buffer, format=image_format, metadata=_METADATA_WITHOUT_DATE[image_format])
    return buffer.getvalue()


def get_output_suffix(path: PathLike, supported: tuple[str, ...]) -> str:
    """Return the lower-case suffix of ``path``, or raise ``InputError`` if it is not ``supported``."""
    suffix = Path(path).suffix.lower()
    if suffix not in supported:
        raise InputError(f"cannot write {path}: the name must end in {', '.join(supported)}")
    return suffix


def save(figure: Figure, path: PathLike) -> None:
    """Write a figure atomically. The same figure always gives the same bytes.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
        The figure to write.
    path : str or os.PathLike
        The output file. Its suffix, ``.svg``, ``.png`` or ``.pdf``, selects the format.

    Raises
    ------
    InputError
        If the suffix is unsupported, or the file cannot be written.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     save(new_figure(1, 1), f"{directory}/empty.svg")
    """
    suffix = get_output_suffix(path, SUFFIXES)
    with stage_file(path) as temporary_path:
        temporary_path.write_bytes(render_image(figure, suffix.removeprefix(".")))
