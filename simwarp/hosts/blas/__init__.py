"""cuBLAS, computed on the host with NumPy."""
