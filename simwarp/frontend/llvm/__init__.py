"""LLVM IR for AMD's GPUs, as text: what clang makes of HIP."""
