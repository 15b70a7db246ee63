"""Whole programs: what stands in for the libraries and frameworks that they call."""
