"""Annotates the errors of a compiler that a build calls."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence

import attrs

from simwarp.ci.annotations import Annotation, commands
from simwarp.diagnostics.paths import repository_root
from simwarp.diagnostics.source import NOWHERE
from simwarp.toolchains.libraries import is_library
from simwarp.toolchains.messages import Rejected


def call_annotating(command: Sequence[str], variables: Mapping[str, str] | None = None) -> int:
    """Gives the status. Annotations follow the compiler's own text on standard error, so a build
    that hides a failed trial, as CMake does, hides them too."""
    done = subprocess.run(command, env=variables, stderr=subprocess.PIPE, close_fds=False)
    sys.stderr.buffer.write(done.stderr)
    rejected = Rejected(os.fsdecode(done.stderr))
    if done.returncode and rejected.errors:
        first = attrs.evolve(rejected.errors[0], span=rejected.as_error().span or NOWHERE)
        errors = [first, *(each for each in rejected.errors[1:] if not is_library(each.span.file))]
        marks = [Annotation("compile error", each.text, (each.span,)) for each in errors]
        print("", *commands(marks, repository_root()), sep="\n", file=sys.stderr)
    sys.stderr.flush()
    return done.returncode if done.returncode >= 0 else 128 - done.returncode
