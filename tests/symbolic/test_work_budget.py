"""The work limit of a sweep is deterministic, and the advice in its error works."""

import json
import re
import shlex
from contextlib import contextmanager

import pytest

from ata_verify.errors import InputError
from ata_verify.symbolic import derivation, formulas
from ata_verify.symbolic.work_budget import limit_work
from benchmarks.formula import build_dense_document, build_sparse_document

SWEEP = ("eps", 0, "1/5")
DOCUMENT = build_dense_document(5, 3, family="bernoulli")


@pytest.mark.slow
def test_a_sweep_with_very_long_conditions_is_rejected():
    with pytest.raises(InputError, match="exceeds its work limit"):
        formulas(build_sparse_document(7, 3), ["t0"], sweep=SWEEP)


def test_work_does_not_depend_on_earlier_calls(monkeypatch):
    budgets = []

    @contextmanager
    def record_budget(limit):
        with limit_work(limit) as budget:
            budgets.append(budget)
            yield budget

    monkeypatch.setattr(derivation, "limit_work", record_budget)
    for _ in range(2):
        formulas(build_dense_document(6, 3, family="poisson"), ["t0"], sweep=SWEEP)
    first, second = budgets
    assert first.used == second.used > 0


def test_the_advice_after_a_rejected_sweep_works(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(derivation, "SWEEP_WORK", 5000)
    path = tmp_path / "instance.json"
    path.write_text(json.dumps(DOCUMENT))
    arguments = ["formula", path, "--theta", "t0", "--sweep", "eps=0:1"]  # The middle of this range is invalid.
    outcome = cli(*arguments)
    assert outcome.status == 2
    command, values = re.search(r"run `?ata-verify (.*?)`? on the instance with (.*?), and", outcome.err).groups()
    assert cli(*command.split(), path, *shlex.split(values)).status == 0
    assert "--effort" in outcome.err and cli(*arguments, "--effort", "1000").status == 0


def test_the_parameters_of_one_call_share_a_limit(monkeypatch):
    monkeypatch.setattr(derivation, "SWEEP_WORK_MULTIPLE", 0)
    with pytest.raises(InputError, match="select fewer parameters"):
        formulas(DOCUMENT, sweep=SWEEP)


def test_a_derivation_at_a_point_has_the_limit_of_the_call(monkeypatch):
    monkeypatch.setattr(derivation, "SWEEP_WORK", 500)
    with pytest.raises(InputError, match=r"derivation exceeds its work limit.*raise effort="):
        formulas(DOCUMENT, ["t0"], set={"eps": "1/50"})
    assert formulas(DOCUMENT, ["t0"], set={"eps": "1/50"}, effort=1000)["t0"].pieces
