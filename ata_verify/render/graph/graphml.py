"""Format the confusability graph as GraphML, for Gephi, yEd, igraph and NetworkX.

NetworkX's writer holds an element for each divergence in memory, which is too slow at the limit on edges.
"""

from collections.abc import Iterator
from functools import partial
from html import escape
from typing import Any

from ata_verify.analysis.graph import Graph
from ata_verify.formatting import escape_names
from ata_verify.render.graph.attributes import AttributeFormatter, Scalar

type _KeyNumbers = dict[tuple[str, str, str], int]
"""The number of each declared key, by its scope, name and type."""

_TYPE_NAMES = {bool: "boolean", int: "long", float: "double"}


def generate_graphml(graph: Graph) -> Iterator[str]:
    """Yield the lines of ``graph`` as GraphML. Each node's nearest confusion becomes its attribute ``nearest``."""
    keys: _KeyNumbers = {}
    format_graph, format_node, format_edge = (
        AttributeFormatter(partial(_format_data, keys, scope), "", _convert_non_finite).format_attributes
        for scope in ("graph", "node", "edge")
    )
    graph_data = format_graph({key: value for key, value in graph.graph.items() if key != "near"})
    identifiers = {node: escape(escape_names(node)) for node in graph}
    # The nearest confusion of a node is listed first, so in reverse order it is stored last.
    nearest = {node: {"nearest": other, "samples": samples} for node, other, samples in reversed(graph.graph["near"])}
    node_lines = [
        f'    <node id="{identifiers[node]}">{format_node(data | nearest.get(node, {}))}</node>'
        for node, data in graph.nodes.items()
    ]
    # Keys are declared before the edges, so one edge of each signature is formatted in advance.
    for data in {_get_signature(data): data for _, _, data in graph.edges(data=True)}.values():
        format_edge(data)

    yield '<?xml version="1.0" encoding="utf-8"?>'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    for (scope, name, type_name), number in keys.items():
        yield f'  <key id="d{number}" for="{scope}" attr.name="{escape(name)}" attr.type="{type_name}"/>'
    yield f'  <graph edgedefault="directed">{graph_data}'
    yield from node_lines
    for source, target, data in graph.edges(data=True):
        yield f'    <edge source="{identifiers[source]}" target="{identifiers[target]}">{format_edge(data)}</edge>'
    yield "  </graph>"
    yield "</graphml>"


def _get_signature(data: dict[str, Any]) -> tuple[Any, ...]:
    return *data, *map(type, data.values()), *data.get("divergences", ())


def _format_data(keys: _KeyNumbers, scope: str, name: str, value: Scalar) -> str:
    type_name = _TYPE_NAMES.get(type(value), "string")
    number = keys.setdefault((scope, name, type_name), len(keys))
    if type_name == "string":
        return f'<data key="d{number}">{escape(str(value))}</data>'
    return _convert_non_finite(f'<data key="d{number}">{str(value).lower()}</data>')


def _convert_non_finite(numeric_data: str) -> str:
    """Write ``inf`` and ``nan`` in Java's syntax, which GraphML specifies."""
    return numeric_data.replace("inf<", "Infinity<").replace("nan<", "NaN<")
