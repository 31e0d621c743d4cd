"""Aligned clips for other models: which stretches are cut, how they are framed, and their manifests."""
