"""How long a default conformance test takes, and the audit of a long trace. CPU time."""

import tempfile
import tracemalloc
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random

import numpy as np

import ata_verify as av
from ata_verify.conformance import Report
from ata_verify.conformance.histories import create_sampler
from ata_verify.policies.loading import load_factory
from ata_verify.policies.protocol import make_task
from benchmarks.instances import generate_pooled
from benchmarks.measure import time_call

POLICIES = Path(__file__).parents[1] / "examples" / "policies"
TRACE_LENGTH = 200_000
# Several alternatives, a mixed α and a cycle over U(S).
ROWS = [[0.5, 0.4, 0.2], [0.5, 0.6, 0.2], [0.5, 0.4, 0.7], [0.5, 0.2, 0.4]]


def _record_trace(path: Path, rule: str, instance: av.Instance) -> None:
    policy, rng = load_factory(rule)(make_task(instance, 1)), Random(1)
    samplers = [create_sampler(instance, 0, u, rng) for u in range(len(instance.controls))]
    with path.open("w") as log:
        log.write("step,control,state\n")
        for step in range(TRACE_LENGTH):
            state = samplers[control := policy.select()]()
            policy.observe(control, state)
            log.write(f"{step},{control},{state}\n")


def _measure_peak_memory(path: Path, row_count: int, instance: av.Instance) -> int:
    prefix_path = path.with_name("short.csv")
    with path.open() as log:
        prefix_path.write_text("".join(islice(log, row_count)))
    tracemalloc.start()
    av.conform(trace=prefix_path, instance=instance)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main() -> None:
    """Print a Markdown table."""
    print("| test | verdict | steps | seconds |\n|---|---|---|---|")

    def print_row(name: str, run_test: Callable[[], Report]) -> None:
        seconds, report = time_call(run_test)
        print(f"| {name} | {report.verdict} | {report.steps:,} | {seconds:.1f} |")

    for rule, policy, options in [
        ("ata", "scheme.py:Scheme", {}),
        ("ata", "broken.py:Broken", {}),
        ("ucb", "slides.py:UCB", {}),
        ("klucb", "slides.py:KLUCB", {}),
        ("thompson", "slides.py:Thompson", {}),
        ("epsilon-greedy", "textbook.py:EpsilonGreedy", {}),
        ("softmax", "textbook.py:Softmax", {"temperature": 0.2}),
        ("exp3", "textbook.py:Exp3", {}),
        ("imed", "textbook.py:IMED", {}),
        ("index", "textbook.py:DiscountedUCB", {"index": "mean + sqrt(2*log(t)/n)", "discount": 0.95}),
        ("stopping", "textbook.py:UniformBestArm", {}),
    ]:
        print_row(f"`{policy}`", partial(av.conform, str(POLICIES / policy), rule, options=options, time_budget=600))

    long_index = "mean+sqrt(2*log(t)/n)+0*(" + "+".join(["(n*t+n*t+n*t+n*t)"] * 54) + ")"
    wide = av.Instance([[f"{u + 1}/101" for u in range(100)]], family="bernoulli")
    pooled = av.Instance(**generate_pooled(np.random.default_rng(0), 10_000, 20, full_precision=True))
    print_row("the built-in scheme on 10,000 × 20", partial(av.conform, "ata", instance=pooled))
    print_row("the built-in KL-UCB on 100 controls", partial(av.conform, "klucb", instance=wide))
    print_row("an index of 997 characters", partial(av.conform, "ucb", "index", options={"index": long_index}))

    instance = av.Instance(ROWS, family="bernoulli")
    with tempfile.TemporaryDirectory() as directory:
        for rule in ("thompson", "klucb", "ucb", "ata"):
            _record_trace(path := Path(directory, "run.csv"), rule, instance)
            print_row(f"a trace of `{rule}`", lambda p=path, r=rule: av.conform(trace=p, rule=r, instance=instance))
        growth = _measure_peak_memory(path, 200_000, instance) / _measure_peak_memory(path, 20_000, instance)
    print(f"\nAuditing 200,000 rows takes {growth:.2f} times the peak memory of 20,000.")
