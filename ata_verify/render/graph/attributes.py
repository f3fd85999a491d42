"""Format the attributes of the graph for DOT and GraphML, which have only scalar values."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ata_verify.caching import BoundedCache
from ata_verify.formatting import escape_names

type Scalar = str | bool | int | float

_PLACEHOLDER = 0.5


class AttributeFormatter:
    """Expands divergences to ``I(control)`` keys, joins tuples, escapes control characters and drops ``None``.

    ``format_scalar(key, value)`` returns the text of one attribute, which ends with its value and a delimiter.
    An edge's divergences are many, so they fill one template made from it, and then pass through ``convert_floats``.
    """

    def __init__(
        self, format_scalar: Callable[[str, Scalar], str], separator: str, convert_floats: Callable[[str], str] = str
    ) -> None:
        self._format_scalar = format_scalar
        self._separator = separator
        self._convert_floats = convert_floats
        self._templates = BoundedCache(self._build_template)

    def format_attributes(self, attributes: Mapping[str, Any]) -> str:
        """Return the texts of all ``attributes``, joined by the separator."""
        texts = []
        for key, value in attributes.items():
            if isinstance(value, dict):
                texts.append(self._convert_floats(self._templates[tuple(value)] % tuple(value.values())))
            elif isinstance(value, tuple | str):
                text = value if isinstance(value, str) else ", ".join(value)
                texts.append(self._format_scalar(key, escape_names(text)))
            elif value is not None:
                texts.append(self._format_scalar(key, value.item() if isinstance(value, np.generic) else value))
        return self._separator.join(texts)

    def _build_template(self, controls: Iterable[str]) -> str:
        texts = (self._format_scalar(escape_names(f"I({control})"), _PLACEHOLDER) for control in controls)
        return self._separator.join("%s".join(text.replace("%", "%%").rsplit(str(_PLACEHOLDER), 1)) for text in texts)
