"""Finds where the NaNs and infinities that reach global memory were born."""
