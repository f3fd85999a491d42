"""Load an instance from a file or a DataFrame."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from ata_verify.caller_syntax import format_option
from ata_verify.conversion.fields import is_dataframe, is_series
from ata_verify.conversion.tables.options import TABLE_OPTION_NAMES, TableOptions
from ata_verify.errors import InputError, format_value, suggest_name
from ata_verify.files import protect_input
from ata_verify.io.formats import get_reader, read_frame
from ata_verify.io.input_files import InputFile
from ata_verify.io.read_request import ParsedFile, ReadRequest, build_missing_family_error
from ata_verify.model.instance import Instance
from ata_verify.model.instance_conversion import KEYS


def load(
    path: Any,
    *,
    set: Mapping[str, Any] | None = None,
    transpose: bool | None = None,
    header: bool | None = None,
    names: int | None = None,
    decimal: str | None = None,
    columns: Sequence[str] | None = None,
    control_column: str | None = None,
    parameter_column: str | None = None,
    value_column: str | None = None,
    trials_column: str | None = None,
    count_columns: Sequence[str] | None = None,
    samples: bool | None = None,
    skip_missing: bool | None = None,
    summary_rows: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    as_written: bool = False,
    **keys: Any,
) -> Instance:
    """Read an instance from TOML, JSON, a table (text, a workbook, Parquet or a DataFrame) or NumPy arrays.

    Parameters
    ----------
    path : str, os.PathLike or DataFrame
        The file, or a pandas DataFrame or Series.
    set : Mapping, optional
        A value for each symbol that the file declares.
    transpose : bool, optional
        Whether each row is a control and not a parameter.
    header : bool, optional
        Whether the first row of a text table contains names. Detected by default.
    names : bool or int, optional
        The number of leading columns of a text table that contain names or an index. Detected by default.
    decimal : {"point", "comma"}, optional
        The decimal mark of a text table. Detected by default.
    columns : sequence of str, optional
        The labels of the columns that contain the controls' values. Other columns are ignored.
    control_column : str, optional
        The column that names the control of each row, in a long table or a log.
    parameter_column : str, optional
        The column that names the parameter of each row. Without it, a long table or a log is one truth.
    value_column : str, optional
        The column of means or observations. Rows with the same parameter and control are averaged exactly.
    trials_column : str, optional
        The column of counts by which the totals in ``value_column`` are divided.
    count_columns : sequence of str, optional
        The columns that count how often each state was observed.
    samples : bool, optional
        Whether each row is one observation of every control.
    skip_missing : bool, optional
        Whether to leave out missing observations. By default they are an error.
    summary_rows : {"skip", "keep"}, optional
        What to do with a row named like a total or an average. By default it is an error.
    sheet : str, optional
        The sheet of a workbook, or the array of a ``.npz`` file. Required if there are several.
    encoding : str, optional
        The encoding of text. By default it is UTF-8, Windows-1252, or that of a byte-order mark.
    as_written : bool, default False
        Whether to treat every number as exact, however many digits it has.
    **keys
        Instance keys that the file lacks, such as ``family``. ``features`` may be a path or a DataFrame.

    Returns
    -------
    Instance
        For a table or an array, its ``layout`` describes how the file was read.

    Raises
    ------
    InputError
        If the file is unreadable, invalid or ambiguous. For an ambiguous file, the message names the option to add.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "means.csv")
    ...     _ = path.write_text("name,safe,risky\\ncalm,0.5,0.4\\nstorm,0.5,0.6\\n")
    ...     instance = load(path, family="bernoulli")
    >>> instance.parameters, instance.controls
    (('calm', 'storm'), ('safe', 'risky'))

    A log of pulls is one truth in the unstructured class.

    >>> import pandas as pd
    >>> log = pd.DataFrame({"arm": ["A", "B", "A", "A"], "click": [1, 0, 0, 1]})
    >>> load(log, family="bernoulli", control_column="arm", value_column="click").get_means(0)
    (Fraction(2, 3), Fraction(0, 1))
    """
    options = TableOptions(
        header=header,
        names=names,
        transpose=transpose,
        decimal=decimal,
        columns=columns,
        control_column=control_column,
        parameter_column=parameter_column,
        value_column=value_column,
        trials_column=trials_column,
        count_columns=count_columns,
        samples=samples,
        skip_missing=skip_missing,
        summary_rows=summary_rows,
        sheet=sheet,
        encoding=encoding,
    )
    parsed = _read_input(path, ReadRequest(options, keys))
    document = parsed.document
    with _locate_errors(path):
        if set or "symbols" in document:
            from ata_verify.io.symbolic_document import substitute_symbols

            document = substitute_symbols(document, set)
        instance = build_instance(document, as_written=as_written)
        if parsed.layout and samples is None and not transpose and not options.is_aggregated:
            from ata_verify.io.tables.sample_detection import reject_noisy_rows

            reject_noisy_rows(instance)
    instance.layout = parsed.layout
    return instance


def read_document(path: Any, **keywords: Any) -> dict[str, Any]:
    """Return a file's instance keys, with decimals as text and symbols unsubstituted. See ``load`` for the keywords."""
    options = TableOptions(**{name: keywords.pop(name) for name in TABLE_OPTION_NAMES if name in keywords})
    return _read_input(path, ReadRequest(options, keywords)).document


def build_instance(document: dict[str, Any], *, as_written: bool = False) -> Instance:
    """Build the instance that ``document`` states, after checking that it has only instance keys."""
    if document.get("format") == "ata-certificate":
        raise InputError("this is a certificate, not an instance; use `ata-verify check` on it")
    for key in document:
        if key not in KEYS:
            raise InputError(f"the key {format_value(key)} is unknown; {suggest_name(key, KEYS)}")
    if "parameters" not in document and "coefficients" not in document:
        raise InputError("parameters is missing; add a [parameters] table with a row for each")
    return Instance(**document, as_written=as_written)


def _read_input(source: Any, request: ReadRequest) -> ParsedFile:
    features = request.keys.get("features")
    if not (isinstance(features, str | os.PathLike) or is_dataframe(features)):
        return _read_source(source, request)
    from ata_verify.io.features import add_features

    keys = {key: value for key, value in request.keys.items() if key != "features"}
    parsed = _read_source(source, ReadRequest(request.options, keys))
    if request.options.is_aggregated and "structure" not in keys:
        parsed.document.pop("structure", None)  # The default for one truth gives way to the linear class.
    return ParsedFile(add_features(parsed.document, features), parsed.layout)


def _read_source(source: Any, request: ReadRequest) -> ParsedFile:
    if is_dataframe(source) or is_series(source):
        request.options.reject(("sheet", "encoding"), "a DataFrame")
        frame = source if is_dataframe(source) else source.to_frame(0).T
        parsed = read_frame(frame, "a DataFrame", request)
    elif isinstance(source, str | os.PathLike):
        reader = get_reader(source)
        protect_input(source)
        with _locate_errors(source):
            parsed = reader(InputFile(source, request.options.encoding), request)
    else:
        raise InputError(f"expected a path or a pandas DataFrame, not {format_value(source)}")
    with _locate_errors(source):
        return ParsedFile(_merge_keys(parsed.document, dict(request.keys)), parsed.layout)


def _merge_keys(document: dict[str, Any], keys: dict[str, Any]) -> dict[str, Any]:
    """Add the caller's ``keys``, which may repeat the file's but not contradict them."""
    for key in sorted(keys.keys() & document.keys()):
        if not isinstance(keys[key], str) or keys[key] != str(document[key]):
            raise InputError(f"the file already states {key}; change it there, or remove {format_option(key)}")
    has_only_rows = bool(document) and document.keys() <= {"parameters", "controls"}
    if has_only_rows and "family" not in keys:
        raise build_missing_family_error()
    return document | keys


@contextmanager
def _locate_errors(source: Any) -> Iterator[None]:
    """Start an error's message with the file's path, unless the error is that the file cannot be read."""
    try:
        yield
    except InputError as error:
        if not isinstance(source, str | os.PathLike) or error.reason.startswith(
            (f"cannot read {source}", f"{source} is")
        ):
            raise
        raise error.with_location(source) from None
