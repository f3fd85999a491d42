"""Analysis of the non-zero pattern of a square matrix, to reduce the size of exact linear algebra."""

import numpy as np

from ata_verify.arithmetic.array_types import Mask

type Block = tuple[list[int], list[int]]
"""The rows and the columns of a submatrix."""


def find_diagonal_blocks(nonzero: Mask) -> list[Block]:
    """Return the blocks of the finest block-diagonal permutation, by breadth-first search."""
    if len(nonzero) and nonzero[0].all() and nonzero.any(axis=1).all():  # The usual case: a row joins every column.
        return [(list(range(len(nonzero))), list(range(nonzero.shape[1])))]
    unvisited_rows = np.ones(len(nonzero), dtype=bool)
    blocks = []
    while unvisited_rows.any():
        rows = np.zeros_like(unvisited_rows)
        columns = np.zeros(nonzero.shape[1], dtype=bool)
        frontier = np.array([unvisited_rows.argmax()])
        while len(frontier):
            rows[frontier] = True
            new_columns = nonzero[frontier].any(axis=0) & ~columns
            columns |= new_columns
            frontier = np.flatnonzero(nonzero[:, new_columns].any(axis=1) & ~rows)
        unvisited_rows &= ~rows
        blocks.append((np.flatnonzero(rows).tolist(), np.flatnonzero(columns).tolist()))
    return blocks


def eliminate_singletons(nonzero: Mask) -> Block | None:
    """Expand the determinant along each row or column with one entry. Return the remainder, or None if it is zero."""
    rows = np.arange(len(nonzero))
    columns = np.arange(len(nonzero))
    while len(rows):
        row_counts = nonzero.sum(axis=1)
        column_counts = nonzero.sum(axis=0)
        if not (row_counts.all() and column_counts.all()):
            return None
        singletons = nonzero & ((row_counts == 1)[:, None] | (column_counts == 1))
        kept_rows = ~singletons.any(axis=1)
        kept_columns = ~singletons.any(axis=0)
        if kept_rows.all():
            break
        if singletons.sum() > min((~kept_rows).sum(), (~kept_columns).sum()):
            return None  # Two singletons share a row or a column.
        rows = rows[kept_rows]
        columns = columns[kept_columns]
        nonzero = nonzero[kept_rows][:, kept_columns]
    return rows.tolist(), columns.tolist()
