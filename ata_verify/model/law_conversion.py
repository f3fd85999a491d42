"""Conversion of an instance's rows to a ``LawTable``."""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from itertools import chain
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ata_verify.arithmetic.array_types import Indices
from ata_verify.arithmetic.floats import to_float
from ata_verify.arithmetic.lazy_sequence import LazySequence, build_at_index
from ata_verify.arithmetic.ranking import index_distinct
from ata_verify.conversion import fields
from ata_verify.conversion.distributions import convert_distributions
from ata_verify.conversion.number_blocks import convert_block
from ata_verify.conversion.rounding.radii import QuantityKind
from ata_verify.errors import InputError, format_value
from ata_verify.model.families import Family, Law
from ata_verify.model.instance_conversion import LabelledRows
from ata_verify.model.law_table import LawTable


def build_law_table(
    rows: LabelledRows, family: Family, variances: Sequence[Fraction] | None, *, as_written: bool
) -> LawTable:
    """Convert and validate the numbers of ``rows``, and index the distinct laws."""

    def locate_entry(entry_index: int) -> str:
        theta, control = divmod(entry_index, len(rows.controls))
        return _format_location(rows.parameters[theta], rows.controls[control])

    def locate_number(number_index: int) -> str:
        return locate_entry(number_index // rows.entry_size)

    kind = QuantityKind(
        is_signed=family.domain.lower is None,
        noise_sd=to_float(min(variances)) ** 0.5 if variances else np.inf,
        is_positive=Fraction(0) not in family.domain,
        is_distribution=not family.is_scalar,
    )
    shape = len(rows.parameters), len(rows.controls), rows.entry_size
    numbers = _flatten_entries(rows, family)
    is_serialized = rows.has_serialized_layout and all(type(number) is str for number in numbers)
    block = convert_block(numbers, shape, locate_number, kind, as_written=as_written, are_decimals_exact=is_serialized)
    if not family.is_scalar:
        distributions, laws, law_index = convert_distributions(block, locate_entry, family.validate_entry)
        return LawTable(laws, law_index, block.readings, block.values, distributions=distributions)

    value_index = block.value_indices[:, :, 0]
    # The domain is an interval, so only the smallest and largest values need validation.
    for extreme in (0, len(block.values) - 1):
        try:
            family.validate_entry((block.values[extreme],))
        except InputError as error:
            raise InputError(f"{locate_entry(int(np.argmax(value_index == extreme)))}: {error}") from None
    if variances:
        laws, law_index = _index_laws_with_variance(family, block.values, value_index, variances)
    else:
        laws, law_index = _build_laws(family, block.values), value_index
    return LawTable(laws, law_index, block.readings, block.values, value_index, epsilon=block.epsilon)


def _build_laws(family: Family, means: LazySequence[Fraction]) -> LazySequence[Law]:
    """Return the law of each of ``means``, in a family without a known variance."""
    floats = means.floats[:, None]
    if family.has_states:
        complements = 1 - means.floats
        # Near 1 the float subtraction cancels, so subtract exactly.
        near_one = np.flatnonzero(complements < 0.01).tolist()
        complements[near_one] = [to_float(1 - means[index]) for index in near_one]
        floats = np.column_stack((complements, means.floats))
    return LazySequence(partial(_build_law, family, means, [None]), floats)


def _index_laws_with_variance(
    family: Family, means: LazySequence[Fraction], mean_index: Indices, variances: Sequence[Fraction]
) -> tuple[LazySequence[Law], Indices]:
    """Return the distinct laws, which are pairs of a mean and a control's variance, and the index of each entry's."""
    variance_indices = {variance: index for index, variance in enumerate(dict.fromkeys(variances))}
    variance_count = len(variance_indices)
    keys, law_index = np.arange(len(means)), mean_index
    if variance_count > 1:
        entry_keys = mean_index * variance_count + [variance_indices[variance] for variance in variances]
        keys, law_index = index_distinct(entry_keys)
    float_variances = np.array([to_float(variance) for variance in variance_indices])
    floats = np.column_stack((means.floats[keys // variance_count], float_variances[keys % variance_count]))
    build_law = partial(_build_law, family, means, list(variance_indices))
    return LazySequence(partial(build_at_index, build_law, keys), floats), law_index


def _build_law(family: Family, means: LazySequence[Fraction], variances: Sequence[Fraction | None], key: int) -> Law:
    mean_index, variance_index = divmod(key, len(variances))
    return family.build_law((means[mean_index],), variances[variance_index])


def _flatten_entries(rows: LabelledRows, family: Family) -> Sequence[Any] | NDArray[Any]:
    """Return all numbers of ``rows`` in row-major order, or raise ``InputError`` if the shape is wrong."""
    numbers = _concatenate(rows.entries, len(rows.controls))
    if numbers is not None and not family.is_scalar:
        numbers = _concatenate(numbers, rows.entry_size)
    if numbers is None:
        _raise_shape_error(rows, family)
    has_extra_dimension = isinstance(numbers, np.ndarray) and numbers.ndim > 1
    if has_extra_dimension or (family.is_scalar and fields.is_list(numbers[0])):
        _raise_shape_error(rows, family)
    return numbers


def _concatenate(parts: Any, length: int) -> Sequence[Any] | NDArray[Any] | None:
    """Concatenate ``parts``; return ``None`` unless each is a list of ``length`` items."""
    if isinstance(parts, np.ndarray) and parts.dtype != object:
        return parts.reshape(-1, *parts.shape[2:]) if parts.shape[1:2] == (length,) else None
    part_types = set(map(type, parts))
    if part_types == {np.ndarray} and len({(part.shape, part.dtype) for part in parts}) == 1:
        return np.concatenate(list(parts)) if parts[0].shape[:1] == (length,) else None
    if not part_types <= {list, tuple}:
        if not all(map(fields.is_list, parts)):
            return None
        parts = [fields.require_list(part, "") for part in parts]
    return list(chain.from_iterable(parts)) if set(map(len, parts)) == {length} else None


def _raise_shape_error(rows: LabelledRows, family: Family) -> NoReturn:
    """Raise an ``InputError`` that names the first row or entry with the wrong shape."""
    for parameter, given_row in zip(rows.parameters, rows.entries, strict=True):
        row = fields.require_list(given_row, f"parameter {format_value(parameter)}")
        if len(row) != len(rows.controls):
            raise InputError(
                f"parameter {format_value(parameter)}: {len(row)} entries for {len(rows.controls)} controls; "
                "give every row one entry for each control"
            )
        for control, entry in zip(rows.controls, row, strict=True):
            if not family.is_scalar:
                _require_probabilities(entry, rows.entry_size, _format_location(parameter, control))
            elif fields.is_list(entry):
                raise InputError(
                    f"{_format_location(parameter, control)}: {format_value(entry)} is not a mean; "
                    'lists of probabilities need family = "categorical"'
                )
    raise InputError("parameters: the lists are nested too deeply; an entry is a mean or a list of probabilities")


def _require_probabilities(entry: Any, expected_count: int, location: str) -> None:
    count = len(fields.require_list(entry, f"{location}: probabilities"))
    if count != expected_count:
        raise InputError(
            f"{location}: {count} probabilities where the first entry has {expected_count}; give one for each state"
        )


def _format_location(parameter: str, control: str) -> str:
    return f"parameter {format_value(parameter)}, control {format_value(control)}"
