"""Points, shapes, markups and frames: the types that every other package shares."""
