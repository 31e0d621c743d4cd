"""The face tile, the forest cascade, intelligent initialization and confidence."""
