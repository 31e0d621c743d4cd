"""Trains the small networks that follow the forests."""
