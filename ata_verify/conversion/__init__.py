"""Convert Python values to exact rationals.

``scalars`` and ``fields`` convert single values and short lists. ``grids`` and the package ``tables`` produce rows.
``number_blocks.convert_block`` converts the rows: ``numeric_literals`` finds their distinct literals, and the package
``rounding`` gives each an exact value. ``distributions`` then normalises rows of probabilities.
"""
