"""Read a Parquet file as a table. A log is read in batches, and only its declared columns."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from ata_verify.conversion import fields
from ata_verify.errors import InputError, format_value
from ata_verify.io.tables.sources import FRAME_BATCH_ROWS, FrameSource


class ParquetSource(FrameSource):
    """An open Parquet file. An index that pandas has stored is restored."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(None, "a Parquet table")
        with _report_errors():
            from pyarrow import parquet

            self._file = parquet.ParquetFile(file)

    def read_frame(self) -> Any:
        metadata = self._file.metadata
        fields.require_within_limit(metadata.num_rows, fields.MAX_PARAMETERS, "rows")
        fields.require_within_limit(metadata.num_rows * metadata.num_columns, fields.MAX_ENTRIES, "numbers")
        with _report_errors():
            return self._file.read().to_pandas()

    def _iterate_batches(self, labels: list[str] | None) -> Iterator[Any]:
        names = self._file.schema_arrow.names
        # The first column may name a row of totals.
        columns = list(dict.fromkeys([names[0], *labels])) if labels and set(labels) <= set(names) else None
        with _report_errors():
            for batch in self._file.iter_batches(FRAME_BATCH_ROWS, columns=columns, use_pandas_metadata=True):
                yield batch.to_pandas()


@contextmanager
def _report_errors() -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"this is not a readable Parquet file ({format_value(error)}); save it again") from None
