"""Builds the built-in models. What `vidalign train` needs too is in `vidalign.training`."""
