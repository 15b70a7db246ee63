"""What the passes, the checker and the timing model learn from a program's text."""
