"""The ``ata-verify`` entry point: dispatch to a subcommand, and map exceptions to exit statuses."""

import argparse
import gc
import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from importlib import import_module

from ata_verify import __version__
from ata_verify.caller_syntax import call_formatter, function_formatter, option_formatter
from ata_verify.cli.console import ExitStatus, print_diagnostic
from ata_verify.cli.flags import format_command, format_flag, format_input_error
from ata_verify.cli.parser import Parser, join_negative_values
from ata_verify.cli.streams import OutputError, guard_streams, reserve_descriptors
from ata_verify.errors import InputError, Undecided

# Each command has a module in this package, with configure(parser) and run(arguments).
COMMANDS = {
    "bound": "the proved regret constant C or sample complexity T*, and the optimal allocation",
    "certify": "bound, then write a certificate (.json, .tex, .v) and check it",
    "check": "re-prove a certificate",
    "validate": "check the bound's assumptions, and estimate the samples that an experiment needs",
    "graph": "draw the confusability graph",
    "report": "write one self-contained HTML page",
    "formula": "the constant in symbols, and where that formula holds",
    "conform": "test that a policy follows its rule",
    "simulate": "estimate a policy's loss or stopping time, beside the bound",
    "hinf": "estimate an H∞ norm as a bandit problem",
}
_EXIT_STATUS_HELP = "exit status: 0 holds, 1 refuted, 2 bad input, 3 undecided or inconclusive, 4 internal error"


def _build_parser(selected_command: str | None) -> Parser:
    """Build the parser. Only the module of ``selected_command`` is imported, to keep start-up fast."""
    parser = Parser(
        prog="ata-verify",
        description="Proved regret and sample-complexity bounds, certificates and policy tests for bandits.",
        epilog=_EXIT_STATUS_HELP,
    )
    parser.add_argument("--version", action="version", version=f"ata-verify {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, epilog=_EXIT_STATUS_HELP)
        if name == selected_command:
            module = import_module(f"ata_verify.cli.{name}")
            module.configure(command)
            command.shorten_usage()
            command.set_defaults(run=module.run)
    return parser


def _format_call(arguments: argparse.Namespace, function_name: str, keywords: Mapping[str, object]) -> str:
    """Format the command for a function call, with the user's instance arguments, so that it is ready to paste."""
    from ata_verify.cli.instance_arguments import select_instance_flags  # This imports NumPy, which is slow.

    program, command, *_ = format_command(function_name).split()
    path = arguments.file
    file_words = [] if path is None else [f"./{path}" if path.startswith("-") else path]
    flags = [format_flag(keyword, value) for keyword, value in keywords.items()]
    return " ".join([shlex.join([program, command, *file_words, *select_instance_flags(arguments)]), *flags])


def _run_command(arguments: argparse.Namespace) -> int:
    """Parse ``arguments.words`` into ``arguments``, and run the command."""
    words = arguments.words
    parser = _build_parser(words[0] if words else None)
    try:
        parser.parse_args(words, arguments)
        with call_formatter.set(partial(_format_call, arguments)):
            return int(arguments.run(arguments))
    finally:
        sys.stdout.flush()  # Also after --help and errors: a failure at interpreter exit cannot be handled.


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    with guard_streams(), option_formatter.set(format_flag), function_formatter.set(format_command):
        return _run_and_report_errors(sys.argv[1:] if argv is None else argv)


def _run_and_report_errors(words: Sequence[str]) -> int:
    arguments = argparse.Namespace(words=join_negative_values(words))
    try:
        return _run_command(arguments)
    except InputError as error:
        print_diagnostic(f"error: {format_input_error(error, arguments)}")
        return ExitStatus.BAD_INPUT
    except Undecided as error:
        print_diagnostic(f"undecided: {error}")
        return ExitStatus.UNDECIDED
    except KeyboardInterrupt:
        print_diagnostic("interrupted")
        return ExitStatus.INTERRUPTED
    except OutputError as error:
        if error.is_broken_pipe:
            return ExitStatus.BROKEN_PIPE
        print_diagnostic(f"error: {error}")
        return ExitStatus.BAD_INPUT
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)
        print_diagnostic("This is a fault in ata-verify, not in your input. Please report it with the lines above.")
        return ExitStatus.INTERNAL_ERROR


def run_process() -> None:
    """Run ``main`` as a process and exit, with process-wide settings that shorten start-up."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The matrices are small; parallelism is by process.
    gc.set_threshold(200_000)  # Imports and results make many objects, and almost no reference cycles.
    reserve_descriptors()
    status = main()
    gc.freeze()  # Skips garbage collection at exit.
    sys.exit(status)
