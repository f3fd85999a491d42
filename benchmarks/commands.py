"""Every command that reads an instance, as a whole process, on a small and a large one."""

import tempfile
from pathlib import Path

import numpy as np

import ata_verify as av
from benchmarks import instances
from benchmarks.measure import measure_process_seconds, print_table

COMMANDS = (
    "bound FILE",
    "bound FILE --json",
    "bound FILE --theta t0 --horizon 1e5 --budget 1000",
    "certify FILE -o c.json",
    "check c.json",
    "validate FILE",
    "graph FILE -o g.svg",
    "report FILE -o r.html",
    "simulate FILE --theta t0 --policy ucb --horizon 1e4 --runs 100",
)


def measure_classes(rng):
    classes = [("unstructured", 1000, []), ("unimodal", 1000, []), ("lipschitz", 100, ["--lipschitz", "0.01"])]
    for structure, count, class_flags in classes:
        peak = rng.integers(count // 4, count // 2)
        means = ",".join(f"{9000 - 8000 // count * abs(u - peak)}e-4" for u in range(count))
        flags = ["--means", means, "--family", "bernoulli", "--structure", structure, *class_flags]
        with tempfile.TemporaryDirectory() as directory:
            seconds = (
                measure_process_seconds("-m", "ata_verify", command, *flags, cwd=directory)
                for command in ("bound", "certify")
            )
            yield f"{structure}, {count:,} controls", *(f"{elapsed:.2f} s" for elapsed in seconds)


def measure_graph_limits(rng):
    cases = [
        ("full, 28 million divergences", rng.random((1220, 20)), "--goal best-arm --view full -o g.graphml"),
        ("quotient, 1.9 million edges", rng.random((1400, 20)), "--goal top-m --top 6 -o g.svg"),
    ]
    for label, table, flags in cases:
        with tempfile.TemporaryDirectory() as directory:
            np.save(Path(directory, "i.npy"), table)
            line = f"graph i.npy --family bernoulli {flags}".split()
            yield label, f"{measure_process_seconds('-m', 'ata_verify', *line, cwd=directory):.1f} s"


def main():
    rng = np.random.default_rng()
    tables = {
        "20 × 4": instances.generate_pooled(rng, 20, 4)["parameters"],
        "10,000 × 20, pooled": instances.generate_pooled(rng, 10_000, 20)["parameters"],
        "10,000 × 20, all distinct": rng.random((10_000, 20)),
    }
    av.simulate(av.Instance([[0.5, 0.4]], family="bernoulli"), "ucb", horizon=9, runs=2)  # Fills Numba's cache.
    columns = []
    for table in tables.values():
        with tempfile.TemporaryDirectory() as directory:
            np.save(Path(directory, "i.npy"), table)
            lines = [command.replace("FILE", "i.npy --family bernoulli").split() for command in COMMANDS]
            seconds = [
                measure_process_seconds("-m", "ata_verify", *line, cwd=directory, statuses=(0, 1)) for line in lines
            ]
            columns.append([f"{elapsed:.2f} s" for elapsed in seconds])
    print_table(["command", *tables], zip((f"`{command}`" for command in COMMANDS), *columns, strict=True))
    print_table(["class", "`bound`", "`certify`"], measure_classes(rng))
    print_table(["graph near its limit", "time"], measure_graph_limits(rng))
