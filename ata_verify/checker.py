"""Verify an ata-certificate:  python -I -S checker.py CERTIFICATE

This file is self-contained and runs on Python 3.11 or later. It imports only the standard library, computes only
with integers and fractions, and solves no optimization problem: the certificate supplies every witness.

Exit status: 0 proved, 1 refuted, 2 malformed, 3 undecided.

Contents, with the rules of docs/certificates.md that each part enforces:

    1. Rejection            how a violated rule is reported
    2. Parsing              JSON text, keys, numbers and lists (R1 to R4)
    3. Exact arithmetic     rigorous bounds on sums of logarithms
    4. Families             laws, their means and their divergences (R4, R5)
    5. Model classes        which models are possible (R4)
    6. The model            the instance, rebuilt from the certificate (R4, R6)
    7. Goals                the answer under a parameter, and the regions in which it is wrong (R18)
    8. Explicit claims      finitely many alternatives, and finite horizons (R7 to R17, R25)
    9. Region claims        infinitely many alternatives (R19 to R24)
    10. Entry points        verify_certificate, which is the place to start reading, and main

A control is an arm, a law is a reward distribution, and loss is regret. A parameter θ assigns a law to each
control. I(p, q) is the Kullback-Leibler divergence, and I^u(θ, θ') is that of the two laws of control u. The gap
d(u) is the best mean under θ minus the mean of u, and O is the set of optimal controls. R(u) is the mean reward of
u, and the coordinate λ(u) is the family's own mean, of which R(u) is an affine function.
"""

import hashlib
import json
import re
import sys
from abc import ABC, abstractmethod
from array import array
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property, lru_cache
from itertools import accumulate, pairwise, product
from math import lcm
from operator import itemgetter, mul, sub
from typing import Any, ClassVar, NamedTuple, cast

LATEST_VERSION = 2
MAX_BYTES = 2**29
MAX_NESTING_DEPTH = 32
MAX_PARAMETERS = 10**6
MAX_CONTROLS = 10**4  # A continuous class has its own limit.
MAX_FEATURES = 100
MAX_CONSTRAINTS = 10**4
MAX_REGIONS = 10**6
MAX_STATES = 10**4
MAX_ENTRIES = 5 * 10**7
MAX_MEMBERSHIP_PRODUCTS = 10**9  # For the parameters, and for the witnesses of one claim.
MAX_NAME_LENGTH = 1000
MAX_JSON_INTEGER = 10**4300 - 1
MAX_INSTANCE_INTEGER = 10**400  # Applies to numerators and denominators.
MAX_DENOMINATOR_BITS = 2**17
MAX_ROW_DENOMINATOR_BITS = 2**14  # Applies to a row of features or of a constraint matrix.
MAX_PIVOT_BITS = 2**15
SCREENING_BITS = 128
COMPARISON_BITS = (256, 1024, 4096, 16384, 32768)
CACHE_SIZE = 2**18
PACKED_CACHE_BYTES = 2**27

ZERO, ONE = Fraction(0), Fraction(1)

JsonObject = dict[str, Any]
Law = tuple[Fraction, ...]  # The layout depends on the family.
Row = Sequence[int]  # For each control, the index of its law in the LawTable.
Changes = dict[int, Law]  # A model, as the laws by control that replace those of a parameter.


# ---- 1. Rejection ------------------------------------------------------------------------------------------

REFUTED, MALFORMED, UNDECIDED = 1, 2, 3
R1, R2, R3, R4, R5, R6, R7, R8, R9, R10, R11, R12, R13, R14, R15, R16 = range(1, 17)
R17, R18, R19, R20, R21, R22, R23, R24, R25 = range(17, 26)


class Rejected(Exception):
    """The certificate proves nothing. ``rule`` is the rule that failed, and ``status`` is the exit status."""

    def __init__(self, rule: int, reason: str, status: int | None = None) -> None:
        super().__init__(f"R{rule}: {reason}")
        self.rule = rule
        self.status = status or (MALFORMED if rule <= R5 else REFUTED)


def require(condition: object, rule: int, reason: str, *values: object) -> None:
    """Raise Rejected unless ``condition`` is true. ``values`` fill the {} fields of ``reason``."""
    if not condition:
        raise Rejected(rule, reason.format(*map(format_value, values)))


def format_value(value: object) -> str:
    """Format an untrusted value for a message: at most 80 characters, with control characters escaped."""
    is_short_integer = isinstance(value, int) and value.bit_length() <= 256
    is_printable = is_short_integer or value is None or isinstance(value, str | float)
    text = repr(value) if is_printable else f"a value of type {type(value).__name__}"
    return text if len(text) <= 80 else text[:77] + "..."


# ---- 2. Parsing --------------------------------------------------------------------------------------------
# Every value is type-checked before use and no function here recurses, so an in-memory certificate may hold
# arbitrary Python objects, including cyclic ones.

NUMBER_PATTERN = re.compile(
    r"""(-?[0-9]{1,4300})
        (?: /((?!0+$)[0-9]{1,4300})                            # a nonzero denominator,
          | (?:\.([0-9]{1,4300}))? ([eE][-+]?[0-9]{1,4})? )    # or optional decimals and exponent
    """,
    re.VERBOSE,
)


def parse_json(data: bytes) -> Any:
    """R1: decode JSON within the size and depth limits, with no float and no duplicate key."""

    def build_object(pairs: list[tuple[str, Any]]) -> JsonObject:
        result: JsonObject = {}
        for key, value in pairs:
            require(key not in result, R1, "the key {} is repeated", key)
            result[key] = value
        return result

    def reject_float(literal: str) -> None:
        raise Rejected(R1, f"{format_value(literal)} is a JSON float; exact numbers are strings")

    require(len(data) <= MAX_BYTES, R1, "the file is larger than 512 MiB")
    try:
        text = data.decode(json.detect_encoding(data), "surrogatepass")  # As json.loads decodes bytes.
        depth = measure_nesting_depth(text)
        require(
            depth <= MAX_NESTING_DEPTH, R1, "the nesting depth must be at most {}, got {}", MAX_NESTING_DEPTH, depth
        )
        return json.loads(text, object_pairs_hook=build_object, parse_float=reject_float, parse_constant=reject_float)
    except ValueError as error:
        raise Rejected(R1, f"this is not JSON: {error}") from None


def measure_nesting_depth(text: str) -> int:
    """Return the maximum depth of arrays and objects in JSON text."""
    # Once escaped backslashes and quotes are removed, each remaining quote opens or closes a string.
    unescaped = text.replace("\\\\", "").replace('\\"', "").encode("ascii", "ignore")
    other_bytes = bytes(byte for byte in range(256) if byte not in b'"[]{}')
    delimiters = unescaped.translate(None, delete=other_bytes)
    delimiters = delimiters.replace(b'""', b"")  # For speed; removing two quotes preserves parity.
    brackets_outside_strings = b"".join(delimiters.split(b'"')[::2])
    depth_changes = (1 if bracket in b"[{" else -1 for bracket in brackets_outside_strings)
    return max(accumulate(depth_changes), default=0)


def require_keys(value: Any, required: Sequence[str], optional: Sequence[str] = ()) -> JsonObject:
    """R2: return ``value`` if it is an object with every required key and no unknown key."""
    if not isinstance(value, dict):
        raise Rejected(R2, f"expected an object with the keys {', '.join(required)}")
    for key in required:
        require(key in value, R2, "the key {} is missing", key)
    for key in value:
        require(is_one_of(key, required) or is_one_of(key, optional), R2, "the key {} is unknown here", key)
    return value


def require_mapping(value: Any, field: str) -> JsonObject:
    """R2: return ``value`` if it is an object whose keys are strings."""
    if not (isinstance(value, dict) and all(isinstance(key, str) for key in value)):
        raise Rejected(R2, f"{field} must be an object with string keys")
    return value


def require_objects(value: Any, field: str) -> list[JsonObject]:
    """R2: return ``value`` if it is a list of objects."""
    if not (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
        raise Rejected(R2, f"{field} must be a list of objects")
    return value


def is_one_of(value: Any, names: Collection[str]) -> bool:
    return isinstance(value, str) and value in names


def parse_rational(value: Any) -> Fraction:
    """R3: parse a JSON integer, or a string that holds a decimal or p/q."""
    if type(value) is int:  # isinstance would admit True and False.
        require(abs(value) <= MAX_JSON_INTEGER, R3, "an integer has more than 4,300 digits")
        return Fraction(value)
    match = NUMBER_PATTERN.fullmatch(value) if isinstance(value, str) else None
    if match is None:
        raise Rejected(R3, f"{format_value(value)} is not an exact number within the limits")
    integer, denominator, decimals, exponent = match.groups()
    # The two common forms are not parsed a second time, for speed.
    if denominator:
        return Fraction(int(integer), int(denominator))
    if decimals and not exponent and len(value) <= 4300:  # int has this digit limit.
        return Fraction(int(integer + decimals), 10 ** len(decimals))
    return Fraction(value)


def parse_bounded_rational(value: Any) -> Fraction:
    """R3: parse a rational whose numerator and denominator are at most MAX_INSTANCE_INTEGER."""
    number = parse_rational(value)
    is_bounded = abs(number.numerator) <= MAX_INSTANCE_INTEGER and number.denominator <= MAX_INSTANCE_INTEGER
    require(is_bounded, R3, "{} has more than 400 digits", value)
    return number


def require_list(value: Any, field: str, length: int, max_length: int | None = None) -> list[Any]:
    """R4: return ``value`` if it is a list of ``length`` items, or of ``length`` to ``max_length`` items."""
    if not (isinstance(value, list) and length <= len(value) <= (max_length or length)):
        expected = f"{length} to {max_length}" if max_length else length
        raise Rejected(R4, f"{field} must be a list of {expected} items")
    return value


def parse_matrix(value: Any, field: str, row_count: int, column_count: int) -> list[list[Fraction]]:
    """R3, R4: parse a list of ``row_count`` rows of ``column_count`` numbers."""
    parse_cached = lru_cache(CACHE_SIZE)(parse_bounded_rational)
    matrix = []
    for row in require_list(value, field, row_count):
        literals = require_list(row, f"a row of {field}", column_count)
        matrix.append(list(map(parse_cached if are_cache_keys(literals) else parse_bounded_rational, literals)))
    return matrix


def are_cache_keys(literals: list[Any]) -> bool:
    """Return whether every literal is an int or a str. No other type is safe: True equals 1, a list is unhashable."""
    return {int, str}.issuperset(map(type, literals))


def index_names(names: list[Any], field: str) -> dict[str, int]:
    """R4: map each of a list of distinct names to its index."""
    reason = f"{field} must be distinct names of at most {MAX_NAME_LENGTH:,} characters"
    require(all(isinstance(name, str) and len(name) <= MAX_NAME_LENGTH for name in names), R4, reason)
    require(len(set(names)) == len(names), R4, reason)
    return {name: index for index, name in enumerate(names)}


# ---- 3. Exact arithmetic -----------------------------------------------------------------------------------
# Each bound_* function returns integers (lower, upper) with lower ≤ 2^bits·x ≤ upper.


class LogSum(NamedTuple):
    """The real number rational + Σ coefficient·log(argument). Every divergence has this form."""

    rational: Fraction
    log_terms: tuple[tuple[Fraction, Fraction], ...] = ()  # Pairs (coefficient, argument).


Term = tuple[Fraction, LogSum]  # A weight and a value, in a sum of their products.


def bound_atanh(numerator: int, denominator: int, bits: int) -> tuple[int, int]:
    """Bound atanh(z) = z + z³/3 + z⁵/5 + ..., for z = numerator/denominator in [0, 1/3].

    Every operation rounds down, so the sum is a lower bound. Each scaled power is too low by less than 2, so each
    term, and the omitted tail, contributes an error below 3. The final exponent exceeds the number of terms.
    """
    power = (numerator << bits) // denominator
    square = (power * power) >> bits
    total, exponent = 0, 1
    while power:
        total += power // exponent
        power = (power * square) >> bits
        exponent += 2
    return total, total + 3 * exponent


@lru_cache(maxsize=CACHE_SIZE)
def bound_log(n: int, bits: int) -> tuple[int, int]:
    """Bound log(n) = k·log(2) + 2·atanh((n − 2^k)/(n + 2^k)), for an integer n ≥ 1."""
    if n <= 2:  # Take k = 0.
        atanh_lower, atanh_upper = bound_atanh(n - 1, n + 1, bits)
        return 2 * atanh_lower, 2 * atanh_upper
    k = n.bit_length() - 1  # 2^k ≤ n < 2^(k+1), so the argument of atanh is below 1/3.
    atanh_lower, atanh_upper = bound_atanh(n - (1 << k), n + (1 << k), bits)
    log2_lower, log2_upper = bound_log(2, bits)
    return k * log2_lower + 2 * atanh_lower, k * log2_upper + 2 * atanh_upper


def bound_log_sum(value: LogSum, bits: int) -> tuple[int, int]:
    """Bound a LogSum by interval arithmetic, rounding outward."""
    lower = (value.rational.numerator << bits) // value.rational.denominator
    upper = lower + 1
    for coefficient, argument in value.log_terms:
        numerator_lower, numerator_upper = bound_log(argument.numerator, bits)
        denominator_lower, denominator_upper = bound_log(argument.denominator, bits)
        log_lower = numerator_lower - denominator_upper
        log_upper = numerator_upper - denominator_lower
        products = log_lower * coefficient.numerator, log_upper * coefficient.numerator  # In either order.
        lower += min(products) // coefficient.denominator
        upper += max(products) // coefficient.denominator + 1
    return lower, upper


def sum_weighted(terms: Iterable[Term]) -> LogSum:
    """Return Σ weight·value over the pairs (weight, value), merging logarithms of equal arguments."""
    rational = ZERO
    coefficients: dict[Fraction, Fraction] = {}
    for weight, value in terms:
        rational += weight * value.rational
        for coefficient, argument in value.log_terms:
            coefficients[argument] = coefficients.get(argument, ZERO) + weight * coefficient
    log_terms = [
        (coefficient, argument) for argument, coefficient in coefficients.items() if coefficient and argument != 1
    ]
    return LogSum(rational, tuple(log_terms))


def compare_log_sum(value: LogSum, threshold: Fraction, rule: int) -> int:
    """Return the sign of value − threshold, or report ``rule`` as undecided if no precision determines it."""
    difference = LogSum(value.rational - threshold, value.log_terms)
    if not difference.log_terms:
        return (difference.rational > 0) - (difference.rational < 0)
    for bits in COMPARISON_BITS:
        lower, upper = bound_log_sum(difference, bits)
        if lower > 0:
            return 1
        if upper < 0:
            return -1
    raise Rejected(rule, f"the two sides of an inequality agree to {COMPARISON_BITS[-1]:,} bits", UNDECIDED)


def compare_weighted_sum(terms: Iterable[Term], threshold: Fraction, rule: int) -> int:
    """Return the sign of Σ weight·value − threshold.

    Each term is bounded separately, because the exact sum of many fractions can have a very long denominator.
    """
    terms = [(weight, value) for weight, value in terms if weight] + [(ONE, LogSum(-threshold))]
    for bits in (SCREENING_BITS, *COMPARISON_BITS):
        lower = upper = 0
        for weight, value in terms:
            value_lower, value_upper = bound_log_sum(value, bits)
            numerator, denominator = weight.as_integer_ratio()
            products = value_lower * numerator, value_upper * numerator  # In either order.
            lower += min(products) // denominator
            upper += max(products) // denominator + 1
        if lower > 0:
            return 1
        if upper < 0:
            return -1
    if any(value.log_terms for _, value in terms):
        raise Rejected(rule, f"the two sides of an inequality agree to {COMPARISON_BITS[-1]:,} bits", UNDECIDED)
    numerators, _ = scale_to_integers([weight * value.rational for weight, value in terms])
    return (sum(numerators) > 0) - (sum(numerators) < 0)


def scale_to_integers(values: Collection[Fraction], max_bits: int = MAX_DENOMINATOR_BITS) -> tuple[list[int], int]:
    """Return the numerators of ``values`` over their least common denominator, and that denominator."""
    denominator = 1
    for value in values:
        denominator = lcm(denominator, value.denominator)
        if denominator.bit_length() > max_bits:
            raise Rejected(R3, f"a common denominator has more than {max_bits:,} bits")
    return [value.numerator * (denominator // value.denominator) for value in values], denominator


class SparseRow(NamedTuple):
    """The nonzero numbers of a matrix row, as integers over a common denominator."""

    columns: list[int]
    numerators: list[int]
    denominator: int

    def multiply_numerators(self, vector: Sequence[int]) -> int:
        """Return denominator·(row·vector)."""
        return sum(map(mul, self.numerators, map(vector.__getitem__, self.columns)))


def build_sparse_row(values: Sequence[Fraction]) -> SparseRow:
    columns = [column for column, value in enumerate(values) if value]
    return SparseRow(columns, *scale_to_integers([values[column] for column in columns], MAX_ROW_DENOMINATOR_BITS))


def combine_rows(rows: Sequence[SparseRow], weights: dict[int, Fraction]) -> dict[int, Fraction]:
    """Return the nonzero numbers, by column, of Σ_k weights[k]·rows[k]."""
    factors, denominator = scale_to_integers([weight / rows[index].denominator for index, weight in weights.items()])
    totals: dict[int, int] = {}
    for index, factor in zip(weights, factors, strict=True):
        for column, numerator in zip(rows[index].columns, rows[index].numerators, strict=True):
            totals[column] = totals.get(column, 0) + factor * numerator
    return {column: Fraction(total, denominator) for column, total in totals.items() if total}


# ---- 4. Families -------------------------------------------------------------------------------------------

Expansion = list[tuple[Fraction, LogSum]]  # Pairs (moment, score): see Family.expand_divergence.


class Family(ABC):
    """A family of laws. By default an entry of the instance is one number, the mean, and a Law is (mean,)."""

    has_list_entries = False
    has_convex_divergence = True  # Whether I(p, q) is convex in the coordinate of q.

    def __init__(self, instance: JsonObject, controls: dict[str, int], entry_length: int) -> None:
        self.controls = controls
        self.entry_length = entry_length
        self.variances = self.parse_variances(instance)
        self.rewards = self.parse_rewards(instance)

    def parse_variances(self, instance: JsonObject) -> list[Fraction]:
        """Return each control's variance, if the family takes variances."""
        require("variance" not in instance and "sd" not in instance, R4, "this family takes no variance or sd")
        return []

    def parse_rewards(self, instance: JsonObject) -> list[tuple[Fraction, ...]]:
        """Return each control's reward in each state, if the family has finitely many states."""
        require("states" not in instance and "rewards" not in instance, R4, "this family takes no states or rewards")
        return []

    def is_entry_the_mean(self) -> bool:
        """Return whether each entry is its control's mean reward."""
        return True

    def compute_mean(self, control: int, law: Law) -> Fraction:
        """Return the mean reward of ``control`` under ``law``."""
        return law[0]

    def get_support(self, law: Law) -> tuple[bool, ...]:
        """Return, for each event that some law of the family excludes, whether ``law`` allows it."""
        return ()

    def is_divergence_finite(self, p: Law, q: Law) -> bool:
        """Return whether I(p, q) is finite, that is, whether q allows every event that p allows."""
        events = zip(self.get_support(p), self.get_support(q), strict=True)
        return all(q_allows for p_allows, q_allows in events if p_allows)

    def get_coordinate(self, control: int, law: Law) -> Fraction:
        """Return λ: the entry if that is one number, and otherwise the mean reward."""
        return self.compute_mean(control, law)

    def get_reward_map(self, control: int) -> tuple[Fraction, Fraction]:
        """Return (intercept, slope) such that the mean reward of ``control`` is intercept + slope·λ."""
        return ZERO, ONE

    def get_domain(self, control: int) -> tuple[Fraction | None, Fraction | None]:
        """Return the infimum and the supremum of λ, with None for an infinite one."""
        return ZERO, None

    def minimize_linear(self, control: int, g: Fraction) -> Fraction | None:
        """Return the infimum of g·λ on the domain, or None if it is −∞."""
        if not g:
            return ZERO
        infimum, supremum = self.get_domain(control)
        endpoint = infimum if g > 0 else supremum
        return None if endpoint is None else g * endpoint

    def bound_conjugate(
        self, control: int, law: Law, rate: Fraction, g: Fraction, shift: Fraction | None
    ) -> LogSum | None:
        """Return a lower bound φ on rate·I(law, q) + g·λ(q) over all laws q, or None. ``rate`` is positive."""
        return None

    @abstractmethod
    def compute_divergence(self, p: Law, q: Law) -> LogSum:
        """Return I(p, q), for laws of one control at finite divergence."""

    @abstractmethod
    def build_law(self, control: int, entry: tuple[Fraction, ...]) -> Law:
        """R5: validate the numbers of an entry, and return the law that they give ``control``."""

    @abstractmethod
    def expand_divergence(self, law: Law) -> Expansion:
        """Return pairs (moment_j, score_j) such that, for laws p and q of one control at finite divergence,

            I(p, q) = Σ_j moment_j(p)·(score_j(q) − score_j(p)).

        In this form a finite set needs logarithms once for each law, not once for each pair of laws.
        """


class Gaussian(Family):
    """A Law is (mean, variance). I = (m − m')² / (2·variance)."""

    def parse_variances(self, instance: JsonObject) -> list[Fraction]:
        require(("variance" in instance) != ("sd" in instance), R4, "a Gaussian needs exactly one of variance and sd")
        key = "sd" if "sd" in instance else "variance"
        literals = instance[key] if isinstance(instance[key], list) else [instance[key]] * len(self.controls)
        values = [parse_bounded_rational(literal) for literal in require_list(literals, key, len(self.controls))]
        require(min(values) > 0, R5, f"{key} must be positive")
        return [value * value for value in values] if key == "sd" else values

    def build_law(self, control: int, entry: tuple[Fraction, ...]) -> Law:
        return entry[0], self.variances[control]

    def get_domain(self, control: int) -> tuple[Fraction | None, Fraction | None]:
        return None, None

    def bound_conjugate(
        self, control: int, law: Law, rate: Fraction, g: Fraction, shift: Fraction | None
    ) -> LogSum | None:
        mean, variance = law
        return LogSum(g * (mean - g * (variance / (2 * rate))))

    def compute_divergence(self, p: Law, q: Law) -> LogSum:
        (mean, variance), (other_mean, _) = p, q
        return LogSum((mean - other_mean) ** 2 / (2 * variance))

    def expand_divergence(self, law: Law) -> Expansion:
        mean, variance = law
        return [(mean, LogSum(-mean / variance)), (ONE, LogSum(mean * mean / (2 * variance)))]


class Exponential(Family):
    """I = m/m' − 1 − log(m/m')."""

    has_convex_divergence = False

    def build_law(self, control: int, entry: tuple[Fraction, ...]) -> Law:
        require(entry[0] > 0, R5, "an exponential mean must be positive")
        return entry

    def compute_divergence(self, p: Law, q: Law) -> LogSum:
        return LogSum(p[0] / q[0] - 1, build_log_ratio(-ONE, p[0], q[0]))

    def expand_divergence(self, law: Law) -> Expansion:
        (mean,) = law
        log_mean = LogSum(ZERO, ((ONE, mean),))
        return [(mean, LogSum(1 / mean)), (ONE, log_mean)]


class Poisson(Family):
    """I = m·log(m/m') − m + m'."""

    def build_law(self, control: int, entry: tuple[Fraction, ...]) -> Law:
        require(entry[0] >= 0, R5, "a Poisson mean must be at least 0")
        return entry

    def get_support(self, law: Law) -> tuple[bool, ...]:
        return (law[0] > 0,)  # A mean of 0 excludes every positive count.

    def bound_conjugate(
        self, control: int, law: Law, rate: Fraction, g: Fraction, shift: Fraction | None
    ) -> LogSum | None:
        (mean,) = law
        if rate + g < 0 or (rate + g == 0 and mean > 0):
            return None
        return LogSum(ZERO, build_log_ratio(rate * mean, rate + g, rate))

    def compute_divergence(self, p: Law, q: Law) -> LogSum:
        return LogSum(q[0] - p[0], build_log_ratio(p[0], p[0], q[0]))

    def expand_divergence(self, law: Law) -> Expansion:
        (mean,) = law
        return [(mean, build_negative_log(mean)), (ONE, LogSum(mean))]


class Categorical(Family):
    """An entry, and a Law, is the probability of each state. I = Σ p·log(p/p')."""

    has_list_entries = True

    def count_states(self) -> int:
        return self.entry_length

    def parse_states(self, instance: JsonObject) -> list[int | str]:
        state_count = self.count_states()
        states = require_list(instance.get("states", list(range(state_count))), "states", state_count)
        has_valid_types = all(type(state) in (int, str) for state in states)
        require(has_valid_types and len(set(states)) == state_count, R4, "states must be distinct numbers or labels")
        for state in states:
            if isinstance(state, int):
                parse_rational(state)  # R3 limits its length even if it is only a label.
        return states

    def parse_rewards(self, instance: JsonObject) -> list[tuple[Fraction, ...]]:
        states = self.parse_states(instance)
        rewards = instance.get("rewards", {})
        if isinstance(rewards, dict):  # Keyed by control; by default a state's reward is its value.
            require(rewards.keys() <= self.controls.keys(), R4, "rewards names an unknown control")
            rows = [rewards.get(name, states) for name in self.controls]
        elif isinstance(require_list(rewards, "rewards", 1, MAX_STATES)[0], list):  # One row for each control.
            rows = require_list(rewards, "rewards", len(self.controls))
        else:  # One row for all controls.
            rows = [rewards] * len(self.controls)

        parsed_by_id: dict[int, tuple[Fraction, ...]] = {}  # A row that controls share is parsed once.
        for row in rows:
            if id(row) not in parsed_by_id:
                literals = require_list(row, "a control's rewards", len(states))
                parsed_by_id[id(row)] = tuple(map(parse_bounded_rational, literals))
        return [parsed_by_id[id(row)] for row in rows]

    def is_entry_the_mean(self) -> bool:
        return False

    def build_law(self, control: int, entry: tuple[Fraction, ...]) -> Law:
        numerators, denominator = scale_to_integers(entry)
        is_distribution = min(numerators) >= 0 and sum(numerators) == denominator
        require(is_distribution, R5, "probabilities must be at least 0 and sum to 1")
        return entry

    def compute_mean(self, control: int, law: Law) -> Fraction:
        probabilities, probability_denominator = scale_to_integers(law)
        rewards, reward_denominator = scale_to_integers(self.rewards[control])
        return Fraction(sum(map(mul, probabilities, rewards)), probability_denominator * reward_denominator)

    def get_support(self, law: Law) -> tuple[bool, ...]:
        return tuple(map(bool, law))

    def get_state_values(self, control: int) -> tuple[Fraction, ...]:
        """Return the value of each state, such that λ is their expectation."""
        return self.rewards[control]

    def get_domain(self, control: int) -> tuple[Fraction | None, Fraction | None]:
        return min(self.get_state_values(control)), max(self.get_state_values(control))

    def bound_conjugate(
        self, control: int, law: Law, rate: Fraction, g: Fraction, shift: Fraction | None
    ) -> LogSum | None:
        # The shift is the multiplier of Σ q = 1. With it, the probability of each state is minimized separately.
        if shift is None:
            return None
        log_terms: list[tuple[Fraction, Fraction]] = []
        for probability, value in zip(law, self.get_state_values(control), strict=True):
            slope = shift + g * value
            if slope < 0 or (slope == 0 and probability > 0):
                return None
            log_terms += build_log_ratio(rate * probability, slope, rate)
        return LogSum(rate - shift, tuple(log_terms))

    def compute_divergence(self, p: Law, q: Law) -> LogSum:
        return LogSum(ZERO, tuple(term for ratio in map(build_log_ratio, p, p, q) for term in ratio))

    def expand_divergence(self, law: Law) -> Expansion:
        return [(probability, build_negative_log(probability)) for probability in law]


class Bernoulli(Categorical):
    """A categorical family with two states, whose entry is the probability p of the second. A Law is (1 − p, p)."""

    has_list_entries = False

    def count_states(self) -> int:
        return 2

    @cached_property
    def has_default_rewards(self) -> bool:
        return all(rewards == (ZERO, ONE) for rewards in self.rewards)

    def is_entry_the_mean(self) -> bool:
        return self.has_default_rewards

    def build_law(self, control: int, entry: tuple[Fraction, ...]) -> Law:
        numerator, denominator = entry[0].as_integer_ratio()
        require(0 <= numerator <= denominator, R5, "probabilities must be at least 0 and sum to 1")
        return Fraction(denominator - numerator, denominator), entry[0]

    def compute_mean(self, control: int, law: Law) -> Fraction:
        return law[1] if self.has_default_rewards else super().compute_mean(control, law)  # For speed.

    def get_coordinate(self, control: int, law: Law) -> Fraction:
        return law[1]

    def get_reward_map(self, control: int) -> tuple[Fraction, Fraction]:
        failure_reward, success_reward = self.rewards[control]
        return failure_reward, success_reward - failure_reward

    def get_state_values(self, control: int) -> tuple[Fraction, ...]:
        return ZERO, ONE


def build_log_ratio(coefficient: Fraction, x: Fraction, y: Fraction) -> tuple[tuple[Fraction, Fraction], ...]:
    """Return the log terms of coefficient·log(x/y). There are none if the coefficient is 0 or x equals y."""
    return ((coefficient, x), (-coefficient, y)) if coefficient and x != y else ()


def build_negative_log(value: Fraction) -> LogSum:
    """Return −log(value), or 0 if value is 0: in a finite divergence that score is multiplied by a zero moment."""
    return LogSum(ZERO, ((-ONE, value),)) if value else LogSum(ZERO)


FAMILIES: dict[str, type[Family]] = {
    "bernoulli": Bernoulli,
    "categorical": Categorical,
    "exponential": Exponential,
    "gaussian": Gaussian,
    "poisson": Poisson,
}

# (floor(2^64·mean), mean). Keys are ordered as their means are, and the integer decides most comparisons quickly.
MeanKey = tuple[int, Fraction]


class ScaledExpansion(NamedTuple):
    """An Expansion in integers, at a given number of bits."""

    moment_numerators: list[int]
    moment_denominator: int
    scores: list[int]  # Lower bounds on 2^bits·score_j.
    score_error: int  # No score is too low by more than this.


class LawTable:
    """The distinct laws of an instance. Equal laws have equal indices; the arguments p and q are such indices."""

    def __init__(self, family: Family) -> None:
        self.family = family
        self.laws: list[Law] = []
        self.indices: dict[tuple[tuple[int, int], ...], int] = {}  # Integer ratios hash faster than fractions do.
        # The caches belong to this table, so that they are freed with it.
        self.get_mean_key = cache(self.compute_mean_key)
        self.get_mean_difference = lru_cache(CACHE_SIZE)(self.subtract_means)
        self.get_scaled_expansion = lru_cache(CACHE_SIZE)(self.compute_scaled_expansion)
        self.get_divergence_bounds = lru_cache(CACHE_SIZE)(self.bound_divergence)

    def add_law(self, control: int, entry: tuple[Fraction, ...]) -> int:
        """Return the index of the law that ``entry`` gives ``control``, adding the law if it is new."""
        law = self.family.build_law(control, entry)
        index = self.indices.setdefault(tuple(map(Fraction.as_integer_ratio, law)), len(self.laws))
        if index == len(self.laws):
            self.laws.append(law)
        return index

    def compute_mean_key(self, control: int, p: int) -> MeanKey:
        mean = self.family.compute_mean(control, self.laws[p])
        return (mean.numerator << 64) // mean.denominator, mean

    def get_mean(self, control: int, p: int) -> Fraction:
        _, mean = self.get_mean_key(control, p)
        return mean

    def subtract_means(self, control: int, p: int, other_control: int, q: int) -> Fraction:
        return self.get_mean(control, p) - self.get_mean(other_control, q)

    def get_support(self, p: int) -> tuple[bool, ...]:
        return self.family.get_support(self.laws[p])

    def is_divergence_finite(self, p: int, q: int) -> bool:
        return self.family.is_divergence_finite(self.laws[p], self.laws[q])

    def compute_divergence(self, p: int, q: int) -> LogSum:
        """Return I(p, q) exactly. It must be finite."""
        return self.family.compute_divergence(self.laws[p], self.laws[q])

    def compute_scaled_expansion(self, p: int, bits: int) -> ScaledExpansion:
        moments, scores = zip(*self.family.expand_divergence(self.laws[p]), strict=True)
        numerators, denominator = scale_to_integers(moments)
        score_bounds = [bound_log_sum(score, bits) for score in scores]
        score_error = max(upper - lower for lower, upper in score_bounds)
        return ScaledExpansion(numerators, denominator, [lower for lower, _ in score_bounds], score_error)

    def bound_divergence(self, p: int, q: int, bits: int) -> tuple[int, int]:
        """Return integer bounds on 2^bits·I(p, q). It must be finite."""
        moments, denominator, p_scores, p_error = self.get_scaled_expansion(p, bits)
        _, _, q_scores, q_error = self.get_scaled_expansion(q, bits)
        score_differences = map(sub, q_scores, p_scores)
        estimate = sum(map(mul, moments, score_differences))
        error = sum(map(abs, moments)) * (p_error + q_error)
        return (estimate - error) // denominator, (estimate + error) // denominator + 1


# ---- 5. Model classes --------------------------------------------------------------------------------------


class AlternativeSet:
    """Parameters of a finite set, by name. Claims with the same alternatives share one such object."""

    def __init__(self, rows: dict[str, Row]) -> None:
        self.rows = rows
        self.names = list(rows)


class ModelClass(ABC):
    """The set of models that the learner considers possible."""

    name: str | None = None  # The instance's "structure".
    first_version = 1  # The first version of the format that has this class.
    instance_keys: tuple[str, ...] = ()  # The keys of the instance that apply only to this class.
    max_controls = MAX_CONTROLS
    claim_kinds: set[str]  # Which of "asymptotic" and "regions" apply.

    @abstractmethod
    def __init__(self, instance: JsonObject, family: Family) -> None:
        """R4: parse and validate the class's part of the instance."""

    def contains_parameter(self, model: "Model", theta: int) -> bool:
        """Return whether the parameter with index ``theta`` belongs to the class."""
        return True

    def count_membership_products(self) -> int:
        """Return the number of multiplications that show one model to be in the class."""
        return 0

    def describe_for_hash(self) -> list[Any]:
        """Return [structure, edges, scaled positions] and any matrices, as the instance's hash encodes them."""
        return [self.name, [], []]


class FiniteSet(ModelClass):
    """The class whose members are exactly the listed parameters."""

    def __init__(self, instance: JsonObject, family: Family) -> None:
        self.claim_kinds = {"asymptotic"}
        self.get_parameters_by_law = cache(self.group_parameters_by_law)
        self.get_better_matches = cache(self.find_better_matches)
        self.get_wrong_answers = lru_cache(256)(self.find_wrong_answers)

    def find_wrong_answers(self, model: "Model", goal: "ExplorationGoal") -> AlternativeSet:
        """Return the parameters that lie strictly inside some region of ``goal``."""
        parameters = model.parameters.items()
        rows = {name: model.rows[theta] for name, theta in parameters if goal.is_answer_wrong(model.get_means(theta))}
        return AlternativeSet(rows)

    def find_alternatives(self, model: "Model", theta: int) -> AlternativeSet:
        """Return B(θ): the parameters that have θ's law on each of θ's optimal controls, and a higher best mean."""
        truth = model.rows[theta]
        optimal_laws = tuple((control, truth[control]) for control in model.find_optimal_controls(theta))
        return self.get_better_matches(model, optimal_laws)

    def find_better_matches(self, model: "Model", optimal_laws: tuple[tuple[int, int], ...]) -> AlternativeSet:
        """Return B(θ) for every θ whose optimal controls and their laws are the pairs ``optimal_laws``."""
        (first_control, first_law), *other_pairs = optimal_laws
        matches = self.get_parameters_by_law(model, first_control)[first_law]
        for control, law in other_pairs:
            matches = [(name, other) for name, other in matches if model.rows[other][control] == law]
        best_key = model.law_table.get_mean_key(first_control, first_law)
        rows = {name: model.rows[other] for name, other in matches if model.best_mean_keys[other] > best_key}
        return AlternativeSet(rows)

    def group_parameters_by_law(self, model: "Model", control: int) -> dict[int, list[tuple[str, int]]]:
        """Map each law of ``control`` to the (name, index) of the parameters that have it."""
        groups: dict[int, list[tuple[str, int]]] = {}
        for name, theta in model.parameters.items():
            groups.setdefault(model.rows[theta][control], []).append((name, theta))
        return groups


class ContinuousClass(ModelClass):
    """A class with infinitely many members. Unless a subclass says otherwise, it is the polyhedron G·λ ≤ h."""

    max_controls = 1000
    witness_key = "entries"  # The key under which a witness states its model.
    constraint_rows: Sequence[SparseRow] = ()  # G
    constraint_bounds: Sequence[Fraction] = ()  # h

    def __init__(self, instance: JsonObject, family: Family) -> None:
        require(not family.has_list_entries, R4, "the structure {} cannot have categorical laws", self.name)
        is_supported = family.has_convex_divergence or self.first_version == 1
        require(is_supported, R4, "the structure {} cannot have exponential laws", self.name)
        self.family = family
        self.claim_kinds = {"regions"} if family.has_convex_divergence else set()

    def contains_parameter(self, model: "Model", theta: int) -> bool:
        return self.contains_coordinates(model.get_coordinates(theta))

    def count_membership_products(self) -> int:
        return sum(len(row.columns) + 1 for row in self.constraint_rows)

    def contains_coordinates(self, coordinates: list[Fraction]) -> bool:
        numerators, denominator = scale_to_integers(coordinates)
        return all(
            row.multiply_numerators(numerators) * bound.denominator <= bound.numerator * row.denominator * denominator
            for row, bound in zip(self.constraint_rows, self.constraint_bounds, strict=True)
        )

    def parse_witness(self, value: Any) -> Changes:
        """R3 to R5: parse the model that a witness states under ``witness_key``."""
        family, changes = self.family, {}
        for name, entry in require_mapping(value, "entries").items():
            require(name in family.controls, R4, "entries names the unknown control {}", name)
            literals = require_list(entry, "an entry", family.entry_length) if family.has_list_entries else [entry]
            control = family.controls[name]
            changes[control] = family.build_law(control, tuple(map(parse_rational, literals)))
        return changes

    def contains_witness(self, true_coordinates: list[Fraction], changes: Changes) -> bool:
        coordinates = list(true_coordinates)
        for control, law in changes.items():
            coordinates[control] = self.family.get_coordinate(control, law)
        return self.contains_coordinates(coordinates)

    def is_orthogonal(self, vector: dict[int, Fraction]) -> bool:
        """Return whether vector·λ = 0 is known to hold throughout the class."""
        return not any(vector.values())

    def find_closest_alternatives(self, model: "Model", theta: int) -> dict[str, Changes]:
        """Return, for each suboptimal control that can become optimal, the closest model in which it does.

        That model is a limit point of B(θ): the control is raised to the best mean, and others as little as the
        class allows. It is named after the control. This applies only if the class admits asymptotic claims.
        """
        means, best_mean = model.get_means(theta), model.get_best_mean(theta)
        optimal_control = model.find_optimal_controls(theta)[0]
        alternatives: dict[str, Changes] = {}
        for name, raised_control in model.controls.items():
            is_candidate = means[raised_control] < best_mean and self.can_exceed(raised_control, best_mean)
            if is_candidate and self.can_become_optimal(raised_control, optimal_control):
                alternatives[name] = {
                    control: self.build_law_with_mean(control, minimum_mean)
                    for control, minimum_mean in self.compute_minimum_means(raised_control, best_mean).items()
                    if minimum_mean > means[control]
                }
        return alternatives

    def can_exceed(self, control: int, mean: Fraction) -> bool:
        """Return whether some law of the family gives ``control`` a mean reward above ``mean``."""
        return not self.family.rewards or max(self.family.rewards[control]) > mean

    def build_law_with_mean(self, control: int, mean: Fraction) -> Law:
        intercept, slope = self.family.get_reward_map(control)
        return self.family.build_law(control, ((mean - intercept) / slope,))

    def can_become_optimal(self, control: int, optimal_control: int) -> bool:
        """Return whether raising ``control`` gives an alternative that the bound must account for."""
        return True

    def compute_minimum_means(self, raised_control: int, best_mean: Fraction) -> dict[int, Fraction]:
        """Return, by control, the lower bounds on the means when ``raised_control`` has ``best_mean``."""
        return {raised_control: best_mean}


class Unstructured(ContinuousClass):
    """The class in which each control may have any law of the family."""

    name = "unstructured"
    max_controls = 10**5

    def __init__(self, instance: JsonObject, family: Family) -> None:
        self.family = family
        self.claim_kinds = {"regions"} if family.has_list_entries else {"regions", "asymptotic"}

    def contains_parameter(self, model: "Model", theta: int) -> bool:
        return True

    def contains_witness(self, true_coordinates: list[Fraction], changes: Changes) -> bool:
        return True


class Unimodal(ContinuousClass):
    """Every control except one has a neighbour with a strictly higher mean reward. The default graph is a path."""

    name = "unimodal"
    instance_keys = ("edges",)
    max_controls = 5000

    def __init__(self, instance: JsonObject, family: Family) -> None:
        super().__init__(instance, family)
        self.claim_kinds = {"asymptotic"}  # The class is not convex.
        path_edges = [list(pair) for pair in pairwise(range(len(family.controls)))]
        self.edges: set[tuple[int, int]] = set()  # Each edge is stored in both directions.
        for edge in require_list(instance.get("edges", path_edges), "edges", 0, MAX_ENTRIES):
            source, target = (self.parse_endpoint(end, family.controls) for end in require_list(edge, "an edge", 2))
            require(source != target, R4, "an edge must join two different controls")
            self.edges |= {(source, target), (target, source)}

    @staticmethod
    def parse_endpoint(endpoint: Any, controls: dict[str, int]) -> int:
        """Return the index of a control given by name or by index."""
        index = controls.get(endpoint) if isinstance(endpoint, str) else endpoint
        if type(index) is not int or not 0 <= index < len(controls):
            raise Rejected(R4, f"an edge must join two controls, got {format_value(endpoint)}")
        return index

    def contains_parameter(self, model: "Model", theta: int) -> bool:
        means = model.get_means(theta)
        with_higher_neighbour = {source for source, target in self.edges if means[source] < means[target]}
        return len(with_higher_neighbour) == len(means) - 1

    def can_become_optimal(self, control: int, optimal_control: int) -> bool:
        # Raising any other control also raises a neighbour of the optimal one, so its constraint is implied.
        return (optimal_control, control) in self.edges

    def describe_for_hash(self) -> list[Any]:
        return [self.name, sorted(self.edges), []]


class Lipschitz(ContinuousClass):
    """|λ(u) − λ(v)| ≤ L·|position(u) − position(v)| for all controls u and v."""

    name = "lipschitz"
    instance_keys = ("lipschitz", "positions")

    def __init__(self, instance: JsonObject, family: Family) -> None:
        super().__init__(instance, family)
        control_count = len(family.controls)
        constant = parse_bounded_rational(instance.get("lipschitz"))
        positions = require_list(instance.get("positions", list(range(control_count))), "positions", control_count)
        self.scaled_positions = [constant * parse_bounded_rational(position) for position in positions]
        require(constant > 0, R4, "lipschitz must be positive, got {}", instance["lipschitz"])
        require(len(set(self.scaled_positions)) == control_count, R4, "positions must be distinct")
        if family.is_entry_the_mean():
            self.claim_kinds.add("asymptotic")

        # On a line, the inequality for adjacent controls implies it for all pairs.
        adjacent_pairs = list(pairwise(sorted(range(control_count), key=self.scaled_positions.__getitem__)))
        ordered_pairs = [pair for left, right in adjacent_pairs for pair in ((left, right), (right, left))]
        self.constraint_rows = [build_difference_row(*pair) for pair in ordered_pairs]
        self.constraint_bounds = [abs(self.scaled_positions[u] - self.scaled_positions[v]) for u, v in ordered_pairs]

    def contains_coordinates(self, coordinates: list[Fraction]) -> bool:
        # No common denominator is formed, since version 1 does not limit that of a parameter.
        differences = (coordinates[row.columns[0]] - coordinates[row.columns[1]] for row in self.constraint_rows)
        return all(difference <= bound for difference, bound in zip(differences, self.constraint_bounds, strict=True))

    def compute_minimum_means(self, raised_control: int, best_mean: Fraction) -> dict[int, Fraction]:
        origin = self.scaled_positions[raised_control]
        return {control: best_mean - abs(position - origin) for control, position in enumerate(self.scaled_positions)}

    def describe_for_hash(self) -> list[Any]:
        return [self.name, [], list(map(str, self.scaled_positions))]


class Increasing(ContinuousClass):
    """λ(u) ≤ λ(u + 1) for every control u but the last."""

    name = "increasing"
    first_version = 2

    def __init__(self, instance: JsonObject, family: Family) -> None:
        super().__init__(instance, family)
        self.constraint_rows = [self.build_constraint(control) for control in range(len(family.controls) - 1)]
        self.constraint_bounds = [ZERO] * len(self.constraint_rows)

    def build_constraint(self, control: int) -> SparseRow:
        return build_difference_row(control, control + 1)


class Decreasing(Increasing):
    """λ(u + 1) ≤ λ(u) for every control u but the last."""

    name = "decreasing"

    def build_constraint(self, control: int) -> SparseRow:
        return build_difference_row(control + 1, control)


class Polyhedral(ContinuousClass):
    """constraint_matrix·λ ≤ constraint_bounds."""

    name = "polyhedral"
    first_version = 2
    instance_keys = ("constraint_matrix", "constraint_bounds")

    def __init__(self, instance: JsonObject, family: Family) -> None:
        super().__init__(instance, family)
        bounds = require_list(instance.get("constraint_bounds"), "constraint_bounds", 0, MAX_CONSTRAINTS)
        matrix = parse_matrix(instance.get("constraint_matrix"), "constraint_matrix", len(bounds), len(family.controls))
        self.constraint_rows = list(map(build_sparse_row, matrix))
        self.constraint_bounds = list(map(parse_bounded_rational, bounds))
        self.row_texts = list(map(join_numbers, matrix))

    def describe_for_hash(self) -> list[Any]:
        return [self.name, [], [], self.row_texts, list(map(str, self.constraint_bounds))]


class Linear(ContinuousClass):
    """λ = features·x for some coefficients x."""

    name = "linear"
    first_version = 2
    instance_keys = ("features",)
    max_controls = 5000
    witness_key = "coefficients"

    def __init__(self, instance: JsonObject, family: Family) -> None:
        super().__init__(instance, family)
        features = require_list(instance.get("features"), "features", len(family.controls))
        self.feature_count = len(require_list(features[0], "a row of features", 1, MAX_FEATURES))
        matrix = parse_matrix(features, "features", len(features), self.feature_count)
        self.feature_rows = list(map(build_sparse_row, matrix))
        self.row_texts = list(map(join_numbers, matrix))

    @cached_property
    def pivots(self) -> list[tuple[int, list[int], int]]:
        """Triples (control, vector, pivot) for a basis of the feature rows, by fraction-free (Bareiss) elimination.

        The vector's product with the numerators of the control's row is the pivot, and with earlier rows it is 0.
        """
        null_vectors = [[int(i == j) for j in range(self.feature_count)] for i in range(self.feature_count)]
        pivots, divisor = [], 1
        for control, row in enumerate(self.feature_rows):
            products = list(map(row.multiply_numerators, null_vectors))
            if any(products):
                index = next(index for index, value in enumerate(products) if value)
                vector, pivot = null_vectors.pop(index), products.pop(index)
                require(pivot.bit_length() <= MAX_PIVOT_BITS, R3, "a minor of features exceeds {} bits", MAX_PIVOT_BITS)
                null_vectors = [
                    eliminate_residual(other, residual, vector, pivot, divisor)
                    for other, residual in zip(null_vectors, products, strict=True)
                ]
                pivots.append((control, vector, pivot))
                divisor = pivot
        return pivots

    def contains_coordinates(self, coordinates: list[Fraction]) -> bool:
        # Solve on the basis, then test every row. Only that test matters for soundness.
        rows = self.feature_rows
        targets, _ = scale_to_integers([value * row.denominator for value, row in zip(coordinates, rows, strict=True)])
        solution, divisor = [0] * self.feature_count, 1  # The coefficients are proportional to solution / divisor.
        for control, vector, pivot in self.pivots:
            residual = rows[control].multiply_numerators(solution) - divisor * targets[control]
            solution, divisor = eliminate_residual(solution, residual, vector, pivot, divisor), pivot
        equations = zip(rows, targets, strict=True)
        return all(row.multiply_numerators(solution) == divisor * target for row, target in equations)

    def count_membership_products(self) -> int:
        return sum(len(row.columns) + 1 for row in self.feature_rows)

    def parse_witness(self, value: Any) -> Changes:
        coefficients = list(map(parse_rational, require_list(value, "coefficients", self.feature_count)))
        numerators, denominator = scale_to_integers(coefficients)
        entries = (
            Fraction(row.multiply_numerators(numerators), row.denominator * denominator) for row in self.feature_rows
        )
        return {control: self.family.build_law(control, (entry,)) for control, entry in enumerate(entries)}

    def contains_witness(self, true_coordinates: list[Fraction], changes: Changes) -> bool:
        return True  # parse_witness computed it from coefficients.

    def is_orthogonal(self, vector: dict[int, Fraction]) -> bool:
        return not combine_rows(self.feature_rows, vector)

    def describe_for_hash(self) -> list[Any]:
        return [self.name, [], [], self.row_texts]


def eliminate_residual(
    vector: list[int], residual: int, pivot_vector: list[int], pivot: int, divisor: int
) -> list[int]:
    """Return (pivot·vector − residual·pivot_vector) / divisor. The division by the previous pivot is exact."""
    return [(pivot * x - residual * y) // divisor for x, y in zip(vector, pivot_vector, strict=True)]


def build_difference_row(u: int, v: int) -> SparseRow:
    """Return the row of λ(u) − λ(v)."""
    return SparseRow([u, v], [1, -1], 1)


def join_numbers(values: Iterable[Fraction]) -> str:
    return ",".join(map(str, values))


STRUCTURES: dict[str, type[ModelClass]] = {
    structure.name: structure
    for structure in (Unstructured, Unimodal, Lipschitz, Increasing, Decreasing, Polyhedral, Linear)
}
STRUCTURE_KEYS = tuple(key for structure in STRUCTURES.values() for key in structure.instance_keys)


# ---- 6. The model ------------------------------------------------------------------------------------------

OPTIONAL_INSTANCE_KEYS = ("name", "controls", "states", "rewards", "variance", "sd", "structure")


class PackedScreen:
    """Proves most constraints of R11 at once, with coarse lower bounds on their sums.

    One integer holds a 64-bit field for each alternative. Divergences and rates are rounded down and capped at
    MAX_FACTOR, so that a sum of MAX_CONTROLS products stays below 2^64 and never carries into the next field.
    """

    DIVERGENCE_BITS, RATE_BITS, MAX_FACTOR = 20, 12, 2**25

    def __init__(self, law_table: LawTable) -> None:
        self.law_table = law_table
        self.get_packed_divergences = lru_cache(CACHE_SIZE)(self.pack_divergences)
        self.get_divergence_factor = lru_cache(CACHE_SIZE)(self.round_divergence_down)
        self.cached_bytes = 0

    def find_unproved(self, alternatives: AlternativeSet, truth: Row, rates: dict[int, Fraction]) -> list[str]:
        """Return the names of the alternatives whose coarse bound on Σ_u c(u)·I^u is below 1."""
        if self.cached_bytes > PACKED_CACHE_BYTES:
            self.get_packed_divergences.cache_clear()
            self.cached_bytes = 0
        total = 0
        for control, rate in rates.items():
            factor = min((rate.numerator << self.RATE_BITS) // rate.denominator, self.MAX_FACTOR)
            total += factor * self.get_packed_divergences(alternatives, control, truth[control])
        sums = array("Q", total.to_bytes(8 * len(alternatives.names), sys.byteorder))
        scaled_one = 1 << (self.DIVERGENCE_BITS + self.RATE_BITS)
        return [name for name, value in zip(alternatives.names, sums, strict=True) if value < scaled_one]

    def pack_divergences(self, alternatives: AlternativeSet, control: int, true_law: int) -> int:
        column = list(map(itemgetter(control), alternatives.rows.values()))
        factor_by_law = {law: self.get_divergence_factor(true_law, law) for law in set(column)}
        self.cached_bytes += 8 * len(column)
        return int.from_bytes(array("Q", map(factor_by_law.__getitem__, column)), sys.byteorder)

    def round_divergence_down(self, p: int, q: int) -> int:
        if not self.law_table.is_divergence_finite(p, q):
            return self.MAX_FACTOR
        lower, _ = self.law_table.get_divergence_bounds(p, q, 64)
        return min(max(lower, 0) >> (64 - self.DIVERGENCE_BITS), self.MAX_FACTOR)


class Model:
    """A parsed instance. The arguments ``theta`` and ``control`` are indices of a parameter and of a control."""

    def __init__(
        self,
        family_name: str,
        model_class: ModelClass,
        parameters: dict[str, int],
        law_table: LawTable,
        rows: list[Row],
    ) -> None:
        self.family_name = family_name
        self.model_class = model_class
        self.is_finite_set = isinstance(model_class, FiniteSet)
        self.family = law_table.family
        self.parameters = parameters
        self.controls = law_table.family.controls
        self.law_table = law_table
        self.rows = rows
        control_indices = range(len(self.controls))
        self.best_mean_keys = [max(map(law_table.get_mean_key, control_indices, row)) for row in rows]
        self.varying_support_controls = self.find_varying_support_controls()
        self.screen = PackedScreen(law_table)

    def get_means(self, theta: int) -> list[Fraction]:
        return [self.law_table.get_mean(control, law) for control, law in enumerate(self.rows[theta])]

    def get_laws(self, theta: int) -> list[Law]:
        return [self.law_table.laws[law] for law in self.rows[theta]]

    def get_coordinates(self, theta: int) -> list[Fraction]:
        return [self.family.get_coordinate(control, law) for control, law in enumerate(self.get_laws(theta))]

    def get_best_mean(self, theta: int) -> Fraction:
        _, best_mean = self.best_mean_keys[theta]
        return best_mean

    def compute_positive_gaps(self, theta: int) -> dict[str, Fraction]:
        """Return the gap of each suboptimal control, by name."""
        row, optimal_control = self.rows[theta], self.find_optimal_controls(theta)[0]
        get_difference = self.law_table.get_mean_difference
        gaps = (get_difference(optimal_control, row[optimal_control], control, law) for control, law in enumerate(row))
        return {name: gap for name, gap in zip(self.controls, gaps, strict=True) if gap}

    def find_optimal_controls(self, theta: int) -> list[int]:
        best_key, get_mean_key = self.best_mean_keys[theta], self.law_table.get_mean_key
        return [control for control, law in enumerate(self.rows[theta]) if get_mean_key(control, law) == best_key]

    def find_varying_support_controls(self) -> list[int]:
        """Return the controls whose support differs between listed parameters, against assumption (2.5)."""
        supports = [self.law_table.get_support(law) for law in range(len(self.law_table.laws))]
        if len(set(supports)) == 1:
            return []
        columns = zip(*self.rows, strict=True)
        return [control for control, column in enumerate(columns) if len({supports[law] for law in set(column)}) > 1]

    def drop_infinite_divergences(self, theta: int, rows: dict[str, Row]) -> dict[str, Row]:
        """Return the rows whose divergence from ``theta`` is finite on every control."""
        truth = self.rows[theta]
        for control in self.varying_support_controls:  # No other control can have an infinite divergence.
            laws = {row[control] for row in rows.values()}
            infinite_laws = {law for law in laws if not self.law_table.is_divergence_finite(truth[control], law)}
            if infinite_laws:
                rows = {name: row for name, row in rows.items() if row[control] not in infinite_laws}
        return rows

    def compute_sha256(self) -> str:
        """Hash the instance's meaning, which excludes its name, its number literals and its parameter order."""
        law_texts = list(map(join_numbers, self.law_table.laws))
        parameters = {name: [law_texts[law] for law in self.rows[theta]] for name, theta in self.parameters.items()}
        rewards = list(map(join_numbers, self.family.rewards))
        meaning = [self.family_name, list(self.controls), parameters, rewards, self.model_class.describe_for_hash()]
        canonical_text = json.dumps(meaning, sort_keys=True, separators=(",", ":"))
        return hashlib.sha256(canonical_text.encode()).hexdigest()


def parse_model(value: Any, version: int = LATEST_VERSION) -> Model:
    """R2 to R6: build the model from the certificate's ``instance``."""
    structures = {name: structure for name, structure in STRUCTURES.items() if structure.first_version <= version}
    structure_keys = [key for structure in structures.values() for key in structure.instance_keys]
    instance = require_keys(value, ("family", "parameters"), (*OPTIONAL_INSTANCE_KEYS, *structure_keys))
    family_name = instance["family"]
    require(is_one_of(family_name, FAMILIES), R4, "the family {} is unknown", family_name)
    require(isinstance(instance.get("name", ""), str), R4, "name must be a string")
    family_type, class_type = FAMILIES[family_name], select_class_type(instance, structures)

    # The first row determines the number of controls, and its first entry the length of every entry.
    parameters, table = parse_parameter_table(instance["parameters"])
    first_row = require_list(table[0], "a row", 1, class_type.max_controls)
    control_names = instance.get("controls", [f"u{index}" for index in range(len(first_row))])
    controls = index_names(require_list(control_names, "controls", len(first_row)), "controls")
    entry_length = len(require_list(first_row[0], "an entry", 1, MAX_STATES)) if family_type.has_list_entries else 1
    number_count = len(table) * len(controls) * entry_length
    require(number_count <= MAX_ENTRIES, R4, "parameters may hold {} numbers, got {}", MAX_ENTRIES, number_count)

    family = family_type(instance, controls, entry_length)
    if version == 1 and "structure" in instance:
        require(
            family.is_entry_the_mean(), R4, "in version 1 a structure cannot have categorical laws or custom rewards"
        )
    model_class = class_type(instance, family)
    check_r4_membership_work(model_class, len(table), "parameters")
    law_table = LawTable(family)
    model = Model(family_name, model_class, parameters, law_table, parse_rows(table, law_table))
    check_r6_parameters_in_class(model)
    return model


def parse_parameter_table(value: Any) -> tuple[dict[str, int], list[Any]]:
    """Return the parameters' indices by name, and their unparsed rows. Unnamed rows are t0, t1, ..."""
    has_names = isinstance(value, dict)
    table = require_list(list(value.values()) if has_names else value, "parameters", 1, MAX_PARAMETERS)
    names = list(value) if has_names else [f"t{index}" for index in range(len(table))]
    return index_names(names, "parameters"), table


def select_class_type(instance: JsonObject, structures: dict[str, type[ModelClass]]) -> type[ModelClass]:
    class_type: type[ModelClass] = FiniteSet
    if "structure" in instance:
        name = instance["structure"]
        require(is_one_of(name, structures), R4, "the structure {} is unknown in this version", name)
        class_type = structures[name]
    for key in STRUCTURE_KEYS:
        require(key not in instance or key in class_type.instance_keys, R4, "{} belongs to another structure", key)
    return class_type


def parse_rows(table: list[Any], law_table: LawTable) -> list[Row]:
    """Replace each entry of ``table`` by the index of its law, adding the laws to ``law_table``."""
    family = law_table.family
    control_count = len(family.controls)

    def parse_entry(control: int, *literals: Any) -> int:
        return law_table.add_law(control, tuple(map(parse_bounded_rational, literals)))

    parse_entry_cached = cache(parse_entry)

    def select_parser(literals: list[Any]) -> Callable[..., int]:
        return parse_entry_cached if are_cache_keys(literals) else parse_entry

    def parse_list_entry(control: int, entry: Any) -> int:
        literals = require_list(entry, "an entry", family.entry_length)
        return select_parser(literals)(control, *literals)

    rows: list[Row] = []
    for row in table:
        entries = require_list(row, "a row", control_count)
        parser = parse_list_entry if family.has_list_entries else select_parser(entries)
        rows.append(list(map(parser, range(control_count), entries)))
    return rows


def check_r4_membership_work(model_class: ModelClass, model_count: int, field: str) -> None:
    """R4: testing the ``model_count`` models of ``field`` takes at most MAX_MEMBERSHIP_PRODUCTS multiplications."""
    max_count = MAX_MEMBERSHIP_PRODUCTS // max(model_class.count_membership_products(), 1)
    reason = f"{field} may have {{}} items in a class with this many nonzero coefficients, got {{}}"
    require(model_count <= max_count, R4, reason, max_count, model_count)


def check_r6_parameters_in_class(model: Model) -> None:
    """R6: every listed parameter belongs to the stated class."""
    for name, theta in model.parameters.items():
        is_member = model.model_class.contains_parameter(model, theta)
        require(is_member, R6, "the means of {} are not in the stated class", name)


# ---- 7. Goals ----------------------------------------------------------------------------------------------
# A Goal is bound to one parameter θ. The models under which θ's answer is wrong form a union of regions.

RegionKey = tuple[int, ...]  # The controls that name a region.


class Region(NamedTuple):
    """The models with Σ_u signs[u]·R(u) < bound."""

    signs: dict[int, int]
    bound: Fraction


class Goal(ABC):
    """What a policy must achieve."""

    goal_keys: ClassVar[tuple[str, ...]] = ()  # The keys of "goal", apart from "name".
    quantity: ClassVar[str]  # The symbol of the program's value.

    @classmethod
    @abstractmethod
    def derive(cls, fields: JsonObject, means: list[Fraction]) -> "Goal":
        """Return the goal that ``fields`` states, for a parameter with the mean rewards ``means``."""

    @abstractmethod
    def get_cost(self, control: int) -> Fraction:
        """Return the cost of a unit rate. A control of cost 0 is pinned: every alternative keeps its law."""

    @abstractmethod
    def list_regions(self) -> Iterable[RegionKey]:
        """Return the key of every region."""

    @abstractmethod
    def build_region(self, key: RegionKey) -> Region:
        """Return the inequality of a region that list_regions gives."""


@dataclass(frozen=True)
class Regret(Goal):
    """Lose little. The region (j,) is R(j) > best_mean, for a suboptimal control j."""

    quantity = "C"
    best_mean: Fraction
    gaps: tuple[Fraction, ...]

    @classmethod
    def derive(cls, fields: JsonObject, means: list[Fraction]) -> Goal:
        best_mean = max(means)
        return cls(best_mean, tuple(best_mean - mean for mean in means))

    def get_cost(self, control: int) -> Fraction:
        return self.gaps[control]

    def list_regions(self) -> Iterable[RegionKey]:
        return ((control,) for control, gap in enumerate(self.gaps) if gap)

    def build_region(self, key: RegionKey) -> Region:
        return Region({key[0]: -1}, -self.best_mean)


class ExplorationGoal(Goal):
    """Give the right answer after few samples. Each sample costs 1."""

    quantity = "T*"

    def get_cost(self, control: int) -> Fraction:
        return ONE

    @abstractmethod
    def is_answer_wrong(self, means: list[Fraction]) -> bool:
        """Return whether a model with the mean rewards ``means`` is strictly inside some region."""


@dataclass(frozen=True)
class TopM(ExplorationGoal):
    """Find the ``top`` best controls. The region (i, j) is R(j) > R(i), for i in the answer and j outside it."""

    goal_keys: ClassVar[tuple[str, ...]] = ("top",)
    answer: tuple[int, ...]
    others: tuple[int, ...]

    @classmethod
    def count_top(cls, fields: JsonObject, control_count: int) -> int:
        top: int = fields["top"]
        require(type(top) is int and abs(top) <= MAX_JSON_INTEGER, R3, "top must be a JSON integer, got {}", top)
        check_r18_top_in_range(top, control_count)
        return top

    @classmethod
    def derive(cls, fields: JsonObject, means: list[Fraction]) -> Goal:
        top = cls.count_top(fields, len(means))
        ranking = sorted(range(len(means)), key=means.__getitem__, reverse=True)
        answer, others = ranking[:top], ranking[top:]
        check_r18_unique_answer(is_tied=bool(others) and means[answer[-1]] == means[others[0]])
        return cls(tuple(sorted(answer)), tuple(sorted(others)))

    def list_regions(self) -> Iterable[RegionKey]:
        region_count = len(self.answer) * len(self.others)
        require(region_count <= MAX_REGIONS, R4, "a goal may have {} regions, got {}", MAX_REGIONS, region_count)
        return product(self.answer, self.others)

    def build_region(self, key: RegionKey) -> Region:
        return Region({key[0]: 1, key[1]: -1}, ZERO)

    def is_answer_wrong(self, means: list[Fraction]) -> bool:
        lowest_mean = min(means[control] for control in self.answer)
        return any(means[control] > lowest_mean for control in self.others)


class BestArm(TopM):
    """Find the best control."""

    goal_keys = ()

    @classmethod
    def count_top(cls, fields: JsonObject, control_count: int) -> int:
        return 1


@dataclass(frozen=True)
class Threshold(ExplorationGoal):
    """Find the controls above ``threshold``. In the region (u,), R(u) is strictly on the other side of it."""

    goal_keys = ("threshold",)
    threshold: Fraction
    is_above: tuple[bool, ...]

    @classmethod
    def derive(cls, fields: JsonObject, means: list[Fraction]) -> Goal:
        threshold = parse_bounded_rational(fields["threshold"])
        check_r18_unique_answer(is_tied=threshold in means)
        return cls(threshold, tuple(mean > threshold for mean in means))

    def list_regions(self) -> Iterable[RegionKey]:
        return ((control,) for control in range(len(self.is_above)))

    def build_region(self, key: RegionKey) -> Region:
        sign = 1 if self.is_above[key[0]] else -1
        return Region({key[0]: sign}, sign * self.threshold)

    def is_answer_wrong(self, means: list[Fraction]) -> bool:
        sides = zip(means, self.is_above, strict=True)
        return any(mean < self.threshold if is_above else mean > self.threshold for mean, is_above in sides)


GOALS: dict[str, type[Goal]] = {"regret": Regret, "best-arm": BestArm, "top-m": TopM, "threshold": Threshold}


def parse_goal(value: Any, means: list[Fraction]) -> Goal:
    """R2, R18: parse a claim's ``goal``, for a parameter with the mean rewards ``means``."""
    name = require_mapping(value, "goal").get("name")
    require(is_one_of(name, GOALS), R2, "the goal {} is unknown", name)
    goal_type = GOALS[value["name"]]
    return goal_type.derive(require_keys(value, ("name", *goal_type.goal_keys)), means)


def check_r18_top_in_range(top: int, control_count: int) -> None:
    """R18: the answer of top-m has at least one control, and omits at least one."""
    require(0 < top < control_count, R18, "top must be from 1 to {}, got {}", control_count - 1, top)


def check_r18_unique_answer(is_tied: bool) -> None:
    """R18: the parameter has exactly one right answer."""
    require(not is_tied, R18, "the answer is not unique, because of a tie between mean rewards or with the threshold")


# ---- 8. Explicit claims ------------------------------------------------------------------------------------


def check_r7_claims_exist(claims: list[Any]) -> None:
    """R7: there is at least one claim."""
    require(claims, R7, "there are no claims")


def check_r7_parameter_exists(model: Model, name: str) -> None:
    """R7: a claim names a parameter of the instance."""
    require(name in model.parameters, R7, "there is no parameter {}", name)


def parse_weights(value: Any, field: str) -> dict[str, Fraction]:
    return {name: parse_rational(literal) for name, literal in require_mapping(value, field).items()}


def check_r8_nonnegative(name: str, weight: Fraction) -> None:
    """R8: no rate or weight is negative."""
    require(weight.numerator >= 0, R8, "the rate or weight of {} is negative", name)


def parse_rates(value: Any, costs: dict[str, Fraction]) -> dict[str, Fraction]:
    rates = parse_weights(value, "rates")
    for name, rate in rates.items():
        check_r9_rate_on_unpinned_control(name, costs)
        check_r8_nonnegative(name, rate)
    return rates


def parse_dual(value: Any, alternatives: Collection[str]) -> dict[str, Fraction]:
    weights = parse_weights(value, "dual")
    for name, weight in weights.items():
        check_r10_weight_on_alternative(name, alternatives)
        check_r8_nonnegative(name, weight)
    return weights


def compute_costs(model: Model, goal: Goal) -> dict[str, Fraction]:
    """Return, by name, the cost of a unit rate on each control that is not pinned."""
    return {name: cost for name, control in model.controls.items() if (cost := goal.get_cost(control))}


def check_r9_rate_on_unpinned_control(name: str, unpinned_controls: Collection[str]) -> None:
    """R9: only controls have rates, and for regret only suboptimal ones."""
    require(name in unpinned_controls, R9, "{} has a rate, but is not a control or, for regret, is optimal", name)


def check_r10_weight_on_alternative(name: str, alternatives: Collection[str]) -> None:
    """R10: only alternatives whose divergences are all finite have weights."""
    require(name in alternatives, R10, "{} has a weight, but is not an alternative at finite divergence", name)


# Asymptotic claims. The constant C is the common optimal value of a linear program and its dual:
#
#     minimize  Σ_u c(u)·d(u)    over rates c ≥ 0,    with  Σ_u c(u)·I^u(θ, θ') ≥ 1        for each alternative θ'
#     maximize  Σ_θ' y(θ')       over weights y ≥ 0,  with  Σ_θ' y(θ')·I^u(θ, θ') ≤ d(u)   for each suboptimal u
#
# By weak duality, feasible rates bound C from above (R11, R12) and feasible weights from below (R13, R14).
# The characteristic time T* of an exploration goal is the value of the same program, with cost 1 in place of d(u).


class CoveringProgram(NamedTuple):
    """The columns of that linear program for a finite set, derived from the instance and the goal alone."""

    law_table: LawTable
    truth: Row
    controls: dict[str, int]
    costs: dict[str, Fraction]  # The cost of a unit rate on each control that may have one.


class WeightVector:
    """Rates or dual weights by name, also held as integers over a common denominator for fast summation."""

    def __init__(self, by_name: dict[str, Fraction]) -> None:
        self.by_name = by_name
        self.numerators, self.denominator = scale_to_integers(by_name.values())
        # The precision of the integer screening in R11 and R13. Longer weights tend to make tighter constraints.
        longest_bits = max((weight.numerator.bit_length() for weight in by_name.values()), default=0)
        self.screening_bits = min(192 + longest_bits // 128 * 128, 16384)


def check_asymptotic_claim(model: Model, theta: int, claim: JsonObject) -> str:
    """Verify lower ≤ C ≤ upper, and return that statement."""
    require_keys(claim, ("kind", "parameter", "lower", "upper", "rates", "dual"))
    model_class = model.model_class
    check_r17_kind_applies("asymptotic" in model_class.claim_kinds, claim)
    # Only rates and weights are compared with the gaps, and a claim of C = 0 has neither.
    needs_costs = require_mapping(claim["rates"], "rates") or require_mapping(claim["dual"], "dual")
    costs = model.compute_positive_gaps(theta) if needs_costs else {}
    if isinstance(model_class, FiniteSet):
        check_finite_program(model, theta, claim, costs, model_class.find_alternatives(model, theta))
    elif isinstance(model_class, ContinuousClass):
        check_sparse_program(model, theta, claim, costs, model_class.find_closest_alternatives(model, theta))
    return f"{claim['lower']} <= C <= {claim['upper']}"


def check_finite_alternatives_claim(model: Model, theta: int, claim: JsonObject) -> str:
    """Verify lower ≤ T* ≤ upper in a finite set, and return that statement."""
    require_keys(claim, ("kind", "parameter", "goal", "lower", "upper", "rates", "dual"), ("samples",))
    goal, model_class = parse_goal(claim["goal"], model.get_means(theta)), model.model_class
    check_r17_kind_applies(isinstance(model_class, FiniteSet) and isinstance(goal, ExplorationGoal), claim)
    alternatives = cast(FiniteSet, model_class).get_wrong_answers(model, goal)
    check_finite_program(model, theta, claim, compute_costs(model, goal), alternatives)
    return check_samples_and_format_statement(claim, goal)


def check_r17_kind_applies(is_applicable: bool, claim: JsonObject) -> None:
    """R17: the kind of claim is defined for the instance's class and family, and for the goal."""
    require(is_applicable, R17, "the kind {} does not apply to this class, family or goal", claim["kind"])


def check_samples_and_format_statement(claim: JsonObject, goal: Goal) -> str:
    """Verify ``samples`` if a claim with verified bounds has it, and return the claim's statement."""
    goal_text = " ".join(str(claim["goal"][key]) for key in ("name", *goal.goal_keys))
    statement = f"{claim['lower']} <= {goal.quantity} <= {claim['upper']}"
    if isinstance(goal, ExplorationGoal):
        statement += f" for {goal_text}"
    if "samples" in claim:
        samples = require_keys(claim["samples"], ("delta", "lower"))
        delta, sample_count = parse_bounded_rational(samples["delta"]), parse_rational(samples["lower"])
        check_r25_samples(goal, delta, sample_count, parse_rational(claim["lower"]))
        statement += f"; expected samples >= {samples['lower']} at delta {samples['delta']}"
    return statement


def check_r25_samples(goal: Goal, delta: Fraction, sample_count: Fraction, lower: Fraction) -> None:
    """R25: sample_count ≤ lower·kl(δ, 1 − δ), for an exploration goal and 0 < δ < 1/2."""
    require(isinstance(goal, ExplorationGoal), R25, "samples needs an exploration goal")
    require(0 < 2 * delta < 1, R25, "delta must be strictly between 0 and 1/2")
    divergence = LogSum(ZERO, build_log_ratio(1 - 2 * delta, 1 - delta, delta))
    is_proved = compare_weighted_sum([(lower, divergence)], sample_count, R25) >= 0
    require(is_proved, R25, "samples exceeds lower·kl(delta, 1 − delta)")


def check_finite_program(
    model: Model, theta: int, claim: JsonObject, costs: dict[str, Fraction], alternatives: AlternativeSet
) -> None:
    """R8 to R14, for alternatives that are parameters of a finite set."""

    def select_finite_rows(names: Iterable[str]) -> dict[str, Row]:
        rows = {name: alternatives.rows[name] for name in names if name in alternatives.rows}
        return model.drop_infinite_divergences(theta, rows)

    lower, upper = parse_rational(claim["lower"]), parse_rational(claim["upper"])
    program = CoveringProgram(model.law_table, model.rows[theta], model.controls, costs)
    rates = parse_rates(claim["rates"], costs)
    weighted_rows = select_finite_rows(require_mapping(claim["dual"], "dual"))
    weights = parse_dual(claim["dual"], weighted_rows)

    primal_solution = WeightVector(rates)
    check_r12_primal_objective(rates, costs, upper)
    rates_by_control = {model.controls[name]: rate for name, rate in rates.items()}
    unproved_names = model.screen.find_unproved(alternatives, program.truth, rates_by_control)
    check_r11_primal_feasibility(program, select_finite_rows(unproved_names), primal_solution)
    dual_solution = WeightVector(weights)
    check_r13_dual_feasibility(program, weighted_rows, dual_solution)
    check_r14_dual_objective([Fraction(sum(dual_solution.numerators), dual_solution.denominator)], lower)


def check_sparse_program(
    model: Model, theta: int, claim: JsonObject, costs: dict[str, Fraction], alternatives: dict[str, Changes]
) -> None:
    """R8 to R14, for the closest alternatives of a continuous class. Their divergences are all finite."""
    lower, upper = parse_rational(claim["lower"]), parse_rational(claim["upper"])
    rates, weights = parse_rates(claim["rates"], costs), parse_dual(claim["dual"], alternatives)
    truth = model.get_laws(theta)

    scale_to_integers(rates.values())  # R3 limits the common denominator.
    check_r12_primal_objective(rates, costs, upper)
    rates_by_control = {model.controls[name]: rate for name, rate in rates.items()}
    for name, changes in alternatives.items():
        check_r11_sparse_alternative(name, list_information_terms(model.family, truth, rates_by_control, changes))
    scale_to_integers(weights.values())
    check_r13_sparse_dual_feasibility(model, truth, costs, [(y, alternatives[name]) for name, y in weights.items()])
    check_r14_dual_objective(weights.values(), lower)


def list_information_terms(
    family: Family, truth: list[Law], rates: dict[int, Fraction], changes: Changes
) -> list[Term]:
    """Return the terms of Σ_u c(u)·I^u(θ, θ'), where θ' is ``truth`` with ``changes``."""
    return [(rates[u], family.compute_divergence(truth[u], law)) for u, law in changes.items() if rates.get(u)]


def check_r11_sparse_alternative(name: str, information_terms: list[Term]) -> None:
    """R11, for one alternative of a continuous class."""
    is_feasible = compare_weighted_sum(information_terms, ONE, R11) >= 0
    require(is_feasible, R11, "the rates give information below 1 against the alternative {}", name)


def check_r11_primal_feasibility(program: CoveringProgram, alternatives: dict[str, Row], rates: WeightVector) -> None:
    """R11: Σ_u c(u)·I^u(θ, θ') ≥ 1 for every alternative θ'."""
    controls = [program.controls[name] for name in rates.by_name]
    # Integer lower bounds prove most constraints. Of the others, those with the same laws are the same constraint.
    scaled_one = rates.denominator << rates.screening_bits
    unproved_names: dict[tuple[int, ...], str] = {}
    lower_bounds = bound_information_below(program, alternatives, rates)
    for (name, row), lower_bound in zip(alternatives.items(), lower_bounds, strict=True):
        if lower_bound < scaled_one:
            unproved_names[tuple(row[control] for control in controls)] = name

    for laws, name in unproved_names.items():
        information = sum_weighted(
            (rate, program.law_table.compute_divergence(program.truth[control], law))
            for rate, control, law in zip(rates.by_name.values(), controls, laws, strict=True)
        )
        is_feasible = compare_log_sum(information, ONE, R11) >= 0
        require(is_feasible, R11, "the rates give information below 1 against the alternative {}", name)


def bound_information_below(
    program: CoveringProgram, alternatives: dict[str, Row], rates: WeightVector
) -> Iterable[int]:
    """Return a lower bound on each alternative's sum in R11, scaled by rates.denominator·2^screening_bits."""
    if not alternatives or not rates.by_name:
        return [0] * len(alternatives)
    columns = list(zip(*alternatives.values(), strict=True))  # For each control, each alternative's law.
    terms_by_control = []
    for name, rate_numerator in zip(rates.by_name, rates.numerators, strict=True):
        control = program.controls[name]
        true_law = program.truth[control]
        term_by_law = {}
        for law in set(columns[control]):
            divergence_lower, _ = program.law_table.get_divergence_bounds(true_law, law, rates.screening_bits)
            term_by_law[law] = rate_numerator * divergence_lower
        terms_by_control.append(map(term_by_law.__getitem__, columns[control]))
    terms_by_alternative = zip(*terms_by_control, strict=True)
    return map(sum, terms_by_alternative)


def check_r12_primal_objective(rates: dict[str, Fraction], costs: dict[str, Fraction], upper: Fraction) -> None:
    """R12: Σ_u c(u)·cost(u) ≤ upper."""
    terms = [(rate, LogSum(costs[name])) for name, rate in rates.items()]
    require(compare_weighted_sum(terms, upper, R12) <= 0, R12, "the rates cost more than upper")


def check_r13_dual_feasibility(program: CoveringProgram, alternatives: dict[str, Row], weights: WeightVector) -> None:
    """R13: Σ_θ' y(θ')·I^u(θ, θ') ≤ cost(u) for every control u that is not pinned."""
    if not weights.by_name:
        return  # Every sum is 0, and every cost is positive.
    law_table, bits = program.law_table, weights.screening_bits
    weighted_rows = [alternatives[name] for name in weights.by_name]
    columns = list(zip(*weighted_rows, strict=True))  # For each control, each weighted alternative's law.
    for name, cost in program.costs.items():
        control = program.controls[name]
        true_law = program.truth[control]

        # An integer upper bound, scaled by weights.denominator·2^bits, proves most constraints.
        upper_bound = 0
        for weight_numerator, law in zip(weights.numerators, columns[control], strict=True):
            if law != true_law:
                _, divergence_upper = law_table.get_divergence_bounds(true_law, law, bits)
                upper_bound += weight_numerator * divergence_upper
        if upper_bound * cost.denominator <= (cost.numerator * weights.denominator) << bits:
            continue

        weighted_divergence = sum_weighted(
            (weight, law_table.compute_divergence(true_law, law))
            for weight, law in zip(weights.by_name.values(), columns[control], strict=True)
            if law != true_law
        )
        is_feasible = compare_log_sum(weighted_divergence, cost, R13) <= 0
        require(is_feasible, R13, "the weighted divergences exceed the cost of {}", name)


def check_r13_sparse_dual_feasibility(
    model: Model, truth: list[Law], costs: dict[str, Fraction], weighted_models: list[tuple[Fraction, Changes]]
) -> None:
    """R13, for models of a continuous class with their weights."""
    weighted_laws: list[list[tuple[Fraction, Law]]] = [[] for _ in truth]  # By control.
    for weight, changes in weighted_models:
        if weight:
            for control, law in changes.items():
                weighted_laws[control].append((weight, law))
    for name, cost in costs.items():
        control = model.controls[name]
        terms = [(y, model.family.compute_divergence(truth[control], law)) for y, law in weighted_laws[control]]
        is_feasible = compare_weighted_sum(terms, cost, R13) <= 0
        require(is_feasible, R13, "the weighted divergences exceed the cost of {}", name)


def check_r14_dual_objective(weights: Iterable[Fraction], lower: Fraction) -> None:
    """R14: lower ≤ Σ_θ' y(θ')."""
    terms = [(ONE, LogSum(weight)) for weight in weights]
    require(compare_weighted_sum(terms, lower, R14) >= 0, R14, "the weights sum to less than lower")


# Finite-horizon claims. Suppose that a policy loses at most the budget G by the horizon n under every parameter.
# Under a witness θ' it then spends an expected fraction of at most q of its steps on O, so under θ, for any w ≥ 1,
#
#     Σ_u N(u)·I^u(θ, θ')  ≥  (Σ_{u in O} N(u) / n)·log(w) − log(1 − q + q·w),
#
# where N(u) is the expected number of uses of u. Subtracting these inequalities, with weights y, from the loss
# Σ_u N(u)·d(u) gives a lower bound that is linear in N. It is smallest when one control takes all n steps (R16).


class Witness(NamedTuple):
    """One of those inequalities, with its weight y."""

    row: Row
    weight: Fraction
    w: Fraction
    q: Fraction


def check_finite_horizon_claim(model: Model, theta: int, claim: JsonObject) -> str:
    """Verify that every policy within the budget loses at least ``lower``, and return that statement."""
    require_keys(claim, ("kind", "parameter", "horizon", "budget", "lower", "witnesses"))
    horizon, budget = parse_bounded_rational(claim["horizon"]), parse_bounded_rational(claim["budget"])
    lower = parse_rational(claim["lower"])
    check_r15_horizon_and_budget(model, horizon, budget)

    witness_fields = require_mapping(claim["witnesses"], "witnesses")
    for fields in witness_fields.values():
        require_keys(fields, ("w", "weight"))
    weights = {name: parse_rational(fields["weight"]) for name, fields in witness_fields.items()}
    named_rows = {name: model.rows[model.parameters[name]] for name in weights if name in model.parameters}
    alternatives = model.drop_infinite_divergences(theta, named_rows)
    for name, weight in weights.items():
        check_r10_weight_on_alternative(name, alternatives)
        check_r8_nonnegative(name, weight)

    optimal_controls = model.find_optimal_controls(theta)
    witnesses = []
    for name, weight in weights.items():
        row, w = alternatives[name], parse_rational(witness_fields[name]["w"])
        # The smallest gap, under the witness, of a control that is optimal under θ.
        highest_mean = max(model.law_table.get_mean(control, row[control]) for control in optimal_controls)
        smallest_gap = model.get_best_mean(model.parameters[name]) - highest_mean
        check_r15_witness(name, w, horizon * smallest_gap, budget)
        witnesses.append(Witness(row, weight, w, q=budget / (horizon * smallest_gap)))
    check_r16_loss_bound(model, theta, horizon, witnesses, lower)

    statement = f"loss >= {claim['lower']} at horizon {horizon} for every scheme within the budget {claim['budget']}"
    return f"{statement}, so no scheme keeps within it" if lower > budget else statement


def check_r15_horizon_and_budget(model: Model, horizon: Fraction, budget: Fraction) -> None:
    """R15: the class is a finite set, the horizon is a positive integer, and the budget is positive."""
    require(model.is_finite_set, R15, "a finite-horizon claim needs a finite set of parameters")
    require(horizon.denominator == 1 and horizon > 0, R15, "horizon must be a positive integer")
    require(budget > 0, R15, "budget must be positive")


def check_r15_witness(name: str, w: Fraction, loss_on_optimal_controls: Fraction, budget: Fraction) -> None:
    """R15: w ≥ 1, and q = budget / loss_on_optimal_controls is defined and below 1."""
    require(w >= 1, R15, "the witness {} needs w ≥ 1", name)
    require(
        loss_on_optimal_controls > budget, R15, "the witness {} needs no optimal control in common, and q < 1", name
    )


def check_r16_loss_bound(
    model: Model, theta: int, horizon: Fraction, witnesses: list[Witness], lower: Fraction
) -> None:
    """R16: lower ≤ n·d(u) − Σ_θ' y(θ')·(n·I^u(θ, θ') − [u in O]·log(w) + log(1 − q + q·w)) for every control u."""
    truth, means, best_mean = model.rows[theta], model.get_means(theta), model.get_best_mean(theta)
    common_log_terms = tuple((-witness.weight, 1 - witness.q + witness.q * witness.w) for witness in witnesses)
    optimal_log_terms = common_log_terms + tuple((witness.weight, witness.w) for witness in witnesses)
    for name, control in model.controls.items():
        gap = best_mean - means[control]
        terms = [(ONE, LogSum(horizon * gap, optimal_log_terms if gap == 0 else common_log_terms))]
        for witness in witnesses:
            divergence = model.law_table.compute_divergence(truth[control], witness.row[control])
            terms.append((-horizon * witness.weight, divergence))
        is_proved = compare_log_sum(sum_weighted(terms), lower, R16) >= 0
        require(is_proved, R16, "the witnesses prove less than lower at the control {}", name)


# ---- 9. Region claims --------------------------------------------------------------------------------------
# The program has a constraint for every model of the class inside a region. Any finitely many of them, the
# witnesses, bound its value from below (R13, R14, R20, R21). Rates bound it from above once every region is proved.
#
# Write a region as a·λ < b and the class as G·λ ≤ h. Take a scale ≥ 0, multipliers m ≥ 0, and a vector v with
# v·λ = 0 throughout the class, and let g = scale·a + Gᵀm + v. In the region, g·λ ≤ scale·b + m·h, so
#
#     Σ_u c(u)·I^u(θ, λ)  ≥  Σ_u φ(u) − scale·b − m·h,    where φ(u) ≤ c(u)·I^u(θ, λ) + g(u)·λ(u) for every λ(u).
#
# The right side is the value of the multipliers, and must be at least 1 (R23). With c = 0 and a positive scale the
# inequality is strict, so a value of at least 0 shows that the region is empty.


class RegionProgram:
    """That program. It is derived from the instance and the goal alone."""

    def __init__(self, model: Model, model_class: ContinuousClass, theta: int, goal: Goal) -> None:
        self.model_class, self.goal = model_class, goal
        self.family, self.controls, self.control_names = model.family, model.controls, list(model.controls)
        self.truth, self.means = model.get_laws(theta), model.get_means(theta)
        self.coordinates = model.get_coordinates(theta)
        self.region_keys = dict.fromkeys(goal.list_regions())  # An ordered set.
        self.has_closed_form = isinstance(model_class, Unstructured) and model.family.is_entry_the_mean()

    def is_pinned(self, control: int) -> bool:
        return not self.goal.get_cost(control)

    def format_region(self, key: RegionKey) -> str:
        return ", ".join(self.control_names[control] for control in key)


class Multipliers(NamedTuple):
    """The proof for one region."""

    scale: Fraction
    constraints: dict[int, Fraction]  # m, by row of G.
    orthogonal: dict[int, Fraction]  # v, by control.
    shifts: dict[int, Fraction]  # By control: see Categorical.bound_conjugate.
    is_empty: bool


UNIT_SCALE = Multipliers(ONE, {}, {}, {}, is_empty=True)
ROW_INDEX_PATTERN = re.compile("0|[1-9][0-9]{0,8}")


def check_regions_claim(model: Model, theta: int, claim: JsonObject) -> str:
    """Verify lower ≤ C ≤ upper or lower ≤ T* ≤ upper in a convex class, and return that statement."""
    required_keys = ("kind", "parameter", "goal", "lower", "upper", "rates", "witnesses")
    require_keys(claim, required_keys, ("multipliers", "samples"))
    lower, upper = parse_rational(claim["lower"]), parse_rational(claim["upper"])
    check_r17_kind_applies("regions" in model.model_class.claim_kinds, claim)
    goal = parse_goal(claim["goal"], model.get_means(theta))
    program = RegionProgram(model, cast(ContinuousClass, model.model_class), theta, goal)
    costs = compute_costs(model, goal)

    witness_fields = require_objects(claim["witnesses"], "witnesses")
    if not isinstance(model.model_class, Unstructured):  # Elsewhere even a short witness costs work on every control.
        require_list(witness_fields, "witnesses", 0, MAX_ENTRIES // len(model.controls))
    check_r4_membership_work(model.model_class, len(witness_fields), "witnesses")

    rates = parse_rates(claim["rates"], costs)
    check_r12_primal_objective(rates, costs, upper)
    rates_by_control = {model.controls[name]: rate for name, rate in rates.items() if rate}
    proved_keys: set[RegionKey] = set()
    for fields in require_objects(claim.get("multipliers", []), "multipliers"):
        require_keys(fields, ("region", "scale"), ("constraints", "orthogonal", "shifts", "empty"))
        key, multipliers = parse_region_key(program, fields["region"]), parse_multipliers(program, fields)
        check_r19_single_proof(program, key, proved_keys)
        check_r22_admissible_multipliers(program, key, multipliers)
        check_r23_multiplier_value(program, key, multipliers, rates_by_control)
        proved_keys.add(key)
    for key in program.region_keys:
        if key not in proved_keys:
            check_r24_region_without_multipliers(program, key, rates_by_control)

    witnesses = [check_region_witness(program, fields) for fields in witness_fields]
    check_r13_sparse_dual_feasibility(model, program.truth, costs, witnesses)
    check_r14_dual_objective([weight for weight, _ in witnesses], lower)
    return check_samples_and_format_statement(claim, goal)


def parse_region_key(program: RegionProgram, value: Any) -> RegionKey:
    names = require_list(value, "region", 1, 2)
    require(all(isinstance(name, str) for name in names), R4, "region must be a list of control names")
    key = tuple(program.controls.get(name, -1) for name in names)
    check_r19_region_exists(program, key, names)
    return key


def check_r19_region_exists(program: RegionProgram, key: RegionKey, names: list[str]) -> None:
    """R19: a witness or an item of multipliers names a region of the goal."""
    require(key in program.region_keys, R19, "{} is not a region of the goal", ", ".join(names))


def check_r19_single_proof(program: RegionProgram, key: RegionKey, proved_keys: set[RegionKey]) -> None:
    """R19: a region has at most one item of multipliers."""
    require(key not in proved_keys, R19, "the region {} has two items of multipliers", program.format_region(key))


def check_region_witness(program: RegionProgram, fields: JsonObject) -> tuple[Fraction, Changes]:
    """Verify that a witness is an alternative, and return its weight and its model."""
    witness_key = program.model_class.witness_key
    require_keys(fields, ("region", "weight", witness_key))
    key, weight = parse_region_key(program, fields["region"]), parse_rational(fields["weight"])
    changes = program.model_class.parse_witness(fields[witness_key])
    check_r8_nonnegative(program.format_region(key), weight)
    check_r20_witness_in_class(program, key, changes)
    check_r21_witness_in_region(program, key, changes)
    return weight, changes


def check_r20_witness_in_class(program: RegionProgram, key: RegionKey, changes: Changes) -> None:
    """R20: a witness belongs to the class, keeps the pinned laws, and has finite divergences."""
    region_name = program.format_region(key)
    is_member = program.model_class.contains_witness(program.coordinates, changes)
    require(is_member, R20, "a witness of the region {} is not in the class", region_name)
    for control, law in changes.items():
        true_law, name = program.truth[control], program.control_names[control]
        if program.is_pinned(control):
            require(
                law == true_law, R20, "a witness of the region {} changes the optimal control {}", region_name, name
            )
        is_finite = program.family.is_divergence_finite(true_law, law)
        require(is_finite, R20, "a witness of the region {} has infinite divergence on {}", region_name, name)


def check_r21_witness_in_region(program: RegionProgram, key: RegionKey, changes: Changes) -> None:
    """R21: a witness is strictly inside its region. A tie proves nothing, since the region may be empty."""
    signs, bound = program.goal.build_region(key)
    total = sum(sign * program.family.compute_mean(u, changes.get(u, program.truth[u])) for u, sign in signs.items())
    require(total < bound, R21, "a witness is not strictly inside the region {}", program.format_region(key))


def parse_multipliers(program: RegionProgram, fields: JsonObject) -> Multipliers:
    def parse_by_control(field: str) -> dict[int, Fraction]:
        values = parse_weights(fields.get(field, {}), field)
        require(values.keys() <= program.controls.keys(), R4, f"{field} names an unknown control")
        return {program.controls[name]: value for name, value in values.items()}

    constraints = {}
    for text, multiplier in parse_weights(fields.get("constraints", {}), "constraints").items():
        is_index = ROW_INDEX_PATTERN.fullmatch(text) and int(text) < len(program.model_class.constraint_rows)
        require(is_index, R4, "{} is not the index of a constraint of the class", text)
        constraints[int(text)] = multiplier
    is_empty = fields.get("empty", False)
    require(type(is_empty) is bool, R2, "empty must be true or false")
    scale = parse_rational(fields["scale"])
    return Multipliers(scale, constraints, parse_by_control("orthogonal"), parse_by_control("shifts"), is_empty)


def check_r22_admissible_multipliers(program: RegionProgram, key: RegionKey, multipliers: Multipliers) -> None:
    """R22: scale ≥ 0, m ≥ 0 and v·λ = 0 throughout the class. An empty region needs scale > 0 and no shifts."""
    name = program.format_region(key)
    is_nonnegative = min([multipliers.scale, *multipliers.constraints.values()]) >= 0
    require(is_nonnegative, R22, "a multiplier of the region {} is negative", name)
    is_orthogonal = program.model_class.is_orthogonal(multipliers.orthogonal)
    require(is_orthogonal, R22, "the vector of the region {} is not orthogonal to the class's features", name)
    if multipliers.is_empty:
        is_admissible = multipliers.scale > 0 and not multipliers.shifts
        require(is_admissible, R22, "the empty region {} needs a positive scale and no shifts", name)


def check_r23_multiplier_value(
    program: RegionProgram, key: RegionKey, multipliers: Multipliers, rates: dict[int, Fraction]
) -> None:
    """R23: the value of the multipliers is at least 1 or, for an empty region, at least 0 with every rate 0."""
    rates, minimum = ({}, ZERO) if multipliers.is_empty else (rates, ONE)
    name = program.format_region(key)
    terms = list_value_terms(program, key, multipliers, rates)
    if terms is None:
        raise Rejected(R23, f"the multipliers of the region {format_value(name)} have no finite value, or lack a shift")
    is_proved = compare_weighted_sum(terms, minimum, R23) >= 0
    require(is_proved, R23, f"the multipliers of the region {{}} have a value below {minimum}", name)


def list_value_terms(
    program: RegionProgram, key: RegionKey, multipliers: Multipliers, rates: dict[int, Fraction]
) -> list[Term] | None:
    """Return the terms of Σ_u φ(u) − scale·b − m·h, or None if some φ(u) is not defined. Each rate is positive."""
    model_class, family = program.model_class, program.family
    signs, b = program.goal.build_region(key)
    g = combine_rows(model_class.constraint_rows, multipliers.constraints)
    for control, value in multipliers.orthogonal.items():
        g[control] = g[control] + value if control in g else value
    for control, sign in signs.items():
        intercept, slope = family.get_reward_map(control)
        g[control] = g.get(control, ZERO) + multipliers.scale * sign * slope
        b -= sign * intercept

    terms = [(-multipliers.scale, LogSum(b))]
    terms += [(-m, LogSum(model_class.constraint_bounds[row])) for row, m in multipliers.constraints.items()]
    for control, slope in g.items():
        if not slope or program.is_pinned(control):
            phi: LogSum | None = LogSum(slope * program.coordinates[control])
        elif control in rates:
            shift = multipliers.shifts.get(control)
            phi = family.bound_conjugate(control, program.truth[control], rates[control], slope, shift)
        else:
            infimum = family.minimize_linear(control, slope)
            phi = None if infimum is None else LogSum(infimum)
        if phi is None:
            return None
        terms.append((ONE, phi))
    return terms


def check_r24_region_without_multipliers(program: RegionProgram, key: RegionKey, rates: dict[int, Fraction]) -> None:
    """R24: a region without multipliers is empty by its own inequality, or has a closed-form cost of at least 1."""
    terms = list_value_terms(program, key, UNIT_SCALE, {})
    if terms is not None and sum_weighted(terms).rational >= 0:  # With no rates there are no logarithms.
        return
    name = program.format_region(key)
    require(program.has_closed_form, R24, "the region {} has no multipliers", name)
    changes = find_closest_model(program, program.goal.build_region(key), rates)
    is_proved = (
        compare_weighted_sum(list_information_terms(program.family, program.truth, rates, changes), ONE, R24) >= 0
    )
    require(is_proved, R24, "the rates give information below 1 in the region {}", name)


def find_closest_model(program: RegionProgram, region: Region, rates: dict[int, Fraction]) -> Changes:
    """Return the model that minimizes Σ_u c(u)·I^u on the boundary of a nonempty region of the unstructured class.

    One control moves to the bound, or two move to their pooled mean. Either is interior to the family's domain.
    """
    if any(control not in rates for control in region.signs):
        return {}  # A control without a rate crosses the boundary at no cost.
    if len(region.signs) == 1:
        (sign,) = region.signs.values()
        mean = sign * region.bound
    else:
        variances = program.family.variances
        i, j = region.signs
        weight_i, weight_j = (rates[u] / variances[u] if variances else rates[u] for u in (i, j))
        mean = (weight_i * program.means[i] + weight_j * program.means[j]) / (weight_i + weight_j)
    return {control: program.family.build_law(control, (mean,)) for control in region.signs}


# ---- 10. Entry points --------------------------------------------------------------------------------------

ClaimChecker = Callable[[Model, int, JsonObject], str]

# For each version of the format, the kinds of claim that it defines.
CLAIM_CHECKERS: dict[int, dict[str, ClaimChecker]] = {
    1: {"asymptotic": check_asymptotic_claim, "finite-horizon": check_finite_horizon_claim},
}
CLAIM_CHECKERS[2] = CLAIM_CHECKERS[1] | {
    "finite-alternatives": check_finite_alternatives_claim,
    "regions": check_regions_claim,
}


class Proof(NamedTuple):
    """What an accepted certificate proves."""

    proved: list[tuple[str, str]]  # For each claim, its parameter and its statement.
    broken_assumptions: list[str]
    sha256: str
    tested_assumptions: list[str]


def verify_certificate(value: Any, progress: Callable[[int, int], None] | None = None) -> Proof:
    """Verify every claim of a decoded certificate, or raise Rejected at the first violated rule.

    ``progress`` is called after each claim, with the number of claims verified and the total.
    """
    certificate = require_keys(value, ("format", "version", "instance", "claims"))
    format_name, version, claims = certificate["format"], certificate["version"], certificate["claims"]
    require(is_one_of(format_name, ["ata-certificate"]), R2, "format must be 'ata-certificate', got {}", format_name)
    require(type(version) is int and version in CLAIM_CHECKERS, R2, "version must be 1 or 2, got {}", version)
    model = parse_model(certificate["instance"], version)
    require_objects(claims, "claims")
    check_r7_claims_exist(claims)

    proved = []
    for claim in claims:
        proved.append(check_claim(model, claim, CLAIM_CHECKERS[version]))
        if progress:
            progress(len(proved), len(claims))
    tested_assumptions, broken_assumptions = evaluate_assumptions(model)
    return Proof(proved, broken_assumptions, model.compute_sha256(), tested_assumptions)


def check_claim(model: Model, claim: JsonObject, checkers: dict[str, ClaimChecker]) -> tuple[str, str]:
    """Verify one claim, and return the name of its parameter and its statement."""
    require(is_one_of(claim.get("kind"), checkers), R2, "the kind {} is unknown in this version", claim.get("kind"))
    require(isinstance(claim.get("parameter"), str), R2, "a claim must name its parameter")
    check_kind, name = checkers[claim["kind"]], claim["parameter"]
    check_r7_parameter_exists(model, name)
    try:
        return name, check_kind(model, model.parameters[name], claim)
    except Rejected as error:
        error.args = (f"{error}, in the claim on {format_value(name)}",)
        raise


def evaluate_assumptions(model: Model) -> tuple[list[str], list[str]]:
    """Return the paper's assumptions that were tested, and a description of each that fails. No claim needs them."""
    tested, broken = ["a unique best control"], []
    tied_parameters = [name for name, theta in model.parameters.items() if len(model.find_optimal_controls(theta)) > 1]
    if tied_parameters:
        broken.append(f"the best control is not unique under {format_names(tied_parameters)}")
    if model.is_finite_set:
        tested.append("common support (2.5)")
        control_names = list(model.controls)
        varying_controls = [control_names[control] for control in model.varying_support_controls]
        if varying_controls:
            broken.append(f"laws differ in support (2.5) on {format_names(varying_controls)}")
    return tested, broken


def format_names(names: list[str]) -> str:
    first_name = format_value(names[0])
    return first_name if len(names) == 1 else f"{first_name} and {len(names) - 1} more"


def format_summary(proof: Proof, max_claims: int = 20) -> str:
    claim_count = len(proof.proved)
    lines = [f"proved: {claim_count} {'claims' if claim_count > 1 else 'claim'}"]
    lines += [f"  {name!r}: {statement}" for name, statement in proof.proved[:max_claims]]
    if claim_count > max_claims:
        lines.append(f"  and {claim_count - max_claims} more")
    broken = "; ".join(proof.broken_assumptions) or "none"
    lines.append(f"assumptions tested: {', '.join(proof.tested_assumptions)}; broken: {broken}")
    lines.append(f"instance SHA-256: {proof.sha256}")
    return "\n".join(lines)


def main(arguments: list[str]) -> int:
    if len(arguments) != 1:
        print("usage: python checker.py CERTIFICATE", file=sys.stderr)
        return MALFORMED
    try:
        with open(arguments[0], "rb") as file:
            certificate = parse_json(file.read(MAX_BYTES + 1))
        summary = format_summary(verify_certificate(certificate))
    except Rejected as error:
        print(f"not proved: {error}", file=sys.stderr)
        return error.status
    except (OSError, MemoryError) as error:
        print(f"not proved: {str(error) or 'out of memory'}", file=sys.stderr)
        return MALFORMED
    # Escape the characters of a parameter's name that the terminal cannot encode.
    print(summary.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
