"""``ata-verify validate``: check the bound's assumptions, and print the findings."""

import argparse
from functools import partial

from ata_verify.analysis.validation import validate
from ata_verify.cli import instance_arguments, options, outputs
from ata_verify.cli.console import ExitStatus, print_result, show_progress
from ata_verify.errors import InputError
from ata_verify.render.text.validation import format_validation


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_theta_option(parser)
    options.add_json_option(parser)
    outputs.add_csv_option(parser)
    parser.add_argument(
        "--per-parameter", action="store_true", help="with --csv: a row for each parameter, not each finding"
    )
    options.add_goal_options(parser)
    instance_arguments.add_instance_arguments(parser)


def run(arguments: argparse.Namespace) -> ExitStatus:
    outputs.resolve_csv_option(arguments)
    if arguments.per_parameter and not arguments.csv:
        raise InputError("--per-parameter selects the rows of a table; add --csv")
    goal = options.parse_goal(arguments)
    # The text output lists rounded values as findings, so they are not also printed to standard error.
    instance = instance_arguments.read_instance(arguments, readings=arguments.json or arguments.per_parameter)
    with show_progress("solving") as progress:
        result = validate(instance, arguments.theta, goal=goal, progress=progress)
    format_text = partial(format_validation, show_all=arguments.theta is not None)
    outputs.output_result(
        arguments,
        partial(print_result, result, format_text, as_json=arguments.json),
        build_table=partial(result.to_table, per_parameter=arguments.per_parameter),
    )
    return ExitStatus.HOLDS if result else ExitStatus.REFUTED
