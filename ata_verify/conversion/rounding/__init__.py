"""Decide which exact value a rounded literal denotes. docs/instances.md states the rules for users.

1. ``float32_detection`` recognises float32 values that were widened to float64 or printed.
2. ``radii`` gives each rounded literal an error radius.
3. ``value_matching`` replaces a rounded literal with the short decimal or small fraction that ``rational_recovery``
   finds, where the match is statistically significant.
4. ``ambiguity`` merges the entries whose error intervals overlap (``clustering``), and rejects those that are too close
   to be called different, such as a fraction and its decimal (``rounded_fractions``).
"""
