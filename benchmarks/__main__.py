"""``python -m benchmarks [TOPIC]...`` prints a table for each topic, each from a fresh process."""

import os
import subprocess
import sys

TOPICS = (
    "solver",
    "scale",
    "horizon",
    "exploration",
    "convex",
    "commands",
    "inputs",
    "tables",
    "paper",
    "conformance",
    "simulation",
    "adaptive",
    "formula",
    "hinf",
)
SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

for topic in sys.argv[1:] or TOPICS:
    if topic not in TOPICS:
        sys.exit(f"there is no topic {topic!r}; choose from {', '.join(TOPICS)}")
    print(f"\n## {topic}\n", flush=True)
    program = f"from benchmarks.{topic} import main; main()"
    if status := subprocess.call([sys.executable, "-c", program], env=os.environ | SINGLE_THREAD_ENVIRONMENT):
        sys.exit(status)
