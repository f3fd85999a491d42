"""The arguments that state a command's instance: a file and flags for the keys that it lacks, or ``--means``."""

import argparse
from collections.abc import Callable
from itertools import takewhile
from typing import Any, NamedTuple

from ata_verify.cli.console import print_diagnostic
from ata_verify.cli.flags import format_flag
from ata_verify.cli.options import parse_assignments, parse_list
from ata_verify.conversion.tables.options import DECIMAL_MARKS, SUMMARY_ROW_ACTIONS, TABLE_OPTION_NAMES
from ata_verify.errors import InputError, format_value
from ata_verify.formatting import escape_control_characters, format_count, format_list
from ata_verify.io import loader
from ata_verify.model.classes import CONTINUOUS_CLASSES
from ata_verify.model.families import FAMILIES
from ata_verify.model.instance import Instance

_MAX_PRINTED_READINGS = 6


def _parse_scalar_or_list(text: str) -> str | list[str]:
    return parse_list(text) if "," in text else text


def _parse_rows(text: str) -> list[list[str]]:
    return [parse_list(row) for row in text.split(";")]


def _parse_list_or_rows(text: str) -> list[str] | list[list[str]]:
    return _parse_rows(text) if ";" in text else parse_list(text)


class _KeyFlag(NamedTuple):
    metavar: str
    parse: Callable[[str], object]
    help: str


# Each instance key here has a flag of the same name.
_KEY_FLAGS = {
    "family": _KeyFlag("NAME", str, ", ".join(FAMILIES)),
    "variance": _KeyFlag("V", _parse_scalar_or_list, "Gaussian: one value, or one per control"),
    "sd": _KeyFlag("S", _parse_scalar_or_list, "Gaussian: standard deviation, instead of --variance"),
    "controls": _KeyFlag("NAME,...", parse_list, "the controls' names"),
    "states": _KeyFlag("X,X,...", parse_list, "the states' values or labels"),
    "rewards": _KeyFlag("R,R,...", _parse_list_or_rows, "the reward of each state; or by control, as in '0,6;0,9'"),
    "structure": _KeyFlag("CLASS", str, ", ".join(CONTINUOUS_CLASSES)),
    "lipschitz": _KeyFlag("L", str, "the constant of a Lipschitz class"),
    "positions": _KeyFlag("X,X,...", _parse_scalar_or_list, "the controls' coordinates in a Lipschitz class"),
    "features": _KeyFlag("FILE", str, "a linear class: a table with a row of features for each control"),
    "coefficients": _KeyFlag("X,X,...", _parse_rows, "a linear class: the true coefficients, instead of --means"),
    "constraint_matrix": _KeyFlag("ROWS", _parse_rows, "a polyhedral class: A in A·means ≤ b, as in '1,1;1,-1'"),
    "constraint_bounds": _KeyFlag("B,B,...", parse_list, "a polyhedral class: b in A·means ≤ b"),
}
_BOOLEAN_TABLE_FLAGS = {
    "transpose": "each row is a control, not a parameter",
    "header": "the table's first row contains names",
    "names": "the table's first column contains names or an index",
}
_ROLE_FLAGS = {
    "columns": _KeyFlag("A,B,...", parse_list, "these columns contain the controls' values; others are ignored"),
    "control_column": _KeyFlag("NAME", str, "each row describes one control, which this column names"),
    "parameter_column": _KeyFlag("NAME", str, "the row's parameter; without it the table is one truth"),
    "value_column": _KeyFlag("NAME", str, "the mean, or one observation; repeated rows are averaged"),
    "trials_column": _KeyFlag("NAME", str, "the value is a total, and is divided by this count"),
    "count_columns": _KeyFlag("A,B,...", parse_list, "how often each of --states was observed"),
}


def add_instance_arguments(parser: argparse.ArgumentParser, *, flag: str | None = None) -> None:
    """Add FILE, as a positional argument or as the value of ``flag``, and the flags that complete it."""
    file_help = "an instance: TOML, JSON, a table or log (CSV, Excel, Parquet, ...), .npy or .npz"
    if flag:
        parser.add_argument(flag, dest="file", metavar="FILE", help=file_help)
    else:
        parser.add_argument("file", nargs="?", metavar="FILE", help=file_help)

    group = parser.add_argument_group("the instance, or keys that its file lacks")
    group.add_argument("--means", metavar="M,M,...", help="one parameter, instead of FILE (unstructured by default)")
    for key, key_flag in _KEY_FLAGS.items():
        group.add_argument(format_flag(key), type=key_flag.parse, metavar=key_flag.metavar, help=key_flag.help)
    group.add_argument("--set", action="append", metavar="SYMBOL=V", help="a symbol's value; may be repeated")

    group = parser.add_argument_group("roles of a table's columns")
    for name, role_flag in _ROLE_FLAGS.items():
        group.add_argument(format_flag(name), type=role_flag.parse, metavar=role_flag.metavar, help=role_flag.help)
    group.add_argument("--samples", action=argparse.BooleanOptionalAction, help="each row observes every control once")
    group.add_argument("--skip-missing", action="store_true", default=None, help="leave out missing observations")

    group = parser.add_argument_group("options for an ambiguous file")
    for name, help_text in _BOOLEAN_TABLE_FLAGS.items():
        group.add_argument(f"--{name}", action=argparse.BooleanOptionalAction, help=help_text)
    group.add_argument("--name-columns", dest="names", type=int, metavar="N", help="the first N columns contain names")
    group.add_argument("--decimal", choices=tuple(DECIMAL_MARKS), help="the table's decimal mark")
    group.add_argument("--summary-rows", choices=SUMMARY_ROW_ACTIONS, help="for rows named like a total or an average")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook, or the array of a .npz file")
    group.add_argument("--encoding", metavar="NAME", help="the encoding of text, such as shift_jis")
    group.add_argument("--as-written", action="store_true", help="treat every number as exact, however long")


def select_instance_flags(arguments: argparse.Namespace, *, flag: str | None = None) -> list[str]:
    """Return the words of the command line that belong to ``add_instance_arguments``, except a positional FILE."""
    parser = argparse.ArgumentParser(add_help=False)
    add_instance_arguments(parser, flag=flag)
    takes_value = {name: action.nargs != 0 for action in parser._actions for name in action.option_strings}
    selected = []
    words = takewhile(lambda word: word != "--", arguments.words)
    for word in words:
        name, separator, _ = word.partition("=")
        if name in takes_value:
            selected.append(word)
            if takes_value[name] and not separator:
                selected.append(next(words))
    return selected


def has_instance(arguments: argparse.Namespace) -> bool:
    """Return whether an instance was given, for commands in which it is optional."""
    has_linear_truth = arguments.coefficients is not None and arguments.features is not None
    return arguments.file is not None or arguments.means is not None or has_linear_truth


def reject_instance_flags(arguments: argparse.Namespace) -> None:
    """Raise ``InputError`` if a flag describes an instance. For commands that were given no instance."""
    if arguments.as_written or _get_given_values(arguments, *_KEY_FLAGS, *TABLE_OPTION_NAMES, "set"):
        raise InputError("a flag describes an instance, but none is given; add --instance FILE or --means")


def parse_symbol_values(arguments: argparse.Namespace) -> dict[str, str]:
    """Return the value of each symbol, from ``--set``."""
    return parse_assignments(arguments.set, "--set", key_noun="symbol", example="eps=1/100")


def read_document(arguments: argparse.Namespace, *, infer_symbols: bool = False) -> dict[str, Any]:
    """Return the instance keys that the arguments state, with symbols unsubstituted.

    With ``infer_symbols`` and no FILE, each name in ``--means`` or another numeric flag is declared as a symbol.
    """
    keywords = _get_load_keywords(arguments)
    if arguments.file is None:
        features_path = keywords.pop("features", None)
        document = keywords if arguments.means is None else {"parameters": [parse_list(arguments.means)]} | keywords
        if infer_symbols:
            from ata_verify.io.symbolic_document import declare_symbols

            document = declare_symbols(document)
        if features_path is not None:
            from ata_verify.io.features import add_features

            return add_features(document, features_path)
        return {"structure": "polyhedral" if "constraint_matrix" in document else "unstructured"} | document
    return loader.read_document(arguments.file, **keywords)


def read_instance(arguments: argparse.Namespace, *, readings: bool = True) -> Instance:
    """Return the instance that the arguments state. Print its layout, and optionally its readings, to stderr."""
    if arguments.file is not None:
        symbol_values = parse_symbol_values(arguments)
        keywords = _get_load_keywords(arguments)
        instance = loader.load(arguments.file, set=symbol_values, as_written=arguments.as_written, **keywords)
    elif arguments.set:
        if arguments.means is None:
            raise InputError("--set gives values to the symbols of a FILE or of --means; give one, or remove --set")
        from ata_verify.io.symbolic_document import substitute_symbols

        document = substitute_symbols(read_document(arguments, infer_symbols=True), parse_symbol_values(arguments))
        instance = loader.build_instance(document, as_written=arguments.as_written)
    else:
        instance = loader.build_instance(read_document(arguments), as_written=arguments.as_written)
    if instance.layout:
        _print_layout(instance, arguments)
    if readings:
        print_readings(instance)
    return instance


def _get_given_values(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names if getattr(arguments, name) is not None}


def _get_load_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    if not has_instance(arguments):
        raise InputError("give either an instance FILE or --means, as in --means 0.9,0.8 --family bernoulli")
    if arguments.file is not None and arguments.means is not None:
        raise InputError(
            f"give either an instance FILE or --means, not both {format_value(arguments.file)} and "
            f"{format_value(arguments.means)}; write the means without spaces, as in --means 0.9,0.8"
        )
    if arguments.file is None and (table_options := _get_given_values(arguments, *TABLE_OPTION_NAMES)):
        flags = " ".join(format_flag(name, value) for name, value in table_options.items())
        raise InputError(f"table options apply to a FILE; remove {flags} with --means")
    return _get_given_values(arguments, *_KEY_FLAGS, *TABLE_OPTION_NAMES)


def _print_layout(instance: Instance, arguments: argparse.Namespace) -> None:
    parameters = f"{format_count(len(instance.parameters), 'parameter')} ({format_list(instance.parameters)})"
    controls = f"{format_count(len(instance.controls), 'control')} ({format_list(instance.controls)})"
    print_diagnostic(escape_control_characters(f"read {arguments.file}: {parameters} × {controls}"))
    print_diagnostic(escape_control_characters(f"  {instance.layout}"))


def print_readings(instance: Instance) -> None:
    """Print how the first few rounded values were read, to standard error."""
    for reading in instance.readings[:_MAX_PRINTED_READINGS]:
        print_diagnostic(f"rounded: {reading}")
    omitted_count = len(instance.readings) - _MAX_PRINTED_READINGS
    if omitted_count > 0:
        print_diagnostic(f"rounded: {omitted_count:,} more; `ata-verify validate --json` lists them all")
