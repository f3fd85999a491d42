"""``ata-verify hinf``."""

import argparse
import re
from functools import partial

from ata_verify.cli import options, outputs
from ata_verify.cli.console import ExitStatus, print_result, show_progress


def _split_coefficients(text: str) -> list[str]:
    """Split a list separated by commas or spaces, including the bracketed forms of MATLAB and NumPy."""
    return re.split(r"\s*,\s*|(?<![/\s])\s+(?![/\s])", text.strip().strip("[]()").strip())


def configure(parser: argparse.ArgumentParser) -> None:
    add_coefficients = partial(parser.add_argument, type=_split_coefficients)
    add_coefficients(
        "--num", required=True, metavar="B0,B1,...", help="the numerator: coefficients of 1, z⁻¹, z⁻², ..."
    )
    add_coefficients("--den", default="1", metavar="A0,A1,...", help="the denominator, in the same order (default: 1)")
    parser.add_argument("--frequencies", required=True, metavar="K", help="a batch has 2K + 1 samples")
    parser.add_argument("--variance", required=True, metavar="V", help="of the output noise; inputs have power 1")
    parser.add_argument(
        "--method",
        action="extend",
        nargs="+",
        metavar="M",
        help="ts, wts or power; one or more (default: all three)",
    )
    parser.add_argument("--rounds", metavar="T", help="batches in a run (default: no simulation)")
    options.add_runs_option(parser)
    options.add_seed_option(parser)
    options.add_jobs_option(parser)
    outputs.add_plot_option(parser, "the gain, the regret and the error")
    options.add_json_option(parser)


def run(arguments: argparse.Namespace) -> ExitStatus:
    outputs.validate_plot_option(arguments)

    from ata_verify.identification import hinf
    from ata_verify.render.hinf import figure, format_summary

    with show_progress("simulating") as progress:
        result = hinf(
            arguments.num,
            arguments.den,
            frequencies=arguments.frequencies,
            variance=arguments.variance,
            methods=arguments.method,
            rounds=arguments.rounds,
            runs=arguments.runs,
            seed=arguments.seed,
            jobs=arguments.jobs,
            progress=progress,
        )
    print_summary = partial(print_result, result, format_summary, as_json=arguments.json)
    outputs.output_result(arguments, print_summary, draw_figure=partial(figure, result))
    return ExitStatus.HOLDS
