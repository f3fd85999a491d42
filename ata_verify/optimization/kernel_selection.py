"""The choice between interpreted and compiled kernels. It affects only the running time."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ata_verify.optimization.kernels import simplex

_LOAD_SECONDS = 0.8  # Importing Numba, and reading the kernels from its disk cache.
_COMPILE_SECONDS = 4.5

_requested_seconds = 0.0  # The estimates passed to `select_kernels` in this process.


@dataclass(frozen=True)
class Kernels:
    """The functions of ``kernels.simplex``, interpreted or compiled."""

    run_simplex: Callable[..., None]
    evaluate_rows: Callable[..., None]

    def __reduce__(self) -> str | tuple[Callable[[], Kernels], tuple[()]]:
        return "INTERPRETED_KERNELS" if self is INTERPRETED_KERNELS else (load_compiled_kernels, ())


INTERPRETED_KERNELS = Kernels(simplex.run_simplex, simplex.evaluate_rows)


@cache
def load_compiled_kernels() -> Kernels:
    """Import Numba and return the compiled kernels."""
    from ata_verify.optimization.kernels import compilation

    return Kernels(compilation.run_simplex, compilation.evaluate_rows)


def estimate_seconds(row_count: int, column_count: int, basis_size: int) -> float:
    """Estimate the time of the interpreted kernels on one program, on the scale of ``_LOAD_SECONDS``."""
    pivot_seconds = 8e-6 + 2e-7 * column_count + 2e-9 * column_count * min(row_count, max(256, 2 * column_count))
    return 3e-5 + basis_size * (pivot_seconds + 2e-9 * row_count * column_count)


def select_kernels(estimated_seconds: float) -> Kernels:
    """Return the compiled kernels once this process's work, with ``estimated_seconds`` more, repays their start-up."""
    global _requested_seconds
    _requested_seconds += estimated_seconds
    if load_compiled_kernels.cache_info().currsize:
        return load_compiled_kernels()
    if _requested_seconds < _LOAD_SECONDS or (_requested_seconds < _COMPILE_SECONDS and not _is_cached()):
        return INTERPRETED_KERNELS
    from ata_verify.optimization.kernels import compilation

    return load_compiled_kernels() if compilation.IS_ENABLED else INTERPRETED_KERNELS


def _is_cached() -> bool:
    """Return whether the kernels are in the disk cache. A miss in its default directory does not import Numba."""
    from ata_verify.optimization.kernels.cache_key import CACHE_KEY

    directory = Path(simplex.__file__).parent
    is_default_location = "NUMBA_CACHE_DIR" not in os.environ and os.access(directory, os.W_OK)
    if is_default_location and not any(directory.glob(f"__pycache__/*{CACHE_KEY}*.nbi")):
        return False
    from ata_verify.optimization.kernels import compilation

    return compilation.IS_ENABLED and compilation.is_cached()
