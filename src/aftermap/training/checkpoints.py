"""The state that a run resumes from, and the device that it runs on. Importing this loads torch."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from aftermap.core.errors import InputError
from aftermap.core.files import atomic_path

_FORMAT = 1


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    # All that decides the result. A run resumes only under the same recipe.
    recipe: dict[str, Any]
    # The value of each setting that an earlier release's checkpoint does not name.
    implied: dict[str, Any] = field(default_factory=dict)

    def read(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        saved = read_checkpoint(self.path)
        stored = self.implied | saved["recipe"]
        if changed := [name for name, value in self.recipe.items() if stored.get(name) != value]:
            raise InputError(
                f"{self.path.parent} holds a run that differs in: {', '.join(changed)}. Repeat that run's command to "
                "resume it, choose another folder with -o, or replace it with --restart."
            )
        return saved

    def write(self, state: dict[str, Any]) -> None:
        with atomic_path(self.path) as unfinished, unfinished.open("wb") as stream:
            torch.save({"format": _FORMAT, "recipe": self.recipe, **state}, stream)
            stream.flush()
            os.fsync(stream.fileno())


def read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
        version = saved["format"]
    # torch reports a damaged file by whichever error its reader meets first.
    except Exception as error:
        raise InputError(f"{path}: is damaged, or not a checkpoint. Train that model again with --restart.") from error
    if version != _FORMAT:
        raise InputError(f"{path}: has format {version}, from a later release of Aftermap. Upgrade to read it.")
    return saved


def choose_device(asked: str) -> str:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if asked != "auto" and not present[asked]:
        raise InputError(f"device={asked}: torch finds no such device here. Leave it out to use the best there is.")
    return next(name for name, found in present.items() if found and asked in ("auto", name))
