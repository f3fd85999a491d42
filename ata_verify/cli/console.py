"""Exit statuses, diagnostics, JSON output and progress bars, shared by every command."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import IntEnum
from itertools import groupby
from typing import Any, Protocol

from ata_verify.formatting import escape_control_characters

_MIN_CACHED_TUPLE_LENGTH = 64
_MAX_CACHED_TUPLES = 1000
_PROGRESS_INTERVAL = 0.5  # Seconds before a progress bar appears, and between its updates.
_PROGRESS_FORMAT = "{desc}: {percentage:3.0f}% {bar:30} {remaining} left"


class ExitStatus(IntEnum):
    """The exit status of a command. The last two follow the shell's convention, 128 plus the signal number."""

    HOLDS = 0
    REFUTED = 1
    BAD_INPUT = 2
    UNDECIDED = 3
    INTERNAL_ERROR = 4
    INTERRUPTED = 130
    BROKEN_PIPE = 141


class _Serializable(Protocol):
    def to_dict(self) -> Mapping[str, Any]: ...


def escape_lines(text: str) -> str:
    """Escape the control characters of ``text`` other than newlines."""
    return "\n".join(map(escape_control_characters, text.split("\n")))


def print_diagnostic(message: str) -> None:
    """Print ``message`` to standard error, escaping control characters other than newlines."""
    print(escape_lines(message), file=sys.stderr)


def print_json(document: Mapping[str, Any]) -> None:
    """Print ``document`` as strict JSON. A value that is an iterator is streamed as an array."""
    encode = json.JSONEncoder(allow_nan=False).encode
    write = sys.stdout.write
    write("{")
    for key_index, (key, value) in enumerate(document.items()):
        separator = ", " if key_index else ""
        write(f"{separator}{encode(key)}: ")
        if isinstance(value, Iterator):
            write("[")
            for item_index, text in enumerate(_encode_items(value, encode)):
                write(f", {text}" if item_index else text)
            write("]")
        else:
            write(encode(value))
    write("}\n")


def print_result[Result: _Serializable](result: Result, format_text: Callable[[Result], str], *, as_json: bool) -> None:
    """Print ``result.to_dict()`` as JSON, or else ``format_text(result)``."""
    if as_json:
        print_json(result.to_dict())
    else:
        print(format_text(result))


def _encode_items(items: Iterator[Any], encode: Callable[[Any], str]) -> Iterator[str]:
    """Encode each item. A long tuple that several items share, such as a set B, is encoded once."""
    # An entry keeps its tuple alive, so that the id stays unique.
    texts_by_id: dict[int, tuple[tuple[Any, ...], str]] = {}
    for item in items:
        if not isinstance(item, dict):
            yield encode(item)
            continue
        fields = []
        for is_long, run in groupby(item.items(), key=lambda field: _is_long_tuple(field[1])):
            if not is_long:
                fields.append(encode(dict(run))[1:-1])
                continue
            if len(texts_by_id) > _MAX_CACHED_TUPLES:
                texts_by_id.clear()
            for key, value in run:
                if id(value) not in texts_by_id:
                    texts_by_id[id(value)] = value, encode(value)
                fields.append(f"{encode(key)}: {texts_by_id[id(value)][1]}")
        yield f"{{{', '.join(fields)}}}"


def _is_long_tuple(value: object) -> bool:
    return isinstance(value, tuple) and len(value) >= _MIN_CACHED_TUPLE_LENGTH


@contextmanager
def show_progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield ``update(done, total)``. A bar appears after a delay, and only if standard error is a terminal."""
    is_terminal = sys.stderr.isatty()
    start_time = time.monotonic()
    bar: Any = None

    def update(done: int, total: int) -> None:
        nonlocal bar
        if bar is not None:
            bar.total = total
            bar.update(done - bar.n)
        elif is_terminal and time.monotonic() - start_time > _PROGRESS_INTERVAL and done < total:
            from tqdm import tqdm

            bar = tqdm(
                desc=description,
                initial=done,
                total=total,
                mininterval=_PROGRESS_INTERVAL,
                leave=False,
                bar_format=_PROGRESS_FORMAT,
            )

    try:
        yield update
    finally:
        if bar is not None:
            bar.close()
