"""The jitted core: paths, barriers, memory regions and the scheduler. Only a cold start imports it."""
