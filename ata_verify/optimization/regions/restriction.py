"""Restrict a ``RegionProgram`` to the regions and columns that matter near a float proposal. This proves nothing."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ata_verify.arithmetic.array_types import Indices
from ata_verify.arithmetic.number_arrays import Array, to_balls, to_floats
from ata_verify.optimization.regions.interior_point import Proposal
from ata_verify.optimization.regions.newton_system import Iterate
from ata_verify.optimization.regions.program import RegionProgram

_MIN_OMITTED_SLACK = 0.01  # Relative. A region or a column with less slack may bind at the optimum.


@dataclass(frozen=True, eq=False)
class Restriction:
    """The ``regions`` and ``columns`` of ``full_program`` that the iterations in balls refine."""

    full_program: RegionProgram
    regions: Indices
    columns: Indices

    @classmethod
    def from_proposal(cls, program: RegionProgram, proposal: Proposal) -> Self:
        """Omit the regions that clearly do not bind at ``proposal``, and if possible the unused columns."""
        iterate = proposal.iterate
        regions = np.flatnonzero(proposal.is_binding | (iterate.surpluses < _MIN_OMITTED_SLACK))
        is_kept = proposal.is_used | (iterate.column_slacks < _MIN_OMITTED_SLACK * to_floats(program.costs))
        # The remaining columns must determine each region's closest point.
        variable_count = program.basis.shape[1]
        if program.columns is not None or np.linalg.matrix_rank(to_floats(program.basis[is_kept])) < variable_count:
            is_kept[:] = True
        return cls(program, regions, np.flatnonzero(is_kept))

    @property
    def omits_nothing(self) -> bool:
        """Whether every region and every column is kept."""
        return len(self.regions) == len(self.full_program.levels) and len(self.columns) == len(self.full_program.costs)

    def build_program(self) -> RegionProgram:
        """Return the restricted program."""
        program, columns = self.full_program.select_regions(self.regions), self.columns
        if program.columns is not None:
            return program
        arrays = {name: getattr(program, name)[columns] for name in ("costs", "means", "variances", "basis")}
        return replace(program, **arrays)

    def restrict_iterate(self, iterate: Iterate) -> Iterate:
        """Return the part of a full ``iterate`` that belongs to the restricted program."""
        return Iterate(*(array[indices] for array, indices in self._pair_with_indices(iterate)))

    def extend_proposal(self, proposal: Proposal, float_iterate: Iterate) -> Proposal:
        """Complete a restricted ``proposal`` in balls with the omitted parts of ``float_iterate``."""
        iterate = Iterate(*map(to_balls, float_iterate.get_arrays()))
        iterate.weights[:] *= 0
        for (array, indices), values in zip(
            self._pair_with_indices(iterate), proposal.iterate.get_arrays(), strict=True
        ):
            array[indices] = values
        is_used, is_binding = np.zeros(len(iterate.rates), dtype=bool), np.zeros(len(iterate.weights), dtype=bool)
        is_used[self.columns], is_binding[self.regions] = proposal.is_used, proposal.is_binding
        return replace(proposal, iterate=iterate, is_used=is_used, is_binding=is_binding)

    def _pair_with_indices(self, iterate: Iterate) -> list[tuple[Array, Indices]]:
        rates, column_slacks, *region_arrays = iterate.get_arrays()
        return [
            (rates, self.columns),
            (column_slacks, self.columns),
            *((array, self.regions) for array in region_arrays),
        ]
