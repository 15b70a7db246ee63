"""Arithmetic in bfloat16: `hadd`, `hfma`, `hsin` and the rest."""

from simwarp.cuda.halves import functions
from simwarp.frontend.python.types import bfloat16, float32

__all__ = ["bfloat16", "bfloat16_to_float32", "float32_to_bfloat16", "float64_to_bfloat16"]

float32_to_bfloat16 = float64_to_bfloat16 = bfloat16
bfloat16_to_float32 = float32
globals().update(functions(bfloat16))
