import io
import json
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import sympy

from ata_verify.bounds.results import Bound
from ata_verify.cli import bound
from ata_verify.cli.main import main
from benchmarks import instances


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_instance(path, **keys):
    path.write_text(json.dumps({"family": "bernoulli"} | keys))
    return path


def test_json_has_the_documented_keys(cli, examples):
    calm, storm = cli("bound", examples / "probe.toml", "--json", "--digits", 40).json["parameters"]
    assert [calm[key] for key in ("name", "optimal", "B", "S", "U_S")] == [
        "calm",
        ["safe"],
        ["storm"],
        ["calm"],
        [],
    ]
    assert (calm["alpha"], calm["alpha_unique"]) == ({"risky": "0", "probe": "1"}, True)
    lower, upper = (Fraction(calm["constant"][end]) for end in ("lower", "upper"))
    assert 0 < upper - lower <= upper / 10**40
    assert sympy.Rational(lower) < sympy.sympify(calm["constant"]["exact"]) < sympy.Rational(upper)
    assert (storm["constant"], storm["alpha"]) == ({"lower": "0", "upper": "0", "exact": "0"}, None)


def test_alpha_has_the_requested_digits(cli):
    # Rates are 2/gap², so the shares are as 1 to 1/4 to 1/9.
    arguments = "bound", "--means", "-1,0,-2,-3", "--family", "gaussian", "--sd", 1, "--digits", 30, "--json"
    (entry,) = cli(*arguments).json["parameters"]
    assert "B" not in entry
    for control, share in {"u0": 36, "u2": 9, "u3": 4}.items():
        assert abs(Fraction(entry["alpha"][control]) * 49 / share - 1) < Fraction(1, 10**30)


def test_output_stays_short_for_thousands_of_parameters(cli, tmp_path):
    rows = instances.generate_pooled(np.random.default_rng(0), 2000, 6)["parameters"].tolist()
    lines = cli("bound", write_instance(tmp_path / "large.json", parameters=rows)).out.splitlines()
    assert len(lines) < 30
    assert max(map(len, lines)) < 160


def test_a_long_closed_form_is_given_only_by_name(cli, tmp_path):
    rows = [[0.5] + [0.83 if u == i else 0.37 for u in range(8)] for i in range(8)]
    path = write_instance(tmp_path / "dense.json", parameters=[[0.5] + [0.3] * 8, *rows])
    assert cli("bound", path, "--json").json["parameters"][0]["constant"]["exact"] is None
    assert "log" in cli("bound", path, "--json", "--theta", "t0").json["parameters"][0]["constant"]["exact"]


@pytest.mark.parametrize("extra_arguments", [(), ("--horizon", 1000, "--budget", "1e-9")])
def test_control_characters_in_names_are_escaped(cli, tmp_path, extra_arguments):
    name = "\x1b[2J\nx\u202e"
    rows = {name: [0.5, 0.4], name * 2: [0.5, 0.6]}
    path = write_instance(tmp_path / "control_characters.json", name=name, controls=[name, "b"], parameters=rows)
    for outcome in (cli("certify", path, *extra_arguments), cli("check", "control_characters.certificate.json")):
        assert "\\x1b[2J" in outcome.out and "\nx\\u202e" not in outcome.out
        assert not {"\x1b", "\u202e"} & set(outcome.out + outcome.err)


def test_certify_then_check(cli, examples, tmp_path):
    assert cli("certify", examples / "probe.toml").status == 0
    path = tmp_path / "probe.certificate.json"
    assert cli("check", path, "--instance", examples / "probe.toml", "--json").json["verdict"] == "proved"
    assert cli("check", path, "--instance", examples / "mixed.toml").status == 1
    path.write_text(path.read_text().replace('"lower": "0.018', '"lower": "0.019'))
    outcome = cli("check", path)
    assert (outcome.status, outcome.out, "R14" in outcome.err) == (1, "", True)
    assert cli("check", examples / "probe.toml").status == cli("check", "absent.json").status == 2


def test_several_horizons(cli, examples, tmp_path):
    arguments = examples / "measured.toml", "--horizon", "1e6,1e4", "--budget", 100, "--theta", "worse"
    (entry,) = cli("certify", *arguments, "--json", "--plot", "loss.svg").json["parameters"]
    assert [round(float(at["loss"]["lower"]), 5) for at in entry["horizons"]] == [2.77144, 6.41561]
    assert entry["loss"] == entry["horizons"][-1]["loss"]
    assert "<svg" in (tmp_path / "loss.svg").read_text()
    assert len(cli("check", "measured.certificate.json", "--json").json["proved"]) == 2


def test_a_budget_that_no_scheme_meets(cli, examples):
    outcome = cli("certify", examples / "measured.toml", "--horizon", "1e5", "--budget", 1)
    assert (outcome.status, "No scheme meets this budget" in outcome.out) == (1, True)
    assert "no scheme keeps within it" in cli("check", "measured.certificate.json").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--theta", "clam"], "did you mean 'calm'"),
        (["--digits", "many"], "digits"),
        (["--budget", "100"], "needs --horizon"),
        (["--horizon", "1,000,000", "--budget", "1"], "commas"),
        (["--horizon", "1,500", "--budget", "1"], "write 1500 for one"),
        (["--plot", "x.png"], "several horizons"),
        (["--means", "0.1,0.2"], "either"),
        (["--jobs", "0"], "jobs"),
        (["--fragment"], "LaTeX"),
        (["-o", "x.docx"], ".json, .tex, .v"),
        (["-o", "nowhere/x.json"], "no directory"),
    ],
)
def test_invalid_arguments_leave_files_unchanged(cli, examples, tmp_path, arguments, message):
    (kept := tmp_path / "kept.json").write_text("mine")
    outcome = cli("certify", examples / "probe.toml", "-o", kept, *arguments)
    assert (outcome.status, outcome.out, kept.read_text()) == (2, "", "mine")
    assert message in outcome.err
    assert list(tmp_path.iterdir()) == [kept]


@pytest.mark.parametrize("output", ["x.tex", "x.v"])
def test_too_many_claims_are_refused_before_any_is_solved(cli, tmp_path, monkeypatch, output):
    monkeypatch.setattr(bound, "solve", None)
    outcome = cli("certify", write_instance(tmp_path / "many.json", parameters=[[0.5, 0.4]] * 600), "-o", output)
    assert (outcome.status, "--theta" in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((1, 5000), "--structure unstructured"),
        ((1, 5000), "--structure unstructured --goal top-m --top 2500"),
        ((1, 1000), "--structure lipschitz --lipschitz 1"),
        ((20_001, 2), "--theta t0"),
        ((20_001, 2), "--horizon 100"),
    ],
)
def test_a_coq_proof_of_too_large_a_shape_is_refused_before_solving(cli, tmp_path, monkeypatch, shape, options):
    monkeypatch.setattr(bound, "solve", None)
    np.save(path := tmp_path / "means.npy", np.arange(np.prod(shape)).reshape(shape))
    family = ["--family", "gaussian", "--variance", 1, "--no-samples"]
    outcome = cli("certify", path, *family, *options.split(), "-o", tmp_path / "x.v")
    assert outcome.status == 2
    assert "Coq proof would be too large" in outcome.err
    assert "--digits" not in outcome.err


def test_the_input_is_never_replaced(cli, tmp_path):
    path = write_instance(tmp_path / "mine.json", parameters=[[0.5, 0.4]])
    assert "it is the input" in cli("certify", path, "-o", "mine.json").err


def test_an_internal_error_has_its_own_exit_status(cli, examples, monkeypatch):
    monkeypatch.setattr(bound, "solve", lambda *_, **__: 1 / 0)
    assert cli("bound", examples / "probe.toml").status == 4


@pytest.mark.parametrize(
    "arguments", [["--help"], ["check", "certificates/probe.json"], ["bound", "examples/probe.toml"]]
)
def test_small_jobs_load_no_heavy_library(arguments, examples):
    command = [sys.executable, "-X", "importtime", "-m", "ata_verify", *arguments]
    done = subprocess.run(command, cwd=examples.parent, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "argparse" in loaded
    assert not loaded & {"cvxpy", "sympy", "scipy", "matplotlib", "numba", "networkx", "hypothesis", "pandas"}


def test_json_is_written_one_parameter_at_a_time(examples, monkeypatch):
    # The lists of B and S grow as the square of the instance, so they must never be held all at once.
    out, written_before, to_dict = io.StringIO(), [], Bound.to_dict

    def spy(self, **options):
        written_before.append(out.getvalue().count('"name"'))
        return to_dict(self, **options)

    monkeypatch.setattr(Bound, "to_dict", spy)
    monkeypatch.setattr(sys, "stdout", out)
    assert main(["bound", str(examples / "cheating_code.toml"), "--json"]) == 0
    assert written_before == list(range(16))
    assert len(json.loads(out.getvalue())["parameters"]) == 16
