"""The simulated GPU: its memory, its streams, and launches on it."""
