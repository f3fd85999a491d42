"""The ``PolicyRunner`` base class: one interface to any policy, which reports misbehaviour as ``ProtocolError``."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from math import nan
from numbers import Integral
from time import monotonic
from types import TracebackType
from typing import Any, Self

from ata_verify.conformance.monitor import ProtocolError
from ata_verify.errors import format_value
from ata_verify.policies.loading import describe_exception
from ata_verify.policies.protocol import Task
from ata_verify.policies.watchdog import DEFAULT_TIMEOUT, CallTimeout, Watchdog, compute_startup_timeout

EXPOSED_NAMES = ("indices", "probabilities")


@dataclass
class CallTimer:
    """The total wall time of the calls into a policy. The runners of one test share it."""

    seconds: float = 0.0


class PolicyRunner(ABC):
    """A context manager. ``start`` begins a run; then ``select`` and ``observe`` alternate."""

    survives_errors = False
    """Whether another run can start after an exception or an invalid control."""

    has_started = False
    """Whether the policy has been loaded, which can take much longer than a run."""

    exposed_names: Collection[str] = ()
    """Those of ``EXPOSED_NAMES`` that the policy offers with its latest choice."""

    def __init__(self, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.call_timer = CallTimer()
        self._timeout = timeout
        self._watchdog = Watchdog(timeout, self._terminate)
        self._call_count = 0
        self._control_count = 0

    def __enter__(self) -> Self:
        self._watchdog.__enter__()
        return self

    def __exit__(self, error_type: object, error: object, traceback: TracebackType | None) -> None:
        try:
            self._terminate()
        finally:
            self._watchdog.__exit__(error_type, error, traceback)

    def _terminate(self) -> None:  # noqa: B027 - a Python policy has nothing to end.
        """Stop any process that was started. The watchdog also calls this, from its own thread."""

    def finish(self) -> None:  # noqa: B027
        """End the test, and raise any ``ProtocolError`` that is detectable only then."""

    def _call_with_timeout(self, operation: str, function: Callable[..., Any], *arguments: Any) -> Any:
        watchdog = self._watchdog
        self._call_count = call_id = self._call_count + 1
        start_time = monotonic()
        try:
            try:
                watchdog.current_call = call_id
                result = function(*arguments)
            finally:
                watchdog.current_call = 0
                self.call_timer.seconds += monotonic() - start_time
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            if watchdog.timed_out_call != call_id:
                raise self._wrap_exception(operation, error) from error
            location = (
                describe_exception(error).removeprefix(CallTimeout.__name__) if isinstance(error, CallTimeout) else ""
            )
            raise self._create_timeout_error(operation, location) from None
        if watchdog.timed_out_call == call_id:
            raise self._create_timeout_error(operation)
        return result

    def _call_with_startup_timeout(self, operation: str, function: Callable[..., Any], *arguments: Any) -> Any:
        self._watchdog.timeout = compute_startup_timeout(self._timeout)
        try:
            return self._call_with_timeout(operation, function, *arguments)
        finally:
            self.has_started = True
            self._watchdog.timeout = self._timeout

    def _create_timeout_error(self, operation: str, location: str = "") -> ProtocolError:
        return ProtocolError("hang", f"{operation} did not return within {self._watchdog.timeout:g} s{location}")

    @abstractmethod
    def _wrap_exception(self, operation: str, error: BaseException) -> BaseException:
        """Return the exception to raise when ``operation`` has raised ``error``."""

    def _validate_control(self, control: Any, operation: str = "select") -> int:
        if type(control) is not int and (isinstance(control, bool) or not isinstance(control, Integral)):
            kind = type(control).__name__
            reason = f"{operation} returned {format_value(control)} ({kind}), not a control's index"
            raise ProtocolError("control", reason)
        if not 0 <= int(control) < self._control_count:
            reason = (
                f"{operation} returned {format_value(control)}, but the controls are 0 to {self._control_count - 1}"
            )
            raise ProtocolError("control", reason)
        return int(control)

    def _validate_recommendation(self, recommendation: Any) -> int:
        is_singleton = isinstance(recommendation, list | tuple) and len(recommendation) == 1
        return self._validate_control(recommendation[0] if is_singleton else recommendation, "recommend")

    def _validate_exposed_values(self, name: str, values: Any) -> list[float]:
        """Return one float for each control, from a sequence or from a mapping by index. ``None`` becomes NaN."""
        try:
            entries = [values[u] for u in range(len(values))] if isinstance(values, Mapping) else list(values)
            if len(entries) == self._control_count and not isinstance(values, str):
                return [nan if entry is None else float(entry) for entry in entries]
        except TypeError, ValueError, KeyError, OverflowError:
            pass
        reason = (
            f"the policy's {name} are {format_value(values)}, not one number for each of {self._control_count} controls"
        )
        raise ProtocolError("output", reason)

    @abstractmethod
    def start(self, task: Task, declarable_options: Sequence[str]) -> dict[str, Any]:
        """Begin a run, and return the constants that the policy declares."""

    @abstractmethod
    def select(self) -> int:
        """Return the policy's next control."""

    @abstractmethod
    def observe(self, control: int, state: Any) -> None:
        """Tell the policy that ``control`` produced ``state``."""

    @abstractmethod
    def get_exposed_values(self, name: str) -> list[float] | None:
        """Return the values behind the latest choice, if there are any, for a ``name`` in ``exposed_names``."""

    @abstractmethod
    def get_recommendation(self) -> int | None:
        """Return the control that the policy recommends if it stops now, and ``None`` if it continues."""
