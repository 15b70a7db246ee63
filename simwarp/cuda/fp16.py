"""Arithmetic in float16: `hadd`, `hfma`, `hsin` and the rest."""

from simwarp.cuda.halves import functions
from simwarp.frontend.python.types import float16

globals().update(functions(float16))
