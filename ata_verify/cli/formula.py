"""``ata-verify formula``: C and α in the symbols of an instance."""

import argparse
from functools import partial

from ata_verify.cli import instance_arguments, options, outputs
from ata_verify.cli.console import ExitStatus, print_result, show_progress
from ata_verify.errors import InputError, format_value


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_theta_option(parser)
    parser.add_argument(
        "--sweep",
        action="append",
        metavar="SYMBOL=A:B",
        help="derive every piece as this symbol runs from A to B",
    )
    parser.add_argument("--effort", default=1, metavar="N", help="multiply the work limit (default: 1)")
    options.add_json_option(parser)
    options.add_goal_options(parser, has_delta=False)
    outputs.add_plot_option(parser, "the sweep", "-o")
    instance_arguments.add_instance_arguments(parser)


def _parse_sweep(values: list[str] | None) -> tuple[str, str, str] | None:
    if not values:
        return None
    if len(values) > 1:
        raise InputError("--sweep is given twice; sweep one symbol, and fix the others with --set")
    symbol, _, endpoints = values[0].partition("=")
    lower, _, upper = endpoints.partition(":")
    if not (symbol.strip() and lower.strip() and upper.strip()) or ":" in upper:
        raise InputError(f"--sweep {format_value(values[0])}: write a symbol and two ends, as in --sweep eps=0:1/2")
    return symbol.strip(), lower, upper


def run(arguments: argparse.Namespace) -> ExitStatus:
    sweep = _parse_sweep(arguments.sweep)
    if arguments.plot is not None and not sweep:
        raise InputError("--plot draws a sweep; add --sweep SYMBOL=A:B")
    outputs.validate_plot_option(arguments)
    goal = options.parse_goal(arguments)
    document = instance_arguments.read_document(arguments, infer_symbols=True)
    has_symbols = "symbols" in document
    source = document if has_symbols else instance_arguments.read_instance(arguments)

    from ata_verify.render.formula import figure
    from ata_verify.render.text.formula import format_formulas
    from ata_verify.symbolic import formulas

    with show_progress("deriving") as progress:
        result = formulas(
            source,
            arguments.theta,
            set=instance_arguments.parse_symbol_values(arguments),
            sweep=sweep,
            goal=goal,
            effort=arguments.effort,
            as_written=arguments.as_written,
            progress=progress,
        )
    if has_symbols:  # Otherwise read_instance has reported them.
        instance_arguments.print_readings(result.instance)
    print_formulas = partial(print_result, result, format_formulas, as_json=arguments.json)
    outputs.output_result(arguments, print_formulas, draw_figure=partial(figure, result))
    return ExitStatus.HOLDS
