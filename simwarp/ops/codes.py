"""The numbers by which the table's entries and the asynchronous routines understand each other."""

from typing import Final

# Copy.queue: what completes it
GROUPS, BULK_GROUPS, VMCNT, MBARRIERS = range(4)

MOST_COUNTED: Final = (1 << 20) - 1
"""The limit of an mbarrier's arrivals, and of its bytes either way."""

# Instr.mode of an mbarrier's arrival, as bits
DROPS, EXPECTS_BYTES, MUST_NOT_COMPLETE = 1, 2, 4

# Instr.mode of a bulk or tensor copy, as bits
STORES, FOUR_ROWS, MULTICASTS, FROM_SHARED = 1, 2, 4, 8

# Worker.complaint
BAD_SOURCE_SIZE, BAD_BULK_SIZE, NOT_AN_MBARRIER, BAD_COUNT, TOO_MANY_ARRIVALS = range(5)
TOO_MANY_BYTES, COMPLETES, BAD_TENSOR_MAP, WRONG_RANK, BAD_START, TALL_BOX = range(5, 11)
NEGATIVE_START, BAD_REDUCTION, MBARRIER_ELSEWHERE = range(11, 14)

# The low four bits of Copy.reduction; the rest is an element type
ADD, MIN, MAX, INC, DEC, AND, OR, XOR = range(1, 9)

# TensorMapFields.elemtype
UINT32, INT32, UINT64, INT64, FLOAT16, FLOAT32, FLOAT32_FTZ, FLOAT64, BFLOAT16 = range(2, 11)
TFLOAT32, TFLOAT32_FTZ = 11, 12

# Instr.mode of a warpgroup's product, as bits
SPARSE, A_IN_REGISTERS, OF_BYTES = 1, 2, 4

# Its operand of modifiers, as bits
NEGATES, TRANSPOSES_A, TRANSPOSES_B, SECOND_PAIR = 1, 2, 4, 8

# Its Worker.complaint
UNEQUAL_DESCRIPTORS, UNEQUAL_SCALES = range(2)
