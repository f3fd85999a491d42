"""``ata-verify certify``."""

import argparse
from functools import partial
from pathlib import Path

from ata_verify.certificate import VerifiedDocument, build_checked_certificate
from ata_verify.certificate.size_estimate import require_estimated_size
from ata_verify.cli import bound, horizon, options, outputs
from ata_verify.cli.console import ExitStatus, print_diagnostic, show_progress
from ata_verify.errors import InputError
from ata_verify.files import write_atomically, write_text
from ata_verify.formatting import escape_control_characters, format_count
from ata_verify.model.instance import Instance

_SUFFIXES = (".json", ".tex", ".v")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        metavar="OUT",
        help="a .json certificate, a .tex proof or a .v proof; may be repeated (default: NAME.certificate.json)",
    )
    outputs.add_fragment_option(parser)
    parser.add_argument(
        "--vocabulary",
        choices=("control", "bandit"),
        help="the terms in .tex: control, loss and scheme (the default), or arm, regret and policy",
    )
    parser.add_argument("--macros", metavar="OUT.tex", help="write the notation's macros, unless the file exists")
    bound.add_bound_arguments(parser)


def _get_latex_keywords(arguments: argparse.Namespace) -> dict[str, str]:
    return {"vocabulary": arguments.vocabulary} if arguments.vocabulary else {}


def _validate_proof_size(suffixes: set[str], arguments: argparse.Namespace, instance: Instance) -> None:
    """Raise ``InputError`` if a requested proof is already known to be too large. This runs before any solving."""
    if suffixes <= {".json"}:
        return
    from ata_verify.render import coq, latex
    from ata_verify.render.limits import require_claims

    thetas = instance.select_parameters(arguments.theta)
    horizon_count = len(horizon.parse_horizons(arguments))
    claim_count = horizon.count_claims(arguments, len(thetas), horizon_count)
    for suffix, renderer in ((".tex", latex), (".v", coq)):
        if suffix in suffixes:
            require_claims(claim_count, renderer.OUTPUT, renderer.MAX_CLAIMS)
    if ".v" in suffixes:
        coq.require_unsolved_size(instance, options.parse_goal(arguments), [] if horizon_count else thetas)


def _validate_size(suffixes: set[str], arguments: argparse.Namespace, instance: Instance) -> None:
    """Raise ``InputError`` if a requested proof, or the certificate that it is made from, would be too large."""
    _validate_proof_size(suffixes, arguments, instance)
    asymptotic_names = arguments.theta if arguments.horizon is None else []
    require_estimated_size(instance, asymptotic_names, options.parse_goal(arguments), arguments.digits)


def _render_certificate(verified: VerifiedDocument, suffix: str, arguments: argparse.Namespace) -> str:
    if suffix == ".tex":
        from ata_verify.render.latex import document

        return document(verified.certificate, fragment=arguments.fragment, **_get_latex_keywords(arguments))
    if suffix == ".v":
        from ata_verify.render.coq import proof

        return proof(verified.certificate)
    return verified.text


def _render_macros(arguments: argparse.Namespace, output_paths: list[Path]) -> dict[Path, str]:
    """Return the text of ``--macros`` by its path, or nothing if the flag is absent."""
    if arguments.macros is None:
        return {}
    from ata_verify.render.latex import format_macros

    path = outputs.parse_output_path(arguments.macros, (".tex",), arguments)
    if path in output_paths:
        raise InputError(f"--macros and -o both name {arguments.macros}; give the macros their own file")
    text = format_macros(**_get_latex_keywords(arguments))
    # An author edits this file, so a repeated command must not reset it.
    return {} if path.exists() else {path: text}


def run(arguments: argparse.Namespace) -> ExitStatus:
    filenames = arguments.output or [outputs.format_default_filename(arguments, ".certificate.json")]
    paths = [outputs.parse_output_path(name, _SUFFIXES, arguments) for name in filenames]
    outputs.validate_latex_options(arguments, ("fragment", "vocabulary", "macros"), paths)
    macro_texts = _render_macros(arguments, paths)
    suffixes = {path.suffix.lower() for path in paths}
    result = bound.compute_bounds(arguments, partial(_validate_size, suffixes, arguments))
    with show_progress("checking") as progress:
        verified = build_checked_certificate(result.bounds.instance, result.claims, progress)
    texts = {path: _render_certificate(verified, path.suffix.lower(), arguments) for path in paths} | macro_texts
    with write_atomically():
        for path, text in texts.items():
            write_text(path, text)
        if arguments.plot:
            outputs.write_plot(arguments, result.draw_figure)
    for path in texts:
        if path.suffix.lower() == ".v":
            from ata_verify.render.coq import get_file_name_warning

            if advice := get_file_name_warning(path):
                print_diagnostic(advice)
    bound.print_results(result, arguments, files=list(map(str, texts)), sha256=verified.verdict.sha256)
    if arguments.plot:
        print_diagnostic(f"wrote {arguments.plot}")
    bound.print_notes(result, arguments)
    if not arguments.json:
        written = escape_control_characters(", ".join(map(str, texts)))
        print(f"\nchecked {format_count(len(verified.verdict.proved), 'claim')} and wrote {written}")
        print(f"instance SHA-256: {verified.verdict.sha256}")
    return result.status
