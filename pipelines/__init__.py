"""Programs that use vidalign. They are not installed with it."""
