"""From inputs to work units, to worker processes or Ray, to commits."""
