"""Crops, other formats, overlay videos and the report."""
