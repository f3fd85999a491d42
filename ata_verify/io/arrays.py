"""Parse NumPy's ``.npy`` and ``.npz`` formats, without ever unpickling."""

import io
import math
import zlib
from typing import Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from ata_verify.caller_syntax import format_option
from ata_verify.conversion import fields
from ata_verify.errors import InputError, format_value, suggest_name
from ata_verify.files import MAX_BYTES
from ata_verify.formatting import format_list
from ata_verify.model.instance_conversion import KEYS

_KEY_BY_ARRAY_NAME = {key: key for key in KEYS if key != "parameters"} | {"theta": "coefficients"}


def parse_npy(data: bytes) -> NDArray[Any]:
    """Return the real array in ``data``, with two or three dimensions."""
    # The header is validated first, so that an excessive size is rejected before any memory is allocated.
    shape, dtype = _parse_header(data)
    if dtype.kind not in "fiub":
        kind = "pickled Python objects, which are never loaded" if dtype.hasobject else f"{format_value(dtype)} values"
        raise InputError(f"the array contains {kind}; save real numbers: numpy.save(path, array.astype(float))")
    if not 1 <= len(shape) <= 3 or min(shape) < 1:
        raise InputError(
            f"the array's shape is {format_value(shape)}; expected parameters × controls, "
            "or parameters × controls × states"
        )
    fields.require_within_limit(math.prod(shape), fields.MAX_ENTRIES, "numbers")
    array = np.atleast_2d(_read_array(data))
    return array.astype(np.int8) if dtype.kind == "b" else array


def parse_npz(data: bytes, name: str | None) -> dict[str, Any]:
    """Return the instance keys in an archive. Its array of means is ``name``, or else the only one that is no key."""
    members = _extract_members(data)
    if name is not None and name not in members:
        raise InputError(f"there is no array {format_value(name)}; {suggest_name(name, members)}")
    key_names = {member: _KEY_BY_ARRAY_NAME[member] for member in members if member in _KEY_BY_ARRAY_NAME}
    if "features" not in members:
        key_names.pop("theta", None)
    key_names.pop(name or "", None)
    table_names = [name] if name is not None else [member for member in members if member not in key_names]
    if len(table_names) > 1:
        listed_names = format_list(list(map(format_value, table_names)))
        raise InputError(f"there are several arrays ({listed_names}); choose the means with {format_option('sheet')}")
    if len(set(key_names.values())) < len(key_names):
        raise InputError("the arrays 'theta' and 'coefficients' have the same meaning; keep one")
    document = {key: _parse_field(members[member], member) for member, key in key_names.items()}
    return document | {"parameters": parse_npy(members[table_names[0]])} if table_names else document


def _extract_members(data: bytes) -> dict[str, bytes]:
    import zipfile

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"the arrays are larger than the limit of {MAX_BYTES >> 20} MiB")
            return {name.removesuffix(".npy"): archive.read(name) for name in archive.namelist()}
    except zipfile.BadZipFile, zlib.error, EOFError, RuntimeError:
        raise InputError("this is not a readable .npz file; write one with numpy.savez") from None


def _parse_field(data: bytes, name: str) -> Any:
    """Return an array that is an instance key: text as strings, and numbers with their dtype."""
    shape, dtype = _parse_header(data)
    if dtype.kind not in "fiuU":
        raise InputError(f"the array {format_value(name)} contains neither numbers nor text; it is never unpickled")
    fields.require_within_limit(math.prod(shape), fields.MAX_ENTRIES, f"entries in {format_value(name)}")
    array = _read_array(data)
    return array.tolist() if dtype.kind == "U" else array[()]


def _read_array(data: bytes) -> NDArray[Any]:
    try:
        return npy_format.read_array(io.BytesIO(data), allow_pickle=False)
    except ValueError:
        raise InputError("the file is truncated or corrupt; save it again") from None


def _parse_header(data: bytes) -> tuple[tuple[int, ...], np.dtype[Any]]:
    stream = io.BytesIO(data)
    try:
        major_version, _ = npy_format.read_magic(stream)
        read_header = npy_format.read_array_header_1_0 if major_version == 1 else npy_format.read_array_header_2_0
        shape, _, dtype = read_header(stream)
    except Exception:  # NumPy propagates the errors of Python's own parser.
        raise InputError("this is not a .npy file; write one with numpy.save") from None
    return shape, dtype
