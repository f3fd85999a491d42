"""No result depends on FLINT's global context or on other threads, and the caller's context is preserved."""

import multiprocessing
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from random import Random

import mpmath
import pytest
from flint import arb, ctx

import ata_verify as av
from ata_verify.arithmetic.decimals import to_integer_ratio
from ata_verify.arithmetic.precision import get_precision, truncate_series, working_precision
from ata_verify.bounds.program_builder import ProgramBuilder
from ata_verify.model import divergence_table
from ata_verify.optimization.sparse_proposal import propose_basis_with_cvxpy
from ata_verify.policies.scheme.likelihood import _enclose_log
from ata_verify.symbolic.algebra.real_numbers import find_real_roots

TIMEOUT_SECONDS = 120


def get_context():
    return ctx.prec, ctx.dps, ctx.cap, ctx.pretty, ctx.unicode, ctx.threads, mpmath.mp.prec


@contextmanager
def override_context(bits):
    previous = ctx.prec, ctx.cap, ctx.pretty, ctx.unicode
    ctx.prec, ctx.cap, ctx.pretty, ctx.unicode = bits, 1, False, True
    try:
        with mpmath.workprec(bits):
            yield
    finally:
        ctx.prec, ctx.cap, ctx.pretty, ctx.unicode = previous


def run_in_threads(functions):
    """Run each of ``functions`` in its own thread, with frequent thread switches."""
    results, barrier = {}, threading.Barrier(len(functions))

    def run_function(index):
        barrier.wait()
        results[index] = functions[index]()

    threads = [threading.Thread(target=run_function, args=[i], daemon=True) for i in range(len(functions))]
    context, switch_interval = get_context(), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(TIMEOUT_SECONDS)
    finally:
        sys.setswitchinterval(switch_interval)
    assert len(results) == len(functions), "a thread raised an exception or timed out"
    assert get_context() == context
    return [results[i] for i in range(len(functions))]


def make_triple(e):
    return [[1 - e, 1 - 3 * e], [1 - e, 1 - e / 2], [1 - e, 1 - e / 2 * (1 - Fraction(1, 10**6))]]


def solve_triple(e):
    return av.solve(av.Instance(make_triple(e), family="bernoulli"), ["t0"], jobs=1)["t0"].constant


def assert_encloses_triple_constant(constant, e):
    """C = 2e / I(1 − 3e, 1 − e/2), because the second row is the nearer alternative."""
    with mpmath.workdps(80):
        x = mpmath.mpf(e.numerator) / e.denominator
        expected = 2 * x / ((1 - 3 * x) * mpmath.log((1 - 3 * x) / (1 - x / 2)) + 3 * x * mpmath.log(6))
        assert constant.lower <= Fraction(str(expected)) <= constant.upper


def make_grid():
    """96 × 4 Bernoulli means, in 6 groups that share the first control."""
    generator = Random(0)
    rows = [
        [Fraction(50 + i % 6, 100), *(Fraction(generator.randrange(1, 620), 1000) for _ in range(3))] for i in range(96)
    ]
    return av.Instance(rows, family="bernoulli")


def solve_intervals(instance, digits, parameters=None):
    bounds = av.solve(instance, parameters, digits=digits, jobs=1)
    return {name: (bound.constant.lower, bound.constant.upper) for name, bound in bounds.items()}


def serialize_bounds(bounds):
    return [bound.to_dict() for bound in bounds.values()]


def test_two_threads_prove_true_intervals_for_nearly_equal_alternatives():
    values = [Fraction(1000 + k, 10**16) for k in range(100)]
    for constants in run_in_threads([lambda: list(map(solve_triple, values))] * 2):
        for constant, e in zip(constants, values, strict=True):
            assert_encloses_triple_constant(constant, e)


def test_three_threads_share_an_instance_at_different_digits():
    instance, digit_counts = make_grid(), (15, 30, 60)
    results = run_in_threads([partial(solve_intervals, instance, digits) for digits in digit_counts])
    assert results == [solve_intervals(make_grid(), digits) for digits in digit_counts]


def test_a_threaded_dask_worker_keeps_the_requested_digits():
    from distributed import Client

    instance = make_grid()
    with Client(processes=False, n_workers=1, threads_per_worker=4, dashboard_address=None) as client:
        futures = [client.submit(solve_intervals, instance, 30, [name]) for name in instance.parameters]
        intervals = [interval for result in client.gather(futures) for interval in result.values()]
    assert sum(upper > 0 for _, upper in intervals) > 48
    assert all((upper - lower) * 10**30 <= upper for lower, upper in intervals)


def test_precision_lowered_without_the_lock_cannot_give_a_false_interval(monkeypatch):
    def lower_precision(bits):
        return working_precision(53 if bits <= divergence_table._CONVERSION_BITS else bits)

    monkeypatch.setattr(divergence_table, "working_precision", lower_precision)
    for e in (Fraction(1000 + k, 10**16) for k in range(20)):
        assert_encloses_triple_constant(solve_triple(e), e)


def test_threads_share_one_solve_result():
    def solve_grid():
        return av.solve(make_grid(), [f"t{i}" for i in range(12)], jobs=1)

    assert run_in_threads([partial(serialize_bounds, solve_grid())] * 3) == [serialize_bounds(solve_grid())] * 3


def test_threads_that_call_cvxpy_preserve_the_warning_filters():
    programs = ProgramBuilder(make_grid())
    program = next(programs[theta] for theta in range(96) if len(programs.find_alternatives(theta)) > 4)
    propose_basis = partial(propose_basis_with_cvxpy, program.matrix, program.float_costs)
    expected = propose_basis()
    filters = list(warnings.filters)
    assert run_in_threads([lambda: [propose_basis() for _ in range(10)]] * 3) == [[expected] * 10] * 3
    assert warnings.filters == filters


def test_threads_share_one_formula_result(examples):
    def sweep_price():
        return av.formulas(examples / "symbolic/probe.toml", ["calm"], sweep=("price", "1/100", 1))["calm"]

    def read_pieces(formula):
        return [(p.constant, p.condition, p.sample_constant(p.intervals[0], 4)) for p in formula.pieces]

    expected = read_pieces(sweep_price())
    for _ in range(3):
        assert run_in_threads([partial(read_pieces, sweep_price())] * 3) == [expected] * 3


def test_contexts_are_restored_after_an_exception():
    context = get_context()
    with pytest.raises(KeyboardInterrupt), working_precision(200), truncate_series(3):
        assert (get_precision(), ctx.cap) == (200, 3)
        raise KeyboardInterrupt
    assert get_context() == context


def check_forked_child(expected_bits):
    assert ctx.prec == expected_bits
    e = Fraction(1, 10**13)
    assert_encloses_triple_constant(solve_triple(e), e)
    with ThreadPoolExecutor(1) as pool:
        assert_encloses_triple_constant(pool.submit(solve_triple, e).result(), e)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
def test_fork_while_another_thread_holds_the_lock():
    lock_held = threading.Event()

    def hold_lock():
        with working_precision(7):
            lock_held.set()
            time.sleep(0.3)

    child = multiprocessing.get_context("fork").Process(target=check_forked_child, args=[ctx.prec], daemon=True)
    thread = threading.Thread(target=hold_lock)
    thread.start()
    lock_held.wait()
    child.start()
    thread.join()
    child.join(TIMEOUT_SECONDS)
    assert child.exitcode == 0


@pytest.mark.parametrize("midpoint", [0, 1, -3, 2**200 + 1, -(2**300)])
@pytest.mark.parametrize("radius", [0, 2.0**-90, 2.0**40])
def test_ball_endpoints_are_exact_at_any_precision(midpoint, radius):
    ball = arb(midpoint, radius)
    stored_radius = Fraction(float(ball.rad()))  # Arb rounds a radius up.
    with override_context(2):
        endpoints = [Fraction(*to_integer_ratio(ball, direction)) for direction in ("down", "nearest", "up")]
    assert endpoints == [midpoint - stored_radius, midpoint, midpoint + stored_radius]


def test_a_formula_value_has_twenty_digits(examples):
    lower, upper = av.formulas(examples / "symbolic/coin.toml", ["worse"], set={"eps": "1/10"})["worse"].value
    with mpmath.workdps(50):
        assert lower <= Fraction(str(1 / (2 * mpmath.log(1.5)))) <= upper
    assert upper - lower <= Fraction(1, 10**19)


def load_probe():
    return av.load("examples/probe.toml")


def check_certificate():
    certificate = av.certify(av.solve(load_probe()))
    return certificate, repr(av.check(certificate))


ENTRY_POINTS = {
    "solve": lambda: serialize_bounds(av.solve(av.load("examples/three_states.toml"), digits=40)),
    "solve with pivots": lambda: solve_intervals(make_grid(), 15),
    "exact": lambda: [str(bound.constant.exact.evalf(30)) for bound in av.solve(load_probe()).values()],
    "lai_robbins": lambda: av.lai_robbins([3, 2, 1], family="poisson").to_dict(),
    "solve_horizon": lambda: serialize_bounds(av.solve_horizon(load_probe(), horizon=10**6, budget=100)),
    "certify and check": check_certificate,
    "validate": lambda: av.validate(load_probe()).to_dict(),
    "confusability_graph": lambda: list(av.confusability_graph(load_probe()).nodes(data=True)),
    "formulas at a point": lambda: av.formulas("examples/symbolic/coin.toml", set={"eps": "1/10"}).to_dict(),
    "formulas in a sweep": lambda: av.formulas("examples/symbolic/probe.toml", sweep=("price", "1/100", 1)).to_dict(),
    "conform": lambda: av.conform("ata", "ata", instance=load_probe(), effort=0.05, seed=0).to_dict(),
    "simulate": lambda: av.simulate(load_probe(), ["ata"], horizon=300, runs=2, seed=0, jobs=1).to_dict(),
    "hinf": lambda: av.hinf([1, 0.3], [1, -0.5, 0.6], frequencies=5, variance=1).to_dict(),
}


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_results_do_not_depend_on_the_callers_context(name, examples, monkeypatch):
    monkeypatch.chdir(examples.parent)
    expected = ENTRY_POINTS[name]()
    for bits in (2, 20, 2000):
        find_real_roots.cache_clear()
        _enclose_log.cache_clear()
        with override_context(bits):
            context = get_context()
            assert ENTRY_POINTS[name]() == expected
            assert get_context() == context


@pytest.mark.parametrize("suffix", [".tex", ".v"])
@pytest.mark.parametrize("options", [[], ["--horizon", "1000000", "--budget", "100"]])
def test_printed_proofs_do_not_depend_on_the_callers_context(cli, examples, tmp_path, suffix, options):
    texts = set()
    for bits in (2, 20, 2000):
        output_path = tmp_path / f"proof{suffix}"
        with override_context(bits):
            assert cli("certify", examples / "probe.toml", *options, "-o", output_path).status == 0
        texts.add(output_path.read_text(encoding="utf-8"))
    assert len(texts) == 1
