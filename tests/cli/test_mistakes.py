"""Typical mistakes get one line that names the cause, and the commands report their outputs alike."""

import errno
import io
import sys
from pathlib import Path

import pytest

from ata_verify.cli.main import COMMANDS
from ata_verify.errors import InputError
from ata_verify.render import figures

MEANS = "--means 0.5,0.4 --family bernoulli"
SIMULATE = f"simulate {MEANS} --policy ucb --horizon 10 --runs 1"
SWEEP = "formula --means 1,1-x --family gaussian --sd 1 --sweep x=1:2"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("bund", "maybe you meant 'bound'"),
        (
            f"bound {MEANS} --thet=t0",
            "there is no flag '--thet' (did you mean --theta?); see `ata-verify bound --help`",
        ),
        (f"bound {MEANS} --decimal dot", "error: --decimal: invalid choice"),
        ("bound a.toml --theta low noise", "unexpected argument 'noise'"),
        ("bound --means 0.5 0.4 --family bernoulli", "write the means without spaces"),
        (f"bound {MEANS} --horizon 1e4,10000 --plot a.svg", "--plot needs several horizons"),
        ("graph a.toml", "required: -o/--output"),
        ("simulate --policy ucb a.toml --horizon 10", "put the instance FILE before it"),
        (f"simulate {MEANS} --policy ucb --horizon 10,100", "--checkpoints"),
    ],
)
def test_mistake_is_reported_in_one_line(cli, command, expected):
    outcome = cli(*command.split())
    assert (outcome.status, outcome.out) == (2, "")
    (line,) = outcome.err.splitlines()
    assert line.startswith("error: ") and expected in line


@pytest.mark.parametrize("command", COMMANDS)
def test_usage_omits_optional_flags(cli, command):
    usage = cli(command, "--help").out.partition("\n\n")[0]
    assert usage.startswith(f"usage: ata-verify {command} ") and usage.endswith("[options]") and "[--" not in usage


def test_csv_names_an_output_if_features_and_coefficients_are_the_instance(cli):
    Path("features.csv").write_text("1,0\n0,1\n")
    command = "bound --features features.csv --coefficients 1,0 --family gaussian --sd 1 --csv out.csv"
    assert cli(*command.split()).status == 0
    assert Path("out.csv").read_text().startswith("parameter,")


def test_failed_plot_leaves_no_table_and_the_result_is_printed(cli, monkeypatch):
    def fail_to_save(figure, path):
        raise InputError("no space")

    monkeypatch.setattr(figures, "save", fail_to_save)
    outcome = cli(*SIMULATE.split(), "--csv", "out.csv", "--plot", "out.svg")
    assert (outcome.status, outcome.err, list(Path().iterdir())) == (2, "error: no space\n", [])
    assert "t0 is true" in outcome.out


class BrokenPipe(io.StringIO):
    def write(self, text):
        raise OSError(errno.EPIPE, "Broken pipe")


def test_output_file_survives_a_closed_pipe(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", BrokenPipe())
        outcome = cli(*SIMULATE.split(), "--csv", "out.csv")
    assert outcome.status == 141 and Path("out.csv").exists()


def test_formula_reports_its_plot(cli):
    assert cli(*SWEEP.split(), "--plot", "out.svg").err == "wrote out.svg\n"


def test_denominator_of_hinf_defaults_to_one(cli):
    command = ["hinf", "--num", "1,1", "--frequencies", "3", "--variance", "1", "--json"]
    assert cli(*command).json == cli(*command, "--den", "1").json
