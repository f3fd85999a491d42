"""Formulas that users declare: arithmetic expressions, or Python functions.

An expression is parsed to a syntax tree, from which only numbers, known names and arithmetic are accepted. It never
reaches ``eval``. Arithmetic follows IEEE 754: 1/0 is infinite, and 0/0 is NaN, which monitors treat as undefined.
"""

import ast
import inspect
import math
import operator
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from math import inf, nan
from typing import Any

from ata_verify.errors import MAX_DEPTH, InputError, format_value, suggest_name
from ata_verify.policies.loading import describe_exception

type Variables = Mapping[str, float]
type _Evaluator = Callable[[Variables], float]

TIME_VARIABLES = ("t", "n_controls")
CONTROL_VARIABLES = (*TIME_VARIABLES, "n", "mean", "total", "sum_squares", "variance")

_MAX_LENGTH = 1000
_ROUNDING_ERROR = 1e-9  # An empirical variance of 0 can be computed as a negative number of this size.
_TYPOGRAPHIC_OPERATORS = str.maketrans({"^": "**", "−": "-", "×": "*", "·": "*", "÷": "/"})


def _divide(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else numerator * inf


def _power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except OverflowError:
        return inf if base > 0 else nan
    except ValueError:
        return inf if base == 0 else nan


def _sqrt(value: float) -> float:
    if value >= 0:
        return math.sqrt(value)
    return 0.0 if value > -_ROUNDING_ERROR else nan


def _log(value: float) -> float:
    if value > 0:
        return math.log(value)
    return -inf if value == 0 else nan


def _exp(value: float) -> float:
    try:
        return math.exp(value)
    except OverflowError:
        return inf


def _min(*values: float) -> float:
    return nan if any(map(math.isnan, values)) else min(values)


def _max(*values: float) -> float:
    return nan if any(map(math.isnan, values)) else max(values)


_OPERATORS: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: _divide,
    ast.Pow: _power,
}
_UNARY_FUNCTIONS: dict[str, Callable[[float], float]] = {"sqrt": _sqrt, "log": _log, "exp": _exp, "abs": abs}
_VARIADIC_FUNCTIONS = {"min": _min, "max": _max}


class Formula(ABC):
    """A real function of named variables. ``names`` holds those that it requires."""

    names: frozenset[str]

    @abstractmethod
    def evaluate(self, variables: Variables) -> float:
        """Return the value, or NaN where it is undefined."""

    def may_use(self, name: str) -> bool:
        """Return whether the value can depend on the variable ``name``."""
        return name in self.names

    def evaluate_log(self, variables: Variables) -> float:
        """Return the logarithm of the value."""
        return _log(self.evaluate(variables))


class Expression(Formula):
    """A formula parsed from ``text``, in ``known_names``.

    >>> Expression("mean + sqrt(2 * t / n)", CONTROL_VARIABLES).evaluate({"mean": 0.5, "t": 8, "n": 4})
    2.5
    """

    def __init__(self, text: str, known_names: Sequence[str]) -> None:
        self.text = text
        self._known_names = known_names
        self.names = frozenset()
        tree = _parse_tree(text)
        _validate_depth(tree)
        self._evaluate = self._build_evaluator(tree)
        self._evaluate_log = self._build_log_evaluator(tree)

    def __reduce__(self) -> tuple[Any, ...]:
        return Expression, (self.text, self._known_names)

    def evaluate(self, variables: Variables) -> float:
        return self._evaluate(variables)

    def evaluate_log(self, variables: Variables) -> float:
        logarithm = self._evaluate_log(variables)
        # A product of two negative factors has a logarithm, although its factors have none.
        return super().evaluate_log(variables) if math.isnan(logarithm) else logarithm

    def _build_evaluator(self, node: ast.expr) -> _Evaluator:
        match node:
            case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
                constant = float(str(number))  # A huge integer becomes infinite instead of overflowing.
                return lambda variables: constant
            case ast.Name(id=name):
                if name not in self._known_names:
                    raise InputError(f"{format_value(name)} is not a variable; {suggest_name(name, self._known_names)}")
                self.names |= {name}
                return operator.itemgetter(name)
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return self._build_evaluator(operand)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                evaluate_operand = self._build_evaluator(operand)
                return lambda variables: -evaluate_operand(variables)
            case ast.BinOp(op=op) if type(op) in _OPERATORS:
                apply_operator = _OPERATORS[type(op)]
                left, right = self._build_evaluator(node.left), self._build_evaluator(node.right)
                return lambda variables: apply_operator(left(variables), right(variables))
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                return _build_call(name, [self._build_evaluator(argument) for argument in arguments])
        raise InputError(
            f"{format_value(ast.unparse(node))} is not arithmetic; "
            "use numbers, variables, + - * / ** and sqrt, log, exp, abs, min and max"
        )

    def _build_log_evaluator(self, node: ast.expr) -> _Evaluator:
        """Return an evaluator of log(``node``) that does not overflow on a weight such as exp(mean / 0.001)."""
        match node:
            case ast.Call(func=ast.Name(id="exp"), args=[argument]):
                return self._build_evaluator(argument)
            case ast.BinOp(op=ast.Mult() | ast.Div() as op):
                sign = 1 if isinstance(op, ast.Mult) else -1
                left, right = self._build_log_evaluator(node.left), self._build_log_evaluator(node.right)
                return lambda variables: left(variables) + sign * right(variables)
            case ast.BinOp(op=ast.Pow()):
                log_base, exponent = self._build_log_evaluator(node.left), self._build_evaluator(node.right)
                return lambda variables: exponent(variables) * log_base(variables)
        evaluate = self._build_evaluator(node)
        return lambda variables: _log(evaluate(variables))


def _parse_tree(text: str) -> ast.expr:
    if len(text) > _MAX_LENGTH:
        raise InputError(f"the expression has {len(text):,} characters; the limit is {_MAX_LENGTH:,}")
    source = " ".join(text.translate(_TYPOGRAPHIC_OPERATORS).split())
    try:
        if "#" in source:  # Python would drop the rest of the line.
            raise ValueError
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, mode="eval").body
    except SyntaxError, ValueError, RecursionError, MemoryError:
        raise InputError(
            f"{format_value(text)} is not an expression; write every operator and parenthesis, as in 2*log(t)/n"
        ) from None


def _validate_depth(node: ast.AST, depth: int = 0) -> None:
    if depth > MAX_DEPTH and isinstance(node, ast.expr):
        raise InputError(f"the expression is nested past the limit of {MAX_DEPTH} levels")
    for child in ast.iter_child_nodes(node):
        _validate_depth(child, depth + 1)


def _build_call(name: str, arguments: list[_Evaluator]) -> _Evaluator:
    if name in _UNARY_FUNCTIONS:
        if len(arguments) != 1:
            raise InputError(f"{name} takes 1 argument, not {len(arguments)}")
        function, (argument,) = _UNARY_FUNCTIONS[name], arguments
        return lambda variables: function(argument(variables))
    if name in _VARIADIC_FUNCTIONS:
        if len(arguments) < 2:
            raise InputError(f"{name} takes at least 2 arguments, not {len(arguments)}")
        variadic_function = _VARIADIC_FUNCTIONS[name]
        return lambda variables: variadic_function(*[argument(variables) for argument in arguments])
    remedy = suggest_name("log" if name == "ln" else name, [*_UNARY_FUNCTIONS, *_VARIADIC_FUNCTIONS])
    raise InputError(f"{format_value(name)} is not a function; {remedy}")


class PythonFormula(Formula):
    """A Python ``function``, which receives as keywords the variables that its parameters name."""

    def __init__(self, function: Callable[..., Any], known_names: Sequence[str], option: str) -> None:
        self._function = function
        self._option = option
        try:
            parameters = inspect.signature(function).parameters.values()
        except TypeError, ValueError:
            raise InputError(f"{format_value(function)} has no signature; wrap it in a lambda") from None
        takes_all_names = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
        self.names = frozenset()
        for parameter in parameters:
            is_named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
            if is_named and parameter.name in known_names:
                self.names |= {parameter.name}
            elif parameter.default is parameter.empty and parameter.kind is not parameter.VAR_KEYWORD:
                raise InputError(
                    f"the function's parameter {format_value(parameter.name)} is not a variable that can be passed "
                    f"by keyword; choose from {', '.join(known_names)}"
                )
        self._passed_names = known_names if takes_all_names else sorted(self.names)

    def may_use(self, name: str) -> bool:
        return name in self._passed_names

    def evaluate(self, variables: Variables) -> float:
        keywords = {name: variables[name] for name in self._passed_names}
        try:
            return float(self._function(**keywords))
        except Exception as error:
            # Such as log(0) or a division by n = 0.
            is_domain_error = isinstance(error, ValueError) and not str(error).startswith("could not convert")
            if is_domain_error or isinstance(error, ArithmeticError):
                return nan
            raise InputError(f"option {self._option}: the function raised {describe_exception(error)}") from error


def parse_formula(option: str, value: Any, known_names: Sequence[str]) -> Formula:
    """Return the formula in the ``value`` of ``option``: an expression, a number or a function."""
    try:
        if callable(value):
            return PythonFormula(value, known_names, option)
        return Expression(str(value), known_names)
    except InputError as error:
        raise error.with_location(f"option {option}") from None
