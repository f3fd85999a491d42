"""Compile a function only once that saves time."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

_MAX_INTERPRETED_SECONDS = 0.5  # About the time that loading Numba takes.


class LazyKernel[**Parameters, Result]:
    """A decorator that calls ``interpreted`` at first, and then compiles ``function``. Both must give the same floats.

    ``interpreted`` is ``function`` by default.
    """

    def __init__(
        self, function: Callable[Parameters, Result], interpreted: Callable[Parameters, Result] | None = None
    ) -> None:
        self._function = function
        self._interpreted = interpreted or function
        self._interpreted_seconds = 0.0
        self._compiled: Callable[..., Any] | None = None

    def __call__(self, *arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        if self._compiled is None and self._interpreted_seconds > _MAX_INTERPRETED_SECONDS:
            from ata_verify.jit import compile_kernel

            function: Callable[..., Any] = self._function
            self._compiled = compile_kernel(function)
        if self._compiled is not None:
            result: Result = self._compiled(*arguments, **keywords)
            return result
        start_time = perf_counter()
        result = self._interpreted(*arguments, **keywords)
        self._interpreted_seconds += perf_counter() - start_time
        return result
