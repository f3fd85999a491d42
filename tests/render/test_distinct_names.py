"""Distinct names stay distinct in every output."""

import math
import re
import sys
from collections import Counter

import networkx as nx
import pytest

import ata_verify as av
from ata_verify.render.graph.dot import generate_dot
from ata_verify.render.graph.graphml import generate_graphml
from ata_verify.render.graph.style import shorten_name, shorten_names
from ata_verify.render.latex.escaping import escape_latex
from ata_verify.render.latex.tables import build_name_cell
from ata_verify.render.text import bounds

NAMES = [
    *("A", "\u0391", "[U+0391]", "A ", "\xe9", "e\u0301", "\xc5", "\u212b", "fi", "\ufb01"),
    *("a\xa0b", r"a\xa0b", r"a\x5cxa0b", "a b", "a\tb", r"a\tb", "inf"),
]


def build_instance():
    rows = {name: [0.5, 0.25 if index == 0 else 1 - (index - 1) / 64] for index, name in enumerate(NAMES)}
    return av.Instance(rows, family="bernoulli")


def test_latex_is_distinct_for_every_character():
    characters = filter(str.isprintable, map(chr, range(sys.maxunicode // 8)))
    counts = Counter(map(escape_latex, [*characters, *(name for name in NAMES if len(name) > 1)]))
    assert [latex for latex, count in counts.items() if count > 1] == []


def test_abbreviated_names_are_distinct():
    first, second = ("x" * 100 + middle + "x" * 100 for middle in "ab")
    assert shorten_name(first) != shorten_name(second) and build_name_cell(first) != build_name_cell(second)


def test_labels_are_distinct_where_checksums_collide():
    names = [f"{'x' * 30}{index * 7919}{'x' * 30}" for index in range(2000)]
    assert len(set(map(shorten_name, names))) < len(names) == len(set(shorten_names(names)))


def test_graph_files_keep_every_node():
    confusability = av.confusability_graph(build_instance())
    document = "\n".join(generate_graphml(confusability))
    parsed = nx.parse_graphml(document)
    assert len(parsed) == len(NAMES)
    assert parsed.edges["A", "\u0391"]["I(u1)"] == math.inf and ">Infinity<" in document
    nodes = re.findall(r'^  (".*") \[label=(".*?"), ', "\n".join(generate_dot(confusability)), re.MULTILINE)
    assert [len(set(column)) for column in zip(*nodes, strict=True)] == [len(NAMES)] * 2


def test_graphml_keeps_the_text_inf():
    instance = av.Instance([[0.5, 0.25]], family="bernoulli", controls=["inf", "nan"])
    document = "\n".join(generate_graphml(av.confusability_graph(instance)))
    assert nx.parse_graphml(document).nodes["t0"]["optimal"] == "inf"


def test_control_names_with_format_characters_label_their_divergences():
    instance = av.Instance([[0.5, 0.25], [0.5, 1]], family="bernoulli", controls=["5% %s", "0.5 inf<"])
    confusability = av.confusability_graph(instance)
    edge = nx.parse_graphml("\n".join(generate_graphml(confusability))).edges["t0", "t1"]
    assert (edge["I(5% %s)"], edge["I(0.5 inf<)"]) == (0, float("inf"))
    assert '"I(5% %s)"="0.0", "I(0.5 inf<)"="inf"' in "\n".join(generate_dot(confusability))


@pytest.mark.parametrize(("name", "expected"), [("a\xa0b", r"a\xa0b"), (r"a\xa0b", r"a\x5cxa0b")])
def test_terminal_escapes_each_name_once(name, expected):
    instance = av.Instance([[0.5, 0.25], [0.5, 0.75]], family="bernoulli", controls=["u", name])
    output = bounds.format_bounds(av.solve(instance), named=True)
    assert set(re.findall(r"a\\\w*b", output)) == {expected}
