"""Format a certificate as LaTeX: the instance, a table of results, and a proof of each claim."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from ata_verify import __version__
from ata_verify.analysis.claimed_bounds import solve_claimed_bounds
from ata_verify.certificate.claims import CheckedCertificate, HorizonClaim, RegionClaim
from ata_verify.errors import InputError
from ata_verify.formatting import format_count
from ata_verify.model.goals import Goal
from ata_verify.render.latex import claim_tables, escaping
from ata_verify.render.latex.inequalities import MAX_PRINTED_RATES, AsymptoticProof
from ata_verify.render.latex.propositions import (
    IntervalProposition,
    build_horizon_proposition,
    build_interval_proposition,
    estimate_digit_count,
)
from ata_verify.render.latex.vocabulary import get_vocabulary
from ata_verify.render.limits import build_size_error, read_limited_certificate
from ata_verify.render.templating import render_template

MAX_CLAIMS = 200
MAX_DIGITS_PRINTED = 1_000_000  # Several hundred pages.
OUTPUT = "LaTeX document"
_MAX_TABULATED_PARAMETERS = 60


@dataclass(frozen=True)
class _Section:
    """The propositions that share a goal and a method of proof."""

    goal: Goal
    goal_template: str
    has_regions: bool
    propositions: list[IntervalProposition]
    table: str


def document(certificate: Mapping[str, Any], *, fragment: bool = False, vocabulary: str = "control") -> str:
    r"""Format a certificate as LaTeX, with a proposition and a proof for each claim.

    The certificate is checked first. Every printed inequality is between rationals and holds exactly as printed.

    Parameters
    ----------
    certificate : Mapping[str, Any]
        A result of ``ata_verify.certify``, or a parsed certificate file.
    fragment : bool, default False
        Omit the preamble, for use with ``\input``. The fragment requires only the package booktabs.
    vocabulary : {"control", "bandit"}, default "control"
        The words and symbols: control, loss and scheme, as in the 1989 paper, or arm, regret and policy.

    Returns
    -------
    str
        ASCII source for pdflatex.

    Raises
    ------
    InputError
        If the certificate is false, has more than 200 claims, or needs more than about 1,000,000 printed digits.
    Undecided
        If an inequality is too tight to verify with 20,000 digits.

    Examples
    --------
    >>> import ata_verify as av
    >>> instance = av.Instance([[1, 0], [1, 2]], family="gaussian", variance=1)
    >>> r"$\ataConstant(\ataTruth) = 0.5$" in document(av.certify(instance), fragment=True)
    True
    """
    words = get_vocabulary(vocabulary)
    checked = read_limited_certificate(certificate, OUTPUT, MAX_CLAIMS)
    instance = checked.instance
    class_template = _get_template_name("classes", instance.model_class.name)
    digit_count = sum(estimate_digit_count(checked, claim) for claim in checked.claims)
    if digit_count > MAX_DIGITS_PRINTED:
        size = f"its proofs hold about {digit_count:,} digits, where the limit is {MAX_DIGITS_PRINTED:,}"
        raise build_size_error(OUTPUT, size, len(checked.claims), depends_on_digits=True)

    sections = _build_sections(checked)
    horizon_claims = [claim for claim in checked.claims if isinstance(claim, HorizonClaim)]
    thetas = _select_tabulated_parameters(checked, sections)
    return render_template(
        "fragment.tex.jinja" if fragment else "document.tex.jinja",
        version=__version__,
        words=words,
        certificate=checked,
        instance=instance,
        family=instance.law_family,
        model_class=instance.model_class,
        class_template=class_template,
        instance_table=claim_tables.format_instance_table(instance, thetas),
        tabulated_parameter_count=len(thetas),
        sections=sections,
        has_regret=any(not section.goal.is_exploration for section in sections),
        has_exploration=any(section.goal.is_exploration for section in sections),
        horizon_propositions=[build_horizon_proposition(instance, claim) for claim in horizon_claims],
        horizon_table=claim_tables.format_horizon_table(instance, horizon_claims),
        max_rate_count=MAX_PRINTED_RATES,
        escape_latex=escaping.escape_latex,
        format_count=format_count,
        format_factor=escaping.format_factor,
        format_name=escaping.format_name,
        format_names=escaping.format_names,
        format_number=escaping.format_number,
    )


def format_macros(*, vocabulary: str = "control") -> str:
    r"""Format the notation as macro definitions, for an author to edit and ``\input`` once in a preamble.

    Every fragment uses these macros where they are defined, and its own defaults otherwise.

    Parameters
    ----------
    vocabulary : {"control", "bandit"}, default "control"
        The convention that supplies the initial symbols.

    Returns
    -------
    str
        ASCII source with one ``\providecommand`` on each line.

    Examples
    --------
    >>> r"\providecommand{\ataGap}[1]{\Delta_{#1}}" in format_macros(vocabulary="bandit")
    True
    """
    return render_template("macros.tex.jinja", words=get_vocabulary(vocabulary))


def _get_template_name(directory: str, name: str) -> str:
    """Return the template in ``directory`` that defines the class or the goal ``name``."""
    template_name = f"{directory}/{name}.tex.jinja"
    if not files(__name__).joinpath("templates", template_name).is_file():
        raise InputError(f"{name} has no LaTeX definition; use the .json certificate")
    return template_name


def _build_sections(checked: CheckedCertificate) -> list[_Section]:
    bounds = solve_claimed_bounds(checked)
    groups = defaultdict(list)
    for claim in checked.claims:
        if not isinstance(claim, HorizonClaim):
            proposition = build_interval_proposition(checked, claim, bounds.get((claim.goal, claim.theta)))
            groups[claim.goal, isinstance(claim, RegionClaim)].append(proposition)
    return [
        _Section(
            goal=goal,
            goal_template=_get_template_name("goals", goal.name),
            has_regions=has_regions,
            propositions=propositions,
            table=claim_tables.format_interval_table(checked, propositions),
        )
        for (goal, has_regions), propositions in groups.items()
    ]


def _select_tabulated_parameters(checked: CheckedCertificate, sections: list[_Section]) -> list[int]:
    """Select every parameter of a small instance, and otherwise those that the printed proofs use."""
    parameter_count = len(checked.instance.parameters)
    if parameter_count <= _MAX_TABULATED_PARAMETERS:
        return list(range(parameter_count))
    thetas = {claim.theta for claim in checked.claims}
    for claim in checked.claims:
        if isinstance(claim, HorizonClaim):
            thetas.update(witness.alternative for witness in claim.witnesses)
    if checked.instance.model_class.is_finite:
        for section in sections:
            for proposition in section.propositions:
                if isinstance(proposition.proof, AsymptoticProof):
                    thetas.update(proposition.proof.primal_constraints)
    return sorted(thetas)
