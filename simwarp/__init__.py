"""Run, check and time GPU kernels on a CPU, warp by warp."""
