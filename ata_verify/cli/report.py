"""``ata-verify report``: write the results for an instance as one HTML page."""

import argparse
from pathlib import Path

from ata_verify.bounds.asymptotic import solve
from ata_verify.cli import instance_arguments, options, outputs
from ata_verify.cli.console import ExitStatus, print_diagnostic, show_progress
from ata_verify.files import write_text
from ata_verify.render import html


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="OUT.html", help="the page (default: NAME.report.html)")
    options.add_theta_option(parser)
    options.add_digits_option(parser)
    options.add_jobs_option(parser)
    options.add_goal_options(parser)
    instance_arguments.add_instance_arguments(parser)


def run(arguments: argparse.Namespace) -> ExitStatus:
    default_name = outputs.format_default_filename(arguments, ".report.html")
    filename = default_name if arguments.output is None else arguments.output
    path = outputs.parse_output_path(filename, (".html", ".htm"), arguments)
    goal = options.parse_goal(arguments)
    instance = instance_arguments.read_instance(arguments)
    html.require_row_count(len(instance.select_parameters(arguments.theta)))
    with show_progress("solving") as progress:
        keywords = {"digits": arguments.digits, "jobs": arguments.jobs}
        bounds = solve(instance, arguments.theta, goal=goal, progress=progress, **keywords)
    with show_progress("checking") as progress:
        page = html.page(bounds, source=arguments.file and Path(arguments.file).name, progress=progress)
    write_text(path, page)
    print_diagnostic(f"wrote {path}")
    return ExitStatus.HOLDS
