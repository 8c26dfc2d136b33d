"""The runs of a workbench: queued, watched, stopped and kept."""

import shutil
import threading
import uuid
import zipfile
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from aftermap.api.workbench.home import Home, NotFoundError, Setup, keep
from aftermap.api.workbench.replies import RunInfo
from aftermap.api.workbench.requests import Ask, Assess, Work
from aftermap.api.workbench.tasks import Finished, perform
from aftermap.api.workbench.workers import Worker
from aftermap.core.errors import AftermapError, InputError
from aftermap.plans.stored import parse_document, read_document

_AT_ONCE, _MOST_WAITING = 2, 20
_RUN_FILE = "run.json"
_TITLES = {"assess": "Situation report", "route": "Route", "grade": "Damage grading"}
_CUT_OFF = "The workbench was stopped before this finished. Run it again."


class StoredRun(BaseModel):
    format: Literal[1] = 1
    run: RunInfo
    labels_key: str | None = None


class Runs:
    """`on_finished` is told of a run's result and folder before the run reads as done."""

    def __init__(self, home: Home, on_finished: Callable[[Finished, Path], None]) -> None:
        self._home, self._on_finished = home, on_finished
        self._lock, self._slots = threading.RLock(), threading.Semaphore(_AT_ONCE)
        self._runs: dict[str, StoredRun] = {}
        self._workers: dict[str, Worker] = {}
        # Why each run that is kept on disk cannot be listed.
        self.unreadable: list[str] = []
        for path in sorted(home.runs.glob(f"*/{_RUN_FILE}")):
            try:
                stored = parse_document(StoredRun, read_document(path), str(path))
            except InputError as error:
                self.unreadable.append(str(error))
                continue
            stored.run.id = path.parent.name
            if stored.run.status in ("queued", "running"):
                stored.run.status, stored.run.error = "failed", _CUT_OFF
            self._runs[stored.run.id] = stored

    def start(self, setup: Setup, work: Work, revision: str) -> RunInfo:
        since = None
        if isinstance(work, Assess) and work.since:
            earlier = self.stored(work.since).run
            if (earlier.request.kind, earlier.status) != ("assess", "done"):
                raise InputError("`since` must be a finished assessment.")
            since = self._files(earlier.id)
        now = datetime.now(UTC)
        run = RunInfo(
            id=f"{now:%Y%m%d-%H%M%S}-{work.kind}-{uuid.uuid4().hex[:6]}",
            request=work,
            title=work.question if isinstance(work, Ask) else _TITLES[work.kind],
            created=now.isoformat(timespec="milliseconds"),
            status="queued",
            revision=revision,
        )
        with self._lock:
            if len(self._workers) >= _MOST_WAITING:
                raise InputError(f"{_MOST_WAITING} runs are under way or waiting. Cancel some, or wait.")
            self._keep(stored := StoredRun(run=run))
            self._runs[run.id] = stored
            self._workers[run.id] = worker = Worker(perform, setup, work, self._files(run.id), since)
            threading.Thread(target=self._watch, args=(stored, worker), daemon=True).start()
            return self.read(run.id)

    def stored(self, name: str) -> StoredRun:
        if (stored := self._runs.get(name)) is None:
            raise NotFoundError("There is no such run.")
        return stored

    def read(self, name: str) -> RunInfo:
        with self._lock:
            run = self.stored(name).run
            return run.model_copy(update={"progress": list(run.progress)})

    def listed(self) -> list[RunInfo]:
        runs = [x.run.model_copy(update={"progress": [], "outcome": None}) for x in list(self._runs.values())]
        return sorted(runs, key=lambda run: run.created, reverse=True)

    def is_quiet(self, name: str, seen: int) -> bool:
        return name in self._workers and len(self.stored(name).run.progress) <= seen

    def maps(self) -> set[str]:
        outcomes = [x.run.outcome for x in list(self._runs.values()) if x.run.outcome]
        return {x.map for x in outcomes if x.map} | {y.id for x in outcomes for step in x.steps for y in step.maps}

    def stop(self, name: str, status: Literal["cancelled", "failed"] = "cancelled", error: str | None = None) -> None:
        with self._lock:
            stored = self.stored(name)
            if worker := self._workers.get(name):
                worker.stop()
                stored.run.status, stored.run.error = status, error
                self._end(stored)

    def stop_all(self, error: str = _CUT_OFF) -> None:
        with self._lock:
            for name in list(self._workers):
                self.stop(name, "failed", error)

    def remove(self, name: str) -> None:
        with self._lock:
            self.stop(name)
            del self._runs[name]
        (self._home.runs / name / _RUN_FILE).unlink(missing_ok=True)
        shutil.rmtree(self._home.runs / name, ignore_errors=True)

    def file(self, name: str, file: str) -> Path:
        outcome = self.stored(name).run.outcome
        proposals = outcome.grading.proposals if outcome and outcome.grading else []
        offered = [*(outcome.files if outcome else ()), *(x for each in proposals for x in (each.before, each.after))]
        if file not in offered or not (path := self._files(name) / file).is_file():
            raise NotFoundError(f"The run has no file '{file}'.")
        return path

    def archive(self, name: str) -> Path:
        """A temporary file, for the caller to remove."""
        if not (outcome := self.stored(name).run.outcome) or not outcome.files:
            raise NotFoundError("The run has no files.")
        files = {file: self.file(name, file) for file in outcome.files}
        path = self._home.scratch / f"{uuid.uuid4().hex}.zip"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for file, source in files.items():
                archive.write(source, file)
        return path

    def _files(self, name: str) -> Path:
        return self._home.runs / name / "files"

    def _watch(self, stored: StoredRun, worker: Worker) -> None:
        run, finished, error = stored.run, None, None
        with self._slots:
            with self._lock:
                if run.id not in self._workers:
                    return
                run.status = "running"
            try:
                finished = worker.result(run.progress.append)
            except Exception as problem:  # A run must end, whatever befell its process.
                error = str(problem)
        with self._lock:
            if run.id not in self._workers:
                return
            try:
                if finished:
                    self._on_finished(finished, self._files(run.id))
                    run.outcome, stored.labels_key = finished.outcome, finished.labels_key
            except (AftermapError, OSError) as problem:
                finished, error = None, str(problem)
            run.status = "failed" if not finished else "refused" if finished.refused else "done"
            run.error = error
            self._end(stored)

    def _end(self, stored: StoredRun) -> None:
        if not stored.run.outcome:
            shutil.rmtree(self._files(stored.run.id), ignore_errors=True)
        try:
            self._keep(stored)
        finally:
            del self._workers[stored.run.id]

    def _keep(self, stored: StoredRun) -> None:
        keep(stored, self._home.runs / stored.run.id / _RUN_FILE)
