"""The face tile, the forest cascade, intelligent initialization, confidence and visibility."""
