"""PyAV in and out."""
