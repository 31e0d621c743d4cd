"""Compiles kernels with numba, and gives them the few instructions that it lacks."""
