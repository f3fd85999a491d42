"""Compile policy kernels with Numba, specialised for each family.

Kernels and families have no instance state. Each of their classes gets a Numba type that holds no data, and
whose methods are the class's own Python functions. A method call is therefore resolved, and inlined, at compile
time. The name of the type has a checksum of the class's source, so the disk cache notices an edit.
"""

import inspect
from abc import ABC
from annotationlib import Format
from bisect import bisect
from collections.abc import Callable
from functools import cache, partial
from hashlib import blake2b
from math import log1p, sqrt
from pathlib import Path
from types import FunctionType
from typing import Any
from uuid import uuid4
from zlib import crc32

import numpy as np
from numba import config, typeof, types
from numba.extending import (
    NativeValue,
    models,
    overload,
    overload_attribute,
    overload_method,
    register_model,
    typeof_impl,
    unbox,
)

from ata_verify.jit import compile_kernel
from ata_verify.model.families import Family
from ata_verify.model.families.categorical import sample_beta
from ata_verify.policies.kernel import Kernel, KernelPart, KernelState, RewardSource

# Without the Numba runtime a function cannot allocate, but it does no reference counting, which costs more than a step.
_JIT_OPTIONS: Any = {"error_model": "numpy", "forceinline": True, "_nrt": False}
_OVERLOAD_OPTIONS: Any = {"strict": False, "jit_options": _JIT_OPTIONS}

_objects_by_type_name: dict[str, Family | Kernel | KernelPart] = {}
_registered_method_names: set[str] = set()
_entry_points: dict[object, Callable[..., None]] = {}


class _StatelessType(types.Dummy):
    """The Numba type of a kernel or a family."""


register_model(_StatelessType)(models.OpaqueModel)


@unbox(_StatelessType)  # type: ignore[untyped-decorator]
def _unbox_stateless(numba_type: Any, value: Any, context: Any) -> Any:
    return NativeValue(context.context.get_dummy_value())


def _infer_type(value: Family | Kernel | KernelPart, context: Any) -> Any:
    stateless_class: type = type(value)
    return _create_type(stateless_class)


typeof_impl.register(Family, _infer_type)
typeof_impl.register(Kernel, _infer_type)
typeof_impl.register(KernelPart, _infer_type)


@cache
def _create_type(stateless_class: type) -> Any:
    """Create the Numba type of a class, with its methods and its numeric attributes."""
    type_name = f"{stateless_class.__module__}.{stateless_class.__qualname__}.{_hash_source(stateless_class)}"
    instance = _objects_by_type_name[type_name] = stateless_class()
    for name in dir(instance):
        if name.startswith("__"):
            continue
        member = getattr(instance, name)
        if inspect.ismethod(member):
            _register_method(name, member.__func__)
        elif isinstance(member, int | float):
            _register_attribute(name)
    return _StatelessType(type_name)


def _hash_source(stateless_class: type) -> str:
    """Return a checksum of the files that define the class and its bases; a unique value if one has no file."""
    classes = [ancestor for ancestor in stateless_class.__mro__ if ancestor not in (ABC, object)]
    try:
        source = b"".join(Path(inspect.getfile(ancestor)).read_bytes() for ancestor in classes)
    except OSError, TypeError:
        return uuid4().hex
    return f"{crc32(source):08x}"


def _register_method(name: str, function: Any) -> None:
    """Register ``name`` for every class at once. All methods of one name must have the parameters of ``function``."""
    if name in _registered_method_names:
        return
    _registered_method_names.add(name)

    # Numba uses the overload that does not return None.
    def get_function(self: Any, *arguments: Any) -> Any:
        owner = _objects_by_type_name[self.name]
        return None if name in owner.allocating_methods else getattr(type(owner), name)

    def get_allocating_function(self: Any, *arguments: Any) -> Any:
        owner = _objects_by_type_name[self.name]
        return getattr(type(owner), name) if name in owner.allocating_methods else None

    get_function.__signature__ = inspect.signature(function, annotation_format=Format.STRING)  # type: ignore[attr-defined]
    overload_method(_StatelessType, name, **_OVERLOAD_OPTIONS)(get_function)
    overload(get_function, strict=False, jit_options=_JIT_OPTIONS | {"_nrt": True})(get_allocating_function)


@cache
def _register_attribute(name: str) -> None:
    def create_getter(self: Any) -> Any:
        value = getattr(_objects_by_type_name[self.name], name)
        return lambda self: value

    overload_attribute(_StatelessType, name, **_OVERLOAD_OPTIONS)(create_getter)


@overload(bisect, **_OVERLOAD_OPTIONS)
def _implement_bisect(values: Any, value: Any) -> Any:
    def count_at_most(values: Any, value: Any) -> int:
        # A linear count has no unpredictable branch, so it is faster than bisection on a few states.
        count = 0
        for index in range(len(values)):
            count += values[index] <= value
        return count

    return count_at_most


def sample_beta_jointly(random: Any, a: float, b: float) -> float:
    """Draw Beta(``a``, ``b``) as X / (X + Y), with one acceptance test for both gamma variates.

    Marsaglia and Tsang's candidate for the shape d + 1/3 is d·(1 + t)³, where t is normal with the variance 1 / (9d).
    Its log acceptance ratio is 3d·(log(1 + t) − t + t²/2 − t³/3), which is at least −(3d/4)·t⁴ / min(1, 1 + t).
    """
    x_root, y_root = sqrt(a - 1 / 3), sqrt(b - 1 / 3)
    while True:
        x_shift, y_shift = random.standard_normal() * (1 / 3), random.standard_normal() * (1 / 3)  # Each is t·√d.
        x_base, y_base = x_root + x_shift, y_root + y_shift
        if x_base <= 0 or y_base <= 0:
            continue
        uniform = random.random()
        x_divisor, y_divisor = x_root * min(x_root, x_base), y_root * min(y_root, y_base)
        if uniform * x_divisor * y_divisor <= 0.75 * (x_shift**4 * y_divisor + y_shift**4 * x_divisor):
            log_ratio = 0.0
            for root, shift in (x_root, x_shift), (y_root, y_shift):
                t = shift / root
                log_ratio += 3 * root**2 * (log1p(t) - t + t**2 / 2 - t**3 / 3)
            if log1p(-uniform) >= log_ratio:
                continue
        scaled_x = x_base**3 * y_root
        return float(scaled_x / (scaled_x + y_base**3 * x_root))


@overload(sample_beta, **_OVERLOAD_OPTIONS)
def _implement_sample_beta(random: Any, a: Any, b: Any) -> Any:
    return sample_beta_jointly


class JointBetaGenerator(np.random.Generator):
    """Gives an uncompiled kernel the same beta variates as a compiled one."""

    beta = sample_beta_jointly  # type: ignore[assignment]


def compile_advance(kernel: Kernel, batch: KernelState, source: RewardSource) -> Callable[[int, int], None]:
    """Return ``advance(start, stop)``, which runs the compiled ``kernel`` on every run of ``batch``."""
    if config.DISABLE_JIT:  # type: ignore[attr-defined]
        random = batch.random and JointBetaGenerator(batch.random.bit_generator)
        return partial(_advance_runs, kernel, batch._replace(random=random), source)
    # Numba's own dispatch would infer the types in each call, which takes as long as thousands of steps.
    key = _describe_type((kernel, batch, source))
    if key not in _entry_points:
        _entry_points[key] = _compile_for_types(tuple(map(typeof, (kernel, batch, source, 0, 0))))
    return partial(_entry_points[key], kernel, batch, source)


def _describe_type(value: object) -> object:
    """Return a key that is equal only for values of the same Numba type."""
    if isinstance(value, tuple):
        return type(value), *map(_describe_type, value)
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous, value.flags.f_contiguous, value.flags.writeable
    return type(value)


def _compile_for_types(argument_types: tuple[Any, ...]) -> Any:
    # Numba has one cache index for each function name. In a shared index, concurrent workers could overwrite each
    # other's entries, and an entry for a class that is no longer importable would make the whole index unreadable.
    function = FunctionType(_advance_runs.__code__, globals())
    function.__qualname__ += f"_{blake2b(str(argument_types).encode(), digest_size=8).hexdigest()}"
    dispatcher: Any = compile_kernel(function)
    return dispatcher.compile(argument_types)


def _advance_runs(kernel: Kernel, batch: KernelState, source: RewardSource, start: int, stop: int) -> None:
    """Advance each run from ``start`` observations to ``stop``. The mutable arrays of ``batch`` have a row per run."""
    for run in range(len(batch.use_counts)):
        state = KernelState(
            batch.family,
            batch.variances,
            batch.constants,
            batch.has_first_round,
            batch.use_counts[run],
            batch.reward_sums[run],
            batch.memory[run],
            batch.random,
        )
        kernel.advance(state, source, start, stop)
