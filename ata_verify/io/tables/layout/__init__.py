"""Find the header, the names and the means of a table whose roles are not declared.

``parser`` is the entry point. ``lines`` sets titles, comments and a text header apart from the data, and
``index_detection`` decides whether leading numbers are an index.
"""
