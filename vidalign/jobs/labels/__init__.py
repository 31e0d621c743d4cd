"""Reads COCO keypoints as they come back from a labelling tool, for corrections and for training."""
