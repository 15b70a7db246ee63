"""Front ends: each turns one source language into the IR."""
