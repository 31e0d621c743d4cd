"""Trains the model that tells who speaks. Needs the `build-models` extra."""
