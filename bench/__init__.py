"""Benchmarks. Run each from the project folder: `python -m bench.NAME`."""
