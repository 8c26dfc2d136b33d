"""The executor for a call, where it runs, and whoever is watching its progress."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeAlias, TypeVar

from aftermap.grid.cluster import Cluster, connected
from aftermap.grid.threads import worker_count
from aftermap.grid.tiles import Progress, Runner
from aftermap.layers.event import Event
from aftermap.plans.cache import Cache
from aftermap.plans.executor import Executor
from aftermap.tools.native import native_toolset

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
Settings: TypeAlias = Mapping[str, Any] | None
_watcher: ContextVar[Progress | None] = ContextVar("watcher", default=None)
_narrator: ContextVar[Callable[[str], None] | None] = ContextVar("narrator", default=None)
_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


@contextmanager
def scheduled(address: str | None) -> Iterator[None]:
    """Do the work inside the block on the Dask cluster at `address`, if one is given."""
    if address is None:
        yield
        return
    with connected(address) as cluster:
        token = _cluster.set(cluster)
        try:
            yield
        finally:
            _cluster.reset(token)


def on_its_scheduler(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Honours the function's keyword `scheduler`."""

    @wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        address: Any = keywords.get("scheduler")
        with scheduled(address):
            return function(*arguments, **keywords)

    return call


def current_cluster() -> Cluster | None:
    return _cluster.get()


@contextmanager
def watching(progress: Progress) -> Iterator[None]:
    """Tell `progress` of the work done inside the block. A total of 0 means that its length is not known."""
    token = _watcher.set(progress)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def listening(narrator: Callable[[str], None]) -> Iterator[None]:
    """Tell `narrator` of each step that an agent takes inside the block."""
    token = _narrator.set(narrator)
    try:
        yield
    finally:
        _narrator.reset(token)


def narrate(line: str) -> None:
    if narrator := _narrator.get():
        narrator(line)


def announce(work: str) -> None:
    if progress := _watcher.get():
        progress(work, 0, 0)


def scratch_place() -> Path | None:
    """Where a temporary folder must lie for a cluster's workers to see it; None if anywhere will do."""
    if _cluster.get() is None:
        return None
    (folder := Cache.default().new_folder("scratch")).mkdir(parents=True)
    return folder


def runner() -> Runner:
    cluster = _cluster.get()
    return Runner(progress=_watcher.get(), workers=worker_count(), cluster=cluster.map if cluster else None)


def executor_for(event: Event, settings: Settings, cache: Cache | None = None) -> Executor:
    return Executor(
        event,
        native_toolset(),
        cache or Cache.default(),
        settings or {},
        runner(),
        on_step=lambda step: announce(f"Step {step.id} ({step.tool})"),
    )


def event_warnings(event: Event) -> list[str]:
    """What a reader must know of the event, whichever layers were used."""
    synthetic = ["This event is synthetic: its layers were generated, not observed."] if event.synthetic else []
    return [*synthetic, *event.warnings, *(x for layer in event.layers if not layer.role for x in layer.warnings)]
