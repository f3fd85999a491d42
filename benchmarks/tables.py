"""Time reading a long log, and tables at the stated limits, each in a fresh process."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import print_table

LOG_BLOCK_ROWS = 100_000
LIMIT_SHAPES = {"1,000,000 parameters": (1_000_000, 2), "100,000 controls": (10, 100_000)}


def write_log(path: Path, row_count: int, is_binary: bool) -> None:
    """Write a log of 80 controls in blocks, with 0/1 or full-precision Gaussian observations."""
    rng = np.random.default_rng()
    with path.open("w") as file:
        file.write("step,timestamp,item_id,reward\n")
        for start in range(0, row_count, LOG_BLOCK_ROWS):
            controls = rng.integers(80, size=LOG_BLOCK_ROWS).tolist()
            values = rng.binomial(1, 0.05, LOG_BLOCK_ROWS) if is_binary else rng.normal(size=LOG_BLOCK_ROWS)
            rows = enumerate(zip(controls, values.tolist(), strict=True), start)
            file.writelines(f"{step},2020-01-01 00:00:00,{control},{value}\n" for step, (control, value) in rows)


def measure_process(code: str) -> tuple[float, float]:
    """Return the CPU seconds and the peak resident megabytes of a Python process that runs ``code`` on Linux."""
    report = "import time; print(time.process_time(), open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    seconds, kilobytes = subprocess.check_output([sys.executable, "-c", f"{code}\n{report}"], text=True).split()
    return float(seconds), int(kilobytes) / 1000


def benchmark_logs(row_count: int) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "log.csv")
        for name, is_binary in (("0 or 1", True), ("17 digits", False)):
            write_log(path, row_count, is_binary)
            roles = "control_column='item_id', value_column='reward'"
            seconds, megabytes = measure_process(
                f"import ata_verify as av; av.load({str(path)!r}, family='gaussian', sd=1, {roles})"
            )
            pandas_seconds, pandas_megabytes = measure_process(
                f"import pandas as pd; pd.read_csv({str(path)!r}).groupby('item_id').reward.mean()"
            )
            time_cell = f"{seconds:.1f} s ({seconds / pandas_seconds:.1f}×)"
            rows.append([name, time_cell, f"{megabytes:.0f} MB ({megabytes / pandas_megabytes:.2f}×)"])
    print(f"A log of {row_count:,} rows; in brackets, as a multiple of pandas' read_csv and groupby in floats.\n")
    print_table(["observations", "CPU time", "peak memory"], rows)


def benchmark_limits() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "means.csv")
        for name, shape in LIMIT_SHAPES.items():
            means = pd.DataFrame(np.random.default_rng().random(shape).round(6))
            means.add_prefix("u").add_prefix("t", axis=0).to_csv(path)
            seconds, megabytes = measure_process(
                f"import ata_verify as av; av.load({str(path)!r}, family='bernoulli', structure='unstructured')"
            )
            rows.append([name, f"{shape[0]:,} × {shape[1]:,}", f"{seconds:.1f} s", f"{megabytes:.0f} MB"])
    print("A CSV table of means with six decimals.\n")
    print_table(["limit", "shape", "CPU time", "peak memory"], rows)


def main() -> None:
    benchmark_limits()
    benchmark_logs(10_000_000)
