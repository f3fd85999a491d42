import pandas as pd
import pytest

import ata_verify as av
from ata_verify.errors import MAX_DEPTH, exceeds_max_depth
from ata_verify.io.documents.parser import parse_document
from ata_verify.io.expressions import MAX_TOKENS
from ata_verify.io.symbolic_document import evaluate_number

LIMIT_MESSAGE = "past the limit of 100 levels"
DOCUMENTS = {
    "TOML arrays": (False, lambda depth: "x = " + "[" * depth + "]" * depth),
    "TOML inline tables": (False, lambda depth: "x = " + "{a = " * depth + "1" + "}" * depth),
    "TOML dotted key": (False, lambda depth: " . ".join(['"a"'] * depth) + " = 1"),
    "TOML header": (False, lambda depth: "[" + ".".join("a" * depth) + "]"),
    "JSON arrays": (True, lambda depth: "[" * depth + "]" * depth),
    "JSON objects": (True, lambda depth: '{"a":' * depth + "1" + "}" * depth),
}


def nest_value(depth, container=list):
    value = 0.5
    for _ in range(depth):
        value = {"a": value} if container is dict else container([value])
    return value


@pytest.mark.parametrize(("is_json", "make_text"), DOCUMENTS.values(), ids=DOCUMENTS)
def test_documents_parse_up_to_the_depth_limit(is_json, make_text):
    assert parse_document(make_text(MAX_DEPTH), is_json)
    for depth in (MAX_DEPTH + 1, 100_000):
        with pytest.raises(av.InputError, match=LIMIT_MESSAGE):
            parse_document(make_text(depth), is_json)


def test_dotted_keys_and_inline_tables_share_the_limit():
    with pytest.raises(av.InputError, match=LIMIT_MESSAGE):
        parse_document("x = " + "{a.a.a = " * 40 + "1" + "}" * 40, is_json=False)


@pytest.mark.parametrize("template", ['"\\"%s"', "'%s'", '"""\n"%s\n""""', "'''\n'%s\n''''", "1 # it's %s"])
def test_brackets_in_strings_and_comments_are_not_counted(template):
    assert "name" in parse_document("name = " + template % ("[{a." * 200) + "\n", is_json=False)
    with pytest.raises(av.InputError, match=LIMIT_MESSAGE):
        parse_document("name = " + template % ("]" * 200) + "\nx = " + "[" * 101 + "]" * 101, is_json=False)


@pytest.mark.parametrize("prefix", ["", "é", '\\"'])
def test_brackets_in_json_strings_are_not_counted(prefix):
    assert parse_document(f'["", "a", "{prefix}{"[" * 200}", "b"]', is_json=True)
    with pytest.raises(av.InputError, match=LIMIT_MESSAGE):
        parse_document(f'["a", "{prefix}{"]" * 200}", {"[" * 100}{"]" * 100}]', is_json=True)


def test_missing_commas_are_not_reported_as_nesting():
    with pytest.raises(av.InputError, match="line 1"):
        parse_document("x = [" + "0.5 " * 200 + "]\n", is_json=False)


def test_expressions_evaluate_up_to_the_depth_limit():
    assert evaluate_number("(" * MAX_DEPTH + "2" + ")" * MAX_DEPTH, "x") == 2
    assert evaluate_number("-" * (MAX_TOKENS - 1) + "2", "x") == -2
    assert evaluate_number("**".join("1" * (MAX_TOKENS // 2)), "x") == 1
    for text in ("(" * 101 + "2" + ")" * 101, "(" * MAX_TOKENS):
        with pytest.raises(av.InputError, match=LIMIT_MESSAGE):
            evaluate_number(text, "x")


@pytest.mark.parametrize("container", [list, tuple, dict])
def test_depth_of_python_containers(container):
    assert not exceeds_max_depth(nest_value(MAX_DEPTH, container))
    assert exceeds_max_depth(nest_value(MAX_DEPTH + 1, container))


def test_cyclic_list_exceeds_the_limit():
    cycle = []
    cycle += [cycle, cycle]
    with pytest.raises(av.InputError, match=LIMIT_MESSAGE):
        av.Instance(cycle, family="bernoulli")


GAUSSIAN = {"family": "gaussian", "variance": 1}
LIPSCHITZ = {"structure": "lipschitz", "lipschitz": 1}
CALLS = {
    **{
        key: lambda value, key=key, keys=keys: av.Instance(
            **{"parameters": [[0.5]], "family": "bernoulli", **keys, key: value}
        )
        for key, keys in {
            **{key: {} for key in ("parameters", "name", "family", "controls", "states", "rewards", "structure")},
            "variance": GAUSSIAN,
            "sd": {"family": "gaussian"},
            "edges": {"structure": "unimodal"},
            "lipschitz": LIPSCHITZ,
            "positions": LIPSCHITZ,
        }.items()
    },
    "later entry": lambda value: av.Instance([[0.5, value]], family="bernoulli"),
    "categorical entry": lambda value: av.Instance([[[0.5, value]]], family="categorical"),
    "grid": lambda value: av.Instance.from_function(lambda _: [0.5], [value], family="bernoulli"),
    "grid axis": lambda value: av.Instance.from_function(lambda a: [0.5], {"a": [value]}, family="bernoulli"),
    "theta": lambda value: av.solve(av.Instance([[0.5]], family="bernoulli"), [value]),
    "digits": lambda value: av.solve(av.Instance([[0.5]], family="bernoulli"), digits=value),
    "lai_robbins": lambda value: av.lai_robbins(value, family="bernoulli"),
    "formulas": lambda value: av.formulas({"symbols": ["x"], "parameters": [["x", value]], **GAUSSIAN}),
    "hinf": lambda value: av.hinf([value], [1], frequencies=3, variance=1),
}


@pytest.mark.parametrize("container", [list, tuple, dict])
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_deep_python_arguments_are_refused(call, container):
    with pytest.raises(av.InputError):
        call(nest_value(200_000, container))


def test_index_columns_of_a_frame_are_skipped_without_recursion():
    frame = pd.DataFrame([[0.0] * 1100 + [0.5, 0.4]], columns=["id"] * 1100 + ["a", "b"])
    assert av.Instance(frame, family="bernoulli").controls == ("a", "b")
