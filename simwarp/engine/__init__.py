"""The engine: runs encoded programs, a whole warp at a step."""
