"""The rules for a table of means, whether it is a file or a DataFrame. docs/tables.md states them for users.

``wide_table.resolve_table`` rejects a table that may contain something else. Its evidence is the ``labels`` of rows
and columns, and ``patterns`` in their numbers; ``out_of_scope`` recognises other problems. ``dataframes`` converts a
DataFrame to such a table. ``cell_types`` classifies cells, and ``options`` holds what the caller has declared.
"""
