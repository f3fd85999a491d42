"""Formulas for the constant in an instance's symbols: at a point with their condition, or piecewise along a sweep.

``derivation`` drives the stages. ``instance`` and ``classes`` read the document, ``program`` builds the covering
program of a ``goal`` (``regret`` or ``exploration``), ``simplex`` solves it at a point, ``sweep`` repeats that along
a symbol, and ``output`` converts the vertices to SymPy.
"""

from ata_verify.symbolic.derivation import formulas
from ata_verify.symbolic.output.results import Breakpoint, Formula, Formulas, Interval, Piece

__all__ = ["Breakpoint", "Formula", "Formulas", "Interval", "Piece", "formulas"]
