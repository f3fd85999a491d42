"""A parallel map on joblib's process pool, with progress inside items and quiet cancellation."""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from ata_verify.caller_syntax import bind_option_formatter
from ata_verify.parallel.progress import listen_for_progress

_POLL_SECONDS = 0.5
_FUNCTION_FILE = "function"
_PROGRESS_FILE = "progress"  # A memory-mapped array with the completed fraction of each item.


def map_in_processes[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], job_count: int, report_items: Callable[[float], None]
) -> Generator[Result]:
    """Yield the results in order, and periodically pass the fractional count of completed items to ``report_items``."""
    worker_count = min(job_count, len(items))
    if worker_count <= 1:
        yield from map(function, items)
        return
    import tempfile

    import cloudpickle
    import joblib
    import numpy as np

    # An initializer would make joblib restart its workers on each call, so the function is passed in a file.
    with tempfile.TemporaryDirectory(prefix="ata-verify-", ignore_cleanup_errors=True) as directory:
        with open(os.path.join(directory, _FUNCTION_FILE), "wb") as file:
            cloudpickle.dump(bind_option_formatter(function), file)
        fractions = np.memmap(os.path.join(directory, _PROGRESS_FILE), dtype=np.float64, mode="w+", shape=len(items))
        calls = (joblib.delayed(_run_item)(directory, os.getpid(), index, item) for index, item in enumerate(items))
        with ExitStack() as stack:
            stack.enter_context(_poll_in_background(lambda: report_items(float(fractions.sum()))))
            pool = joblib.Parallel(n_jobs=worker_count, backend="loky", return_as="generator")
            stack.enter_context(pool)
            with _block_interrupts():  # The workers start here.
                results = pool(calls)
                stack.callback(_close_without_warnings, results)
            for result in results:  # noqa: UP028 - `yield from` would close the generator with warnings enabled.
                yield result


def _close_without_warnings(results: Generator[Any]) -> None:
    with warnings.catch_warnings(action="ignore"):  # joblib warns about the tasks that it cancels.
        results.close()


@contextmanager
def _poll_in_background(callback: Callable[[], None]) -> Iterator[None]:
    finished = threading.Event()

    def poll_until_finished() -> None:
        while not finished.wait(_POLL_SECONDS):
            callback()

    thread = threading.Thread(target=poll_until_finished, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


@contextmanager
def _block_interrupts() -> Iterator[None]:
    """Block SIGINT. Processes started in the block inherit the mask, so Ctrl-C prints no worker tracebacks."""
    if sys.platform == "win32":
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # Starting the tracker inside the block would unblock SIGINT.
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


@lru_cache(maxsize=1)
def _load_worker_state(directory: str) -> tuple[Any, Any]:
    import pickle

    import numpy as np

    with open(os.path.join(directory, _FUNCTION_FILE), "rb") as file:
        function = pickle.load(file)
    return function, np.memmap(os.path.join(directory, _PROGRESS_FILE), dtype=np.float64, mode="r+")


def _run_item(directory: str, caller_pid: int, index: int, item: Any) -> Any:
    function, fractions = _load_worker_state(directory)

    def record_progress(fraction: float) -> None:
        fractions[index] = fraction
        if os.name == "posix" and caller_pid not in (os.getpid(), os.getppid()):
            os._exit(1)  # The caller was killed, so this worker is an orphan.

    with listen_for_progress(record_progress):
        result = function(item)
    record_progress(1.0)
    return result
