"""Jitted instructions that need the engine state: `routine(warp, instr, lanes)`."""
