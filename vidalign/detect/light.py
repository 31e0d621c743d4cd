"""Brings a picture to the tones that the networks know."""

import cv2

from vidalign.geometry.arrays import Grey

MIN_BRIGHTNESS = 80  # a darker picture's mean is raised to this,
MAX_GAIN = 4  # by at most this factor


def brightened(image: Grey, full_range: bool) -> Grey:
    """A full-range copy."""
    black, white = (0, 255) if full_range else (16, 235)
    gain = 255 / (white - black)
    brightness = max(1.0, gain * (cv2.mean(image)[0] - black))
    gain *= min(MAX_GAIN, max(1.0, MIN_BRIGHTNESS / brightness))
    return cv2.addWeighted(image, gain, image, 0, -black * gain)
