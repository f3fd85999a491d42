"""Explain a constant that is 0 only because close parameters differ slightly, and suggest the minimax bound."""

from collections.abc import Sequence

from ata_verify.analysis.validation.formatting import format_names
from ata_verify.analysis.validation.results import Finding
from ata_verify.caller_syntax import format_call
from ata_verify.model.instance import Instance

CODE = "zero-constant"
SUGGESTED_HORIZON = "1e9"
_MAX_SEARCHED_PARAMETERS = 5000  # The search is quadratic, so above this the command selects a few parameters.
_MAX_SELECTED_PARAMETERS = 5


def build_zero_constant_finding(instance: Instance, names: Sequence[str]) -> Finding:
    """Return the finding for ``names``, whose C would be positive if their near-confusions were equal."""
    keywords: dict[str, object] = {"horizon": SUGGESTED_HORIZON}
    printable_names = [name for name in names if name.isprintable()]
    if len(instance.parameters) > _MAX_SEARCHED_PARAMETERS and printable_names:
        keywords["parameters"] = printable_names[:_MAX_SELECTED_PARAMETERS]
    message = (
        f"C = 0 for {format_names(names)} only because close parameters differ slightly. Exploration is not free "
        "there: the finite-horizon bound counts its cost. Run this, with your own horizon:"
    )
    return Finding(CODE, "note", message, tuple(names), command=format_call("solve_horizon", **keywords))
