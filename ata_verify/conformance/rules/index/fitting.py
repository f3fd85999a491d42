"""Find the exploration constant of an index rule that is consistent with recorded choices."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto

from ata_verify.conformance.monitor import Violation
from ata_verify.conformance.rules.base import Recording, Rule

_MAX_PROPOSALS = 3
_MAX_ITERATIONS = 250
_MIN_BRACKET_RATIO = 1.0005


class _Comparison(Enum):
    """How a candidate constant compares with the policy's."""

    FITS = auto()
    TOO_SMALL = auto()
    TOO_LARGE = auto()
    UNRELATED = auto()  # No other value would explain the choice either.


def propose_constants(rule: Rule, recordings: Sequence[Recording]) -> Iterator[float]:
    """Yield new values of ``rule.tunable_option`` that fit ``recordings``.

    The caller appends the run that refutes a value to ``recordings``, which narrows the next proposal.
    """
    rejected = {rule.options[rule.tunable_option]}
    for _ in range(_MAX_PROPOSALS):
        value = _find_simplest_constant(rule, recordings)
        if value is None or value in rejected:
            return
        rejected.add(value)
        yield value


def _find_simplest_constant(rule: Rule, recordings: Sequence[Recording]) -> float | None:
    """Return the simplest fraction that fits, by descending the Stern–Brocot tree."""
    comparison = _compare_constant(rule, 0, recordings)
    if comparison in (_Comparison.FITS, _Comparison.UNRELATED):
        return 0.0 if comparison is _Comparison.FITS else None
    low, high = (0, 1), (1, 0)  # Numerators and denominators.
    for _ in range(_MAX_ITERATIONS):
        mediant = low[0] + high[0], low[1] + high[1]
        value = float(f"{mediant[0] / mediant[1]:.6g}")
        match _compare_constant(rule, value, recordings):
            case _Comparison.FITS:
                return value
            case _Comparison.UNRELATED:
                return None
            case _Comparison.TOO_SMALL:
                low = mediant
            case _Comparison.TOO_LARGE:
                high = mediant
        if high[1] and high[0] * low[1] < low[0] * high[1] * _MIN_BRACKET_RATIO:
            break
    return None


def _compare_constant(rule: Rule, value: float, recordings: Sequence[Recording]) -> _Comparison:
    """Compare ``value`` with the policy's constant: a larger constant favours the less used control."""
    rule = rule.replace_tunable_option(value)
    for task, steps in recordings:
        monitor = rule.create_monitor(task, {}, None, frozenset())
        try:
            monitor.check_steps(steps)
        except Violation as violation:
            if violation.clause != "index" or violation.chosen is None or not violation.allowed:
                return _Comparison.UNRELATED
            use_difference = monitor.use_counts[violation.allowed[0]] - monitor.use_counts[violation.chosen]
            if use_difference == 0:
                return _Comparison.UNRELATED
            return _Comparison.TOO_SMALL if use_difference > 0 else _Comparison.TOO_LARGE
    return _Comparison.FITS
