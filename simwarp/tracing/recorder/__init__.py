"""The native half of tracing."""
