"""The CUDA runtime, the driver and their libraries, served by a simulated device."""
