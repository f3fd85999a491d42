"""The compiled proposal and the float proof, against the interpreted proposal, Arb and the checker."""

import ast
import pickle
import subprocess
import sys
from dataclasses import fields
from fractions import Fraction
from itertools import combinations
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings

import ata_verify as av
from ata_verify.bounds.program_builder import ProgramBuilder
from ata_verify.bounds.solvers import finite_set
from ata_verify.optimization import batch_solver, float_proof, kernel_selection
from ata_verify.optimization.basis_solutions import SolutionBuilder
from ata_verify.optimization.decimal_solution import DecimalSolution
from ata_verify.optimization.float_proof import prove_bases, select_bases
from ata_verify.optimization.float_simplex import Proposals
from ata_verify.optimization.kernel_selection import INTERPRETED_KERNELS, load_compiled_kernels
from ata_verify.optimization.program_batch import ProgramBatch
from ata_verify.optimization.solution import Solution, prove_optimum
from benchmarks import instances
from tests.generated import instance_keys


def get_fields(solution):
    return {field.name: getattr(solution, field.name) for field in fields(Solution)} | {
        "binding": solution.binding.tolist()
    }


def solve_with(kernels, *arguments, has_float_proof=True, **options):
    with (
        mock.patch.object(finite_set, "select_kernels", return_value=kernels),
        mock.patch.object(batch_solver, "_MIN_FLOAT_PROOF_WORK", 1 if has_float_proof else np.inf),
    ):
        return av.solve(*arguments, jobs=1, **options)


def assert_proofs_agree(keys, parameters=None, **options):
    """Return the number of solutions that were rounded in floats."""
    instance = av.Instance(**keys)
    actual = solve_with(load_compiled_kernels(), instance, parameters, **options)
    expected = solve_with(INTERPRETED_KERNELS, instance, parameters, has_float_proof=False, **options)
    for name, bound in actual.items():
        assert get_fields(bound.solution) == get_fields(expected[name].solution)
    assert av.check(av.certify(actual))
    return sum(isinstance(bound.solution, DecimalSolution) for bound in actual.values())


@settings(max_examples=100, deadline=None)
@given(instance_keys(max_controls=5, max_parameters=8))
def test_generated_instances_give_the_same_solutions(keys):
    assert_proofs_agree(keys)


@pytest.mark.parametrize("digits", [1, 15])
@pytest.mark.parametrize("family", ["bernoulli", "poisson", "gaussian"])
def test_pooled_instances_are_proved_in_floats(family, digits):
    keys = instances.generate_pooled(np.random.default_rng(0), 120, 7, family=family, full_precision=True)
    assert assert_proofs_agree(keys, digits=digits) > 80


@pytest.mark.parametrize("goal", ["regret", "best-arm"])
def test_row_generation_gives_the_same_solutions(goal):
    keys = instances.generate_pooled(np.random.default_rng(1), 3000, 12, full_precision=True)
    assert assert_proofs_agree(keys, [f"t{theta}" for theta in range(20)], goal=goal) > 12


@pytest.mark.parametrize("digits", [16, 100])
@pytest.mark.parametrize("family", ["bernoulli", "gaussian"])
def test_more_digits_than_floats_hold_are_rounded_from_the_basis(family, digits):
    keys = instances.generate_pooled(np.random.default_rng(0), 40, 4, family=family, full_precision=True)
    assert assert_proofs_agree(keys, digits=digits) == 0


def test_programs_with_few_rows_and_many_columns_give_the_same_solutions():
    table = np.round(np.random.default_rng(0).uniform(0.05, 0.55, (16, 400)), 3)
    table[:, 0] = 0.6
    table[np.arange(8, 16), np.arange(1, 9)] = 0.7
    assert assert_proofs_agree({"parameters": table, "family": "bernoulli"}) == 8


@pytest.mark.parametrize("family", ["bernoulli", "poisson"])
def test_groups_with_tied_controls_share_batches_and_give_the_same_solutions(family):
    table = np.random.default_rng(0).choice([0, 0.2, 0.4, 0.6, 0.8], (300, 5))
    assert assert_proofs_agree({"parameters": table, "family": family}) > 20


@pytest.mark.parametrize(
    "keys",
    [{"family": "bernoulli"}, {"family": "gaussian", "variance": [1, 2] * 18 + [3]}],
    ids=["infinite", "variances"],
)
def test_unused_slots_do_not_change_the_solutions(keys):
    table = instances.generate_cheating_code(np.random.default_rng(0), 5)["parameters"]
    table[table == 0.1] = 0
    instance = av.Instance(np.tile(table, (3, 1)), **keys)
    with mock.patch.object(finite_set, "_assign_all_slots", wraps=finite_set._assign_all_slots) as assign_all_slots:
        bounds = av.solve(instance, ["t0", "t33", "t1023"])
    assert assign_all_slots.called
    for bound in bounds.values():
        assert get_fields(bound.solution) == get_fields(bound.solver.solve(bound.theta))


def test_a_large_ill_conditioned_basis_is_rounded_in_floats():
    means = np.round(0.3 + 0.3 * np.sin(3 * np.arange(300) / 300 + 0.1), 5)
    bound = av.lai_robbins(means, family="bernoulli", structure="lipschitz", lipschitz=0.004)
    assert isinstance(bound.solution, DecimalSolution)
    assert len(bound.solution.rows) > 250


def test_a_hash_collision_fails_the_proof(monkeypatch):
    keys = instances.generate_pooled(np.random.default_rng(0), 60, 5)
    proved_count = assert_proofs_agree(keys)
    monkeypatch.setattr(float_proof, "_HASH_MULTIPLIER", 0)
    assert assert_proofs_agree(keys) < proved_count


@pytest.mark.parametrize("parameter_count", [60, 2000])
def test_infinite_divergences_give_the_same_solutions(parameter_count):
    rng = np.random.default_rng(2)
    table = rng.choice([0, 0.11, 0.23, 0.37, 0.61], (parameter_count, 6), p=[0.04, 0.3, 0.3, 0.3, 0.06])
    table[:, 0] = 0.5
    assert assert_proofs_agree({"parameters": table, "family": "bernoulli"}, [f"t{theta}" for theta in range(40)]) > 10


@pytest.mark.parametrize("max_exponent", [4, 12, 40, 90, 170])
@pytest.mark.parametrize("family", ["poisson", "exponential", "gaussian"])
def test_badly_scaled_instances_give_the_same_solutions(family, max_exponent):
    rng = np.random.default_rng(max_exponent)
    pools = [
        [f"{rng.integers(1, 999)}e{rng.integers(-max_exponent, max_exponent)}" for _ in range(4)] for _ in range(4)
    ]
    keys = {"parameters": [[pool[rng.integers(4)] for pool in pools] for _ in range(25)], "family": family}
    assert_proofs_agree(keys | ({"variance": 1} if family == "gaussian" else {}))


def generate_near_degenerate(seed, distance_digits):
    """Return a symmetric instance with each mean of an alternative moved by a multiple of 10^-distance_digits."""
    rng = np.random.default_rng(seed)
    alternatives = [[7, 3, 2], [3, 7, 2], [2, 3, 7], [7, 3, 2], [3, 2, 7], [7, 7, 3]]
    rows = [[Fraction(3, 5), *[Fraction(2, 5)] * 3]]
    for means in alternatives:
        offsets = [Fraction(int(rng.integers(-2, 3)), 10**distance_digits) for _ in means]
        rows.append(
            [Fraction(3, 5), *(Fraction(mean, 10) + offset for mean, offset in zip(means, offsets, strict=True))]
        )
    return {"parameters": rows, "family": "bernoulli"}


@pytest.mark.parametrize("distance_digits", [3, 8, 10, 14, 17, 25, 31, 40])
def test_near_degenerate_instances_give_the_same_solutions(distance_digits):
    proved_count = sum(
        assert_proofs_agree(generate_near_degenerate(seed, distance_digits), ["t0"]) for seed in range(6)
    )
    assert proved_count > 0 or distance_digits > 3


@pytest.mark.parametrize("distance_digits", [2, 6, 9, 16, 33])
def test_no_basis_but_an_optimal_one_is_proved(distance_digits):
    program = ProgramBuilder(av.Instance(**generate_near_degenerate(0, distance_digits)))[0]
    batch = ProgramBatch.from_program(program)
    proved_count = 0
    for size in (1, 2, 3):
        for rows in combinations(range(6), size):
            for columns in combinations(range(3), size):
                proposals = Proposals(np.array([size]), np.array([rows]), np.array([columns]))
                with np.errstate(all="ignore"):
                    proofs = prove_bases(batch, select_bases(proposals, np.array([0])), INTERPRETED_KERNELS)
                    builder = SolutionBuilder(batch, proofs, 15)
                for _, solution in builder.iterate_solutions():
                    proved_count += 1
                    assert get_fields(solution) == get_fields(prove_optimum(program, (list(rows), list(columns)), 15))
    assert proved_count == 1 or distance_digits > 2


def test_a_solution_does_not_depend_on_the_other_parameters_or_on_pickling():
    instance = av.Instance(**instances.generate_pooled(np.random.default_rng(3), 400, 6))
    together = pickle.loads(pickle.dumps(solve_with(load_compiled_kernels(), instance)))
    for name in instance.parameters[:40]:
        alone = solve_with(INTERPRETED_KERNELS, instance, [name])
        assert get_fields(alone[name].solution) == get_fields(together[name].solution)


def test_a_small_instance_does_not_import_numba():
    code = """
import sys, numpy, ata_verify as av
av.solve(av.Instance(numpy.random.default_rng(0).integers(1, 6, (200, 5)), family="poisson"))
assert "numba" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("is_cached", "estimates", "expected"),
    [(True, [0.5, 0.5], [False, True]), (False, [1, 3, 1], [False, False, True]), (False, [60, 0], [True, True])],
)
def test_kernels_are_compiled_once_the_work_repays_it(monkeypatch, is_cached, estimates, expected):
    monkeypatch.setattr(kernel_selection, "_is_cached", lambda: is_cached)
    monkeypatch.setattr(kernel_selection, "_requested_seconds", 0.0)
    load_compiled_kernels.cache_clear()
    assert [kernel_selection.select_kernels(seconds) is not INTERPRETED_KERNELS for seconds in estimates] == expected


@pytest.mark.filterwarnings("error")
def test_a_divergence_beyond_the_guarded_range_is_nan_and_does_not_overflow():
    # I(1e100, 1e-100) is about 1e200, although each mean and its reciprocal are in range.
    parameters = [["2e100", "1e100", "1e100"], ["2e100", "3e100", "1e100"], ["2e100", "1e-100", "3e100"]]
    keys = {"parameters": parameters, "family": "exponential"}
    assert np.isnan(ProgramBuilder(av.Instance(**keys))[0].matrix[1, 0])
    assert_proofs_agree(keys)


def test_the_cache_key_covers_every_module_that_a_kernel_imports_values_from():
    from ata_verify.optimization.kernels import cache_key, compilation

    imported_modules = {
        node.module
        for path in Path(compilation.__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("ata_verify.")
    }
    paths = {Path(sys.modules[name].__file__) for name in imported_modules}
    # `array_types` has only annotations, and `__init__` files are imported for their submodules.
    assert {path.stem for path in paths.difference(cache_key.SOURCE_PATHS)} <= {"array_types", "__init__"}
