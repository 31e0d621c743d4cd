"""Teaches a finished model what some corrected faces have in common, without the data that it was trained on."""
