"""Errors, findings and places in the source, as plain data."""
