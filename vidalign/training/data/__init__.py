"""Annotated faces: reading them, and varying them."""
