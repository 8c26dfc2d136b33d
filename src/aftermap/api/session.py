"""A long-lived, confined use of the tools, for a server: one open event, its handles, and evidence of every result."""

import os
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from aftermap.agents.cards import result_card
from aftermap.agents.gateway import Gateway
from aftermap.api.asking import ask
from aftermap.api.assessing import assess
from aftermap.api.context import Settings, announce, event_warnings, executor_for
from aftermap.api.describing import toolset_named
from aftermap.api.loading import load, read_discovered
from aftermap.api.results import Result
from aftermap.api.running import run
from aftermap.api.saving import REPORT_FILE, saving
from aftermap.api.session_replies import Answered, Computed, Opened, Shown, brief_figures, first_rows
from aftermap.core.addresses import local_only
from aftermap.core.errors import InputError
from aftermap.core.text import suggest
from aftermap.grid.tiles import Runner
from aftermap.layers.confinement.discovery import discover_within
from aftermap.layers.confinement.fence import OUTSIDE, Fence, RefusedError
from aftermap.layers.confinement.vetting import Vetting
from aftermap.layers.event import Event
from aftermap.layers.source import Source
from aftermap.layers.stated import absolute, parse_layer_flag
from aftermap.layers.table import Table
from aftermap.layers.values import Quantity, Record, Value
from aftermap.layers.vocabulary import IGNORE
from aftermap.plans.cache import Cache
from aftermap.plans.plan import Plan
from aftermap.plans.settings import parse_settings
from aftermap.plans.tool import Mistake
from aftermap.reports.drawing import Drawing
from aftermap.workflows.loader import workflow_files

_LISTED_ENTRIES = 100


@dataclass(eq=False)
class _Open:
    """An event, and what has been computed from it."""

    request: tuple[list[Path], list[Source]]
    gateway: Gateway
    refusals: list[str]
    stamps: list[Any]
    computed: dict[str, Computed] = field(default_factory=dict)
    answered: dict[tuple[str | None, str | None], Answered] = field(default_factory=dict)
    # The results of each answer's steps, which can be shown.
    answers: dict[str, Record] = field(default_factory=dict)

    @property
    def event(self) -> Event:
        return self.gateway.executor.event


class Session:
    """Calls may come from any thread, and run one at a time. A failure that the caller can mend is an InputError."""

    def __init__(
        self, paths: Sequence[Path], *, layers: Mapping[str, list[str]], settings: Settings, toolset: str, out: Path
    ) -> None:
        self.toolset = toolset_named(toolset)
        self._settings = parse_settings(settings or {}, self.toolset, {})
        stated = [parse_layer_flag(f"{role}={path}") for role, each in layers.items() for path in each]
        self._given = ([absolute(path) for path in paths], stated)
        roots = [*self._given[0], *(Path(source.path) for source in stated if source.role != IGNORE)]
        if missing := [root for root in roots if not root.exists()]:
            raise InputError(f"{missing[0]}: no such file or folder.")
        self.fence = Fence.around(roots or [Path.cwd()])
        self._has_data = bool(roots)
        self._out = Path(local_only(str(out)))
        self._folder: Path | None = None
        self._open: _Open | None = None
        self._retired: set[str] = set()
        self._asked = 0
        self._lock = threading.Lock()

    def layers(self, paths: Sequence[str] = (), roles: Mapping[str, str] | None = None) -> Opened:
        """Describe the open event; or open these paths in its place."""
        with self._lock:
            if paths or roles:
                stated = [parse_layer_flag(f"{role}={self._located(path)}") for role, path in (roles or {}).items()]
                self._load([self._located(path) for path in paths], stated)
            elif self._open is None and not self._has_data:
                return Opened(readable=[str(root) for root in self.fence.given], entries=self._entries())
            current = self._current()
            notes = [note for layer in current.event.layers for note in layer.warnings]
            return Opened(
                event=current.event.name,
                layers=current.gateway.layers,
                usable_tools=list(current.gateway.tools),
                readable=[str(root) for root in self.fence.given],
                entries=self._entries(),
                warnings=list(dict.fromkeys([*event_warnings(current.event), *notes])),
            )

    def call(self, tool: str, arguments: Mapping[str, Any]) -> Computed:
        with self._using() as current:
            observation = current.gateway.call(tool, arguments)
            if observation.handle is None:
                raise InputError(" ".join([observation.advice or "", *current.refusals]))
            if observation.handle not in current.computed:
                current.computed[observation.handle] = self._recorded(current, observation.handle, observation.card)
            return current.computed[observation.handle]

    def ask(self, question: str | None = None, workflow: str | None = None) -> Answered:
        """With neither, assess the whole event."""
        if question and workflow:
            raise InputError("Give a question or a workflow, not both.")
        if workflow and workflow not in workflow_files():
            raise InputError(f"There is no workflow '{workflow}'. {suggest(workflow, workflow_files())}")
        with self._using() as current:
            if (question, workflow) not in current.answered:
                current.answered[question, workflow] = self._answer(current, question, workflow)
            return current.answered[question, workflow]

    def show(self, handle: str, rows: int = 10, picture: bool = True) -> tuple[Shown, bytes | None]:
        """With a PNG, if there is something to draw."""
        from aftermap.reports.maps.preview import picture_of

        with self._using() as current:
            value = _followed(current, handle)
            announce("Drawing the map")
            image = (_drawn(value) or picture_of(value, current.event, title=handle)) if picture else None
            shown = Shown(
                handle=handle,
                card=result_card(value),
                rows=first_rows(value, rows) if isinstance(value, Table) else [],
                has_map=image is not None,
                warnings=[*value.warnings, *current.refusals],
            )
            return shown, image

    def drawn(self, handle: str) -> bytes | None:
        """A small PNG of what `draw` made for this result or answer, if it made anything."""
        with self._using() as current:
            return _drawn(_followed(current, handle))

    @contextmanager
    def _using(self) -> Iterator[_Open]:
        with self._lock:
            if self._open is None and not self._has_data:
                raise InputError("No data is open. Call `layers` with the paths of an event's folder or files.")
            yield self._current()

    def _current(self) -> _Open:
        current = self._open or self._load(*self._given)
        # Rasters are read as they are needed, so what was vetted and hashed must still be what is there.
        if (stamps := _stamps(current.event)) != current.stamps:
            try:
                vetting = Vetting(self.fence)
                for source in {source.path: source for x in current.event.layers for source in x.sources}.values():
                    vetting.check(source)
                load(current.event)
            except InputError as change:
                raise InputError(f"{change} To open the files as they are now, call `layers` with paths.") from None
            current.stamps = stamps
        return current

    def _load(self, paths: list[Path], stated: list[Source]) -> _Open:
        announce("Reading layers")
        # What the user stated at the start holds whenever its file is opened.
        restated = {source.path for source in stated}
        stated = stated + [
            source
            for source in self._given[1]
            if source.path not in restated and any(Path(source.path).is_relative_to(path) for path in paths)
        ]
        discovery, refusals = discover_within(self.fence, paths, stated)
        event = read_discovered(discovery, Cache.default())
        if self._open and self._open.request == (paths, stated) and self._open.event.hashes == event.hashes:
            return self._open
        self._retired |= set(self._open.gateway.steps if self._open else ())
        executor = replace(executor_for(event, self._settings), toolset=self.toolset, runner=Runner(progress=_relay))
        gateway = Gateway(executor, repeats_allowed=True, retired=frozenset(self._retired))
        self._open = _Open((paths, stated), gateway, refusals, _stamps(event))
        return self._open

    def _located(self, text: str) -> Path:
        """A relative path starts from a folder that was given."""
        if "\0" in text or "://" in text:
            raise RefusedError(repr(text), f"it is {OUTSIDE}")
        folders = [root if root.is_dir() else root.parent for root in self.fence.given]
        options = [absolute(folder / os.path.expanduser(text)) for folder in folders]  # noqa: PTH111
        for path in options:
            if any(self.fence.holds(x) and x.exists() for x in (path, Path(str(path).rpartition("#")[0] or path))):
                return path
        self.fence.check(options[0])
        raise InputError(f"{text}: no such file or folder under {', '.join(map(str, self.fence.given))}.")

    def _entries(self) -> list[str]:
        folders = [root for root in self.fence.given if root.is_dir()]
        entries = [x for folder in folders for x in sorted(folder.iterdir()) if not x.name.startswith(".")]
        return [x.name + "/" * x.is_dir() for x in entries[:_LISTED_ENTRIES] if self.fence.holds(x)]

    def _recorded(self, current: _Open, handle: str, card: Any) -> Computed:
        gateway, name = current.gateway, handle[1:]
        value = gateway.follow(handle).value
        fields = value.fields if isinstance(value, Record) else {}
        answer = {key: f"{handle}.{key}" for key, each in fields.items() if isinstance(each, Quantity)}
        steps = [gateway.steps[each] for each in gateway.ancestors([name])]
        plan = Plan(
            steps=[step for step, _ in steps], answer={"value": handle} if isinstance(value, Quantity) else answer
        )
        done = gateway.executor.conclude(plan, gateway.scope, [record for _, record in steps], gateway.settings)
        with saving(folder := self._folder_for(name), done.evidence) as staging:
            if isinstance(value, Drawing):
                (staging / f"{name}.png").write_bytes(value.png.tobytes())
        # The run's own warnings would call a setting idle, though a later step may use it.
        notes = [note for record in done._records() for note in record.warnings]
        return Computed(
            handle=handle,
            card=card,
            figures=brief_figures(done.evidence.answer),
            assumptions=done.assumptions,
            warnings=list(dict.fromkeys([*notes, *event_warnings(current.event)])),
            evidence=str(folder),
        )

    def _answer(self, current: _Open, question: str | None, workflow: str | None) -> Answered:
        self._asked += 1
        name = f"answer_{self._asked}"
        options: dict[str, Any] = {"settings": self._settings, "out": (folder := self._folder_for(name))}
        result: Result
        if question:
            result = ask(question, current.event, agent="builtin", **options)
        else:
            result = run(workflow, current.event, **options) if workflow else assess(current.event, **options)
        document, done = result.to_dict(), result._run
        current.answers[name] = Record(fields=dict(done.values) if done else {})
        return Answered(
            status=document.get("status", "answered"),
            reading=document.get("reading"),
            text=document.get("text"),
            figures=brief_figures(done.evidence.answer if done else {}),
            omitted=dict(done.omitted) if done else {},
            to_show=[f"${name}.{step}" for step in current.answers[name].fields],
            assumptions=document.get("assumptions", []),
            warnings=document.get("warnings", []),
            evidence=str(folder) if done else None,
            report=None if question or workflow else str(folder / REPORT_FILE),
        )

    def _folder_for(self, name: str) -> Path:
        """Inside a new folder for each session, so that nothing is ever written over or through a link."""
        if self._folder is None:
            self._out.mkdir(parents=True, exist_ok=True)
            self._folder = Path(tempfile.mkdtemp(prefix=f"{datetime.now():%Y-%m-%d-%H%M%S}-", dir=self._out))
        return self._folder / name


def _drawn(value: Value) -> bytes | None:
    if not isinstance(value, Drawing):
        return None
    from aftermap.reports.maps.preview import shrunk

    return shrunk(value.png.tobytes())


def _followed(current: _Open, handle: str) -> Value:
    name, *path = handle.removeprefix("$").split(".")
    value: Value | None = current.answers.get(name)
    if value is None:
        try:
            value, path = current.gateway.follow(handle).value, []
        except Mistake as mistake:
            raise InputError(str(mistake)) from None
    for part in path:
        fields = value.fields if isinstance(value, Record) else {}
        if (value := fields.get(part)) is None:
            raise InputError(f"{handle}: there is no '{part}' in it. {suggest(part, fields)}")
    if value is None:
        raise InputError(f"{handle} has no result.")
    return value


def _relay(work: str, done: int, total: int) -> None:
    """To whoever is watching the present call: the executor outlives each."""
    announce(f"{work}: {done} of {total}" if total else work)


def _stamps(event: Event) -> list[Any]:
    """They differ once a file is changed or replaced, or gains a neighbour."""
    files = {Path(file) for hashes in event.hashes.values() for file in hashes}
    stamps: list[Any] = []
    for path in sorted(files | {file.parent for file in files}):
        try:
            status = path.stat()
            stamps.append((status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        except OSError:
            stamps.append(None)
    return stamps
