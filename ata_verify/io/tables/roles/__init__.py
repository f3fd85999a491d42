"""Read a table whose columns have declared roles.

``records`` streams the rows, either to ``chosen_columns`` or to ``aggregation`` and its ``accumulators``.
"""
