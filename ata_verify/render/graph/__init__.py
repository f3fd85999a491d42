"""Write the confusability graph as a figure, TikZ, DOT or GraphML."""

from ata_verify.analysis.graph import Graph
from ata_verify.files import PathLike, stage_file, write_text
from ata_verify.render import figures
from ata_verify.render.graph.dot import generate_dot
from ata_verify.render.graph.figure import draw_figure
from ata_verify.render.graph.graphml import generate_graphml
from ata_verify.render.graph.layout import compute_layout

DATA_SUFFIXES = (".dot", ".gv", ".graphml")
SUFFIXES = (*figures.SUFFIXES, ".tex", *DATA_SUFFIXES)


def write(graph: Graph, path: PathLike, *, fragment: bool = False) -> None:
    """Write a confusability graph to a file. The same graph always gives the same bytes.

    Parameters
    ----------
    graph : networkx.DiGraph
        A result of ``ata_verify.confusability_graph``.
    path : str or os.PathLike
        The output file. Its suffix selects the format: ``.svg``, ``.png`` or ``.pdf`` for a figure, ``.tex`` for
        TikZ, ``.dot`` or ``.gv`` for Graphviz, and ``.graphml``.
    fragment : bool, default False
        For ``.tex``, write only the ``tikzpicture`` environment.

    Raises
    ------
    InputError
        If the suffix is unsupported, or the file cannot be written.

    Examples
    --------
    >>> import tempfile
    >>> import ata_verify as av
    >>> graph = av.confusability_graph(av.Instance([[1, 0], [1, 2]], family="gaussian", variance=1))
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     write(graph, f"{directory}/graph.dot")
    """
    suffix = figures.get_output_suffix(path, SUFFIXES)
    if suffix in DATA_SUFFIXES:
        lines = generate_graphml(graph) if suffix == ".graphml" else generate_dot(graph)
        with stage_file(path) as temporary, temporary.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(f"{line}\n" for line in lines)
    elif suffix == ".tex":
        from ata_verify.render.graph.tikz import format_tikz  # This imports the whole LaTeX renderer.

        write_text(path, format_tikz(compute_layout(graph), fragment=fragment))
    else:
        figures.save(draw_figure(compute_layout(graph)), path)
