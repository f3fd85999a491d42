"""Run a policy in any language: a program that exchanges JSON lines on its standard input and output."""

import errno
import json
import os
import signal
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

from ata_verify.conformance.execution.base import EXPOSED_NAMES, PolicyRunner
from ata_verify.conformance.execution.command_lines import split_command
from ata_verify.conformance.monitor import ProtocolError
from ata_verify.errors import InputError, format_value
from ata_verify.policies.protocol import Task, TaskTables
from ata_verify.policies.watchdog import DEFAULT_TIMEOUT

PROTOCOL_VERSION = 1
_MAX_LINE_LENGTH = 2**26
_MAX_CACHED_REPLIES = 1000
_IS_POSIX = os.name == "posix"
_SELECT_MESSAGE = b'{"type": "select"}\n'
_SHOULD_STOP_MESSAGE = b'{"type": "should_stop"}\n'


def kill_process_group(process: subprocess.Popen[bytes]) -> None:
    """Kill ``process``, which was started in its own session, and all its descendants."""
    with suppress(ProcessLookupError, PermissionError):
        if _IS_POSIX:
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()


def _kill_group_after_exit(process: subprocess.Popen[bytes]) -> None:
    process.wait()
    kill_process_group(process)


def describe_exit_status(status: int) -> str:
    """Return how a process ended, given its return code."""
    return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"


def parse_command(command: str | Sequence[str]) -> list[str]:
    """Return the program and its arguments. A string is split by shell rules, but no shell runs."""
    try:
        arguments = split_command(command) if isinstance(command, str) else list(map(os.fspath, command))
    except (ValueError, TypeError) as error:
        raise InputError(f"command {format_value(command)}: {error}") from None
    if not arguments:
        raise InputError('the command is empty; write a program and its arguments, as in "node policy.js"')
    return arguments


def _format_fraction(value: Fraction) -> str:
    return f"{value.numerator}/{value.denominator}"


def _format_tables(tables: TaskTables) -> Any:
    """Return the tables by θ with each fraction as a string. They are large, and the same in every run."""
    fields = {"means": tables.means, "probabilities": tables.probabilities}
    return json.loads(json.dumps(fields, default=_format_fraction))


def encode_start_message(task: Task, with_constants: bool) -> bytes:
    """Return the line that begins a run."""
    fields = ["n_controls", "seed", "family", "means", "variance", "probabilities", "rewards"]
    if with_constants:
        fields += ["epsilon", "exponent", "alpha"]
    description = {name: getattr(task, name) for name in fields} | task.tables.get_or_build(_format_tables)
    if task.structure:
        constants = {name: value for name, value in vars(task.structure).items() if not name.startswith("_")}
        description |= {"structure": task.structure.name} | constants
    if task.goal.is_exploration:
        description |= {"goal": task.goal.name, "delta": task.delta}
    message = {"type": "start", "version": PROTOCOL_VERSION, "task": description}
    return json.dumps(message, default=_format_fraction).encode() + b"\n"


class SubprocessRunner(PolicyRunner):
    """Communicates with one process, which serves every run."""

    def __init__(self, command: str | Sequence[str], timeout: float = DEFAULT_TIMEOUT) -> None:
        super().__init__(timeout)
        self._arguments = parse_command(command)
        self._process: subprocess.Popen[bytes] | None = None
        self._pending_message = b""
        self._replies_by_line: dict[bytes, dict[str, Any]] = {}
        self._select_reply: dict[str, Any] = {}

    def _launch(self) -> None:
        try:
            self._process = process = subprocess.Popen(
                self._arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=_IS_POSIX
            )
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise InputError(f"cannot run {format_value(self._arguments[0], 200)}: {cause}") from None
        # A child that outlived the program would hold its output open, and a crash would look like a hang.
        threading.Thread(target=_kill_group_after_exit, args=[process], daemon=True).start()
        self._input: Any = process.stdin
        self._output: Any = process.stdout

    def _terminate(self) -> None:
        if self._process:
            kill_process_group(self._process)

    def __exit__(self, *details: Any) -> None:
        super().__exit__(*details)
        if self._process:
            self._process.wait()
            self._output.close()
            with suppress(OSError):
                self._input.close()

    def _wrap_exception(self, operation: str, error: BaseException) -> BaseException:
        return error

    def _create_timeout_error(self, operation: str, location: str = "") -> ProtocolError:
        fault = super()._create_timeout_error(operation)
        return ProtocolError(fault.clause, f"{fault.reason}; a program must end each reply with a newline and flush it")

    def _send_and_receive(self, message: bytes) -> bytes:
        try:
            self._input.write(self._pending_message + message)
            self._input.flush()
        except OSError as error:
            # If the program is gone, its last output is more informative than the closed pipe (EINVAL on Windows).
            if not isinstance(error, BrokenPipeError) and error.errno != errno.EINVAL:
                raise
        self._pending_message = b""
        while (line := self._output.readline(_MAX_LINE_LENGTH)).isspace():
            pass
        if not line and self._process:
            try:
                raise ProtocolError(
                    "exit", f"the program {describe_exit_status(self._process.wait(2))} when a reply was due"
                )
            except subprocess.TimeoutExpired:
                raise ProtocolError("exit", "the program closed its standard output when a reply was due") from None
        return bytes(line)

    def _parse_reply(self, line: bytes, key: str, example: str) -> dict[str, Any]:
        with suppress(ValueError, RecursionError):
            if isinstance(reply := json.loads(line), dict) and key in reply:
                return reply
        raise _create_output_error(line, f"where a reply such as {example} was due")

    def start(self, task: Task, declarable_options: Sequence[str]) -> dict[str, Any]:
        self._control_count = task.n_controls
        call = self._call_with_timeout if self._process else self._call_with_startup_timeout
        if not self._process:
            self._launch()
        line = call("start", self._send_and_receive, encode_start_message(task, bool(declarable_options)))
        reply = self._parse_reply(line, "version", f'{{"version": {PROTOCOL_VERSION}}}')
        if reply["version"] != PROTOCOL_VERSION:
            raise ProtocolError(
                "output", f"the program uses protocol version {format_value(reply['version'])}, not {PROTOCOL_VERSION}"
            )
        return {name: reply.get(name) for name in declarable_options}

    def select(self) -> int:
        line = self._call_with_timeout("select", self._send_and_receive, _SELECT_MESSAGE)
        if line not in self._replies_by_line:
            if len(self._replies_by_line) > _MAX_CACHED_REPLIES:
                self._replies_by_line.clear()
            self._replies_by_line[line] = self._parse_reply(line, "control", '{"control": 0}')
        self._select_reply = reply = self._replies_by_line[line]
        self.exposed_names = reply.keys() & EXPOSED_NAMES if len(reply) > 1 else ()
        return self._validate_control(reply["control"])

    def get_exposed_values(self, name: str) -> list[float] | None:
        values = self._select_reply[name]
        return None if values is None else self._validate_exposed_values(name, values)

    def get_recommendation(self) -> int | None:
        line = self._call_with_timeout("should_stop", self._send_and_receive, _SHOULD_STOP_MESSAGE)
        example = '{"stop": false} or {"stop": true, "recommendation": 0}'
        reply = self._parse_reply(line, "stop", example)
        if reply["stop"] is False:
            return None
        if reply["stop"] is not True or "recommendation" not in reply:
            raise _create_output_error(line, f"where a reply such as {example} was due")
        return self._validate_recommendation(reply["recommendation"])

    def observe(self, control: int, state: Any) -> None:
        # It needs no reply, so it is sent with the next message.
        self._pending_message = f'{{"type": "observe", "control": {control}, "state": {state}}}\n'.encode()

    def finish(self) -> None:
        if not self._process:
            return
        with suppress(OSError, subprocess.TimeoutExpired):
            self._input.close()
            self._process.wait(1)
        self._terminate()
        if rest := self._call_with_timeout("the end of input", self._output.read1, 4096).strip():
            raise _create_output_error(rest, "after its last reply")


def _create_output_error(line: bytes, context: str) -> ProtocolError:
    excerpt = format_value(line[:400].decode(errors="replace").strip(), 120)
    return ProtocolError("output", f"the program wrote {excerpt} {context}; send anything else to standard error")
