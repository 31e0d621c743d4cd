"""Trains the face detector. Needs the `build-models` extra."""
