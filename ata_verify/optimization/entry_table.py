"""The interface through which a covering program reads the entries of its matrix."""

from collections.abc import Mapping
from typing import Protocol

from ata_verify.arithmetic.array_types import Floats, Indices
from ata_verify.arithmetic.log_sum import LogSum
from ata_verify.arithmetic.precision import Number


class EntryTable(Protocol):
    """Non-negative numbers, indexed by non-negative integer keys, as floats, enclosures and exact values."""

    @property
    def has_rational_entries(self) -> bool:
        """Whether every finite entry is rational, so that the enclosures are ``fmpq`` instead of ``arb``."""

    def get_entry_floats(self, keys: Indices) -> Floats:
        """Return the entries within ``RELATIVE_ERROR``. 0 and inf are exact, and NaN marks a value out of range."""

    def get_entry_float_pairs(self, keys: Indices, max_error: float) -> Floats:
        """Return a row (high, low) for each key, or NaN. The relative ``max_error`` is ``CONVERSION_ERROR`` or more."""

    def get_entry_enclosures(self, bits: int) -> Mapping[int, Number]:
        """Return a mapping from each key to its entry, with at least ``bits`` correct bits."""

    def get_exact_entry(self, key: int) -> LogSum | None:
        """Return the exact entry, or None if it is infinite."""

    def format_entry(self, key: int) -> str:
        """Format a finite entry as text that SymPy parses."""
