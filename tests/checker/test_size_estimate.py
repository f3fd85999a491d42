"""A certificate that would be too large is refused before its claims are solved."""

import numpy as np
import pytest

import ata_verify as av
from ata_verify import checker
from ata_verify.bounds import asymptotic
from ata_verify.certificate import dumps
from ata_verify.cli.main import main

TABLE = np.random.default_rng(1).integers(1, 10, (1000, 2)) / 10


@pytest.fixture
def solved_counts(monkeypatch):
    counts, run_solver = [], asymptotic.run_solver

    def record_count(solver, thetas, *arguments):
        counts.append(len(thetas))
        return run_solver(solver, thetas, *arguments)

    monkeypatch.setattr(asymptotic, "run_solver", record_count)
    return counts


def test_a_large_instance_is_refused_with_nothing_solved(monkeypatch, solved_counts):
    monkeypatch.setattr(checker, "MAX_BYTES", 10_000)  # Each row has 14 characters.
    with pytest.raises(av.InputError, match="it contains the whole instance"):
        av.certify(av.Instance(TABLE, family="bernoulli"), ["t0"])
    assert solved_counts == []


def test_long_claims_are_refused_from_a_sample(monkeypatch, solved_counts, tmp_path, capsys):
    np.save(tmp_path / "means.npy", TABLE)
    monkeypatch.setattr(checker, "MAX_BYTES", 100_000)  # Each positive claim has four numbers of 100 digits.
    flags = ["--family", "bernoulli", "--goal", "best-arm", "--digits", "100", "-o", str(tmp_path / "c.json")]
    assert main(["certify", str(tmp_path / "means.npy"), *flags]) == 2
    assert "lower --digits" in capsys.readouterr().err
    assert solved_counts == [64]


def test_a_certificate_exactly_at_the_limit_is_built(monkeypatch):
    instance = av.Instance(TABLE, family="bernoulli")
    expected = av.certify(instance, jobs=1)
    monkeypatch.setattr(checker, "MAX_BYTES", len(dumps(expected)))
    assert av.certify(instance, iter(instance.parameters), jobs=1) == expected
