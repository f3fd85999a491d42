"""Time loading an instance relative to only parsing its file, ``validate`` and the quotient graph."""

import json
import tempfile
import tomllib
from functools import partial
from pathlib import Path

import numpy as np

import ata_verify as av
from benchmarks.instances import generate_categorical, generate_pooled
from benchmarks.measure import measure_cpu_seconds, print_table


def generate_instances(rng):
    for parameter_count in (10_000, 100_000):
        yield f"{parameter_count:,} × 20, pooled", generate_pooled(rng, parameter_count, 20)
        yield (
            f"{parameter_count:,} × 20, all distinct",
            {"parameters": rng.random((parameter_count, 20)), "family": "bernoulli"},
        )
    yield "2,000 × 10, 200 states", generate_categorical(rng, 2000, 10, 200)


def generate_loaders(directory: Path, array, family: str):
    """Yield each input format, its exact loader, and the baseline parser that gives unvalidated floats."""
    rows = array.tolist()
    yield "array", lambda: av.Instance(array, family=family), None
    yield "lists", lambda: av.Instance(rows, family=family), None
    texts = {
        "json": (json.dumps(rows), json.loads),
        "toml": ("[parameters]\n" + "".join(f"t{k} = {row}\n" for k, row in enumerate(rows)), tomllib.loads),
    }
    if array.ndim == 2:
        table = "".join(",".join(map(repr, row)) + "\n" for row in rows)
        texts["csv"] = (table, lambda text: np.loadtxt(text.splitlines(), delimiter=","))
    for format_name, (text, parse) in texts.items():
        path = directory / f"instance.{format_name}"
        path.write_text(text)
        yield format_name.upper(), partial(av.load, path, family=family), partial(parse, text)


def main() -> None:
    load_rows = []
    analysis_rows = []
    warmup_instance = av.Instance(**generate_pooled(np.random.default_rng(), 700, 5))
    av.validate(warmup_instance)
    av.confusability_graph(warmup_instance, quotient=True)
    with tempfile.TemporaryDirectory() as directory:
        for name, keys in generate_instances(np.random.default_rng()):
            cells = {}
            for format_name, load, baseline in generate_loaders(Path(directory), keys["parameters"], keys["family"]):
                load_seconds = measure_cpu_seconds(load)
                cells[format_name] = f"{load_seconds:.2f} s" + (
                    f" ({load_seconds / measure_cpu_seconds(baseline):.1f}×)" if baseline else ""
                )
            load_rows.append({"instance": name} | cells)
            analyses = {"validate": av.validate, "quotient graph": partial(av.confusability_graph, quotient=True)}
            analysis_rows.append(
                {"instance": name}
                | {
                    label: f"{measure_cpu_seconds(partial(analyze, av.Instance(**keys))):.1f} s"
                    for label, analyze in analyses.items()
                }
            )
    print("CPU time to load; in brackets, as a multiple of json.loads, tomllib.loads or numpy.loadtxt.\n")
    print_table("keys", load_rows)
    print_table("keys", analysis_rows)
