"""Evaluate a function on a grid of parameters."""

import math
from collections.abc import Callable, Mapping
from itertools import product
from typing import Any

from ata_verify.conversion import fields
from ata_verify.errors import format_value


def evaluate_grid(function: Callable[..., Any], grid: Any) -> dict[str, Any]:
    """Return the row that ``function`` gives at each point of ``grid``, by the point's name.

    ``grid`` is a mapping of axes, whose values are passed as keywords, or a list of points, each passed whole.
    """
    if isinstance(grid, Mapping):
        return _evaluate_axes(function, grid)
    points = fields.require_list(grid, "grid")
    fields.require_within_limit(len(points), fields.MAX_PARAMETERS, "parameters")
    names = fields.parse_names(list(map(fields.format_label, points)), "grid")
    return {name: function(point) for name, point in zip(names, points, strict=True)}


def _evaluate_axes(function: Callable[..., Any], grid: Mapping[str, Any]) -> dict[str, Any]:
    axes = {key: fields.require_list(values, f"grid: {format_value(key)}") for key, values in grid.items()}
    fields.require_within_limit(math.prod(map(len, axes.values())), fields.MAX_PARAMETERS, "parameters")
    labels_by_axis = [[f"{key}={fields.format_label(value)}" for value in values] for key, values in axes.items()]
    names = fields.parse_names([",".join(labels) for labels in product(*labels_by_axis)], "grid")
    rows = (function(**dict(zip(axes, point, strict=True))) for point in product(*axes.values()))
    return dict(zip(names, rows, strict=True))
