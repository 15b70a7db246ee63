"""The jitted core: paths, barriers, memory regions and the scheduler. Imported only to compile."""
