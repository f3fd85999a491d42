"""Parse TOML, delegating the numeric arrays of a large file to the JSON parser.

tomllib is written in Python, and is several times slower than ``json`` on numbers. A numeric array has the same syntax
in both formats, so each is replaced with a placeholder float, which tomllib's ``parse_float`` hook maps back.
"""

import json
import re
import tomllib
from contextlib import suppress
from typing import Any

_MIN_LARGE_LENGTH = 20_000
_PLACEHOLDER_PREFIX = "0.0_0e0_0_"  # With digits appended, a valid TOML float that no real file contains.
_JSON_DECODER = json.JSONDecoder(parse_float=str)
_TRAILING_COMMA = re.compile(r",\s*\]")
_ARRAY_CHARACTERS = r'-+0-9.eE,"/ \t\[\]'
_ARRAY_AFTER_KEY = re.compile(
    rf'^(?P<prefix>[ \t]*(?:[\w-]+|"[^"\\\n]*")[ \t]*=[ \t]*)'
    rf"(?P<array>\[[{_ARRAY_CHARACTERS}\r\n]*\])(?=[ \t\r]*(?:#|$))",
    re.MULTILINE,
)
_ARRAY_AS_ITEM = re.compile(
    rf"^(?P<prefix>[ \t]*)(?P<array>\[[{_ARRAY_CHARACTERS}]*\])(?=,[ \t\r]*(?:#|$))", re.MULTILINE
)


def parse_toml(text: str) -> dict[str, Any]:
    """Parse ``text``, keeping each float as the string that was written."""
    arrays: dict[str, tuple[Any, ...]] = {}

    def extract_array(match: re.Match[str]) -> str:
        try:
            items = _JSON_DECODER.decode(_TRAILING_COMMA.sub("]", match["array"]))
        except ValueError:
            return match[0]
        placeholder = f"{_PLACEHOLDER_PREFIX}{len(arrays)}"
        arrays[placeholder] = tuple(items)  # tomllib rejects a list from parse_float.
        return match["prefix"] + placeholder

    def parse_float(literal: str) -> Any:
        return arrays.get(literal, literal.replace("_", ""))

    # A line inside a multi-line string could look like an array.
    if len(text) > _MIN_LARGE_LENGTH and not any(token in text for token in (_PLACEHOLDER_PREFIX, '"""', "'''")):
        skeleton = _ARRAY_AS_ITEM.sub(extract_array, _ARRAY_AFTER_KEY.sub(extract_array, text))
        with suppress(ValueError):  # Parse the original text below, so that the error refers to it.
            return tomllib.loads(skeleton, parse_float=parse_float)
    return tomllib.loads(text, parse_float=parse_float)
