"""The entry point ``formulas``, which validates its arguments and runs the stages for each parameter."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

from ata_verify.arithmetic.decimals import format_rational
from ata_verify.bounds.asymptotic import separate_tied
from ata_verify.caller_syntax import format_function, format_option
from ata_verify.conversion.scalars import parse_integer
from ata_verify.errors import InputError, Undecided, format_value, suggest_name
from ata_verify.files import PathLike
from ata_verify.io import symbolic_document
from ata_verify.io.loader import build_instance, read_document
from ata_verify.model.goals import Goal, build_goal
from ata_verify.model.instance import Instance
from ata_verify.symbolic.classes import SymbolicClass, get_symbolic_class
from ata_verify.symbolic.evaluation import Line, Point
from ata_verify.symbolic.instance import SymbolicInstance
from ata_verify.symbolic.limits import MAX_EFFORT, MAX_ENTRIES, MAX_PARAMETERS, SWEEP_WORK, SWEEP_WORK_MULTIPLE
from ata_verify.symbolic.output.assembly import build_point_formula, build_sweep_formula
from ata_verify.symbolic.output.results import Formula, Formulas, SweepRange
from ata_verify.symbolic.program import build_symbolic_goal
from ata_verify.symbolic.simplex import find_optimal_vertex
from ata_verify.symbolic.sweep import Sweep
from ata_verify.symbolic.variables import VariableTable
from ata_verify.symbolic.work_budget import WorkLimitExceeded, limit_work


def formulas(
    source: PathLike | Mapping[str, Any] | Instance,
    parameters: Iterable[str] | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    sweep: tuple[str, Any, Any] | None = None,
    goal: str | Goal | None = None,
    top: int | None = None,
    threshold: Any = None,
    effort: int | str = 1,
    as_written: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Formulas:
    """Derive C and α in the symbols of an instance, with the condition under which each formula holds.

    C(θ) is the minimum of Σ d(u)·c(u) subject to Σ I_u(θ, θ')·c(u) ≥ 1 for each alternative θ', and α = c / Σc.
    For an exploration goal every d(u) is 1, and the two are called T* and w*.

    Parameters
    ----------
    source : path, Mapping or Instance
        An instance file or its keys. An ``Instance`` has no symbols, so its formulas are numbers.
    parameters : Iterable[str], optional
        The names of at most 200 parameters. The default is all of them.
    set : Mapping[str, Any], optional
        A value for each symbol that is not swept. The values select the formula; the symbols stay in it.
    sweep : tuple, optional
        ``(symbol, lower, upper)``, to derive every piece on that closed range.
    goal : str, optional
        ``"regret"`` (the default), ``"best-arm"``, ``"top-m"`` or ``"threshold"``. The last three need a finite set,
        or the unstructured class with a threshold or two Gaussian controls.
    top : int, optional
        For ``"top-m"``, the number of controls to find.
    threshold : number, optional
        For ``"threshold"``, the level.
    effort : int
        A multiplier of the work limit, from 1 to 1,000. At 1, a sweep has under ten seconds a parameter, and a call
        has ten times that.
    as_written : bool
        Whether to take floats literally instead of recovering the rationals that they approximate.
    progress : Callable[[int, int], None], optional
        Called with the numbers of finished and of selected parameters.

    Returns
    -------
    Formulas
        A ``Formula`` for each parameter, by name.

    Raises
    ------
    InputError
        If an argument is invalid, the class has no formula for the goal, a requested answer is tied at the point, or a
        formula exceeds a limit.
    Undecided
        If two breakpoints cannot be separated within the precision limit.

    Examples
    --------
    >>> keys = {"family": "gaussian", "variance": 1, "symbols": ["eps"]}
    >>> rows = [["1/2", "1/2 - eps"], ["1/2", "1/2 + eps"]]
    >>> (piece,) = formulas(keys | {"parameters": rows}, set={"eps": 0.1})["t0"].pieces
    >>> piece.constant, piece.condition
    (1/(2*eps), eps > 0)
    """
    goal = build_goal(goal, top=top, threshold=threshold)
    parameter_work = SWEEP_WORK * parse_integer(effort, "effort", maximum=MAX_EFFORT)
    document = _read_source(source)
    symbols = symbolic_document.get_declared_symbols(document)
    sweep_range = None if sweep is None else _parse_sweep(sweep, symbols)
    if sweep_range and isinstance(set or {}, Mapping):
        set = {sweep_range.symbol: sweep_range.lower, **(set or {})}
    values = symbolic_document.resolve_symbol_values(symbols, set)
    sample, values = _build_sample(document, values, sweep_range, as_written)
    selected = sample.select_parameters(parameters)
    class_type = get_symbolic_class(sample, goal)
    goal.validate_table(sample)
    tied: tuple[str, ...] = ()
    if not sweep_range:
        selected, tied = separate_tied(sample, goal, selected, is_selected=parameters is not None)
    _require_supported_size(sample, len(selected))

    instance = SymbolicInstance(document, sample)
    model_class = class_type(instance, sample.model_class)
    point = _build_point(instance.variables, values, sweep_range)
    formula_by_name = {}
    remaining_work = call_work = SWEEP_WORK_MULTIPLE * parameter_work
    for finished_count, theta in enumerate(selected, 1):
        name = sample.parameters[theta]
        work_limit = min(parameter_work, remaining_work) if sweep_range else remaining_work
        try:
            with limit_work(work_limit) as budget:
                formula_by_name[name] = _derive_formula(model_class, goal, theta, point, sweep_range)
        except WorkLimitExceeded:
            is_shared = work_limit < (parameter_work if sweep_range else call_work)
            raise _build_work_error(name, values, sweep_range, is_shared=is_shared) from None
        except (InputError, Undecided) as error:
            raise type(error)(f"parameter {format_value(name)}: {error}") from None
        remaining_work -= budget.used
        if progress:
            progress(finished_count, len(selected))
    if sweep_range:
        del values[sweep_range.symbol]
    return Formulas(sample, values, sweep_range, formula_by_name, goal, tied)


def _derive_formula(
    model_class: SymbolicClass, goal: Goal, theta: int, point: Point, sweep: SweepRange | None
) -> Formula:
    instance = model_class.instance
    name = instance.sample.parameters[theta]
    if sweep:
        cells = Sweep(model_class, goal, theta, point.line, sweep.lower, sweep.upper).find_cells()
        return build_sweep_formula(instance.sample, goal, name, point.line, cells)
    symbolic_goal = build_symbolic_goal(instance, goal, theta, point)
    vertex = find_optimal_vertex(model_class, symbolic_goal, model_class.constrain_validity(point))
    return build_point_formula(instance.sample, goal, name, vertex)


def _read_source(source: object) -> Mapping[str, Any]:
    if isinstance(source, Instance):
        return source.to_dict()
    document = read_document(source) if isinstance(source, str | os.PathLike) else source
    if not isinstance(document, Mapping):
        raise InputError(f"expected the path of an instance file, or its keys, got {format_value(source)}")
    if "parameters" not in document:
        build_instance(dict(document))  # Its error is more specific than one about symbols.
    return document


def _parse_sweep(sweep: Any, symbols: tuple[str, ...]) -> SweepRange:
    if isinstance(sweep, str) or not isinstance(sweep, Sequence) or len(sweep) != 3:
        reason = f'expected a symbol and two ends, as in ("eps", 0, "1/2"), got {format_value(sweep)}'
        raise InputError(reason, parameter="sweep")
    symbol, *endpoints = sweep
    if symbol not in symbols:
        remedy = suggest_name(symbol, symbols) if symbols else "this instance declares no symbols"
        raise InputError(f"there is no symbol {format_value(symbol)}; {remedy}", parameter="sweep")
    lower, upper = (symbolic_document.evaluate_number(endpoint, "sweep") for endpoint in endpoints)
    if lower >= upper:
        reason = f"the range runs from {format_rational(lower)} to {format_rational(upper)}; put the lower end first"
        raise InputError(reason, parameter="sweep")
    return SweepRange(symbol, lower, upper)


def _build_sample(
    document: Mapping[str, Any], values: Mapping[str, Fraction], sweep: SweepRange | None, as_written: bool
) -> tuple[Instance, dict[str, Fraction]]:
    """Return the instance and its point: ``values``, or any valid point of ``sweep``, which may be partly invalid."""

    def build_at(point: Mapping[str, Fraction]) -> tuple[Instance, dict[str, Fraction]]:
        return build_instance(symbolic_document.substitute_symbols(document, point), as_written=as_written), dict(point)

    if sweep is None:
        return build_at(values)
    middle = (sweep.lower + sweep.upper) / 2
    errors = []
    for x in dict.fromkeys([middle, values[sweep.symbol], *_iterate_trial_values(sweep)]):
        try:
            return build_at({**values, sweep.symbol: x})
        except InputError as error:
            errors.append(error)
    option = format_option("set", {sweep.symbol: "VALUE"})
    raise InputError(
        f"at {sweep.symbol} = {format_rational(middle)}: {errors[0]} "
        f"(if part of the range is valid, give a value in it with {option})"
    )


def _iterate_trial_values(sweep: SweepRange) -> Iterator[Fraction]:
    """Yield a uniform grid, and then geometric sequences towards each endpoint."""
    width = sweep.upper - sweep.lower
    yield from (sweep.lower + width * Fraction(step, 16) for step in range(17))
    offsets = [width / 4**exponent for exponent in range(3, 20)]
    yield from (sweep.lower + offset for offset in offsets)
    yield from (sweep.upper - offset for offset in offsets)


def _require_supported_size(sample: Instance, selected_count: int) -> None:
    if selected_count > MAX_PARAMETERS:
        raise InputError(
            f"formulas are limited to {MAX_PARAMETERS} parameters in one call, got {selected_count:,}; "
            f"select fewer with {format_option('parameters')}"
        )
    if sample.law_index.size > MAX_ENTRIES:
        raise InputError(
            f"formulas are limited to instances of {MAX_ENTRIES:,} entries, got {sample.law_index.size:,}; "
            "compute the numerical bound instead"
        )


def _build_work_error(
    name: str, values: Mapping[str, Fraction], sweep: SweepRange | None, *, is_shared: bool
) -> InputError:
    """Return the error for an exhausted budget, of the whole call if ``is_shared``. ``values`` is a valid point."""
    point = format_option("set", {symbol: format_rational(value) for symbol, value in values.items()})
    numerical_remedy = f"run {format_function('solve')} on the instance" + (f" with {point}" if values else "")
    remedy = f"raise {format_option('effort')}"
    if is_shared:
        remedy = f"select fewer parameters with {format_option('parameters')} or {remedy}"
    elif sweep:
        remedy = f"narrow the range or {remedy}"
    if sweep:
        numerical_remedy += f", and repeat for other values of {sweep.symbol}"
    return InputError(
        f"parameter {format_value(name)}: the {'sweep' if sweep else 'derivation'} exceeds its work limit. "
        f"For numerical values, {numerical_remedy}. For formulas, {remedy}"
    )


def _build_point(variables: VariableTable, values: Mapping[str, Fraction], sweep: SweepRange | None) -> Point:
    """Return the point at ``values``, on the line along the swept symbol or else the first symbol."""
    fixed_values = {name: values[symbol] for name, symbol in variables.symbols.items()}
    free_names = (name for name, symbol in variables.symbols.items() if sweep is None or symbol == sweep.symbol)
    x = next(free_names, "a000")  # Without symbols, the line runs along a variable that occurs nowhere.
    coordinate = fixed_values.pop(x, Fraction(0))
    return Point(Line(variables, x, fixed_values), coordinate)
