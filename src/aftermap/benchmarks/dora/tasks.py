"""The five task files of a release. What an agent may see of a task is kept apart from its gold."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aftermap.core.errors import InputError
from aftermap.core.text import suggest

DIMENSIONS = {
    "t1": "t1_perception_and_assessment",
    "t2": "t2_spatial_relation_analysis",
    "t3": "t3_operational_planning",
    "t4": "t4_multi_temporal_reasoning",
    "t5": "t5_multi_modal_report_synthesis",
}
_INPUT_SUFFIXES = (".png", ".tif", ".tiff", ".jpg", ".jpeg", ".geojson", ".json", ".shp")
_Object = Mapping[str, Any]


@dataclass(frozen=True)
class Question:
    """All that an agent may be told of a task."""

    # A key of DIMENSIONS.
    dimension: str
    sample_id: str
    # The task's position in its sample.
    index: int
    text: str
    category: str
    category_code: str
    # The sample without its tasks. The paths in `input_data` are absolute.
    sample: _Object
    inputs: tuple[Path, ...]
    eval_spec: Mapping[str, str]
    answer_format: _Object

    @property
    def id(self) -> str:
        return f"{self.sample_id}_task{self.index}"

    @property
    def scoped_id(self) -> str:
        return f"{self.category}::{self.id}"


@dataclass(frozen=True)
class Gold:
    """As stored: a step may be anything, and its paths are those of the machine that recorded it."""

    answer: _Object
    trajectory: list[Any]
    # The expert's plan, stored as `tools`.
    plan: list[Any]


@dataclass(frozen=True)
class Task:
    question: Question
    gold: Gold


def dimensions_named(names: Iterable[str] = ()) -> list[str]:
    """The keys for these keys or file stems, in order. No names means all five."""
    keys = {name: key for key, stem in DIMENSIONS.items() for name in (key, stem)}
    names = list(names)
    for name in names:
        if name not in keys:
            raise InputError(f"There is no dimension '{name}'. {suggest(name, keys)}")
    return sorted({keys[name] for name in names} or DIMENSIONS)


def task_file(tasks_folder: Path, dimension: str) -> Path:
    return tasks_folder / f"{DIMENSIONS[dimension]}.json"


def load_tasks(
    root: Path, dimensions: Iterable[str] = (), question_ids: Iterable[str] = (), limit: int | None = None
) -> list[Task]:
    """The tasks of a release, filtered by id and then cut to the first `limit` of each dimension."""
    wanted = set(question_ids)
    tasks: list[Task] = []
    known: set[str] = set()
    for dimension in dimensions_named(dimensions):
        found = read_tasks(task_file(root / "tasks", dimension), dimension, root / "images")
        known |= {task.question.id for task in found}
        tasks += [task for task in found if not wanted or task.question.id in wanted][:limit]
    for unknown in sorted(wanted - known):
        raise InputError(f"{root}: there is no question '{unknown}'. {suggest(unknown, known)}")
    return tasks


def read_tasks(file: Path, dimension: str, images: Path) -> list[Task]:
    """One task file, in its order. No input is opened, and `images` need not exist."""
    try:
        samples = json.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        remedy = "Get the release with `aftermap bench dora prepare`, or name its folder with --data."
        raise InputError(f"{file}: cannot be read: {error.strerror or error}. {remedy}") from error
    except ValueError as error:
        raise InputError(f"{file}: is not JSON in UTF-8: {error}") from error
    if not isinstance(samples, list):
        raise InputError(f"{file}: must hold a list of samples.")
    return [
        task
        for position, sample in enumerate(samples)
        for task in _tasks_of(sample, dimension, images.absolute(), f"{file}: sample {position}")
    ]


def _tasks_of(sample: Any, dimension: str, images: Path, where: str) -> Iterator[Task]:
    sample_id = _needed(sample, "sample_id", str, where)
    # It becomes the name of a folder and of a file.
    if not sample_id or any(character in sample_id for character in "/\\\0"):
        raise InputError(f"{where}: the id {sample_id!r} cannot be part of a file's name.")
    inputs: list[Path] = []
    shown = {key: value for key, value in sample.items() if key != "tasks"}
    if "input_data" in shown:
        shown["input_data"] = _located(shown["input_data"], images, inputs, where)
    for index, task in enumerate(_needed(sample, "tasks", list, where)):
        place = f"{where} ({sample_id}), task {index}"
        text = _needed(task, "question", str, place)
        category, code = (str(_needed(task, key, object, place)) for key in ("task_category", "task_category_code"))
        if any(character in category for character in "/\\\0"):
            raise InputError(f"{place}: the category {category!r} cannot be part of a file's name.")
        spec, notes, answer = (_optional(task, k, dict, place) for k in ("eval_spec", "answer_format", "final_answer"))
        yield Task(
            Question(dimension, sample_id, index, text, category, code, shown, (*dict.fromkeys(inputs),), spec, notes),
            Gold(answer, _optional(task, "trajectory", list, place), _optional(task, "tools", list, place)),
        )


def _located(value: Any, images: Path, inputs: list[Path], where: str) -> Any:
    if isinstance(value, dict):
        return {key: _located(each, images, inputs, where) for key, each in value.items()}
    if isinstance(value, list):
        return [_located(each, images, inputs, where) for each in value]
    if not (isinstance(value, str) and value.lower().endswith(_INPUT_SUFFIXES)):
        return value
    # Tools may read a question's inputs, so an input outside images/ could be the gold.
    if Path(value).anchor or ".." in Path(value).parts:
        raise InputError(f"{where}: the input '{value}' lies outside {images}.")
    inputs.append(images / value)
    return str(inputs[-1])


def _needed(holder: Any, key: str, kind: type, where: str) -> Any:
    if not isinstance(holder, dict) or key not in holder:
        raise InputError(f"{where}: has no '{key}'.")
    if not isinstance(holder[key], kind):
        raise InputError(f"{where}: '{key}' must be a {kind.__name__}, not {type(holder[key]).__name__}.")
    return holder[key]


def _optional(holder: _Object, key: str, kind: type, where: str) -> Any:
    return kind() if holder.get(key) is None else _needed(holder, key, kind, where)
