"""Finding a release's files, and reading them."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aftermap.benchmarks.geodisaster.records import Task, identity_of, task_of
from aftermap.core.errors import InputError

Record = dict[str, Any]

SPLITS = ("train", "test")
ASSETS = "source_assets"
# These are paths from the folder `data`.
SOURCES = {split: f"core/geodisaster_2921_{split}_source.jsonl" for split in SPLITS}
BOTH_SPLITS = "core/geodisaster_2921_source_with_splits.jsonl"
INPUTS = "core/geodisaster_2921_test_inputs.jsonl"
SCHEMAS = "core/answer_schemas_43.json"
POLICY = "core/scoring_policy_43.json"
MINIATURE_MARK = "core/miniature.json"
MINIATURE_WARNING = "This is the miniature release, with generated questions. It says nothing about GeoDisaster."


@dataclass(frozen=True)
class Release:
    # What the declared paths start from.
    root: Path
    # The folder that holds `core`.
    data: Path

    @property
    def is_miniature(self) -> bool:
        return (self.data / MINIATURE_MARK).is_file()

    @property
    def has_gold(self) -> bool:
        """False for a test bundle."""
        return any((self.data / name).is_file() for name in (BOTH_SPLITS, *SOURCES.values()))

    def core_records(self, split: str | None = None) -> list[Record]:
        """With gold. Of `train`, of `test`, or of both."""
        if split not in (None, *SPLITS):
            raise InputError(f"There is no split '{split}'. The splits are train and test.")
        if not self.has_gold:
            raise InputError(f"{self.data / 'core'}: holds no reference records. Name the whole release with --data.")
        if (self.data / BOTH_SPLITS).is_file():
            return [x for x in read_core(self.data / BOTH_SPLITS) if split in (None, x.get("split"))]
        names = [split] if split else SPLITS
        return [{"split": name, **x} for name in names for x in read_core(self.data / SOURCES[name])]

    def evaluation_inputs(self) -> list[Task]:
        """The test tasks. No file with gold is opened."""
        return read_tasks(self.data / INPUTS, self.schemas())

    def schemas(self) -> dict[str, Any]:
        """By logical type. Empty if the release has no such file, since each record holds its own."""
        if not (file := self.data / SCHEMAS).is_file():
            return {}
        schemas = _read_object(file).get("schemas")
        if not isinstance(schemas, dict):
            raise InputError(f"{file}: has no object under `schemas`.")
        return schemas

    def policy(self) -> Record | None:
        return _read_object(file) if (file := self.data / POLICY).is_file() else None


def find_release(folder: Path | None) -> Release:
    """`folder` holds data/core, or data/data/core as the release's card draws it."""
    if folder is None:
        raise InputError("Name the release's folder with --data, or set GEODISASTER_DATASET_ROOT.")
    folder = folder.expanduser()
    if (folder / "data/core").is_dir():
        return Release(folder, folder / "data")
    if (folder / "data/data/core").is_dir():
        outer = (folder / ASSETS).is_dir() and not (folder / "data" / ASSETS).is_dir()
        return Release(folder if outer else folder / "data", folder / "data/data")
    cause = "holds no data/core" if folder.is_dir() else "is not a folder"
    raise InputError(f"{folder}: {cause}. Get the release with `aftermap bench geodisaster prepare --data {folder}`.")


def read_lines(file: Path) -> Iterator[tuple[int, Record]]:
    """Each object of a JSON Lines file, with the number of its line."""
    try:
        with file.open("rb") as stream:
            for number, line in enumerate(stream, 1):
                if line.strip():
                    yield number, _object_in(line, f"{file}, line {number}")
    except OSError as error:
        raise InputError(f"{file}: cannot be read: {error.strerror or error}") from error


def read_core(file: Path) -> list[Record]:
    """Records with gold. Each is sure to have a question, cards, a chain and an answer."""
    records = []
    for where, record, _ in _tasks_in(file, {}):
        chain = record.get("gt_chain")
        if not isinstance(chain, list) or not all(isinstance(x, dict) and "tool" in x for x in chain):
            raise InputError(f"{where}: `gt_chain` must be a list of objects with `tool` and `args`.")
        if "expected_final_answer" not in record:
            raise InputError(f"{where}: has no `expected_final_answer`.")
        records.append(record)
    return records


def read_tasks(file: Path, schemas: Mapping[str, Any] | None = None) -> list[Task]:
    return [task for _, _, task in _tasks_in(file, schemas or {})]


def _tasks_in(file: Path, schemas: Mapping[str, Any]) -> Iterator[tuple[str, Record, Task]]:
    lines: dict[str, int] = {}
    for number, record in read_lines(file):
        where = f"{file}, line {number}"
        try:
            name, task = identity_of(record).id, task_of(record, schemas)
        except InputError as error:
            raise InputError(f"{where}: {error}") from error
        if not all(isinstance(card, dict) for card in task.cards.values()):
            raise InputError(f"{where}: each card in `initial_artifacts` must be an object.")
        if lines.setdefault(name, number) != number:
            raise InputError(f"{where}: {name} is also the id on line {lines[name]}.")
        yield where, record, task


def _read_object(file: Path) -> Record:
    try:
        return _object_in(file.read_bytes(), str(file))
    except OSError as error:
        raise InputError(f"{file}: cannot be read: {error.strerror or error}") from error


def _object_in(text: bytes, where: str) -> Record:
    if text.startswith(b"version https://git-lfs"):
        raise InputError(f"{where}: is a Git LFS pointer, not the data. Run `git lfs pull` in the release.")
    try:
        found = json.loads(text.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        cause = f"{error.msg} at character {error.pos + 1}" if isinstance(error, json.JSONDecodeError) else error
        raise InputError(f"{where}: is not JSON: {cause}") from error
    if not isinstance(found, dict):
        raise InputError(f"{where}: is not a JSON object.")
    return found
