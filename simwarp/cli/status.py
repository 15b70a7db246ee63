"""How the command ends."""

import enum


class Status(enum.IntEnum):
    SUCCESS = 0
    FINDINGS = 1
    BAD_INPUT = 2
    INTERRUPTED = 130
    BROKEN_PIPE = 141
