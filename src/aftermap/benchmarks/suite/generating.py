"""Drawing a suite: its scenes, its questions, their splits and their traps."""

import importlib
import pkgutil
import random
import zlib
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import aftermap.benchmarks.suite.parts as folder_of_parts
from aftermap.api.context import runner
from aftermap.benchmarks.suite.composing import Draft, Part, Term, Unfit
from aftermap.benchmarks.suite.scenes.drawing import draw_scene
from aftermap.benchmarks.suite.scenes.scene import Scene
from aftermap.benchmarks.suite.tasks import FAMILIES, GENERATED, Fault, Task, Trap, Truth, write_tasks
from aftermap.core.errors import AftermapError, InputError
from aftermap.plans.plan import Plan

TASKS = 3600
MOST_STEPS = 15
# Dealt in turn, as the families are, so that the first N tasks are an even sample.
_SPLIT_CYCLE = ("train", "scenes", "train", "train", "wording", "train", "train", "compositions", "train")
_SCENES_A_FAMILY = {"train": 12, "scenes": 4, "wording": 4, "compositions": 4}
_TRAP_SHARES: dict[Trap | None, float] = {None: 0.86, "unanswerable": 0.06, "wrong_sensor": 0.04, "tool_fault": 0.04}
# No other layer can stand in for these.
_REMOVABLE = ("population", "roads")
# Shorter compositions are all trained on, so that every part is.
_FEWEST_PARTS_HELD_OUT = 4
_TRIES = 2000


@cache
def all_parts() -> tuple[Part, ...]:
    found = pkgutil.walk_packages(folder_of_parts.__path__, f"{folder_of_parts.__name__}.")
    declared = [value for module in found for value in vars(importlib.import_module(module.name)).values()]
    parts = {each for each in declared if isinstance(each, Part)}
    return tuple(sorted(parts, key=lambda each: (each.kind, each.make.__name__, each.roles)))


def is_held_out(composition: str) -> bool:
    """The same for every seed, so that training on one suite spoils no other."""
    return len(composition.split()) >= _FEWEST_PARTS_HELD_OUT and zlib.crc32(composition.encode()) % 5 == 0


def prepare(folder: Path, *, seed: int, limit: int | None = None) -> dict[str, Any]:
    """With a limit, the first tasks of the same suite."""
    if folder.is_file():
        raise InputError(f"{folder}: is a file. Give a folder.")
    drawing, progress, total = _Drawing(folder, seed), runner().progress, limit or TASKS
    tasks = []
    for number in range(total):
        tasks.append(drawing.task(number))
        if progress:
            progress("Tasks", number + 1, total)
    write_tasks(folder / GENERATED, tasks)
    counts = {
        name: dict(sorted(Counter(getattr(task, name) for task in tasks if getattr(task, name)).items()))
        for name in ("split", "family", "dimension", "trap", "length")
    }
    compositions = len({task.composition for task in tasks})
    return {"tasks": total, "scenes": len(drawing.scenes), "compositions": compositions, "seed": seed, "by": counts}


@dataclass(eq=False)
class _Drawing:
    folder: Path
    seed: int
    scenes: dict[str, Scene] = field(default_factory=dict)
    asked: set[tuple[str, str]] = field(default_factory=set)

    def task(self, number: int) -> Task:
        rng = random.Random(f"{self.seed}/task/{number}")
        split, family = _SPLIT_CYCLE[number % len(_SPLIT_CYCLE)], FAMILIES[number % len(FAMILIES)]
        [trap] = rng.choices(list(_TRAP_SHARES), list(_TRAP_SHARES.values()))
        for attempt in range(_TRIES):
            # Not every trap can be laid in every family and split.
            trap = trap if attempt < 40 else None
            place = f"scenes/{self.seed}/{split}-{family}-{rng.randrange(_SCENES_A_FAMILY[split])}"
            draft = Draft(self._scene(place, family), all_parts(), rng, held_out_wording=split == "wording")
            try:
                fields = self._composed(draft, place, trap)
            except Unfit:
                continue
            if _belongs(draft, split) and (key := (fields["scene"], fields["question"])) not in self.asked:
                self.asked.add(key)
                dimension = max(each.dimension for each in draft.used)
                fields |= {"split": split, "family": family, "dimension": dimension, "composition": draft.composition}
                return Task(id=f"{self.seed}-{number:04d}", **fields)
        raise AftermapError(f"No new question of the family {family} could be drawn for the split {split}.")

    def _scene(self, place: str, family: str) -> Scene:
        if place not in self.scenes:
            self.scenes[place] = draw_scene(family, zlib.crc32(place.encode()))
            self.scenes[place].write(self.folder / place)
        return self.scenes[place]

    def _composed(self, draft: Draft, place: str, trap: Trap | None) -> dict[str, Any]:
        refused: dict[str, Any] = {"scene": f"{place}/event.toml", "truth": [], "trap": trap}
        if trap == "wrong_sensor" or (trap == "unanswerable" and draft.rng.random() < 0.5):
            return refused | {"question": draft.need(trap).words}
        question = draft.need("question")
        if len(draft.steps) > MOST_STEPS:
            raise Unfit
        plan = Plan(steps=draft.steps, answer={f"a{n}": x.reference for n, x in enumerate(question.fields, start=1)})
        if trap == "unanswerable":
            role = draft.pick([role for role in _REMOVABLE if f'"@{role}"' in plan.model_dump_json()])
            lacking = draft.scene.write_without(self.folder / place, role)
            return refused | {"question": question.words, "scene": f"{place}/{lacking.name}"}
        return {
            "scene": f"{place}/event.toml",
            "question": question.words,
            "truth": [_truth(each) for each in question.fields],
            "plan": plan,
            "trap": trap or ("misleading_layer" if draft.scene.misleading else None),
            "fault": Fault(tool=draft.pick(draft.steps).tool) if trap == "tool_fault" else None,
        }


def _belongs(draft: Draft, split: str) -> bool:
    return is_held_out(draft.composition) == (split == "compositions") and draft.novel == (split == "wording")


def _truth(term: Term) -> Truth:
    value = term.truth.item() if hasattr(term.truth, "item") else term.truth
    return Truth(value=value, unit=term.unit, tolerance=float(term.tolerance))
