"""An instance's rewards as floats."""

from fractions import Fraction
from typing import NamedTuple

from ata_verify.conversion.scalars import format_literal
from ata_verify.errors import InputError, format_value
from ata_verify.policies.protocol import TaskTables

_MAX_MAGNITUDE = 10**100  # Sums and squares of rewards must not overflow a float.


class FloatRewards(NamedTuple):
    """The rewards of an instance as floats.

    Attributes
    ----------
    table : list of list of float
        r(x, u) as ``[u][x]``; empty in a family without states.
    variances : list of float
        By control, the known variance. Otherwise the squared range of the rewards, or 1 if all are in [0, 1].
    """

    table: list[list[float]]
    variances: list[float]


def convert_rewards(tables: TaskTables) -> FloatRewards:
    """Convert the rewards and variances to floats; raise ``InputError`` if a magnitude is too extreme."""
    instance = tables.instance
    reward_rows = instance.rewards or ()
    variances = instance.variance or ()
    distinct_rows = {id(row): row for row in reward_rows}  # Controls usually share a row, and fractions hash slowly.
    rewards = {reward for row in distinct_rows.values() for reward in row}
    extreme_means = (*instance.mean_levels[:1], *instance.mean_levels[-1:])
    for value in (*rewards, *variances, *extreme_means):
        if abs(value) > _MAX_MAGNITUDE:
            raise _build_magnitude_error(value)
    for variance in variances:
        if variance * _MAX_MAGNITUDE < 1:
            raise _build_magnitude_error(variance)

    float_rows = {key: list(map(float, row)) for key, row in distinct_rows.items()}
    table = [float_rows[id(row)] for row in reward_rows]
    if variances:
        return FloatRewards(table, [float(variance) for variance in variances])
    is_in_unit_interval = all(0 <= reward <= 1 for reward in rewards)
    reward_range = 1 if is_in_unit_interval or len(rewards) == 1 else max(rewards) - min(rewards)
    return FloatRewards(table, [float(reward_range**2)] * len(instance.controls))


def _build_magnitude_error(value: Fraction) -> InputError:
    return InputError(
        f"{format_value(format_literal(value))} is too extreme to simulate in floats; rescale the instance so that "
        "means and rewards are at most 1e100 in magnitude, and variances are in [1e-100, 1e100]"
    )
