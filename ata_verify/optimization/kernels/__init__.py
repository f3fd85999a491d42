"""The simplex method in the subset of Python that Numba compiles. Only ``compilation`` imports Numba.

Each function gives the same bits whether it is compiled or interpreted: none uses BLAS, a fused multiply-add or a
sum whose order is unspecified.
"""
