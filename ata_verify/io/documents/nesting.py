"""Limit the nesting depth of TOML and JSON text before it is parsed."""

import re

import numpy as np

from ata_verify.errors import MAX_DEPTH, InputError

# Closing quotes are optional, so that an unterminated string is scanned only once.
_JSON_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_TOML_STRING_OR_COMMENT = "|".join(
    (
        r'"""(?:[^"\\]++|\\[\s\S]|"(?!""))*+"{0,5}',
        r"'''(?:[^']++|'(?!''))*+'{0,5}",
        _JSON_STRING,
        r"'[^'\n]*+'?",
        r"#[^\n]*+",
    )
)
_DEEP_KEY = rf"(?:\.[ \t]*+[\w-]++[ \t]*+){{{MAX_DEPTH}}}"
_NOT_PUNCTUATION = bytes(set(range(256)) - set(b"[]{}.,=\n"))
_NOT_BRACKET_OR_QUOTE = bytes(set(range(256)) - set(b'[]{}"'))
TOO_DEEP_MESSAGE = (
    f"lists or tables are nested too deeply, past the limit of {MAX_DEPTH} levels; check that each bracket is closed"
)


def check_text_depth(text: str, is_json: bool) -> None:
    """Reject brackets or dotted keys nested past ``MAX_DEPTH``, before a recursive parser reads ``text``."""
    if is_json and "\\" not in text:
        # Matching each quoted fraction costs more than parsing it. Removing adjacent quotes keeps their parity.
        text = text.encode(errors="replace").translate(None, _NOT_BRACKET_OR_QUOTE).replace(b'""', b"").decode()
    code = re.sub(_JSON_STRING if is_json else _TOML_STRING_OR_COMMENT, "_", text)
    punctuation = code.encode(errors="replace").translate(None, _NOT_PUNCTUATION)
    brackets = np.frombuffer(punctuation.translate(None, b".,=\n"), dtype=np.uint8)
    is_opening = (brackets == ord("[")) | (brackets == ord("{"))
    depths = np.cumsum(np.where(is_opening, np.int8(1), np.int8(-1)), dtype=np.int32)
    has_deep_key = b"." * MAX_DEPTH in punctuation and re.search(_DEEP_KEY, code)
    if depths.max(initial=0) > MAX_DEPTH or has_deep_key:
        raise InputError(TOO_DEEP_MESSAGE)
