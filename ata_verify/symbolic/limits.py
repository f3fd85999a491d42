"""Size limits of symbolic results."""

from ata_verify.caller_syntax import format_option
from ata_verify.errors import InputError

MAX_PARAMETERS = 200  # In one call.
MAX_ENTRIES = 200_000
MAX_ENTRY_DEGREE = 32
MAX_ENTRY_TERMS = 200
MAX_DICTIONARY_ENTRY_TERMS = 800
MAX_CONDITION_TERMS = 20_000  # In all the entries of a simplex dictionary that the conditions constrain.
MAX_EXPANDED_TERMS = 500_000  # In one condition, after its divergences are expanded.
MAX_JSON_ALPHA_LENGTH = 200_000_000  # Characters, in one piece.
MAX_VERTICES = 500  # In one sweep.
SWEEP_WORK = 12_000_000  # Units of ``charge_work`` for the sweep of one parameter, at an effort of 1.
SWEEP_WORK_MULTIPLE = 10  # A whole call, at a point or along a sweep, has this many times ``SWEEP_WORK``.
MAX_EFFORT = 1000


def build_size_error(subject: str) -> InputError:
    """Return the error for a result that exceeds a limit; ``subject`` names the result."""
    return InputError(
        f"{subject} is too large to be useful; choose another parameter with {format_option('parameters')}, "
        "write fewer entries in symbols, or compute the numerical bound"
    )
