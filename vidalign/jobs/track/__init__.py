"""Tracks videos: the pipeline, its units of work, and the job that commits them."""
