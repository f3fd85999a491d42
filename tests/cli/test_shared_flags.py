"""Every flag that two commands share, on each command that has it. The pairs come from the argument parsers."""

import argparse
import errno
import io
import json
import sys
from collections import Counter
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import ata_verify as av
from ata_verify.cli import instance_arguments
from ata_verify.cli.main import COMMANDS
from ata_verify.conformance.execution import isolation


def collect_flags(configure):
    parser = argparse.ArgumentParser(add_help=False)
    configure(parser)
    return {flag: action for action in parser._actions for flag in action.option_strings}


FLAGS = {command: collect_flags(import_module(f"ata_verify.cli.{command}").configure) for command in COMMANDS}
COMMAND_COUNTS = Counter(flag for flags in FLAGS.values() for flag in flags)
INSTANCE_FLAGS = collect_flags(instance_arguments.add_instance_arguments)
PAIRS = [(command, flag) for command, flags in FLAGS.items() for flag in flags if COMMAND_COUNTS[flag] > 1]

REQUIRED_ARGUMENTS = {
    "check": "certificate.json",
    "graph": "-o graph.dot",
    "conform": "ucb --effort 0.001",
    "simulate": "--policy ucb --horizon 10 --runs 2",
    "hinf": "--num 1 --den 1,0.5 --frequencies 3 --variance 1 --rounds 3 --runs 2 --method power",
}
STOPPING = "--policy track-and-stop --runs 2 --delta 0.05"
ROWS = [["0.5", "0.25"], ["0.5", "0.75"]]
TABLE = "0.5,0.25\n0.5,0.75\n"
BERNOULLI = "--family bernoulli"
LONG_TABLE = "model,arm,wins,losses,n\nt0,u0,2,2,4\nt0,u1,1,3,4\nt1,u0,1,1,2\nt1,u1,3,1,4\nt1,u1,NA,NA,4\n"
LONG_ROLES = f"{BERNOULLI} --parameter-column model --control-column arm --skip-missing"
LIPSCHITZ = {"structure": "lipschitz", "lipschitz": 1}
# Flag: the input file's text, the arguments, and the keys in which the expected instance differs from the default.
INSTANCE_CASES = {
    "--instance": (TABLE, BERNOULLI, {}),
    "--means": (None, f"--means 0.5,0.25 {BERNOULLI}", {"parameters": ROWS[:1], "structure": "unstructured"}),
    "--family": (TABLE, BERNOULLI, {}),
    "--variance": (TABLE, "--family gaussian --variance 4", {"family": "gaussian", "variance": 4}),
    "--sd": (TABLE, "--family gaussian --sd 2,3", {"family": "gaussian", "variance": [4, 9]}),
    "--controls": (TABLE, f"{BERNOULLI} --controls a,b", {"controls": ["a", "b"]}),
    "--states": (TABLE, f"{BERNOULLI} --states 1,0", {"states": [1, 0]}),
    "--rewards": (TABLE, f"{BERNOULLI} --rewards 0,0.5", {"rewards": [0, 0.5]}),
    "--structure": (TABLE, f"{BERNOULLI} --structure unimodal", {"structure": "unimodal"}),
    "--lipschitz": (TABLE, f"{BERNOULLI} --structure lipschitz --lipschitz 1", LIPSCHITZ),
    "--positions": (
        TABLE,
        f"{BERNOULLI} --structure lipschitz --lipschitz 1 --positions -1,1",
        LIPSCHITZ | {"positions": [-1, 1]},
    ),
    "--set": ('{"symbols": ["x"], "parameters": [["2*x", "x"], ["2*x", "3*x"]]}', f"{BERNOULLI} --set x=1/4", {}),
    "--transpose": ("0.5,0.5\n0.25,0.75\n", f"{BERNOULLI} --transpose", {}),
    "--no-transpose": (TABLE, f"{BERNOULLI} --no-transpose", {}),
    "--header": ("0.1,0.2\n" + TABLE, f"{BERNOULLI} --header", {"controls": ["0.1", "0.2"]}),
    "--no-header": (TABLE, f"{BERNOULLI} --no-header", {}),
    "--names": ("0.1,0.5,0.25\n", f"{BERNOULLI} --names", {"parameters": {"0.1": ROWS[0]}}),
    "--no-names": (TABLE, f"{BERNOULLI} --no-names", {}),
    "--name-columns": ("1,2,0.5,0.25\n", f"{BERNOULLI} --name-columns 2", {"parameters": {"(1, 2)": ROWS[0]}}),
    "--decimal": ("0,5;0,25\n0,5;0,75\n", f"{BERNOULLI} --decimal comma", {}),
    "--columns": ("a,n,b\n0.5,9,0.25\n0.5,9,0.75\n", f"{BERNOULLI} --columns a,b", {"controls": ["a", "b"]}),
    **dict.fromkeys(
        ("--control-column", "--parameter-column", "--value-column", "--trials-column", "--skip-missing"),
        (LONG_TABLE, f"{LONG_ROLES} --value-column wins --trials-column n", {}),
    ),
    "--count-columns": (LONG_TABLE, f"{LONG_ROLES} --count-columns losses,wins", {}),
    "--samples": (
        "u0,u1\n1,0\n0,0\n1,0\n0,1\n",
        f"{BERNOULLI} --samples",
        {"parameters": ROWS[:1], "structure": "unstructured"},
    ),
    "--no-samples": (TABLE, f"{BERNOULLI} --no-samples", {}),
    "--summary-rows": ("t0,0.5,0.25\nt1,0.5,0.75\nMean,0.5,0.5\n", f"{BERNOULLI} --summary-rows skip", {}),
    "--sheet": (None, f"input.npz {BERNOULLI} --sheet means", {}),
    "--features": (TABLE, f"{BERNOULLI} --features input.txt", {"structure": "linear", "features": ROWS}),
    "--coefficients": (
        '{"structure": "linear", "features": [[1, 1], [1, 0]]}',
        f"{BERNOULLI} --coefficients 0.25,0.25;0.75,-0.25",
        {"structure": "linear", "features": [[1, 1], [1, 0]]},
    ),
    **dict.fromkeys(
        ("--constraint-matrix", "--constraint-bounds"),
        (
            TABLE,
            f"{BERNOULLI} --structure polyhedral --constraint-matrix -1,1;1,1 --constraint-bounds 0.5,2",
            {"structure": "polyhedral", "constraint_matrix": [[-1, 1], [1, 1]], "constraint_bounds": [0.5, 2]},
        ),
    ),
    "--encoding": (TABLE, f"{BERNOULLI} --encoding latin-1", {}),
    "--as-written": (
        "0.5,0.30000000000000004\n",
        f"{BERNOULLI} --as-written",
        {"parameters": [["0.5", "30000000000000004/100000000000000000"]]},
    ),
}
OUTPUT_NAMES = {"certify": "out.tex", "graph": "out.tex", "report": "out.html", "formula": "out.svg"}
HORIZONS = "--horizon 1e3,1e4 --budget 100"
LABEL_FLAGS = ("--title", "--xlabel", "--ylabel")
PLOT_CASES = {
    **dict.fromkeys(LABEL_FLAGS, "$n$"),
    "--xscale": "linear",
    "--yscale": "log",
    "--sharey": "",
    "--no-sharey": "",
}
# Flag, or command and flag: the arguments that exercise it.
OTHER_CASES = {
    "--json": "--json",
    "--csv": "--csv out.csv",
    "--theta": "--theta t1",
    "--digits": "--digits 30",
    "--goal": "--goal best-arm",
    "--top": "--goal top-m --top 1",
    "--threshold": "--goal threshold --threshold 0.4",
    "--delta": "--goal best-arm --delta 0.05",
    ("simulate", "--goal"): "--goal regret",
    ("simulate", "--top"): f"{STOPPING} --goal top-m --top 1",
    ("simulate", "--threshold"): f"{STOPPING} --goal threshold --threshold 0.4",
    ("simulate", "--delta"): f"{STOPPING} --goal best-arm",
    "--effort": "--effort 2",
    ("conform", "--effort"): "--effort 0.001",
    "--seed": "--seed 7",
    "--jobs": "--jobs 1",
    "--timeout": "--timeout 30",
    "--runs": "--runs 3",
    "--horizon": HORIZONS,
    ("simulate", "--horizon"): "--horizon 20",
    "--budget": HORIZONS,
    ("simulate", "--budget"): "--budget 100",
    "--exact-horizon": f"{HORIZONS} --exact-horizon",
    "--plot": "--plot out.svg",
    ("bound", "--plot"): f"{HORIZONS} --plot out.svg",
    ("certify", "--plot"): f"{HORIZONS} --plot out.svg",
    "-o": "-o {output}",
    "--output": "--output {output}",
    "--fragment": "-o {output} --fragment",
    ("hinf", "--variance"): "--variance 2",
}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(isolation, "AVAILABLE", False)  # A subprocess for each `conform` case would be slow.


def is_instance_flag(command, flag):
    return "--means" in FLAGS[command] and flag in {*INSTANCE_FLAGS, "--instance"}


def prepare_case(command, flag):
    """Create the input files. Return a valid argument list that uses ``flag``, and the expected instance."""
    if flag in PLOT_CASES:
        arguments, expected = prepare_case(command, "--plot")
        return [*arguments, flag, *PLOT_CASES[flag].split()], expected
    if is_instance_flag(command, flag):
        text, arguments, keys = INSTANCE_CASES[flag]
    else:
        text, arguments, keys = INSTANCE_CASES["--family"] if "--means" in FLAGS[command] else (None, "", {})
        if command == "formula" and flag in ("--plot", "-o"):
            text, arguments = INSTANCE_CASES["--set"][0], f"{BERNOULLI} --sweep x=0.1:0.2"
        arguments += " " + (OTHER_CASES.get((command, flag)) or OTHER_CASES[flag])
    if flag == "--sheet":
        np.savez("input.npz", means=np.array(ROWS, dtype=float), counts=[1, 2])
        arguments = f"--instance {arguments}" if "--instance" in FLAGS[command] else arguments
    if text:
        Path("input.txt").write_text(text)
        file_argument = "--instance input.txt" if "--instance" in FLAGS[command] else "input.txt"
        arguments = f"{file_argument} {arguments}"
    expected = av.Instance(**{"parameters": ROWS, "family": "bernoulli"} | keys)
    if command == "check":
        Path("certificate.json").write_text(json.dumps(av.certify(expected)))
    arguments = arguments.format(output=OUTPUT_NAMES.get(command))
    required = "" if STOPPING in arguments else REQUIRED_ARGUMENTS.get(command, "")
    return [command, *required.split(), *arguments.split()], expected


@pytest.mark.parametrize("command", [command for command in COMMANDS if "--plot" in FLAGS[command]])
def test_plot_flags_are_accepted(cli, command):
    arguments, _ = prepare_case(command, "--plot")
    outcome = cli(*arguments, *" ".join(f"{flag} {value}" for flag, value in PLOT_CASES.items()).split())
    assert outcome.status == 0, outcome.err
    assert "wrote out.svg" in outcome.err and "<!-- $n$ -->" in Path("out.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(("command", "flag"), [pair for pair in PAIRS if pair[1] not in {"--plot", *PLOT_CASES}])
def test_valid_flag_is_accepted(cli, monkeypatch, command, flag):
    arguments, expected = prepare_case(command, flag)
    if command == "formula" and flag in ("--features", "--coefficients", "--constraint-matrix", "--constraint-bounds"):
        assert f"not available for {expected.model_class.name!r}" in cli(*arguments).err
        return
    instances, read_instance = [], instance_arguments.loader.build_instance

    def record_instance(*args, **kwargs):
        instances.append(read_instance(*args, **kwargs))
        return instances[-1]

    monkeypatch.setattr(instance_arguments.loader, "build_instance", record_instance)
    outcome = cli(*arguments)
    assert flag in arguments
    if command == "graph" and not expected.model_class.is_finite:
        assert outcome.status == 2 and "no confusability graph" in outcome.err
    else:
        assert outcome.status == 0, outcome.err + outcome.out
    if is_instance_flag(command, flag) and (command, flag) != ("formula", "--set"):  # It keeps the symbols.
        assert set(instances) == {expected}
    if flag == "--json":
        assert outcome.json
    assert all(Path(name).stat().st_size for name in arguments if name.startswith("out."))


@pytest.mark.parametrize("value", ["", "?"])
@pytest.mark.parametrize(("command", "flag"), [pair for pair in PAIRS if FLAGS[pair[0]][pair[1]].nargs != 0])
def test_invalid_value_is_rejected(cli, command, flag, value):
    arguments, _ = prepare_case(command, flag)
    arguments[len(arguments) - arguments[::-1].index(flag)] = f"$\\bad{value}$" if flag in LABEL_FLAGS else value
    files = set(Path().iterdir())
    outcome = cli(*arguments)
    assert (outcome.status, outcome.out, set(Path().iterdir())) == (2, "", files), outcome.err
    assert "error: " in outcome.err


@pytest.mark.parametrize("flag", sorted(INSTANCE_FLAGS.keys() - {"--means", "--family"}))
@pytest.mark.parametrize("command", [command for command in COMMANDS if "--instance" in FLAGS[command]])
def test_instance_flag_without_an_instance_is_rejected(cli, command, flag):
    arguments, _ = prepare_case(command, flag)
    value = arguments[arguments.index(flag) + 1 :][: FLAGS[command][flag].nargs != 0]
    outcome = cli(command, *REQUIRED_ARGUMENTS[command].split(), flag, *value)
    assert outcome.status == 2
    assert "--instance" in outcome.err


@pytest.mark.parametrize("flag", ["--transpose", "--header", "--names", "--name-columns=1", "--decimal=comma"])
@pytest.mark.parametrize("command", [command for command in COMMANDS if "--means" in FLAGS[command]])
def test_table_flag_with_means_is_rejected(cli, command, flag):
    outcome = cli(*prepare_case(command, "--means")[0], flag)
    assert outcome.status == 2
    assert "--means" in outcome.err


class FullStream(io.StringIO):
    def write(self, text):
        raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_handles_a_full_stream(cli, monkeypatch, command, stream):
    arguments, _ = prepare_case(command, "--json" if "--json" in FLAGS[command] else "--family")
    with monkeypatch.context() as patch:
        patch.setattr(sys, stream, FullStream())
        outcome = cli(*arguments)
    is_result_lost = stream == "stdout" and "--json" in arguments
    assert outcome.status == (2 if is_result_lost else 0)
    assert ("cannot write standard output" in outcome.err) is is_result_lost
