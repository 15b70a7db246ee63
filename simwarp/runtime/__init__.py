"""Launching: arguments, options, reports."""
