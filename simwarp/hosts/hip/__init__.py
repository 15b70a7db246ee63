"""Where HIP's runtime differs from CUDA's. Any other function is served by its twin there."""
