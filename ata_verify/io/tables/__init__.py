"""Read tables of means, observations and counts, as written by pandas, R, NumPy, spreadsheets and people.

``reader.read_table`` takes one of the ``sources``, which ``workbooks``, ``parquet`` and ``json_layouts`` also provide.
The package ``cells`` turns text into cells and numbers. The package ``layout`` finds the means in a table without
declared roles, and the package ``roles`` reads a table with them.
"""
