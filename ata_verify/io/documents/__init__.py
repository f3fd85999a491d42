"""Parse TOML and JSON.

``parser`` is the entry point; ``nesting`` limits the depth, and ``toml_arrays`` is a fast path.
"""
