"""What is run: tracking videos, whole or in segments, and aligning photos."""
