"""``ata-verify conform``."""

import argparse
import sys
from contextlib import redirect_stdout
from dataclasses import replace

from ata_verify.cli import instance_arguments, options
from ata_verify.cli.console import ExitStatus, escape_lines, print_result, show_progress
from ata_verify.conformance import conform
from ata_verify.conformance.rules.registry import RULES
from ata_verify.conformance.runner.live import DEFAULT_TIME_BUDGET
from ata_verify.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("policy", nargs="?", metavar="POLICY", help="a built-in name, module:factory or path.py:factory")
    add("--command", metavar='"PROGRAM ARGS"', help="instead of POLICY, a program that exchanges JSON lines")
    add(
        "--trace",
        metavar="LOG",
        help="instead of POLICY, a recorded run (CSV or JSON lines); needs --instance",
    )
    add(
        "--rule",
        metavar="RULE",
        help=f"{', '.join(RULES)} (default: ata, or a built-in policy's own)",
    )
    add(
        "--option",
        action="append",
        metavar="K=V",
        help="a constant or formula of the rule, such as scale=1, warmup=3 or index='mean+1/sqrt(n)'. May be repeated",
    )
    add("--strict", action="store_true", help="fail on a variant too")
    add("--effort", default=1, metavar="X", help="run this many times the default number of steps")
    options.add_timeout_option(parser)
    add(
        "--time-budget",
        metavar="S",
        help=f"end the test after this many seconds (default: once the policy's calls took {DEFAULT_TIME_BUDGET:g})",
    )
    add("--replay", metavar="TOKEN", help="run only the failure that a report gave this token")
    options.add_seed_option(parser)
    options.add_json_option(parser)
    instance_arguments.add_instance_arguments(parser, flag="--instance")


def run(arguments: argparse.Namespace) -> ExitStatus:
    has_instance = instance_arguments.has_instance(arguments)
    instance_flags = instance_arguments.select_instance_flags(arguments, flag="--instance")
    flag_names = {word.partition("=")[0] for word in instance_flags if word.startswith("--")}
    if not has_instance and flag_names - {"--family", "--variance"}:
        raise InputError("only --family and --variance apply without an instance; add --instance FILE or --means")
    with show_progress("testing") as progress, redirect_stdout(sys.stderr):
        report = conform(
            arguments.policy,
            arguments.rule,
            command=arguments.command,
            trace=arguments.trace,
            instance=instance_arguments.read_instance(arguments) if has_instance else None,
            family=None if has_instance else arguments.family,
            variance=None if has_instance else arguments.variance,
            options=options.parse_assignments(arguments.option, "--option", key_noun="name", example="scale=2"),
            seed=arguments.seed,
            strict=arguments.strict,
            effort=arguments.effort,
            timeout=arguments.timeout,
            time_budget=arguments.time_budget,
            replay=arguments.replay,
            isolate=True,
            progress=progress,
        )
    if has_instance:
        report = replace(report, arguments=(*report.arguments, *instance_flags))
    print_result(report, lambda report: escape_lines(str(report)), as_json=arguments.json)
    if report.verdict == "inconclusive":
        return ExitStatus.UNDECIDED
    return ExitStatus.HOLDS if report else ExitStatus.REFUTED
