"""Parquet schemas, atomic writes, and reading results back."""
