"""The workbench: what each request does. Calls may come from any thread."""

import re
import shutil
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import platformdirs

from aftermap.api.context import Settings
from aftermap.api.damage_mapping import grading_settings
from aftermap.api.workbench.grading import GRADED_FILE
from aftermap.api.workbench.home import (
    Decisions,
    Home,
    NotFoundError,
    Setup,
    Stated,
    StoredLabels,
    files_under,
    keep,
    recall,
    stamp,
)
from aftermap.api.workbench.maps.packing import OpenMap
from aftermap.api.workbench.maps.shapes import Shapes
from aftermap.api.workbench.marking import mark_at
from aftermap.api.workbench.replies import FileInfo, Mark, RunInfo, State
from aftermap.api.workbench.requests import Correction, Labels, NewMark, Work
from aftermap.api.workbench.runs import Runs
from aftermap.api.workbench.surveying import survey
from aftermap.api.workbench.tasks import Finished
from aftermap.api.workbench.uploads import Limits, Uploads
from aftermap.api.workbench.workers import Worker
from aftermap.core.errors import AftermapError, InputError
from aftermap.core.files import atomic_path, hash_json
from aftermap.layers.stated import absolute, parse_layer_flag, stated_date, stated_role
from aftermap.layers.vocabulary import IGNORE, ROLES, VEHICLE_ROAD_CLASSES
from aftermap.plans.settings import parse_settings
from aftermap.tools.native import native_toolset

_MOST_MARKS = 500
_CHANGED = "A file was replaced or removed while this ran. Run it again."


class Workbench:
    def __init__(
        self,
        paths: Sequence[Path] = (),
        *,
        home: Path | None = None,
        layers: Mapping[str, list[str]] | None = None,
        settings: Settings = None,
        model: str | None = None,
        limits: Limits | None = None,
    ) -> None:
        stated = tuple(parse_layer_flag(f"{role}={path}") for role, each in (layers or {}).items() for path in each)
        given = tuple(map(absolute, paths))
        roots = [*given, *(Path(source.path) for source in stated if source.role != IGNORE)]
        if missing := [root for root in roots if not root.exists()]:
            raise InputError(f"{missing[0]}: no such file or folder.")
        self.home = Home((home.expanduser() if home else _default_home(roots)).resolve())
        for root in (root.resolve() for root in roots):
            inside = self.home.folder.is_relative_to(root)
            if inside and not any(part.startswith(".") for part in self.home.folder.relative_to(root).parts):
                raise InputError(f"{self.home.folder}: lies among the layers in {root}. Give --home another folder.")
        toolset, settings = native_toolset(), dict(settings or {})
        _, features = grading_settings({"features": settings.pop("features", "auto")})
        parsed = parse_settings({name: x for name, x in settings.items() if name != "hazard"}, toolset, {})
        self._road_classes = parsed.get("road_classes", VEHICLE_ROAD_CLASSES)
        decisions = recall(Decisions, self.home.decisions)
        self._claim = self.home.claim()
        self._setup = Setup(
            home=self.home,
            paths=given,
            stated=stated,
            settings=settings,
            model=model,
            features=features,
            decisions=decisions,
        )
        self._deciding, self._surveying = threading.Lock(), threading.Lock()
        self._surveyed: tuple[str, State, dict[str, tuple[str, str | None]], str | None] | None = None
        self._surveyor: Worker | None = None
        self.runs = Runs(self.home, self._use_grades)
        self.uploads = Uploads(self.home, limits or Limits(), partial(self.runs.stop_all, _CHANGED))
        self.map = lru_cache(maxsize=64)(partial(OpenMap, self.home))

    def close(self) -> None:
        self.runs.stop_all()
        if self._surveyor:
            self._surveyor.stop()
        self._claim.close()

    def state(self) -> State:
        setup, (files, state, _, _) = self._setup, self._survey()
        known = {
            "revision": _revision(files, setup),
            "marks": setup.decisions.marks,
            "warnings": [*state.warnings, *self.runs.unreadable],
            "roles": [*ROLES, IGNORE],
            "model": setup.model,
            "max_upload_bytes": self.uploads.limits.file_bytes,
        }
        return state.model_copy(update=known)

    def remove_file(self, name: str) -> None:
        short = self.home.short(self.uploads.remove(name))
        with self._decisions() as decisions:
            for key in [key for key, stated in decisions.layers.items() if stated.path == short]:
                _forget(decisions, key)

    def correct(self, layer: str, correction: Correction) -> State:
        if (place := self._survey()[2].get(layer)) is None:
            raise NotFoundError("There is no such layer.")
        name = Path(place[0]).name
        role = stated_role(correction.role, name) if correction.role else None
        date = stated_date(correction.date, name) if correction.date else None
        with self._decisions() as decisions:
            stated = decisions.layers.pop(layer, Stated(path=self.home.short(place[0]), part=place[1]))
            if role or date or stated.replaces:
                decisions.layers[layer] = stated.model_copy(update={"role": role, "date": date})
        return self.state()

    def add_mark(self, wanted: NewMark) -> Mark:
        roads = self._survey()[3]
        if roads is None or not isinstance(shapes := self.map(roads).content, Shapes):
            raise InputError("There is no one layer of roads to mark. Add one, or correct the roles.")
        mark = mark_at(shapes, wanted, self._road_classes)
        with self._decisions() as decisions:
            decisions.marks = [*(each for each in decisions.marks if each.id != mark.id), mark]
            if len(decisions.marks) > _MOST_MARKS:
                raise InputError(f"There are {_MOST_MARKS} marks already. Remove some.")
        return mark

    def remove_mark(self, mark: str) -> None:
        with self._decisions() as decisions:
            if not any(each.id == mark for each in decisions.marks):
                raise NotFoundError("There is no such mark.")
            decisions.marks = [each for each in decisions.marks if each.id != mark]

    def start(self, work: Work) -> RunInfo:
        setup = self._setup
        return self.runs.start(setup, work, _revision(_files_key(setup), setup))

    def label(self, run: str, given: Labels) -> Labels:
        if (key := self.runs.stored(run).labels_key) is None:
            raise InputError("Labels belong to a finished grading run.")
        with self._deciding:
            merged = {**recall(StoredLabels, path := self.home.labels(key)).labels, **given.labels}
            keep(stored := StoredLabels(labels={uid: grade for uid, grade in merged.items() if grade}), path)
        return Labels.model_construct(labels=dict(stored.labels))

    def run(self, name: str) -> RunInfo:
        """A grading run shows the labels as they are now."""
        run, key = self.runs.read(name), self.runs.stored(name).labels_key
        if key and run.outcome and run.outcome.grading:
            run = run.model_copy(deep=True)
            assert run.outcome and run.outcome.grading
            run.outcome.grading.labels = recall(StoredLabels, self.home.labels(key)).labels
        return run

    @contextmanager
    def _decisions(self) -> Iterator[Decisions]:
        with self._deciding:
            yield (decisions := self._setup.decisions.model_copy(deep=True))
            keep(decisions, self.home.decisions)
            self._setup = replace(self._setup, decisions=decisions)

    def _survey(self) -> tuple[str, State, dict[str, tuple[str, str | None]], str | None]:
        with self._surveying:
            setup = self._setup
            key = _files_key(setup)
            if self._surveyed is None or self._surveyed[0] != key:
                first, self._surveyor = self._surveyed is None, Worker(survey, setup)
                try:
                    state, places, roads = self._surveyor.result()
                    self._surveyed = key, state, places, roads
                except AftermapError as error:
                    # The files are still listed, so that the one at fault can be removed.
                    sizes = {self.home.short(x): (stamp(x) or [0])[0] for x in files_under(self.home.uploads)}
                    files = [FileInfo(name=name, bytes=size, uploaded=True) for name, size in sizes.items()]
                    return key, State(files=files, problem=f"The files cannot be read. {error}"), {}, None
                if first:
                    self._drop_unused_maps({layer.map for layer in self._surveyed[1].layers})
            return self._surveyed

    def _drop_unused_maps(self, of_layers: set[str | None]) -> None:
        if not self.runs.unreadable and not any(x.status in ("queued", "running") for x in self.runs.listed()):
            used = of_layers | self.runs.maps()
            for folder in [folder for folder in self.home.maps.iterdir() if folder.name not in used]:
                shutil.rmtree(folder, ignore_errors=True)

    def _use_grades(self, finished: Finished, folder: Path) -> None:
        if finished.graded:
            graded, footprints = finished.graded
            with atomic_path(self.home.uploads / graded.path) as unfinished:
                shutil.copyfile(folder / GRADED_FILE, unfinished)
            with self._decisions() as decisions:
                decisions.layers[self.home.layer_id(self.home.uploads / graded.path, None)] = graded
                decisions.layers[graded.replaces or ""] = footprints


def _forget(decisions: Decisions, key: str) -> None:
    """Footprints that gave way to graded buildings come back with the removal of those."""
    replaced = decisions.layers.pop(key).replaces
    if replaced and (footprints := decisions.layers.get(replaced)) and footprints.role == IGNORE:
        footprints.role = "buildings"


def _files_key(setup: Setup) -> str:
    stamps: list[Any] = [(str(path), stamp(path)) for root in setup.roots for path in files_under(root)]
    return hash_json([stamps, setup.decisions.model_dump(include={"layers"}), repr(setup.stated)])


def _revision(files_key: str, setup: Setup) -> str:
    return hash_json([files_key, setup.decisions.model_dump(include={"marks"}), repr(setup.settings)])[:16]


def _default_home(roots: Sequence[Path]) -> Path:
    """One for each set of paths, so that the marks and uploads of one event never reach another."""
    name = (
        re.sub(r"\W+", "-", roots[0].stem)[:40] + "-" + hash_json(sorted(map(str, roots)))[:8] if roots else "default"
    )
    return platformdirs.user_data_path("aftermap", False) / "workbench" / name
