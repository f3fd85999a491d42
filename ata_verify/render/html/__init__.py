"""Format bounds as a self-contained HTML report. Its scripts render the tables from embedded JSON, page by page."""

from ata_verify import __version__
from ata_verify.analysis.report import ReportContents, compute_report_contents
from ata_verify.arithmetic.decimals import format_rational, format_rounded
from ata_verify.bounds import summaries
from ata_verify.bounds.results import Bounds
from ata_verify.caller_syntax import format_call, format_option
from ata_verify.errors import InputError
from ata_verify.formatting import escape_control_characters, escape_names, format_count
from ata_verify.parallel import Progress
from ata_verify.render.html.data import build_page_data
from ata_verify.render.html.messages import split_code_spans
from ata_verify.render.templating import render_template

MAX_ROWS = 50_000
MAX_CHARACTERS = 200_000_000
_SEVERITY_ORDER = ("error", "warning", "note")
_MAX_FIGURE_WIDTH = 6.5


def page(bounds: Bounds, *, source: str | None = None, progress: Progress | None = None) -> str:
    """Format a report with the findings, the confusability graph, every bound and a checked certificate.

    Parameters
    ----------
    bounds : Bounds
        A result of ``ata_verify.solve``, for any goal and class.
    source : str, optional
        The name of the file that the instance was read from, for the heading.
    progress : callable, optional
        Called with the completed and total counts while the certificate is checked.

    Returns
    -------
    str
        An HTML document that makes no network request.

    Raises
    ------
    InputError
        If ``bounds`` has another type, or the report would exceed 50,000 parameters or 200 MB.

    Examples
    --------
    >>> import ata_verify as av
    >>> "1/(2*log(3))" in page(av.solve(av.Instance([[0.5, 0.25], [0.5, 0.75]], family="bernoulli")))
    True
    """
    if not isinstance(bounds, Bounds):
        raise InputError("a report is made from bounds; get them with av.solve(instance)")
    require_row_count(len(bounds))
    contents = compute_report_contents(bounds, progress)
    instance, goal = bounds.instance, bounds.goal
    ambiguous_names = [name for name in (*instance.parameters, *instance.controls) if "`" in name]
    html = render_template(
        "report.html.jinja",
        version=__version__,
        title=escape_control_characters(instance.name or source or f"Lower bounds on the {goal.quantity}"),
        source=source and escape_control_characters(source),
        goal=goal,
        instance=instance,
        bounds=bounds,
        positive_count=sum(1 for bound in bounds.values() if bound.solution.upper),
        contents=contents,
        findings=sorted(contents.validation.findings, key=lambda finding: _SEVERITY_ORDER.index(finding.severity)),
        figure=_render_figure(contents),
        data=build_page_data(bounds, contents.validation),
        certificate=contents.certificate_text,
        split_message=lambda message: split_code_spans(message, ambiguous_names),
        escape_control_characters=escape_control_characters,
        escape_names=escape_names,
        format_call=format_call,
        format_count=format_count,
        format_option=format_option,
        format_rational=format_rational,
        format_rounded=format_rounded,
        format_tie_note=summaries.format_tie_note,
    )
    if len(html) > MAX_CHARACTERS:
        raise InputError(
            f"the report would be too large: {len(html) // 10**6:,} MB, where the limit is "
            f"{MAX_CHARACTERS // 10**6} MB; choose fewer parameters with {format_option('parameters', 'NAME')}, "
            f"or lower {format_option('digits')}"
        )
    return html


def require_row_count(row_count: int) -> None:
    """Raise ``InputError`` if ``row_count`` exceeds ``MAX_ROWS``. Callers can check this before they solve."""
    if row_count > MAX_ROWS:
        raise InputError(
            f"the report would be too large: {row_count:,} parameters, where the limit is {MAX_ROWS:,}; "
            f"choose some with {format_option('parameters', 'NAME')}"
        )


def _render_figure(contents: ReportContents) -> str | None:
    """Return the graph as SVG if boxes and arrows are legible. Otherwise the page lists the nodes without arrows."""
    if contents.graph is None:
        return None
    # These import NetworkX and Graphviz, which are slow.
    from ata_verify.render.graph.diagram import get_fill_colour
    from ata_verify.render.graph.node_link import lay_out_node_link

    diagram = lay_out_node_link(contents.graph, _MAX_FIGURE_WIDTH)
    if diagram is None:
        return None
    return render_template(
        "graph.html.jinja",
        diagram=diagram,
        indices={name: index for index, name in enumerate(contents.validation.instance.parameters)},
        get_fill_colour=get_fill_colour,
        escape_names=escape_names,
    )
