"""Trains the face detector. Needs the `train-detector` extra."""
