"""Detect a table of continuous observations that was read as means, by comparing it with the stated laws."""

import numpy as np

from ata_verify.arithmetic.array_types import Floats
from ata_verify.conversion.tables.wide_table import build_samples_error
from ata_verify.model.instance import Instance

_MIN_ROW_COUNT = 20
_MAX_ROW_COUNT = 10_000
_MAX_COLUMN_COUNT = 100
_MAX_TYPICAL_SD_RATIO = 1.5  # A stated variance is often a round estimate.
_MAX_SD_RATIO = 2.5
_MIN_KURTOSIS = 2.25  # A grid or uniform draws have 1.8, and Gaussian noise has 3.
_MAX_AUTOCORRELATION = 0.3
_MAX_POOL_SIZE = 25  # Noise that is rounded to a tenth of its standard deviation takes more values.


def reject_noisy_rows(instance: Instance) -> None:
    """Raise ``InputError`` if the rows are unnamed, and vary as independent observations of one parameter would."""
    family = instance.law_family
    is_unnamed = instance.parameters[0] == "t0" or instance.parameters[0].isdigit()
    if family.has_states or not is_unnamed or len(instance.parameters) < _MIN_ROW_COUNT:
        return
    laws = instance.laws.floats[instance.law_index[:_MAX_ROW_COUNT, :_MAX_COLUMN_COUNT]]
    entries = laws[:, :, 0]
    if family.is_integer_valued and (entries != np.floor(entries)).any():
        return
    if not family.is_integer_valued and _has_pooled_values(entries):
        return
    with np.errstate(all="ignore"):
        if not _resembles_noise(entries, family.compute_standard_deviations(laws.mean(axis=0), None)):
            return
        # Random means are usually drawn from one prior, which is centred at 0 if means may be negative.
        prior_mean = 0.0 if family.domain.lower is None or family.is_integer_valued else entries.mean()
        if _has_other_means(entries, prior_mean):
            raise build_samples_error(f"the columns vary as much as {family.title} observations do")


def _has_pooled_values(entries: Floats) -> bool:
    """Return whether a typical column repeats a few values, which continuous noise does not."""
    distinct_counts = [len(np.unique(column)) for column in entries.T]
    return bool(np.median(distinct_counts) <= min(len(entries) / 2.5, _MAX_POOL_SIZE))


def _resembles_noise(entries: Floats, noise_sds: Floats) -> bool:
    """Return whether the columns have the standard deviations ``noise_sds``, tails, and no order."""
    sds = entries.std(axis=0)
    log_ratios = np.abs(np.log(sds / noise_sds))
    scores = (entries - entries.mean(axis=0)) / sds
    return bool(
        np.median(log_ratios) < np.log(_MAX_TYPICAL_SD_RATIO)
        and log_ratios.max() < np.log(_MAX_SD_RATIO)
        and (scores**4).mean() > _MIN_KURTOSIS
        and (scores[1:] * scores[:-1]).mean() < _MAX_AUTOCORRELATION
    )


def _has_other_means(entries: Floats, prior_mean: float) -> bool:
    """Return whether a χ² test rejects ``prior_mean`` as the mean of every column, at a level of about 1e-4."""
    row_count, column_count = entries.shape
    statistic = row_count * ((entries.mean(axis=0) - prior_mean) ** 2).sum() / entries.var(axis=0, ddof=1).mean()
    return bool(statistic > column_count + 5 * (2 * column_count) ** 0.5 + 8)
