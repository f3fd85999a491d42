"""Translate the Python API's keywords and functions into flags and commands, for messages."""

import argparse
import shlex
from collections.abc import Mapping

from ata_verify.errors import InputError

# Any other keyword is its own flag, with hyphens for underscores.
_FLAG_NAMES = {"parameters": "theta", "around": "theta", "methods": "method", "policies": "policy", "options": "option"}
_COMMANDS = {"solve": "bound --json", "solve_horizon": "bound --horizon N --budget G", "formulas": "formula"}


def format_command(function_name: str) -> str:
    """Format the command that is equivalent to a function. This is installed as ``errors.function_formatter``."""
    return f"ata-verify {_COMMANDS.get(function_name, function_name)}"


def format_flag(keyword: str, value: object = ...) -> str:
    """Format ``keyword=value`` as shell words. The command line installs this as ``errors.option_formatter``.

    >>> format_flag("as_written", True), format_flag("header", False), format_flag("max_hours")
    ('--as-written', '--no-header', '--max-hours')
    >>> print(format_flag("parameters", ["low noise", "-a"]), format_flag("set", {"eps": "1/100"}))
    --theta 'low noise' --theta=-a --set eps=1/100
    >>> format_flag("names", 2), format_flag("quotient", True), format_flag("rewards", [0, 1])
    ('--name-columns 2', '--view quotient', '--rewards 0,1')
    """
    name = _FLAG_NAMES.get(keyword, keyword).replace("_", "-")
    if keyword == "quotient":
        return "--view quotient" if value else "--view full"
    if value is ... or value is True:
        return f"--{name}"
    if value is False:
        return f"--no-{name}"
    if keyword == "names":
        name = "name-columns"
    # With "=", a value that starts with a hyphen is not parsed as a flag.
    return " ".join(
        f"--{name}{'=' if text.startswith('-') else ' '}{shlex.quote(text)}" for text in _format_values(keyword, value)
    )


def _format_values(keyword: str, value: object) -> list[str]:
    """Return one string for each occurrence of the flag."""
    if isinstance(value, Mapping):
        return [f"{key}={item}" for key, item in value.items()]
    if isinstance(value, list | tuple):
        items = [str(item) for item in value]
        return items if keyword in _FLAG_NAMES else [",".join(items)]
    return [str(value)]


def format_input_error(error: InputError, arguments: argparse.Namespace) -> str:
    """Format ``error`` with its parameter written as a flag, unless the parameter is a key in a file."""
    keyword = error.parameter
    if keyword is None or not hasattr(arguments, destination := _FLAG_NAMES.get(keyword, keyword)):
        return str(error)
    value = getattr(arguments, destination)
    if keyword == "parameters":  # Both the table of an instance, and the selection that --theta makes.
        is_flag = value is not None and error.location is None
    else:
        is_flag = value is not None or error.location is None
    if not is_flag:
        return str(error)
    flag = "--name-columns" if keyword == "names" and type(value) is int else format_flag(keyword)
    return str(InputError(error.reason, parameter=flag, location=error.location))
