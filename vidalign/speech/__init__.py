"""Tells from lips and sound together whether a face speaks. It sees arrays on a grid of ticks, never files."""
