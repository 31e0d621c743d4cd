"""Finds inputs, and runs units of work on worker processes or Ray."""
