"""The tasks of a suite, as they are stored."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from aftermap.core.errors import InputError
from aftermap.core.files import write_text
from aftermap.plans.plan import Plan
from aftermap.plans.stored import explain

GENERATED = "tasks.jsonl"
# Every split after `train` has scenes of its own. `wording` and `compositions` hold out that much more.
SPLITS = ("train", "scenes", "wording", "compositions")
FAMILIES = ("deforestation", "multi_hazard", "xbd_damage", "routing", "sen1_flood")
DIMENSIONS = ("t1", "t2", "t3", "t4", "t5")
Trap = Literal["unanswerable", "misleading_layer", "wrong_sensor", "tool_fault"]


class _Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Truth(_Stored):
    value: bool | float | str | list[str]
    unit: str | None = None
    # Absolute, in `unit`.
    tolerance: float = Field(default=0, ge=0)


class Fault(_Stored):
    """The first `times` calls of a tool fail."""

    tool: str
    times: int = Field(default=1, ge=1)


class Task(_Stored):
    format: Literal[1] = 1
    id: str = Field(min_length=1)
    # An event's folder or file, from the suite's folder or absolute.
    scene: str
    question: str = Field(min_length=1)
    # What was asked for, in the question's order. Empty where the right reply is a refusal.
    truth: list[Truth]
    # One way to the truth: its answer has a field for each.
    plan: Plan | None = None
    split: str = "own"
    family: str | None = None
    dimension: str | None = None
    # The parts it is made of, without their values.
    composition: str | None = None
    trap: Trap | None = None
    fault: Fault | None = None

    @property
    def length(self) -> int:
        return len(self.plan.steps) if self.plan else 0


def read_tasks(folder: Path) -> list[Task]:
    """The generated tasks, then those of every other `*.jsonl` in the folder."""
    files = sorted(folder.glob("*.jsonl"), key=lambda path: (path.name != GENERATED, path.name))
    tasks: dict[str, Task] = {}
    for path in files:
        try:
            lines = path.read_text(encoding="utf-8-sig").split("\n")
        except (OSError, UnicodeError) as error:
            raise InputError(f"{path}: cannot be read as UTF-8 text ({error}).") from error
        for number, line in enumerate(lines, start=1):
            if not line.strip():
                continue
            try:
                task = Task.model_validate_json(line)
            except ValidationError as error:
                raise InputError(f"{path}, line {number}: {explain(error)}") from None
            if tasks.setdefault(task.id, task) is not task:
                raise InputError(f"{path}, line {number}: the id '{task.id}' is used twice.")
    if not tasks:
        raise InputError(f"{folder}: holds no tasks. Run: aftermap bench suite prepare --data {folder}")
    return list(tasks.values())


def write_tasks(path: Path, tasks: Iterable[Task]) -> None:
    lines = (f'{{"format":1,{task.model_dump_json(exclude_defaults=True)[1:]}\n' for task in tasks)
    write_text(path, "".join(lines))
