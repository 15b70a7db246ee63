"""What the vendor's assembler says that a kernel uses."""

import attrs


@attrs.frozen
class Usage:
    registers: int
    spill_store_bytes: int
    spill_load_bytes: int
    """These two count each instruction once, however often it runs."""
    static_shared_bytes: int
    stack_bytes: int = 0
