"""Every instruction, by family. Importing this package fills the op table."""

import importlib
import pkgutil

from simwarp.ops.table import UnknownOpcode, definitions, opcode

for _family in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_family.name}")

__all__ = ["UnknownOpcode", "definitions", "opcode"]
