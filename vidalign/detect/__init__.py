"""From a picture to boxes and five points."""
