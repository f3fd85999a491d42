"""Replay tokens: a failing case encoded as one word, from which the same run can be repeated."""

import base64
import json
import zlib
from itertools import chain
from typing import Any

from ata_verify.caller_syntax import format_option
from ata_verify.conformance.histories import Case, Script
from ata_verify.conversion.scalars import format_literal, parse_integer, parse_rational
from ata_verify.errors import InputError, format_value
from ata_verify.io.loader import build_instance
from ata_verify.model.instance import Instance

MAX_SEED = 2**64 - 1
_PREFIX = "r1"
_MAX_DECOMPRESSED_BYTES = 2**24
_MAX_INSTANCE_ENTRIES = 400  # A larger instance would not fit on a command line, and is given beside the token.


def encode_token(seed: int, instance: Instance | None, case: Case | None = None) -> str:
    """Return the token of one scripted ``case`` or, without one, of the whole test with this ``seed``."""
    content: dict[str, Any] = {"seed": seed}
    if instance and instance.law_index.size <= _MAX_INSTANCE_ENTRIES:
        content["instance"] = instance.to_dict()
    if case and isinstance(case.history, Script):
        content |= {"tapes": case.history.sequences, "length": case.history.length, "p": case.exponent}
        content |= {"epsilon": list(map(format_literal, case.epsilon))} if case.epsilon else {}
    compressed = zlib.compress(json.dumps(content, separators=(",", ":")).encode(), 9)
    return _PREFIX + base64.urlsafe_b64encode(compressed).decode().rstrip("=")


def decode_token(token: str, instance: Instance | None) -> tuple[int, Instance | None, Case | None]:
    """Return the seed, instance and case in ``token``. ``instance`` is used if the token contains none."""
    try:
        compressed = base64.urlsafe_b64decode("".join(token.split()).removeprefix(_PREFIX) + "===")
        decompressor = zlib.decompressobj()
        content = json.loads(decompressor.decompress(compressed, _MAX_DECOMPRESSED_BYTES))
        seed = parse_integer(content["seed"], "seed", minimum=0, maximum=MAX_SEED)
        instance = build_instance(content["instance"]) if "instance" in content else instance
        if not decompressor.eof:
            raise ValueError
        case = _parse_case(content, seed, instance) if "tapes" in content and instance else None
    except ValueError, TypeError, KeyError, AttributeError, RecursionError, zlib.error:
        reason = f"{format_value(token)} is not a token from a report; copy all of it"
        raise InputError(reason, parameter="replay") from None
    if "tapes" in content and not case:
        reason = f"the instance was too large to store in this token; add {format_option('instance')}"
        raise InputError(reason, parameter="replay")
    return seed, instance, case


def _parse_case(content: dict[str, Any], seed: int, instance: Instance) -> Case:
    """Return the case in a decoded token. Raise ``ValueError`` if it does not match ``instance``."""
    sequences = tuple(map(tuple, content["tapes"]))
    epsilon = tuple(map(parse_rational, content["epsilon"])) if "epsilon" in content else None
    control_count = len(instance.controls)
    if len(sequences) != control_count or (epsilon and len(epsilon) != control_count):
        raise ValueError
    for state in chain.from_iterable(sequences):
        if not instance.states:
            parse_rational(state)
        elif type(state) is not int or not 0 <= state < len(instance.states):
            raise ValueError
    length = parse_integer(content["length"], "length", minimum=0, maximum=sum(map(len, sequences)))
    return Case(instance, Script(sequences, length), seed, epsilon, float(content["p"]))
