"""Keeping standard output for the protocol. This module imports nothing that could print."""

import os
import sys
from typing import TextIO


def claim_stdout() -> TextIO:
    """The only way to the real standard output. Whatever else writes to it, until exit, reaches standard error."""
    sys.stdout.flush()
    wire = os.fdopen(os.dup(1), "w", encoding="utf-8", newline="\n")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return wire
