"""Compute the contents of the HTML report."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ata_verify.analysis.validation import Validation, validate, zero_constants
from ata_verify.bounds.finite_horizon import solve_horizon
from ata_verify.bounds.minimax import MinimaxBound
from ata_verify.bounds.results import Bounds
from ata_verify.caller_syntax import format_call
from ata_verify.certificate import build_checked_certificate
from ata_verify.parallel import Progress

if TYPE_CHECKING:
    from ata_verify.analysis.graph import Graph

_MAX_GRAPH_PARAMETERS = 48
_MAX_FULL_MINIMAX_PARAMETERS = 50
_MAX_MINIMAX_PARAMETERS = 5


@dataclass(frozen=True)
class ReportContents:
    """What the report shows beside the bounds.

    Attributes
    ----------
    certificate_text, sha256
        The checked certificate, and the hash of its instance.
    validation : Validation
        The findings.
    graph : networkx.DiGraph or None
        The full confusability graph of a small finite set.
    minimax : MinimaxBound or None
        A finite-horizon bound, if C is 0 for every parameter, or for some only because close parameters differ.
    minimax_command : str or None
        The command that searches for that bound.
    """

    certificate_text: str
    sha256: str
    validation: Validation[Any]
    graph: Graph | None
    minimax: MinimaxBound | None
    minimax_command: str | None


def compute_report_contents(bounds: Bounds, progress: Progress | None = None) -> ReportContents:
    """Certify and validate ``bounds``, and build their confusability graph."""
    instance = bounds.instance
    _, certificate_text, verdict = build_checked_certificate(instance, list(bounds.values()), progress)
    is_complete = len(bounds) + len(bounds.tied) == len(instance.parameters)
    validation = validate(instance, None if is_complete else list(bounds), bounds=bounds)
    graph = None
    if instance.model_class.is_finite and 1 < len(instance.parameters) <= _MAX_GRAPH_PARAMETERS:
        from ata_verify.analysis.graph import confusability_graph  # This imports NetworkX, which is slow.

        graph = confusability_graph(bounds)
    minimax, minimax_command = _compute_minimax_bound(bounds, validation)
    return ReportContents(certificate_text, str(verdict.sha256), validation, graph, minimax, minimax_command)


def _compute_minimax_bound(bounds: Bounds, validation: Validation[Any]) -> tuple[MinimaxBound | None, str | None]:
    """Return the bound and its command. A full search is quadratic, so a large set gets only a few claims."""
    instance, horizon = bounds.instance, zero_constants.SUGGESTED_HORIZON
    if bounds.goal.is_exploration or not instance.model_class.is_finite or len(instance.parameters) == 1:
        return None, None
    finding = next((finding for finding in validation.findings if finding.code == zero_constants.CODE), None)
    if finding is None and any(bound.solution.upper for bound in bounds.values()):
        return None, None
    names = None
    if len(instance.parameters) > _MAX_FULL_MINIMAX_PARAMETERS:
        names = list(finding.parameters if finding else bounds)[:_MAX_MINIMAX_PARAMETERS]
    command = finding.command if finding else format_call("solve_horizon", horizon=horizon)
    return solve_horizon(instance, names, horizon=horizon), command
