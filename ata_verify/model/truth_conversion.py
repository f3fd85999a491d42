"""Conversion of an instance's class, and of the truths that depend on it: coefficients, and rounded means."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

from ata_verify.arithmetic.decimals import format_rounded
from ata_verify.conversion import fields
from ata_verify.conversion.number_blocks import get_field_epsilon
from ata_verify.errors import InputError, format_value
from ata_verify.model.classes import NUMERIC_CLASS_KEYS, Linear, ModelClass, build_model_class
from ata_verify.model.classes.constraints import parse_matrix
from ata_verify.model.families import Family
from ata_verify.model.instance_conversion import FieldConverter, LabelledRows
from ata_verify.model.law_table import LawTable
from ata_verify.model.parameter_table import ParameterTable

_TOLERANCE_IN_EPSILONS = 8
_MIN_TOLERANCE = 2e-14  # Spreadsheets print 15 digits.


class ClassConverter:
    """Builds a class from its instance keys, and moves rounded truths onto it. Changes go to ``converter.readings``."""

    def __init__(self, structure: object, keys: Mapping[str, Any], converter: FieldConverter, family: Family) -> None:
        self._feature_names = _get_row_names(keys.get("features"))
        self._structure = structure
        self._given_keys = keys
        self._keys = converter.convert_class_keys(keys)
        self._converter = converter
        self._family = family
        self._model_class: ModelClass | None = None

    def build_class(self, controls: Sequence[str]) -> ModelClass:
        """Return the class for ``controls``. It is built once."""
        if self._model_class is None:
            self._model_class = build_model_class(self._structure, controls, self._align_features(controls))
            if tolerance := self._estimate_tolerance(self._model_class, 0.0):
                self._model_class = self._model_class.recover_constants(tolerance, self._converter.readings)
        return self._model_class

    def _align_features(self, controls: Sequence[str]) -> Mapping[str, Any]:
        """Return the keys, with a DataFrame's rows of features in the order of ``controls`` if it names them."""
        if sorted(self._feature_names) != sorted(controls):
            return self._keys
        rows = dict(zip(self._feature_names, fields.require_list(self._keys["features"], "features"), strict=True))
        return {**self._keys, "features": [rows[control] for control in controls]}

    def expand_coefficients(self, coefficients: Any, controls: Any) -> tuple[Any, dict[object, Sequence[Fraction]]]:
        """Return the names of the controls, and the means of each truth of a linear class, by name."""
        if self._keys.get("features") is None:
            raise InputError("coefficients need the features of a linear class; add those, or give the means")
        if controls is None:
            controls = self._feature_names or self._generate_control_names()
        model_class = self.build_class(fields.parse_names(controls, "controls"))
        assert isinstance(model_class, Linear)
        model_class.validate_family(self._family)
        if isinstance(coefficients, Mapping):
            names, rows = list(coefficients), list(coefficients.values())
        else:
            rows = list(fields.require_list(coefficients, "coefficients"))
            if rows and not any(map(fields.is_list, rows)):
                rows = [coefficients]
            names = [f"t{theta}" for theta in range(len(rows))]
        if rows:
            fields.require_within_limit(len(rows) * len(controls), fields.MAX_PARAMETERS, "means from coefficients")
        vectors = parse_matrix(self._converter.convert(rows, "coefficients"), "coefficients")
        coefficient_count, feature_count = len(vectors[0]), len(model_class.features[0])
        if coefficient_count != feature_count:
            reason = f"the length is {coefficient_count}, but each row of features has length {feature_count}"
            raise InputError(reason, parameter="coefficients")
        means = [model_class.compute_means(vector) for vector in vectors]
        epsilon = get_field_epsilon(rows, "coefficients")
        recovered_means = self._recover_rows(model_class, names, means, epsilon) or means
        return controls, dict(zip(names, recovered_means, strict=True))

    def _generate_control_names(self) -> list[str]:
        """Return a default name for each row of ``features``."""
        control_count = len(parse_matrix(self._keys["features"], "features"))
        return [f"u{control}" for control in range(control_count)]

    def recover_rows(self, rows: LabelledRows, law_table: LawTable) -> LabelledRows | None:
        """Return ``rows`` with the rounded means moved onto the class, or ``None`` if none moves."""
        model_class = self.build_class(rows.controls)
        if not model_class.can_recover_means or law_table.value_index is None:
            return None
        means = [[law_table.values[index] for index in row] for row in law_table.value_index.tolist()]
        recovered = self._recover_rows(model_class, rows.parameters, means, law_table.epsilon)
        return None if recovered is None else LabelledRows(rows.parameters, rows.controls, recovered, 1)

    def absorb_rounding(self, table: ParameterTable, mean_epsilon: float) -> ModelClass:
        """Return the class of ``table``, which may widen to allow for rounding in the means and in its own keys."""
        model_class = self.build_class(table.controls)
        epsilon = 0.0 if self._converter.as_written else max(mean_epsilon, self._key_epsilon)
        return model_class.absorb_rounding(table, epsilon, self._converter.readings) if epsilon else model_class

    def _recover_rows(
        self, model_class: ModelClass, names: Sequence[object], rows: list[list[Fraction]], epsilon: float
    ) -> list[Sequence[Fraction]] | None:
        tolerance = self._estimate_tolerance(model_class, epsilon)
        if not tolerance:
            return None
        recovered_rows, readings = [], []
        for name, means in zip(names, rows, strict=True):
            location = f"parameter {format_value(name)}"
            try:
                recovered = model_class.recover_means(means, tolerance, self._family.domain)
            except InputError as error:
                raise InputError(f"{location}: {error}") from None
            except OverflowError:  # Numbers beyond the range of floats were not rounded from floats.
                recovered = means
            recovered_rows.append(recovered)
            if change := max(abs(new - old) for new, old in zip(recovered, means, strict=True)):
                readings.append(
                    f"{location}: the means are moved by at most {format_rounded(change, 2, 'up')}, "
                    f"to restore the equalities of the {model_class.name} class"
                )
        self._converter.readings += readings
        return recovered_rows if readings else None

    @cached_property
    def _key_epsilon(self) -> float:
        """The machine epsilon of the rounded numbers in the class's keys, or 0 if they are all exact."""
        return max(get_field_epsilon(self._given_keys.get(key), key) for key in NUMERIC_CLASS_KEYS)

    def _estimate_tolerance(self, model_class: ModelClass, truth_epsilon: float) -> float:
        """Return the relative rounding error of the class and its truths, or 0 if none is to be recovered."""
        if self._converter.as_written or not model_class.can_recover_means:
            return 0.0
        epsilon = max(truth_epsilon, self._key_epsilon)
        return max(_TOLERANCE_IN_EPSILONS * epsilon, _MIN_TOLERANCE) if epsilon else 0.0


def _get_row_names(features: Any) -> list[str]:
    """Return the index of a DataFrame if it consists of text, and otherwise an empty list."""
    labels = list(features.index) if fields.is_dataframe(features) else []
    return labels if all(isinstance(label, str) for label in labels) else []
