"""The rows of an SFT run, from whatever sources it is given."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from aftermap.api.context import narrate
from aftermap.benchmarks.suite.tasks import GENERATED
from aftermap.core.errors import InputError
from aftermap.core.files import hash_file, hash_json
from aftermap.core.text import counted, listing
from aftermap.training.agents.rows import Row, read_rows, write_rows
from aftermap.training.agents.rows_sources import rows_from
from aftermap.training.agents.settings import TEAM, SftSettings

_TERSE_CALL = re.compile(r"\w+\{")


@dataclass(frozen=True)
class SftRequest:
    sources: Sequence[Path]
    out: Path
    model: str
    settings: SftSettings
    roles: Sequence[str] = ()
    limit: int | None = None
    dry_run: bool = False
    restart: bool = False


def gather(request: SftRequest) -> list[Row]:
    """Of the roles asked for. By default those are the team's, or `single` where there are no others."""
    rows = [row for source in request.sources for row in _rows_of(source, request)]
    present = {row.role for row in rows}
    if not rows:
        raise InputError(f"{listing(request.sources)}: no rows to train on.")
    if absent := [role for role in request.roles if role not in present]:
        raise InputError(f"{listing(request.sources)}: no rows for {listing(absent)}. Change --roles, or add a source.")
    roles = request.roles or present.intersection(TEAM) or present
    return [row for row in rows if row.role in roles]


def prompts_of(rows: Sequence[Row]) -> str:
    """The prompts that the adapters will be used with: those that most replies were written for."""
    terse = [bool(_TERSE_CALL.match(x.content)) for row in rows for x in row.messages if x.role == "assistant"]
    return "terse" if 2 * sum(terse) >= len(terse) else "full"


def _rows_of(source: Path, request: SftRequest) -> list[Row]:
    if not source.exists():
        raise InputError(f"{source}: there is no such file or folder.")
    if (source / GENERATED).is_file():
        return _suite_rows(source, request)
    rows = rows_from(source, request.settings.seed, single="single" in request.roles)
    groups = sorted({row.group for row in rows})
    random.Random(request.settings.seed).shuffle(groups)
    kept = set(groups[: request.limit])
    return [row for row in rows if row.group in kept]


def _suite_rows(suite: Path, request: SftRequest) -> list[Row]:
    """Making them plays every episode, so they are kept for the run's later pieces."""
    from aftermap.training.agents.rows_suite import rows_from_suite

    limit, seed, single = request.limit, request.settings.seed, "single" in request.roles
    made_from = hash_json([[hash_file(path) for path in sorted(suite.glob("*.jsonl"))], limit, seed, single])
    kept = request.out / "rows" / f"suite-{made_from[:12]}.jsonl"
    if request.restart or not kept.is_file():
        missed: set[str] = set()
        rows = rows_from_suite(suite, "train", limit, seed, single=single, left_out=lambda task, _: missed.add(task))
        if missed:
            narrate(f"Left out {counted(len(missed), 'task')} that missed the truth: {listing(sorted(missed))}.")
        write_rows(kept, rows)
    return read_rows(kept)
