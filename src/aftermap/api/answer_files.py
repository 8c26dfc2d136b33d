"""What `ask` and `run` save: the answer, and beside it the run's routes and pictures."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from aftermap.api.picturing import picture_files
from aftermap.api.route_files import route_files
from aftermap.api.saving import ANSWER_FILE, left_over, saving
from aftermap.core.files import write_json
from aftermap.layers.event import Event
from aftermap.plans.evidence import Evidence
from aftermap.plans.executor import Run

# Each file's name, and what writes it.
Attachments: TypeAlias = dict[str, Callable[[Path], object]]


def attachments(folder: Path, run: Run, event: Event, caption: str | None = None) -> tuple[Attachments, list[str]]:
    """With the warnings that the answer must carry, so they are made before it is saved."""
    files: Attachments = {**route_files(run)}
    pictures, undrawn = picture_files(run, event, caption=caption)
    files |= {name: partial(Path.write_bytes, data=png) for name, png in pictures.items()}
    return files, [*undrawn, *left_over(folder, (ANSWER_FILE, *files))]


def save_answer(folder: Path, evidence: Evidence, document: dict[str, Any], files: Attachments) -> None:
    with saving(folder, evidence) as staging:
        write_json(staging / ANSWER_FILE, document)
        for name, write in files.items():
            write(staging / name)
