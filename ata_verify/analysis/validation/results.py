"""The result types of ``validate``."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from fractions import Fraction
from typing import Any, Literal

from ata_verify.arithmetic.decimals import format_rational, format_rounded
from ata_verify.model.goals import Goal
from ata_verify.model.instance import Instance
from ata_verify.result_table import Cell, ResultTable, Tabular, join_names

LARGEST_CONSTANT_COUNT = 10
"""This many of the largest constants are always solved, and are shown for a large instance."""

_MAX_REPR_FINDINGS = 20


@dataclass(frozen=True)
class Finding:
    """One diagnostic about an instance.

    Attributes
    ----------
    code : str
        The kind of finding, such as ``"tie"`` or ``"near-confusable"``.
    severity : {"error", "warning", "note"}
        An error is a violated assumption of the paper.
    message : str
        The explanation.
    parameters, controls : tuple of str
        The names that the finding concerns.
    command : str or None
        The call, or on the command line the complete command, that the message recommends.
    """

    code: str
    severity: Literal["error", "warning", "note"]
    message: str
    parameters: tuple[str, ...] = ()
    controls: tuple[str, ...] = ()
    command: str | None = None


@dataclass(frozen=True, slots=True)
class ParameterSummary:
    """The loss and the sample sizes to expect under one parameter.

    Attributes
    ----------
    name : str
        The parameter's name.
    optimal : tuple of str
        Its optimal controls.
    loss : {"bounded", "logarithmic"}
        Logarithmic exactly when C > 0.
    why : str
        The reason for ``loss``.
    constant : Fraction or None
        A proved upper end of C; ``None`` if screening left the parameter unsolved.
    horizon : int or None
        The n below which the prescribed Σc·log n samples exceed n, if there is one.
    nearest : str or None
        The near-confusion that needs the most samples to distinguish.
    samples : float or None
        An estimate of those samples, of the optimal control.
    constant_if_equal : Fraction or None
        C with the near-confusions added to B, if it was computed.
    """

    name: str
    optimal: tuple[str, ...]
    loss: Literal["bounded", "logarithmic"]
    why: str
    constant: Fraction | None
    horizon: int | None
    nearest: str | None = None
    samples: float | None = None
    constant_if_equal: Fraction | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form."""
        values = {key: getattr(self, key) for key in self.__slots__}
        return {key: format_rounded(v, 15) if isinstance(v, Fraction) else v for key, v in values.items()}


@dataclass(frozen=True, slots=True)
class SampleSummary:
    """The sample complexity of an exploration goal under one parameter.

    Attributes
    ----------
    name : str
        The parameter's name.
    optimal : tuple of str or None
        Its answer; ``None`` if that is not unique.
    why : str
        The alternative that contributes the most to T*, or the reason why there is none.
    constant : Fraction or None
        A proved upper end of T*; ``None`` if the answer is not unique, or if screening left it unsolved.
    samples : Fraction or None
        A proved lower bound on the expected stopping time, if ``delta`` is given.
    """

    name: str
    optimal: tuple[str, ...] | None
    why: str
    constant: Fraction | None = None
    samples: Fraction | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form."""
        return {
            "name": self.name,
            "optimal": self.optimal,
            "why": self.why,
            "constant": None if self.constant is None else format_rounded(self.constant, 15),
            "samples": None if self.samples is None else {"lower": format_rational(self.samples)},
        }


@dataclass(frozen=True, repr=False)
class Validation[Summary: (ParameterSummary, SampleSummary) = ParameterSummary](Tabular):
    """The result of ``validate``. It is false if any finding is an error.

    Attributes
    ----------
    instance : Instance
        The instance that was checked.
    assumptions : dict of str to bool
        Whether each of the paper's assumptions holds.
    findings : tuple of Finding
        The diagnostics, errors first.
    parameters : dict of str to ParameterSummary
        A summary for each selected parameter. For an exploration goal it is a ``SampleSummary``.
    epsilon : dict of str to Fraction, or None
        The largest legal ε of each control, or ``None`` for a control where any ε is legal. The whole attribute is
        ``None`` unless there are finitely many parameters and states.
    samples_to_settle : int or None
        An estimate of the samples until every empirical measure of the paper's scheme is within ε.
    goal : Goal
        The goal that the findings and summaries concern.
    """

    instance: Instance
    assumptions: dict[str, bool]
    findings: tuple[Finding, ...]
    parameters: dict[str, Summary]
    epsilon: dict[str, Fraction | None] | None
    samples_to_settle: int | None
    goal: Goal

    def __bool__(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form."""
        epsilon = None
        if self.epsilon is not None:
            epsilon = {control: format_rational(value) if value else None for control, value in self.epsilon.items()}
        return {
            **({"goal": self.goal.to_dict()} if self.goal.is_exploration else {}),
            "holds": bool(self),
            "assumptions": self.assumptions,
            "findings": [dict(vars(finding)) for finding in self.findings],
            "epsilon": epsilon,
            "samples_to_settle": self.samples_to_settle,
            "parameters": [summary.to_dict() for summary in self.parameters.values()],
        }

    def to_table(self, *, per_parameter: bool = False) -> ResultTable:
        """Return a row for each finding or, with ``per_parameter``, for each parameter's summary."""
        items: Iterable[Finding | Summary] = self.parameters.values() if per_parameter else self.findings
        summary_type = SampleSummary if self.goal.is_exploration else ParameterSummary
        keys = [field.name for field in fields(summary_type if per_parameter else Finding)]
        columns = ["parameter" if key == "name" else key for key in keys]
        return ResultTable(columns, ([_to_cell(getattr(item, key)) for key in keys] for item in items))

    def __repr__(self) -> str:
        verdict = "holds" if self else "violates an assumption"
        lines = [f"<Validation of {self.instance!r}: {verdict}"]
        for finding in self.findings[:_MAX_REPR_FINDINGS]:
            lines.append(f"  {finding.severity} {finding.code}: {finding.message}")
            if finding.command:
                lines.append(f"    {finding.command}")
        return "\n".join(lines) + ">"


def _to_cell(value: Cell | tuple[str, ...]) -> Cell:
    return join_names(value) if isinstance(value, tuple) else value
