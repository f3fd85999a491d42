"""Estimate the samples that the prescribed exploration and the paper's scheme need."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from math import ceil, log

from ata_verify.analysis.near_confusions import LOG_LIKELIHOOD_THRESHOLD
from ata_verify.analysis.validation.formatting import format_estimate
from ata_verify.analysis.validation.results import Finding, ParameterSummary
from ata_verify.arithmetic.decimals import format_rational, format_rounded
from ata_verify.caller_syntax import format_function
from ata_verify.errors import format_value
from ata_verify.model.instance import Instance

_NEWTON_STEPS = 50
_MAX_EPSILON_LENGTH = 12  # Characters; a longer ε is shown rounded.


def compute_min_horizon(total_rate: Fraction) -> int | None:
    """Return the n below which ``total_rate·log n`` exceeds n; ``None`` if it never does.

    >>> compute_min_horizon(Fraction(100)), compute_min_horizon(Fraction(2))
    (648, None)
    """
    log_rate = log(total_rate.numerator) - log(total_rate.denominator) if total_rate else 0
    if log_rate <= 1:
        return None
    log_n = 2 * log_rate  # Newton's method for log n = log_rate + log log n, from above.
    for _ in range(_NEWTON_STEPS):
        log_n -= (log_n - log_rate - log(log_n)) / max(1 - 1 / log_n, 1e-9)
    return ceil(total_rate * Fraction(log_n))


def check_horizon(instance: Instance, summaries: Sequence[ParameterSummary]) -> Iterator[Finding]:
    """Report the longest horizon that is shorter than the prescribed exploration."""
    longest = max(summaries, key=lambda summary: summary.horizon or 0)
    if not longest.horizon:
        return
    # The finite-horizon bound rejects a continuous class.
    advice = f"; use `{format_function('solve_horizon')}`" if instance.model_class.is_finite else ""
    message = (
        f"under {format_value(longest.name)} the prescribed exploration alone exceeds n samples until about "
        f"n = {format_estimate(longest.horizon)}. Below that, C·log n is uninformative{advice}."
    )
    yield Finding("horizon", "note", message, (longest.name,))


def estimate_samples_to_settle(instance: Instance, epsilon: Mapping[str, Fraction | None]) -> tuple[int, Finding]:
    """Estimate the samples until the scheme's empirical measures are all within ε, by Hoeffding's inequality at 99%."""
    constrained = {control: value for control, value in epsilon.items() if value}
    if not constrained:
        return len(epsilon), Finding("epsilon", "note", "every control has one law, so any ε is legal.")
    limiting_control = min(constrained, key=lambda control: constrained[control])
    min_epsilon = constrained[limiting_control]
    state_count = instance.laws.floats.shape[1]
    # With two states, one probability determines the other.
    probability_count = len(constrained) * (state_count if state_count > 2 else 1)
    samples_per_control = ceil(Fraction(LOG_LIKELIHOOD_THRESHOLD + log(2 * probability_count)) / (2 * min_epsilon**2))
    total_samples = samples_per_control * len(epsilon)  # Until then, the scheme cycles over all the controls.

    epsilon_text = format_rational(min_epsilon)
    if len(epsilon_text) > _MAX_EPSILON_LENGTH:
        epsilon_text = f"about {format_rounded(min_epsilon, 3, 'down')}"
    message = (
        f"the largest ε that is legal for every control is {epsilon_text}, set by {format_value(limiting_control)}. "
        f"With it the paper's scheme needs roughly {format_estimate(samples_per_control)} samples of each control, "
        f"{format_estimate(total_samples)} in all, to settle."
    )
    return total_samples, Finding("epsilon", "note", message, controls=(limiting_control,))
