"""Options and calls as the caller would type them, for messages: in Python syntax, or as flags and commands."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from functools import partial
from typing import Any


def _format_keyword(name: str, value: object) -> str:
    if value is ...:
        return f"{name}="
    return f'{name}="{value}"' if isinstance(value, str) else f"{name}={value}"


option_formatter: ContextVar[Callable[[str, object], str]] = ContextVar("option_formatter", default=_format_keyword)
"""The function behind ``format_option``. The command line installs one that formats flags."""


def format_option(name: str, value: object = ...) -> str:
    """Format an option for a message as the caller would type it: as a keyword, or on the command line as a flag.

    >>> format_option("as_written", True), format_option("decimal", "comma"), format_option("horizon")
    ('as_written=True', 'decimal="comma"', 'horizon=')
    """
    return option_formatter.get()(name, value)


function_formatter: ContextVar[Callable[[str], str]] = ContextVar("function_formatter", default="av.{}".format)
"""The function behind ``format_function``. The command line installs one that formats commands."""


def format_function(name: str) -> str:
    """Format a function of the package for a message; on the command line, format the equivalent command.

    >>> format_function("solve_horizon")
    'av.solve_horizon'
    """
    return function_formatter.get()(name)


def _format_python_call(name: str, keywords: Mapping[str, object]) -> str:
    return f"av.{name}(instance, {', '.join(f'{keyword}={value!r}' for keyword, value in keywords.items())})"


call_formatter: ContextVar[Callable[[str, Mapping[str, object]], str]] = ContextVar(
    "call_formatter", default=_format_python_call
)
"""The function behind ``format_call``. The command line installs one that repeats the user's instance arguments."""


def format_call(name: str, **keywords: object) -> str:
    """Format a complete call on the current instance; on the command line, format a command that is ready to paste.

    >>> format_call("solve_horizon", horizon="1e9")
    "av.solve_horizon(instance, horizon='1e9')"
    """
    return call_formatter.get()(name, keywords)


def bind_option_formatter[Item, Result](function: Callable[[Item], Result]) -> Callable[[Item], Result]:
    """Return a picklable ``function`` that uses the current ``option_formatter`` in any thread or process."""
    return partial(_call_with_formatter, option_formatter.get(), function)


def _call_with_formatter(formatter: Callable[[str, object], str], function: Callable[[Any], Any], item: Any) -> Any:
    with option_formatter.set(formatter):
        return function(item)
