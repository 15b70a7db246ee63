"""The jitted checks of a warpgroup's products."""
