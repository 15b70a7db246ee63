"""The jitted code of the screen: see `checks.screen`."""
