"""Blinks, smiles, nods, head shakes and speech, as stretches of time."""
