"""Format the confusability graph in Graphviz's DOT language."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ata_verify.analysis.graph import Graph
from ata_verify.formatting import escape_names
from ata_verify.render.graph import style
from ata_verify.render.graph.attributes import AttributeFormatter, Scalar
from ata_verify.render.graph.diagram import get_fill_colour

# Graphviz limits a quoted string to 16 KB, but concatenates strings that are joined by "+".
_STRING_CHUNK = re.compile(r"(?:\\.|.){1,3000}")


def generate_dot(graph: Graph) -> Iterator[str]:
    """Yield the lines of ``graph`` as DOT, with its data as attributes and near-confusions as dashed edges."""
    format_attributes = AttributeFormatter(_format_attribute, ", ").format_attributes
    lanes = style.build_lanes(graph)
    lane_indices = style.assign_lanes(graph)
    labels = style.build_node_labels(graph)
    identifiers = {node: _quote_value(escape_names(node)) for node in graph}
    nodes_by_layer: dict[int, list[str]] = defaultdict(list)
    yield from ("digraph confusability {", "  rankdir=BT;", '  node [shape=box, style="rounded,filled"];')
    for node, data in graph.nodes.items():
        colour = lanes[lane_indices[node]].colour
        # Graphviz reserves the attribute name "layer".
        attributes = data | {"layer": None, "color": colour, "fillcolor": get_fill_colour(colour)}
        yield f"  {identifiers[node]} [label={_quote_label(labels[node])}, {format_attributes(attributes)}];"
        nodes_by_layer[data["layer"]].append(identifiers[node])
    yield from (f"  {{rank=same; {'; '.join(nodes)}}}" for nodes in nodes_by_layer.values() if len(nodes) > 1)
    strokes = {
        kind: format_attributes({"color": stroke.colour, "penwidth": stroke.line_width})
        for kind, stroke in style.STROKES.items()
    }
    for source, target, kind in style.iterate_edges(graph):
        attributes = {"style": "dashed"} if style.STROKES[kind].dashed else graph.edges[source, target]
        yield f"  {identifiers[source]} -> {identifiers[target]} [{strokes[kind]}, {format_attributes(attributes)}];"
    yield "}"


def _escape_string(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"')


def _quote_value(value: Scalar) -> str:
    if isinstance(value, int | float):
        return f'"{str(value).lower()}"'
    return " + ".join(f'"{chunk}"' for chunk in _STRING_CHUNK.findall(_escape_string(str(value))) or [""])


def _quote_label(lines: list[str]) -> str:
    # Graphviz decodes HTML entities in labels.
    escaped_lines = (_escape_string(escape_names(line).replace("&", "&amp;")) for line in lines)
    return '"' + "\\n".join(escaped_lines) + '"'


def _format_attribute(key: str, value: Scalar) -> str:
    return f"{key if key.isidentifier() else _quote_value(key)}={_quote_value(value)}"
