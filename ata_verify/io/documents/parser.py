"""Parse TOML and JSON text into a document: a dict of instance keys. Decimals stay strings, exactly as written."""

import json
import re
import tomllib
from collections import Counter
from typing import Any

from ata_verify.errors import InputError, exceeds_max_depth, format_value
from ata_verify.io.documents.nesting import TOO_DEEP_MESSAGE, check_text_depth
from ata_verify.io.documents.toml_arrays import parse_toml

_DOTTED_KEY = re.compile(r"^[ \t]*((?!parameters\.|rewards\.)[\w-]+(?:\.[\w-]+)+)[ \t]*=", re.MULTILINE)
_MAX_INSPECTED_LENGTH = 300

# Common syntax errors, as patterns on the offending line. The first match gives the remedy.
_REMEDY_BY_PATTERN = {
    r"[\[,=:]\s*[\d.]+\s*/\s*\d": 'put a fraction in quotes, as in "1/3"',
    r"[\[,=:]\s*-?\.\d": "put a 0 before the decimal point",
    "[“”‘’]": "replace the curly quotes with straight ones",
    r",\s*,": "an entry is missing between two commas",
    r"(?a)^[^\"'=]*[^\w\s\"'=-][^\"'=]*=|^[^\"'=]*\w\s+\w[^\"'=]*=": "quote a name with spaces, signs or accents",
    r"=\s*\[?\s*[A-Za-z]": "put text in quotes",
}


def parse_document(text: str, is_json: bool) -> dict[str, Any]:
    """Return the instance keys that ``text`` states. A bare JSON list is the value of ``parameters``."""
    if "\n" not in text:  # The line endings of the classic Mac OS.
        text = text.replace("\r", "\n")
    check_text_depth(text, is_json)
    try:
        return _parse_json_document(text) if is_json else _parse_toml_document(text)
    except (json.JSONDecodeError, tomllib.TOMLDecodeError) as error:
        raise _build_syntax_error(error, text) from None
    except InputError:
        raise
    except ValueError:  # Python limits the digits of an integer.
        raise InputError("a number is too long") from None


def _parse_json_document(text: str) -> dict[str, Any]:
    document = json.loads(text, parse_float=str, parse_constant=str, object_pairs_hook=_build_unique_dict)
    if isinstance(document, list):
        return {"parameters": document}
    if not isinstance(document, dict):
        raise InputError('expected a list of rows, or an object with the keys "family" and "parameters"')
    return document


def _build_unique_dict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        key, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise InputError(f"the name {format_value(key)} is repeated; names must be unique")
    return result


def _parse_toml_document(text: str) -> dict[str, Any]:
    document = parse_toml(text)
    # The depths of dotted keys and inline tables add up, which the check on the text does not see.
    if "{" in text and any(map(exceeds_max_depth, document.values())):
        raise InputError(TOO_DEEP_MESSAGE)
    _reject_dotted_name(text, document)
    return document


def _reject_dotted_name(text: str, document: dict[str, Any]) -> None:
    """Raise ``InputError`` if a name such as ``eps0.1`` was parsed as a nested table."""
    tables = [table for table in document.values() if isinstance(table, dict)]
    match = any(dict in map(type, table.values()) for table in tables) and _DOTTED_KEY.search(text)
    if not match:
        return
    first_part = match[1].partition(".")[0]
    if any(isinstance(table.get(first_part), dict) for table in tables):
        line_number = text.count("\n", 0, match.start()) + 1
        raise InputError(f"line {line_number}: TOML splits {format_value(match[1])} at its dot; put the name in quotes")


def _build_syntax_error(error: ValueError, text: str) -> InputError:
    """Add the offending line and the probable remedy to a parser's error."""
    if match := re.search(r"line (\d+)", str(error)):
        line = text.split("\n")[int(match[1]) - 1]
    else:
        line = text.rstrip().rpartition("\n")[2]
    line = line.strip()[:_MAX_INSPECTED_LENGTH]
    message = f"{error}, in {format_value(line)}"
    remedy = _suggest_remedy(error, line, text)
    return InputError(f"{message}; {remedy}" if remedy else message)


def _suggest_remedy(error: ValueError, line: str, text: str) -> str | None:
    if _DOTTED_KEY.match(line):
        return "put a name with a dot in quotes"
    if re.search("overwrite|twice", str(error)):
        return "this name is repeated, and names must be unique"
    if "\xa0" in line:
        return "replace the no-break space with a plain one"
    if isinstance(error, json.JSONDecodeError):
        context_start = max(error.pos - 99, 0)
        if re.search(r",\s*[\]}]", text[context_start : context_start + 200]):
            return "JSON allows no comma before a closing bracket"
    return next((remedy for pattern, remedy in _REMEDY_BY_PATTERN.items() if re.search(pattern, line)), None)
