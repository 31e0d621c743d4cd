"""Trains the forest cascades and the confidence and visibility forests."""
