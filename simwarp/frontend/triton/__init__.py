"""A back end of Triton's. Its own launch, compiler and autotuner run, and need no GPU."""
