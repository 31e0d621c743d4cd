"""Trains the model that tells who speaks. Needs the `train-detector` extra."""
