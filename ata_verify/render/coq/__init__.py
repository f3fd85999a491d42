"""Format a certificate as a Coq proof.

Only the instance, the witnesses and the multipliers are generated. Coq derives gaps, answers, alternatives and
divergences from the instance with ``templates/*definitions.v``, and checks the rest with procedures that
``templates/*lemmas.v`` prove sound. A file includes only the templates that its claims need.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from ata_verify import __version__
from ata_verify.bounds.program_builder import ProgramBuilder
from ata_verify.caller_syntax import format_option
from ata_verify.errors import InputError
from ata_verify.files import PathLike
from ata_verify.model.goals import Goal
from ata_verify.model.instance import Instance
from ata_verify.render.coq.mapping import format_class_arguments, get_law_constructor, has_custom_closest_alternatives
from ata_verify.render.coq.modules import build_claim_module, format_parameter_list
from ata_verify.render.coq.syntax import format_matrix, format_number, format_numbers, format_string
from ata_verify.render.coq.work import estimate_unsolved_work, estimate_work
from ata_verify.render.limits import build_size_error, read_limited_certificate
from ata_verify.render.templating import render_template

MAX_CLAIMS = 500
MAX_NUMBERS = 250_000  # In the Coq definition of the instance.
MAX_PARAMETERS = 20_000  # Coq's stack overflows on a much longer list.
MAX_WORK = 100_000  # In units of one logarithm at the default precision.
OUTPUT = "Coq proof"


def proof(certificate: Mapping[str, Any]) -> str:
    """Format a Coq file that proves every claim of a certificate from the numbers of its instance.

    Parameters
    ----------
    certificate : Mapping[str, Any]
        A result of ``ata_verify.certify``, or a parsed certificate file. It is checked first.

    Returns
    -------
    str
        Source for ``coqc``, which needs the Interval library.

    Raises
    ------
    InputError
        If the certificate is false, its family, class or goal has no Coq definition, or it exceeds 500 claims,
        20,000 parameters, 250,000 numbers in the instance, or the work of 100,000 logarithms.

    Examples
    --------
    >>> import ata_verify as av
    >>> instance = av.Instance([[1, 0], [1, 2]], family="gaussian", variance=1)
    >>> "(Q2R 0.5 <= cost theta0 c)%R" in proof(av.certify(instance))
    True
    """
    checked = read_limited_certificate(certificate, OUTPUT, MAX_CLAIMS)
    instance = checked.instance
    law_constructor = get_law_constructor(instance)
    class_arguments = format_class_arguments(instance)
    # In a finite set, B depends on every parameter. In a continuous class, only the claimed ones matter.
    thetas: Sequence[int] = range(len(instance.parameters))
    if not instance.model_class.is_finite:
        thetas = sorted({claim.theta for claim in checked.claims})
    _require_instance_size(instance, len(thetas), len(checked.claims))
    claim_costs = (estimate_work(checked, claim, MAX_WORK) for claim in checked.claims)
    _require_work(claim_costs, len(checked.claims), depends_on_digits=True)
    return render_template(
        "proof.v.jinja",
        version=__version__,
        sha256=checked.sha256,
        instance=instance,
        is_finite=instance.model_class.is_finite,
        law_constructor=law_constructor,
        class_arguments=class_arguments,
        has_custom_closest_alternatives=has_custom_closest_alternatives(instance),
        parameters={theta: _format_entries(instance, theta) for theta in thetas},
        parameter_list=format_parameter_list(thetas),
        modules=[build_claim_module(checked, claim) for claim in checked.claims],
        format_number=format_number,
        format_numbers=format_numbers,
        format_string=format_string,
    )


def get_file_name_warning(path: PathLike) -> str | None:
    """Return a warning if ``coqc`` will reject ``path`` because its stem is not an identifier.

    >>> get_file_name_warning("out/probe.v"), get_file_name_warning("2-arms.v")
    (None, 'coqc takes only file names that are identifiers: rename 2-arms.v to proof_2_arms.v')
    """
    file = Path(path)
    if file.stem.replace("'", "_").isidentifier() and file.suffix == ".v":
        return None
    stem = re.sub(r"\W", "_", file.stem)
    if stem[:1].isdigit():
        stem = f"proof_{stem}"
    return f"coqc takes only file names that are identifiers: rename {file.name} to {stem}.v"


def require_unsolved_size(instance: Instance, goal: Goal, thetas: list[int]) -> None:
    """Raise ``InputError`` if the proof of ``goal`` for ``thetas`` exceeds a limit, whatever their solutions are."""
    goal.validate_table(instance)
    tied_thetas = set(goal.find_tied_parameters(instance).tolist())  # These get no claim.
    thetas = [theta for theta in thetas if theta not in tied_thetas]
    parameter_count = len(instance.parameters) if instance.model_class.is_finite else len(thetas)
    _require_instance_size(instance, parameter_count, len(thetas))
    programs = ProgramBuilder(instance, goal)
    claim_costs = (estimate_unsolved_work(programs, theta, MAX_WORK) for theta in thetas)
    _require_work(claim_costs, len(thetas), depends_on_digits=False)


def _require_instance_size(instance: Instance, parameter_count: int, claim_count: int) -> None:
    """Raise ``InputError`` if ``parameter_count`` parameters exceed ``MAX_NUMBERS`` or ``MAX_PARAMETERS``."""
    entry_length = len(instance.law_family.get_entry(instance.get_law(0, 0)))
    number_count = parameter_count * len(instance.controls) * entry_length
    for count, noun, limit in ((number_count, "numbers", MAX_NUMBERS), (parameter_count, "parameters", MAX_PARAMETERS)):
        if count <= limit:
            continue
        size = f"the instance has {count:,} {noun}, where the limit is {limit:,}"
        if instance.model_class.is_finite:
            remedy = f"{format_option('parameters')} does not shrink the instance, so use the .json certificate"
            raise InputError(f"the {OUTPUT} would be too large: {size}; {remedy}")
        raise build_size_error(OUTPUT, size, claim_count)


def _require_work(claim_costs: Iterable[int], claim_count: int, *, depends_on_digits: bool) -> None:
    """Raise ``InputError`` as soon as the sum of ``claim_costs`` exceeds ``MAX_WORK``."""
    for work in accumulate(claim_costs):
        if work > MAX_WORK:
            size = f"checking it costs at least as much as {work:,} logarithms, where the limit is {MAX_WORK:,}"
            raise build_size_error(OUTPUT, size, claim_count, depends_on_digits=depends_on_digits)


def _format_entries(instance: Instance, theta: int) -> str:
    entries = instance.get_entries(theta)
    if instance.law_family.is_scalar:
        return format_numbers(mean for (mean,) in entries)
    return format_matrix(entries)
