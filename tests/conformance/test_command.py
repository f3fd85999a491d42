"""``ata-verify conform``."""

import shlex

import pytest

from tests.conformance.mutants.registry import EXAMPLES


def test_the_broken_example_fails_and_its_command_replays_it(cli):
    outcome = cli("conform", f"{EXAMPLES / 'broken.py'}:Broken", "--json")
    failure = outcome.json["failure"]
    assert (outcome.status, outcome.json["verdict"], outcome.json["variants"]) == (1, "violates", [])
    assert failure["instance"]["family"] == "categorical"  # With two states, equal means are equal laws.
    replayed = cli(*shlex.split(failure["replay"])[1:])
    assert replayed.status == 1
    assert f"{failure['clause']}: " in replayed.out and f"chose     u{failure['chosen']}" in replayed.out


def test_a_replay_keeps_the_instance_and_options(in_process_cli):
    arguments = "--rule ucb --option scale=1 --means=-1,0,1 --family gaussian --variance 1,2,3 --json"
    outcome = in_process_cli("conform", "ucb", *arguments.split())
    assert (outcome.status, outcome.json["fits"]) == (1, {"scale": 2})
    replayed = in_process_cli(*shlex.split(outcome.json["failure"]["replay"])[1:], "--json")
    assert replayed.json["failure"] == outcome.json["failure"]


def test_exit_statuses(in_process_cli, tmp_path, examples):
    assert in_process_cli("conform", "klucb(loglog=0)", "--effort", "0.1").status == 0
    assert in_process_cli("conform", "klucb(loglog=0)", "--effort", "0.1", "--strict").status == 1
    (log := tmp_path / "run.csv").write_text("safe,0\nrisky,1\n")
    outcome = in_process_cli("conform", "--trace", log, "--instance", examples / "probe.toml", "--json")
    assert (outcome.status, outcome.json["verdict"], outcome.json["branches"]["start"]) == (
        3,
        "inconclusive",
        2,
    )


def test_options_set_the_task_of_the_scheme(cli, examples):
    options = ["--option", "exponent=4", "--option", "epsilon=1,0.05,0.1", "--option", "alpha=[[0,0,1],null]"]
    assert cli("conform", "ata", "--instance", examples / "probe.toml", *options, "--effort", "0.1").status == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "exactly one"),
        ("ucb --command true", "exactly one"),
        ("ucb --rule ubc", "did you mean 'ucb'"),
        ("ucb --option scael=1", "did you mean 'scale'"),
        ("ucb --option scale", "name and its value"),
        ("ucb --option scale=-1", "from 0"),
        ("ata --option exponent=1", "p > 1"),
        ("ata --option epsilon=0.1", "add --instance"),
        ("ucb --seed -1", "seed"),
        ("ucb --effort 0", "effort"),
        ("ucb --replay r1abc", "not a token"),
        ("ucb --variance 2", "add --family gaussian"),
        ("ucb --controls a,b", "only --family"),
        ("ucb --family poisson", "use --rule klucb"),
        ("ata --family gaussian", "finitely many"),
        ("ata --means 0.5,0.4 --family bernoulli", "continuous"),
        ("missing.py:make", "no file"),
        ("--command ./no-such-program", "cannot run"),
        ("--trace run.csv", "add --instance"),
        ("--trace missing.csv --rule ucb --means 0.5,0.4 --family bernoulli", "cannot read"),
    ],
)
def test_bad_input(cli, arguments, message):
    outcome = cli("conform", *arguments.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err and "Traceback" not in outcome.err


@pytest.mark.parametrize(
    ("rows", "message"), [("[[0.5, 0.5]]", "unique best control"), ("[[0.5, 0], [0.5, 0.9]]", "(2.5)")]
)
def test_an_instance_outside_the_scheme_is_refused(cli, tmp_path, rows, message):
    (path := tmp_path / "instance.toml").write_text(f'family = "bernoulli"\nparameters = {rows}')
    outcome = cli("conform", "ata", "--instance", path)
    assert outcome.status == 2 and message in outcome.err


@pytest.mark.parametrize(
    ("table", "flags"),
    [
        ("0.4,0.5\n0.6,0.3\n", "--no-header --no-names --no-transpose --as-written"),
        ("0.4,0.5\n0.6,0.3\n", "--transpose --controls a,b --decimal point"),
        ("id,a,b\nx,0.4,0.5\n", "--header --names"),
        ("id,tag,a,b\nx,y,0.4,0.5\n", "--name-columns 2"),
        ("0.4,0.5\n", "--name-columns 0"),
    ],
)
def test_the_replay_line_keeps_the_table_flags(cli, tmp_path, table, flags):
    (path := tmp_path / "my table.csv").write_text(table)
    (trace := tmp_path / "run.csv").write_text("0,0\n0,0\n")
    outcome = cli("conform", "--trace", trace, "--rule=ucb", "--instance", path, "--family=bernoulli", *flags.split())
    assert outcome.status == 1, outcome.err
    replay = shlex.split(outcome.out.partition("replay ")[2].splitlines()[0])
    assert set(flags.split()) <= set(replay)
    assert cli(*replay[1:]) == outcome
