"""Fits the two decisions of the tracker, on clips that are generated from photos."""
