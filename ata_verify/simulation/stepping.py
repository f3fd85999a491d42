"""Run any policy one step at a time, skipping ahead if the policy can."""

import random as global_random
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from itertools import islice
from math import inf, log
from operator import index
from typing import Any, Self

import numpy as np

from ata_verify.arithmetic.array_types import Indices
from ata_verify.caller_syntax import format_option
from ata_verify.errors import format_value
from ata_verify.policies.capabilities import can_skip_ahead, get_capabilities
from ata_verify.policies.loading import describe_exception
from ata_verify.policies.protocol import Factory, Task
from ata_verify.policies.watchdog import CallTimeout, Watchdog, compute_startup_timeout
from ata_verify.simulation.environment import Environment

_MAX_MOVES_PER_CALL = 256


class ProtocolError(Exception):
    """A policy violated the protocol."""


class StepRunner:
    """Runs policies in one environment, one run after another. A move is one step or one skip.

    While it is entered as a context manager, a move that exceeds ``timeout`` seconds raises ``ProtocolError``.
    In pure exploration, ``answer`` is None until the policy has stopped.
    """

    def __init__(self, environment: Environment, timeout: float | None = None) -> None:
        self._environment = environment
        self._noise = environment.generate_noise()
        self._samplers = environment.create_samplers()
        self._count_samplers: list[Any] = []
        self._get_draw_buffer = cache(environment.create_draw_buffer)
        self._control_count = len(self._samplers)
        self.use_counts = [0] * self._control_count
        self._timeout = timeout or inf
        # The watchdog polls the use counts, so the loop over steps does nothing for it.
        self._watchdog = Watchdog(self._timeout, count_steps=lambda: self.step_count)
        self._call_count = 0
        self._exit_stack = ExitStack()

    def __enter__(self) -> Self:
        if self._timeout < inf:
            self._exit_stack.enter_context(self._watchdog)
        return self

    def __exit__(self, *_: object) -> None:
        self._exit_stack.close()

    def start_run(self, factory: Factory, task: Task) -> None:
        """Create a new policy for ``task``, and reset the use counts."""
        self.seed = task.seed
        self.use_counts = [0] * self._control_count
        self._policy: Any = self._call_with_timeout(
            "the factory", compute_startup_timeout(self._timeout), factory, task
        )
        policy_class = type(self._policy)
        if not self._has_methods("select", "observe"):
            raise ProtocolError(f"the factory returned {format_value(self._policy)}, which lacks select() or observe()")
        self.answer: list[int] | None = None
        self._can_stop = task.goal.is_exploration
        if self._can_stop and not self._has_methods("should_stop", "recommend"):
            raise ProtocolError(f"the goal {task.goal.name} needs the methods should_stop() and recommend()")
        self._can_skip = not self._can_stop and self._environment.family.has_states and can_skip_ahead(policy_class)
        if self._can_skip and not self._count_samplers:
            self._count_samplers = self._environment.create_count_samplers()
        self._skip_ahead = self._policy.skip_ahead if self._can_skip else None
        if self._can_skip and get_capabilities(policy_class).can_look_ahead:
            self._skip_ahead = partial(self._policy.skip_with_lookahead, self)

    def _has_methods(self, *names: str) -> bool:
        return all(callable(getattr(self._policy, name, None)) for name in names)

    @property
    def step_count(self) -> int:
        """The number of observations in the current run."""
        return sum(self.use_counts)

    def estimate_progress(self, horizon: int) -> float:
        """Estimate the completed fraction of the work up to ``horizon``."""
        return log(1 + self.step_count) / log(1 + horizon) if self._can_skip else self.step_count / horizon

    def advance(self, horizon: int) -> None:
        """Make at most ``_MAX_MOVES_PER_CALL`` moves, and none past ``horizon``."""
        self._call_with_timeout("a step", self._timeout, self._make_moves, horizon)

    def _call_with_timeout(self, operation: str, timeout: float, function: Callable[[Any], Any], argument: Any) -> Any:
        watchdog = self._watchdog
        watchdog.timeout = timeout
        self._call_count = call_id = self._call_count + 1
        location = ""
        try:
            try:
                watchdog.current_call = call_id
                result = function(argument)
            finally:
                watchdog.current_call = 0
        except CallTimeout as error:
            location = describe_exception(error).removeprefix(CallTimeout.__name__)
        if watchdog.timed_out_call == call_id:
            remedy = f"if it needs longer, raise {format_option('timeout')}"
            raise ProtocolError(f"{operation} did not return within {timeout:g} s{location}; {remedy}")
        return result

    def _make_moves(self, horizon: int) -> None:
        # Local variables are faster than attributes in this loop.
        select = self._policy.select
        observe = self._policy.observe
        skip_ahead = self._skip_ahead
        can_stop = self._can_stop
        use_control = self._use_control
        samplers = self._samplers
        use_counts = self.use_counts
        control_count = self._control_count

        remaining = horizon - self.step_count
        for noise in islice(self._noise, min(remaining, _MAX_MOVES_PER_CALL)):
            if skip_ahead and (skipped := skip_ahead(remaining, use_control)):
                remaining -= skipped
            else:
                control = select()
                if control.__class__ is not int or not 0 <= control < control_count:
                    control = self._validate_control(control, "select() returned")
                observe(control, samplers[control](noise))
                use_counts[control] += 1
                remaining -= 1
            if (can_stop and self._poll_answer()) or remaining <= 0:
                break
        if remaining < 0 or remaining != horizon - self.step_count:
            raise ProtocolError("skip_ahead must return the number of steps that it took, and keep to its limit")

    def _poll_answer(self) -> bool:
        """Return whether the policy stops, and if so set ``answer``."""
        should_stop = self._policy.should_stop()
        if not isinstance(should_stop, int | np.bool_):
            raise ProtocolError(f"should_stop() returned {format_value(should_stop)}, not True or False")
        if not should_stop:
            return False
        recommendation = self._policy.recommend()
        is_list = isinstance(recommendation, Iterable) and not isinstance(recommendation, str)
        controls = recommendation if is_list and getattr(recommendation, "ndim", None) != 0 else [recommendation]
        self.answer = [self._validate_control(control, "recommend() gave") for control in controls]
        return True

    def sample_draws(self, controls: tuple[int, ...], weights: tuple[float, ...], draw_count: int) -> Indices:
        """Sample pairs of a control and a state in advance, as the scheme's ``DrawSource``."""
        self._draw_buffer = self._get_draw_buffer(controls, weights)
        return self._draw_buffer.peek_draws(draw_count)

    def record_uses(self, control: int, times: int) -> None:
        """Count the draws of ``control`` that the scheme has accepted."""
        self._draw_buffer.position += times
        self.use_counts[control] += times

    def _use_control(self, control: int, times: int) -> Any:
        if control.__class__ is not int or not 0 <= control < self._control_count:
            control = self._validate_control(control, "skip_ahead used")
        state_counts = self._count_samplers[control](times)
        self.use_counts[control] += index(times)
        return state_counts

    def _validate_control(self, control: Any, message_prefix: str) -> int:
        """Return ``control`` as an ``int``; raise ``ProtocolError`` unless it is a valid index."""
        with suppress(TypeError):
            if not isinstance(control, bool) and 0 <= index(control) < self._control_count:
                return index(control)
        raise ProtocolError(
            f"{message_prefix} {format_value(control)}, not a control's index from 0 to {self._control_count - 1}"
        )


@contextmanager
def seed_global_generators(seed: int) -> Iterator[None]:
    """Seed ``random`` and ``numpy.random`` for a policy that draws from them, and restore both on exit."""
    python_state = global_random.getstate()
    numpy_state = np.random.get_state()
    global_random.seed(seed)
    np.random.seed(seed + 1)
    try:
        yield
    finally:
        global_random.setstate(python_state)
        np.random.set_state(numpy_state)
