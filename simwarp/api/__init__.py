"""What users call: launching, loading, sweeps and comparisons."""
