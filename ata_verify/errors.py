"""The package's exceptions, and helpers for formatting their messages."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import chain, islice

MAX_DEPTH = 100  # Levels of nesting in any input. Python's own limit varies with the version and the stack size.
_CONTAINERS = (list, tuple, set, frozenset, dict)
_MAX_COMPARED_NAMES = 5000
_MAX_COMPARED_LENGTH = 200
_MAX_LISTED_NAMES = 14


class InputError(ValueError):
    """Invalid input. The message names the location, the value and the remedy.

    Parameters
    ----------
    reason : str
        What is wrong, and how to correct it.
    parameter : str, optional
        The keyword or instance key that has the invalid value. It precedes ``reason`` in the message.
    location : str, optional
        The file, or the part of one, that was being read. It precedes ``parameter`` in the message.

    Examples
    --------
    >>> print(InputError("must be above 0", parameter="variance").with_location("arms.toml"))
    arms.toml: variance: must be above 0
    """

    def __init__(self, reason: str, *, parameter: str | None = None, location: str | None = None) -> None:
        super().__init__(": ".join(part for part in (location, parameter, reason) if part))
        self.reason = reason
        self.parameter = parameter
        self.location = location

    def with_location(self, location: object) -> InputError:
        """Return a copy whose message starts with ``location``, and that keeps ``parameter``."""
        full_location = f"{location}: {self.location}" if self.location else str(location)
        return InputError(self.reason, parameter=self.parameter, location=full_location)


class Undecided(ArithmeticError):
    """Exact arithmetic reached its limit before it could prove an answer.

    Parameters
    ----------
    reason : str
        What could not be decided, and which limit was reached.
    """

    def __init__(self, reason: str) -> None:
        super().__init__(reason)


def exceeds_max_depth(value: object) -> bool:
    """Return whether ``value`` nests containers deeper than ``MAX_DEPTH``, as a self-referential one does."""
    items: Iterable[object] = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = {id(item): item for item in items if isinstance(item, _CONTAINERS)}.values()
        if not containers:
            return False
        items = chain.from_iterable(
            chain(item, item.values()) if isinstance(item, dict) else item for item in containers
        )
    return True


def format_value(value: object, width: int = 60) -> str:
    """Format a user's value for a message, in at most ``width`` characters and without control characters."""
    if exceeds_max_depth(value):
        return f"a value nested past the limit of {MAX_DEPTH} levels"
    try:
        text = repr(value) if isinstance(value, str) else str(value)
    except ValueError, RecursionError:  # An integer with too many digits, or a deeply nested object of another type.
        return "a very long value"
    text = text if text.isprintable() else repr(text)[1:-1]
    return text if len(text) <= width else text[: width - 3] + "..."


def suggest_name(word: object, known: Iterable[str]) -> str:
    """Suggest a replacement for an unknown name: the closest ``known`` name, or else the first few."""
    names = list(islice(known, _MAX_COMPARED_NAMES))
    text = word if isinstance(word, str) else format_value(word)
    if matches := get_close_matches(text[:_MAX_COMPARED_LENGTH].lower(), names, n=1):
        return f"did you mean {format_value(matches[0])}?"
    listed_names = [format_value(name) for name in names[:_MAX_LISTED_NAMES]]
    if len(names) > _MAX_LISTED_NAMES:
        listed_names.append("...")
    return "choose from " + ", ".join(listed_names)
