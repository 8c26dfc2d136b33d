"""The rows of an SFT run, from whatever sources it is given."""

import random
import re
from collections.abc import Sequence
from pathlib import Path

from aftermap.core.errors import InputError
from aftermap.core.text import listing
from aftermap.training.agents.rows import Row, read_rows

_TERSE_CALL = re.compile(r"\w+\{")


def gather(
    sources: Sequence[Path], out: Path, *, roles: Sequence[str], limit: int | None, seed: int
) -> tuple[list[Row], str]:
    """The rows of `roles`, and the prompts that they teach: terse or full."""
    rows = [row for source in sources for row in _rows_of(source, out, limit, seed)]
    if not rows:
        raise InputError(f"{listing(sources)}: no rows to train on.")
    if absent := [role for role in roles if all(row.role != role for row in rows)]:
        raise InputError(f"{listing(sources)}: no rows for {listing(absent)}. Change --roles, or add a source.")
    rows = [row for row in rows if not roles or row.role in roles]
    replies = [each.content for row in rows for each in row.messages if each.role == "assistant"]
    return rows, "terse" if 2 * sum(bool(_TERSE_CALL.match(reply)) for reply in replies) >= len(replies) else "full"


def _rows_of(source: Path, out: Path, limit: int | None, seed: int) -> list[Row]:
    return _some_groups(read_rows(source), limit, seed)


def _some_groups(rows: list[Row], limit: int | None, seed: int) -> list[Row]:
    groups = sorted({row.group for row in rows})
    random.Random(seed).shuffle(groups)
    kept = set(groups[:limit])
    return [row for row in rows if row.group in kept]
