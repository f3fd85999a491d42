"""An input file, read whole or streamed."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import BinaryIO

from ata_verify.caller_syntax import format_option
from ata_verify.errors import InputError
from ata_verify.files import PathLike, decode_text, get_stream_encoding, read_bytes

_BUFFER_BYTES = 2**20


@dataclass(frozen=True)
class InputFile:
    """A path, and the encoding of its text if the caller has stated one. A pipe can be read only once."""

    path: PathLike
    encoding: str | None = None

    def read_bytes(self) -> bytes:
        """Return the content, which must be within the size limit."""
        return read_bytes(self.path)

    def read_text(self) -> str:
        """Return the decoded content, which must be within the size limit."""
        if self.encoding is None:
            return decode_text(self.read_bytes())
        with _report_decoding_errors():
            return self.read_bytes().decode(self.encoding).removeprefix("\ufeff")

    @contextmanager
    def open_binary(self) -> Iterator[BinaryIO]:
        """Open the file, whatever its size."""
        try:
            with open(self.path, "rb", buffering=_BUFFER_BYTES) as file:
                yield file
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror}") from None

    @contextmanager
    def open_lines(self) -> Iterator[Iterator[str]]:
        """Stream the lines. By default the encoding is that of the first megabyte."""
        with self.open_binary() as file, _report_decoding_errors():
            assert isinstance(file, io.BufferedReader)
            stream = io.TextIOWrapper(file, self.encoding or get_stream_encoding(file.peek()))
            yield chain([stream.readline().removeprefix("\ufeff")], stream)


@contextmanager
def _report_decoding_errors() -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"cannot decode the text: {error}; state the right {format_option('encoding')}") from None
