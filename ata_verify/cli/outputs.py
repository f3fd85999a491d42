"""The flags that name output files, and the order in which a command writes its files and prints its result."""

import argparse
import os
import sys
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from ata_verify.cli.console import escape_lines, print_diagnostic
from ata_verify.cli.flags import format_flag
from ata_verify.errors import InputError
from ata_verify.files import protect_input, require_writable, write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ata_verify.render.figures import PlotOptions
    from ata_verify.result_table import ResultTable

_STANDARD_OUTPUT = "-"
_PLOT_KEYWORDS = ("title", "xlabel", "ylabel", "xscale", "yscale", "sharey")


def parse_output_path(filename: str, suffixes: Collection[str], arguments: argparse.Namespace) -> Path:
    """Validate an output path before any work is done. It must not be the instance FILE of ``arguments``."""
    path = Path(filename)
    if path.suffix.lower() not in suffixes:
        raise InputError(f"cannot write {filename}: the name must end in {', '.join(suffixes)}")
    if os.path.isdir(path):
        raise InputError(f"cannot write {filename}: it is a directory")
    if not os.path.isdir(path.parent):
        raise InputError(f"cannot write {filename}: there is no directory {path.parent}")
    if source := getattr(arguments, "file", None):
        protect_input(source)
    require_writable(filename)
    return path


def format_default_filename(arguments: argparse.Namespace, suffix: str) -> str:
    """Return the stem of the instance FILE, or ``means`` without one, followed by ``suffix``."""
    return Path(arguments.file or "means").stem + suffix


def add_fragment_option(parser: argparse.ArgumentParser) -> None:
    """Add ``--fragment``."""
    parser.add_argument("--fragment", action="store_true", help=r"write .tex to \input, not a complete document")


def validate_latex_options(arguments: argparse.Namespace, keywords: Iterable[str], paths: Collection[Path]) -> None:
    """Raise ``InputError`` if the flag of one of ``keywords`` is given, and none of ``paths`` is a .tex file."""
    for keyword in keywords:
        if getattr(arguments, keyword) and all(path.suffix.lower() != ".tex" for path in paths):
            raise InputError(f"{format_flag(keyword)} applies to LaTeX; add an output such as -o OUT.tex")


def add_plot_option(parser: argparse.ArgumentParser, subject: str, *aliases: str) -> None:
    """Add ``--plot``, which draws ``subject``, and the flags for its labels and scales."""
    group = parser.add_argument_group("the plot")
    group.add_argument("--plot", *aliases, metavar="OUT", help=f"draw {subject} (.svg, .png or .pdf)")
    group.add_argument("--title", metavar="TEXT", help="the title; $...$ is typeset as mathematics")
    for axis in "xy":
        group.add_argument(f"--{axis}label", metavar="TEXT", help=f"the label of the {axis}-axis")
        group.add_argument(f"--{axis}scale", metavar="SCALE", help="linear, log or symlog")
    group.add_argument("--sharey", action=argparse.BooleanOptionalAction, help="panels share a y-axis (default: yes)")


def _get_plot_options(arguments: argparse.Namespace) -> PlotOptions:
    values = {keyword: getattr(arguments, keyword) for keyword in _PLOT_KEYWORDS}
    return cast("PlotOptions", {keyword: value for keyword, value in values.items() if value is not None})


def validate_plot_option(arguments: argparse.Namespace) -> None:
    """Validate the flags of ``add_plot_option`` before any work is done."""
    plot_options = _get_plot_options(arguments)
    if arguments.plot is not None:
        from ata_verify.render.figures import SUFFIXES, validate_plot_options

        validate_plot_options(plot_options)
        parse_output_path(arguments.plot, SUFFIXES, arguments)
    elif plot_options:
        keyword, value = next(iter(plot_options.items()))
        raise InputError(f"{format_flag(keyword, value)} applies to a plot; add --plot OUT")


def write_plot(arguments: argparse.Namespace, draw_figure: Callable[..., Figure]) -> None:
    """Write the file that ``--plot`` names. ``draw_figure`` takes the keywords of ``PlotOptions``."""
    from ata_verify.render.figures import save

    save(draw_figure(**_get_plot_options(arguments)), arguments.plot)


class _CsvAction(argparse.Action):
    """Stores the value, and whether it came before FILE, where it may have been meant as FILE."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option_string: Any = None) -> None:
        namespace.csv = values
        namespace.csv_precedes_file = namespace.file is None


def add_csv_option(parser: argparse.ArgumentParser) -> None:
    """Add ``--csv`` to a command that has an instance FILE."""
    parser.add_argument(
        "--csv",
        action=_CsvAction,
        nargs="?",
        const=_STANDARD_OUTPUT,
        metavar="OUT.csv",
        help="print the result as CSV, or write it to OUT.csv",
    )


def resolve_csv_option(arguments: argparse.Namespace) -> None:
    """Validate ``--csv`` before any work is done. If no instance is given, its value is the instance FILE."""
    from ata_verify.cli.instance_arguments import has_instance  # `hinf` starts faster without the readers.

    if arguments.csv is None:
        return
    if arguments.csv != _STANDARD_OUTPUT and not has_instance(arguments):
        arguments.file, arguments.csv = arguments.csv, _STANDARD_OUTPUT
    if arguments.csv == _STANDARD_OUTPUT:
        if arguments.json:
            raise InputError("--json and --csv would both print the result; remove one, or use --csv OUT.csv")
        return
    if arguments.csv_precedes_file and arguments.file is not None and os.path.exists(arguments.csv):
        raise InputError(
            f"--csv {arguments.csv} would replace an existing file that may be the input; "
            "put the instance first, as in FILE --csv OUT.csv"
        )
    parse_output_path(arguments.csv, (".csv",), arguments)


def output_result(
    arguments: argparse.Namespace,
    print_result: Callable[[], None],
    *,
    build_table: Callable[[], ResultTable] | None = None,
    draw_figure: Callable[..., Figure] | None = None,
) -> None:
    """Write the files of ``--csv`` and ``--plot``, all or none, and print the result or its table.

    The files come first, so that they survive a closed pipe. The result is printed even if they fail.
    """
    is_csv_printed = build_table and arguments.csv == _STANDARD_OUTPUT
    filenames = []
    try:
        with write_atomically():
            if build_table and arguments.csv and not is_csv_printed:
                build_table().write_csv(arguments.csv)
                filenames.append(arguments.csv)
            if draw_figure and arguments.plot:
                write_plot(arguments, draw_figure)
                filenames.append(arguments.plot)
    finally:
        if build_table and is_csv_printed:
            text = build_table().format_csv()
            sys.stdout.write(escape_lines(text) if sys.stdout.isatty() else text)
        else:
            print_result()
    for filename in filenames:
        print_diagnostic(f"wrote {filename}")
