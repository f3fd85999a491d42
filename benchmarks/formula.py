"""CPU time of formulas and sweeps, against a scan of the same range with `solve`."""

import json
import random
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

from ata_verify.bounds.asymptotic import solve
from ata_verify.errors import InputError
from ata_verify.io.loader import build_instance, read_document
from ata_verify.io.symbolic_document import substitute_symbols
from ata_verify.symbolic import formulas
from benchmarks.measure import measure_cpu_seconds, print_table

SCAN_POINT_COUNT = 1000
SWEEP_END = Fraction(1, 5)


def build_dense_document(parameter_count: int, control_count: int, **keys: Any) -> dict[str, Any]:
    """Return a document in which B(t0) has every other parameter, and nearly all divergences differ."""
    draw_percent = random.Random(0).randint
    rows = [["1/2", *(f"{draw_percent(25, 45)}/100 - {u % 2}*eps" for u in range(control_count - 1))]]
    for i in range(parameter_count - 1):
        rows.append(["1/2", *(f"{draw_percent(20, 48)}/100" for _ in range(control_count - 1))])
        rows[-1][1 + i % (control_count - 1)] = f"{draw_percent(51, 60)}/100 + eps"
    return {"symbols": ["eps"], "parameters": rows} | keys


def build_sparse_document(size: int, extra_count: int) -> dict[str, Any]:
    """Return a square Bernoulli document in which each alternative differs from t0 at 1 + ``extra_count`` controls."""
    generator = random.Random(0)
    truth = ["1/2", *(f"{generator.randint(25, 45)}/100 - {u % 2}*eps" for u in range(size - 1))]
    rows = [truth]
    for raised in range(1, size):
        row = list(truth)
        row[raised] = f"{generator.randint(51, 60)}/100 + eps"
        for control in generator.sample([u for u in range(1, size) if u != raised], extra_count):
            row[control] = f"{generator.randint(10, 48)}/100"
        rows.append(row)
    return {"family": "bernoulli", "symbols": ["eps"], "parameters": rows}


def iterate_cases() -> Iterator[tuple[str, dict[str, Any], dict[str, str]]]:
    cheating_code = read_document(Path(__file__).parents[1] / "examples/symbolic/cheating.toml")
    yield "cheating code, 16 × 6", cheating_code, {"L": "1/2"}
    yield "dense Gaussian, 20 × 6", build_dense_document(20, 6, family="gaussian", variance=1), {}
    yield "dense Bernoulli, 20 × 3", build_dense_document(20, 3, family="bernoulli"), {}
    yield "dense Bernoulli, 20 × 4", build_dense_document(20, 4, family="bernoulli"), {}
    yield "dense Bernoulli, 20 × 5", build_dense_document(20, 5, family="bernoulli"), {}
    yield "dense Bernoulli, 20 × 6", build_dense_document(20, 6, family="bernoulli"), {}
    yield "sparse Bernoulli, 7 × 7, 2 entries a row", build_sparse_document(7, 1), {}
    yield "sparse Bernoulli, 7 × 7, 4 entries a row", build_sparse_document(7, 3), {}
    for control_count in (20, 200):
        means = [f"1/2 - {2 * k}*eps/{control_count}" for k in range(control_count)]
        document = {"family": "bernoulli", "structure": "unstructured", "symbols": ["eps"], "parameters": [means]}
        yield f"Lai–Robbins, {control_count} controls", document, {}


def serialize_formulas(document: dict[str, Any], **options: Any) -> None:
    json.dumps(formulas(document, ["t0"], **options).to_dict())


def measure_formulas(document: dict[str, Any], **options: Any) -> tuple[float, bool]:
    """Return the CPU time to derive and serialize formulas, or to refuse them, and whether they were refused."""
    errors = []

    def run_formulas() -> None:
        try:
            serialize_formulas(document, **options)
        except InputError as error:
            errors.append(error)

    return measure_cpu_seconds(run_formulas), bool(errors)


def format_seconds(seconds: float, is_refused: bool) -> str:
    return f"refused in {seconds:.2f}" if is_refused else f"{seconds:.2f}"


def scan_range(document: dict[str, Any], values: dict[str, str], point_count: int) -> None:
    for step in range(1, point_count + 1):
        point = values | {"eps": SWEEP_END * step / point_count}
        solve(build_instance(substitute_symbols(document, point)), ["t0"], jobs=1)


def main() -> None:
    rows = []
    for name, document, values in iterate_cases():
        scan_range(document, values, 1)  # Warm up the imports.
        point_text = format_seconds(*measure_formulas(document, set=values | {"eps": "1/50"}))
        sweep_seconds, is_refused = measure_formulas(document, set=values, sweep=("eps", 0, SWEEP_END))
        scan_seconds = measure_cpu_seconds(partial(scan_range, document, values, SCAN_POINT_COUNT // 10)) * 10
        ratio = "" if is_refused else f"{sweep_seconds / scan_seconds:.2f}"
        rows.append([name, point_text, format_seconds(sweep_seconds, is_refused), ratio])
    headers = [
        "instance",
        "at a point, s",
        "sweep, s",
        f"sweep ÷ scan of {SCAN_POINT_COUNT:,} points (from {SCAN_POINT_COUNT // 10})",
    ]
    print_table(headers, rows)
