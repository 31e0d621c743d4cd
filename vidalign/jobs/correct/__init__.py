"""A person's corrections to tracks, people and points: reading them, applying them and taking them back."""
