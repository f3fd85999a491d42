"""Messages name keywords in Python, and flags on the command line."""

import argparse
import ast
import re
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import ata_verify as av
from ata_verify.caller_syntax import format_option, option_formatter
from ata_verify.cli.flags import format_flag
from ata_verify.cli.main import COMMANDS
from ata_verify.parallel import map_parallel

ROWS = [[0.5, 0.4], [0.5, 0.6]]
MEANS = ("--means", "0.5,0.4", "--family", "bernoulli")


def test_invalid_value_is_named_as_the_caller_typed_it(cli):
    assert cli("bound", *MEANS, "--digits", "0").err.startswith("error: --digits: ")
    simulate = ("simulate", *MEANS, "--policy", "ucb", "--horizon", "10")
    assert cli(*simulate, "--max-hours", "x").err.startswith("error: --max-hours: ")
    with pytest.raises(av.InputError, match=r"^digits: ") as caught:
        av.lai_robbins([0.5, 0.4], family="bernoulli", digits=0)
    assert caught.value.parameter == "digits"


def test_key_in_a_file_keeps_its_name(cli, tmp_path):
    path = tmp_path / "instance.toml"
    document = 'family = "gaussian"\nparameters = [[1, 2]]\n'
    path.write_text(document + 'variance = "x"\n')
    assert f"{path}: variance: " in cli("bound", path).err
    path.write_text(document)
    assert f"{path}: --variance: " in cli("bound", path, "--variance", "x").err


def test_formatter_reaches_worker_processes_and_does_not_persist():
    format_disabled = partial(format_option, value=False)
    with option_formatter.set(format_flag):
        assert map_parallel(format_disabled, ["header", "names"], jobs=2) == ["--no-header", "--no-names"]
    assert map_parallel(format_disabled, ["header", "names"], jobs=2) == ["header=False", "names=False"]


def test_advice_names_a_command_or_a_function(cli, tmp_path):
    np.save(path := tmp_path / "instance.npy", ROWS)
    assert "`ata-verify bound --horizon N --budget G`" in str(
        cli("validate", path, "--family", "bernoulli", "--json").json
    )
    assert "`av.solve_horizon`" in repr(av.validate(av.Instance(ROWS, family="bernoulli")))


def test_graph_rejects_fragment_without_a_tex_output(cli, examples, tmp_path):
    result = cli("graph", examples / "probe.toml", "-o", tmp_path / "graph.dot", "--fragment")
    assert (result.status, list(tmp_path.iterdir())) == (2, [])
    assert "--fragment applies to LaTeX" in result.err


def find_flag_literals(path):
    """Yield each flag in a string of the module, other than a docstring."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            for flag in re.findall(r"(?<![\w-])--(?!cycle)[a-z][a-z-]+", node.value):  # --cycle closes a TikZ path.
                yield f"{path.name}:{node.lineno}: {flag}"


def test_only_the_command_line_spells_flags():
    package = Path(av.__file__).parent
    exempt_paths = {package / "checker.py", *package.glob("cli/*.py")}
    assert list(find_flag_literals(package / "cli/options.py"))
    assert [flag for path in set(package.rglob("*.py")) - exempt_paths for flag in find_flag_literals(path)] == []


def test_documented_table_of_flags_matches_the_parsers(pytestconfig):
    page = (pytestconfig.rootpath / "docs/commands.md").read_text(encoding="utf-8")
    table = page.partition("## Shared flags\n\n")[2].partition("\n\n")[0]
    header, _, *rows = ([cell.strip("` ") for cell in line.split("|")[1:-1]] for line in table.splitlines())
    assert [row[0] for row in rows] == list(COMMANDS)
    for command, _, *marks in rows:
        parser = argparse.ArgumentParser()
        import_module(f"ata_verify.cli.{command}").configure(parser)
        assert marks == ["✓" if flag in parser._option_string_actions else "" for flag in header[2:]], command
