"""``ata-verify graph``: write the confusability graph as figures or data files."""

import argparse
from pathlib import Path

from ata_verify.analysis.graph import Graph, create_graph_analysis
from ata_verify.analysis.graph_views import build_view, choose_default_view
from ata_verify.analysis.instance_analysis import InstanceAnalysis
from ata_verify.cli import instance_arguments, options, outputs
from ata_verify.cli.console import ExitStatus, print_diagnostic, show_progress
from ata_verify.errors import InputError
from ata_verify.files import write_atomically
from ata_verify.formatting import format_count
from ata_verify.render import graph as render
from ata_verify.render.graph.style import format_title


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        required=True,
        metavar="OUT",
        help=f"{', '.join(render.SUFFIXES)}; may be repeated",
    )
    parser.add_argument(
        "--view",
        choices=("full", "quotient"),
        help="every parameter, or a node for each S-class or answer (default: by size)",
    )
    parser.add_argument("--theta", action="append", metavar="NAME", help="only the neighbourhood of this parameter")
    outputs.add_fragment_option(parser)
    options.add_goal_options(parser, has_delta=False)
    instance_arguments.add_instance_arguments(parser)


def run(arguments: argparse.Namespace) -> ExitStatus:
    paths = [outputs.parse_output_path(name, render.SUFFIXES, arguments) for name in arguments.output]
    outputs.validate_latex_options(arguments, ["fragment"], paths)
    centre, *extra_centres = arguments.theta or [None]
    if extra_centres or (centre is not None and arguments.view):
        raise InputError("--theta draws one neighbourhood; give it once, and without --view")
    view = arguments.view if centre is None else "neighbourhood"
    goal = options.parse_goal(arguments)
    instance = instance_arguments.read_instance(arguments)
    with show_progress("solving") as progress:
        graphs = _build_graphs(create_graph_analysis(instance, progress, goal), paths, view, centre)
    with write_atomically():
        for path, graph in zip(paths, graphs, strict=True):
            render.write(graph, path, fragment=arguments.fragment)
    for path, graph in zip(paths, graphs, strict=True):
        print_diagnostic(f"wrote {path}: {format_title(graph)}, {format_count(graph.number_of_edges(), 'edge')}")
    return ExitStatus.HOLDS


def _build_graphs(analysis: InstanceAnalysis, paths: list[Path], view: str | None, centre: str | None) -> list[Graph]:
    """Return the graph for each of ``paths``, building each distinct view once."""
    cache: dict[tuple[str, bool], Graph] = {}
    graphs = []
    for path in paths:
        is_drawn = path.suffix.lower() not in render.DATA_SUFFIXES
        view_name = view or choose_default_view(analysis, drawn=is_drawn)
        is_truncated = is_drawn and centre is not None  # A figure limits the neighbours, and a data file does not.
        if (view_name, is_truncated) not in cache:
            cache[view_name, is_truncated] = build_view(analysis, view_name, centre, drawn=is_drawn)
        graphs.append(cache[view_name, is_truncated])
    return graphs
