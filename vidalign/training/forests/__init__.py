"""Trains the forest cascades and the judge."""
