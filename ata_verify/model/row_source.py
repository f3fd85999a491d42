"""The interface through which a class of models supplies the rows of covering programs."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from ata_verify.arithmetic.array_types import Indices
from ata_verify.model.confusion_sets import ConfusionSets
from ata_verify.model.divergence_table import DivergenceTable


class Rows(NamedTuple):
    """The rows of one program. ``entry_keys[row, column]`` is a key of ``divergences``."""

    divergences: DivergenceTable
    alternatives: Indices
    entry_keys: Indices


class RowSource(ABC):
    """The alternatives to each parameter θ of one instance, for one goal.

    Attributes
    ----------
    labels : tuple[str, ...]
        The names of the alternatives, by index.
    """

    labels: tuple[str, ...]

    @abstractmethod
    def find_alternatives(self, theta: int) -> Indices:
        """Return the indices of the alternatives to ``theta``, in increasing order."""

    @abstractmethod
    def build_rows(self, theta: int, controls: Indices, alternatives: Indices | None = None) -> Rows:
        """Return a row for each of the ``alternatives`` to ``theta``, by default all, and a column for each control."""

    def get_confusion_sets(self, theta: int) -> ConfusionSets | None:
        """Return the sets B and S of ``theta``, if the class has them."""
        return None

    def describe_alternative(self, label: str) -> str:
        """Return the phrase for the alternative ``label`` in a sentence."""
        return label
