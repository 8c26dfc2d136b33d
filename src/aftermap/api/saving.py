"""Writing a run to its folder: all of it, or none."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aftermap.api.frames import keep_frames
from aftermap.core.errors import InputError
from aftermap.core.files import hash_file, hash_json, write_json
from aftermap.layers.event import Event
from aftermap.plans.cache import Cache
from aftermap.plans.evidence import Evidence

EVIDENCE_FILE, SUMMARY_FILE, ANSWER_FILE = "evidence.json", "summary.json", "answer.json"
REPORT_FILE, LAYERS_FILE = "report.html", "layers.gpkg"


def output_folder(out: str | os.PathLike[str], event: Event) -> Path:
    """Checked before the work starts."""
    folder = Path(out).expanduser().resolve()
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{out}: is a file. Give a folder to write to.")
    for source in (source for layer in event.layers for source in layer.sources):
        path = Path(source.path).resolve()
        if path.parent == folder and (source.found or path.name in (LAYERS_FILE, SUMMARY_FILE, ANSWER_FILE)):
            raise InputError(
                f"{out}: holds the input {path.name}, so results would be mixed with the layers. "
                f"Write them to a folder of their own, such as -o {Path(out) / 'out'}."
            )
    return folder


@contextmanager
def saving(folder: Path, evidence: Evidence) -> Iterator[Path]:
    """Yield a staging folder to fill. Its files then move into `folder`, and the evidence, with their hashes, last."""
    staging = None
    try:
        folder.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=".unfinished-", dir=folder))
        yield staging
        files = sorted(staging.iterdir())
        saved = keep_frames(evidence, folder, Cache.default())
        saved.folder, saved.outputs = str(folder), {path.name: hash_output(path) for path in files}
        write_json(staging / EVIDENCE_FILE, saved.model_dump(mode="json"))
        for path in (*files, staging / EVIDENCE_FILE):
            path.replace(folder / path.name)
    except OSError as error:
        raise InputError(f"{error.filename2 or folder}: cannot be written: {error.strerror or error}") from error
    finally:
        if staging:
            shutil.rmtree(staging, ignore_errors=True)


def hash_output(path: Path) -> str:
    """JSON is hashed by content, so that reformatting it is no change."""
    if path.suffix == ".json":
        try:
            return hash_json(json.loads(path.read_bytes()))
        except ValueError:
            pass
    return hash_file(path)


def left_over(folder: Path, written: tuple[str, ...]) -> list[str]:
    """A warning for results of an earlier run that this one does not replace."""
    names = [
        x for x in (SUMMARY_FILE, ANSWER_FILE, REPORT_FILE, LAYERS_FILE) if x not in written and (folder / x).exists()
    ]
    return (
        [f"In {folder.name}, {', '.join(names)}: from an earlier run, whose evidence this one replaces."]
        if names
        else []
    )
