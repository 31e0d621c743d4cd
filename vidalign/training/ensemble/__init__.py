"""Trains the SVR cascades and their GBRT fusion. Needs the `train` extra."""
