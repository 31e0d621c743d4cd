"""From frames to tracks. It sees arrays and times, never files or processes."""
