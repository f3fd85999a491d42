"""Building and serializing certificates."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

from ata_verify import checker
from ata_verify.caller_syntax import format_option
from ata_verify.certificate.verification import Certificate, Verdict, check
from ata_verify.errors import InputError, format_value

# The solver is imported on use, so that checking a certificate does not load NumPy.
if TYPE_CHECKING:
    from ata_verify.bounds.finite_horizon import HorizonBound, HorizonBounds
    from ata_verify.bounds.minimax import MinimaxBound
    from ata_verify.bounds.results import Bound, Bounds
    from ata_verify.model.instance import Instance
    from ata_verify.parallel import Progress

_INDENT = "  "
_VERSION_1_STRUCTURES = ("unstructured", "unimodal", "lipschitz")
_VERSION_1_KINDS = ("asymptotic", "finite-horizon")


class VerifiedDocument(NamedTuple):
    """A certificate, its ``text`` from ``dumps``, and the checker's verdict on that text."""

    certificate: Certificate
    text: str
    verdict: Verdict


def certify(
    subject: Instance | Bound | Bounds | HorizonBounds | MinimaxBound,
    parameters: Iterable[str] | None = None,
    *,
    goal: str | None = None,
    top: int | None = None,
    threshold: Fraction | float | str | None = None,
    delta: Fraction | float | str | None = None,
    digits: int | None = None,
    horizon: int | float | str | None = None,
    budget: Fraction | float | str | None = None,
    exact_horizon: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Certificate:
    """Build a certificate, and verify it with the independent checker.

    Parameters
    ----------
    subject : Instance, Bound, Bounds, HorizonBounds or MinimaxBound
        An instance to solve, or the result of ``solve``, ``lai_robbins`` or ``solve_horizon``.
    parameters : iterable of str, optional
        The names of the parameters to certify. The default is all of them.
    goal, top, threshold, delta, digits : optional
        The keywords of ``solve``, if ``subject`` is an instance.
    horizon, budget : number, optional
        With an instance, certify the bound of ``solve_horizon`` in place of the asymptotic one.
        Without ``budget`` that is the minimax bound.
    exact_horizon : bool, default False
        Make the claims at ``horizon`` itself, not at the best horizon up to it.
    jobs : int, optional
        The number of processes that solve an instance, as in ``solve``.
    progress : callable, optional
        Called with the completed and total counts while solving, and again while checking.

    Returns
    -------
    dict
        The certificate. ``ata_verify.certificate.dumps`` serializes it.

    Raises
    ------
    InputError
        If a parameter is unknown, the arguments conflict, or the certificate would exceed 512 MiB.

    Examples
    --------
    >>> from ata_verify import Instance
    >>> certificate = certify(Instance([[1, 0], [1, 2]], family="gaussian", variance=1), ["t0"])
    >>> claim = certificate["claims"][0]
    >>> claim["lower"], claim["upper"], claim["rates"], claim["dual"]
    ('0.5', '0.5', {'u1': '0.5'}, {'t1': '0.5'})
    """
    from ata_verify.bounds.asymptotic import solve
    from ata_verify.bounds.finite_horizon import solve_horizon
    from ata_verify.bounds.minimax import MinimaxBound
    from ata_verify.bounds.results import Bound, Bounds, ParameterResults
    from ata_verify.certificate.size_estimate import require_estimated_size
    from ata_verify.model.goals import build_goal, require_regret

    has_horizon_options = horizon is not None or budget is not None or exact_horizon
    if isinstance(subject, Bound):
        subject = Bounds(subject.instance, subject.digits, {subject.name: subject}, subject.goal)
    if isinstance(subject, MinimaxBound):
        if has_horizon_options or parameters is not None:
            raise InputError("this minimax bound is already solved; pass it alone, or pass the instance")
        return build_checked_certificate(subject.instance, [subject], progress).certificate
    goal_keywords: dict[str, Any] = {"goal": goal, "top": top, "threshold": threshold, "delta": delta}
    if isinstance(subject, ParameterResults):
        if given := [keyword for keyword, value in goal_keywords.items() if value is not None]:
            raise InputError(f"these bounds are already solved; pass the instance with {given[0]}")
        if has_horizon_options:
            raise InputError("these bounds are already solved; pass the instance with horizon and budget")
        return build_checked_certificate(subject.instance, _select_bounds(subject, parameters), progress).certificate
    options: dict[str, Any] = {"digits": digits, "jobs": jobs, "progress": progress}
    if not has_horizon_options:
        if isinstance(parameters, Iterator):
            parameters = list(parameters)  # They are read twice.
        require_estimated_size(subject, parameters, build_goal(**goal_keywords), digits)
        return certify(solve(subject, parameters, **options, **goal_keywords), progress=progress)
    require_regret(build_goal(**goal_keywords), "a finite-horizon bound")
    if horizon is None:
        raise InputError("it is required with budget and exact_horizon", parameter="horizon")
    bounds = solve_horizon(subject, parameters, horizon=horizon, budget=budget, exact_horizon=exact_horizon, **options)
    return certify(bounds, progress=progress)


def _select_bounds(bounds: Bounds | HorizonBounds, names: Iterable[str] | None) -> list[Bound | HorizonBound]:
    if names is None:
        return list(bounds.values())
    selected = []
    for name in [names] if isinstance(names, str) else names:
        if name not in bounds:
            raise InputError(f"these bounds have no parameter {format_value(name)}")
        selected.append(bounds[name])
    return selected


def build_checked_certificate(
    instance: Instance, bounds: Iterable[Bound | HorizonBound | MinimaxBound], progress: Progress | None = None
) -> VerifiedDocument:
    """Build the certificate of ``bounds``, serialize it, and check that text."""
    claims = [bound.to_claim() for bound in bounds]
    if not claims:
        raise InputError("there is nothing to certify; name at least one parameter")
    version = _choose_version(instance, claims)
    certificate = {"format": "ata-certificate", "version": version, "instance": instance.to_dict(), "claims": claims}
    text = dumps(certificate)
    if len(text) > checker.MAX_BYTES:
        raise InputError(
            "the certificate would exceed the limit of 512 MiB; "
            f"select fewer parameters with {format_option('parameters')}, or lower {format_option('digits')}"
        )
    verdict = check(checker.parse_json(text.encode()), progress=progress)
    if not verdict:
        raise RuntimeError(f"the checker rejects a certificate that the solver produced: {verdict}")
    return VerifiedDocument(certificate, text, verdict)


def _choose_version(instance: Instance, claims: Iterable[Mapping[str, Any]]) -> int:
    """Return the first version of the format that can state ``instance`` and ``claims``."""
    model_class = instance.model_class
    is_class_stated = model_class.is_finite or (model_class.name in _VERSION_1_STRUCTURES and instance.laws_are_means)
    return 1 if is_class_stated and all(claim["kind"] in _VERSION_1_KINDS for claim in claims) else 2


def dumps(certificate: Certificate) -> str:
    """Serialize a certificate as JSON, with a line for each parameter and for each field of a claim.

    Parameters
    ----------
    certificate : dict
        A result of ``certify``.

    Returns
    -------
    str
        ASCII text that ends with a newline.

    Examples
    --------
    >>> from ata_verify import Instance
    >>> dumps(certify(Instance([[1, 0]], family="poisson"))).splitlines()[:3]
    ['{', '  "format": "ata-certificate",', '  "version": 1,']
    """
    fields = {key: _format_json(value, level=1, depth=2) for key, value in certificate.items() if key != "claims"}
    claims = [2 * _INDENT + _format_json(claim, level=2, depth=1) for claim in certificate["claims"]]
    fields["claims"] = "[\n" + ",\n".join(claims) + f"\n{_INDENT}]"
    return _format_object({key: fields[key] for key in certificate}, level=0) + "\n"


def _format_json(value: Any, *, level: int, depth: int) -> str:
    """Format ``value`` at the indentation ``level``, with a line for each item of its outer ``depth`` objects."""
    if isinstance(value, list) and value and isinstance(value[0], dict):  # Witnesses and multipliers.
        margin = level * _INDENT
        return "[\n" + ",\n".join(f"{margin}{_INDENT}{json.dumps(item)}" for item in value) + f"\n{margin}]"
    if depth == 0 or not isinstance(value, dict) or not value:
        return json.dumps(value)
    fields = {key: _format_json(item, level=level + 1, depth=depth - 1) for key, item in value.items()}
    return _format_object(fields, level=level)


def _format_object(fields: Mapping[str, str], *, level: int) -> str:
    margin = level * _INDENT
    lines = [f"{margin}{_INDENT}{json.dumps(key)}: {text}" for key, text in fields.items()]
    return "{\n" + ",\n".join(lines) + f"\n{margin}}}"
