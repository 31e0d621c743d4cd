"""Trains the networks that read irises, gaze and action units from close-ups of a face."""
