"""Recomputing a saved run without the cache, and saying what differs."""

import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from aftermap.api.context import announce, executor_for, on_its_scheduler, scratch_place
from aftermap.api.loading import hashes_of, read_discovered
from aftermap.api.saving import ANSWER_FILE, EVIDENCE_FILE, SUMMARY_FILE, hash_output
from aftermap.api.storage.mirror import Mirror
from aftermap.api.summarising import summarise
from aftermap.core.addresses import is_address
from aftermap.core.errors import AftermapError, InputError
from aftermap.layers.event import Event
from aftermap.layers.loading import Discovery
from aftermap.layers.saved_runs import stays_inside
from aftermap.layers.source import Source
from aftermap.plans.cache import Cache
from aftermap.plans.comparison import differences
from aftermap.plans.evidence import Evidence
from aftermap.plans.executor import Run
from aftermap.plans.stored import parse_document, read_document

_SHOWN_PER_PLACE = 4


@dataclass(frozen=True)
class Verification:
    """True if nothing differs. Each difference names its input, step or file."""

    differences: tuple[str, ...]
    steps: int

    @property
    def ok(self) -> bool:
        return not self.differences

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, "steps": self.steps, "differences": list(self.differences)}


@on_its_scheduler
def verify(folder: str | os.PathLike[str], *, scheduler: str | None = None) -> Verification:
    """Read the inputs of a saved run again, recompute every step, and compare with the evidence and the results."""
    with tempfile.TemporaryDirectory(
        prefix="aftermap-verify-", dir=scratch_place(), ignore_cleanup_errors=True
    ) as scratch:
        cache = Cache(Path(scratch))
        with (mirror := Mirror(cache)).naming_errors():
            folder = mirror.path_of(folder).expanduser().resolve()
            folder = folder.parent if folder.name == EVIDENCE_FILE else folder
            evidence = _saved_evidence(folder, mirror)
            found = mirror.named(list(_compare(evidence, folder, cache, mirror)))
    return Verification(tuple(found), sum(step.status == "done" for step in evidence.steps))


def _saved_evidence(folder: Path, mirror: Mirror) -> Evidence:
    mirror.refresh(folder, [EVIDENCE_FILE])
    if not (path := folder / EVIDENCE_FILE).is_file():
        raise InputError(f"{folder}: holds no {EVIDENCE_FILE}. Give a folder that assess, ask or run wrote with -o.")
    evidence = parse_document(Evidence, read_document(path), str(path))
    mirror.refresh(folder, [name for name in evidence.outputs if stays_inside(name)])
    return evidence


def recorded_event(evidence: Evidence, folder: Path) -> Event:
    """With every layer that the run could have used, and that is still there."""
    located = _locator(evidence, folder, Mirror())
    described = [fields for layer in evidence.inputs for fields in layer.sources]
    sources = [_source(fields, located, folder) for fields in described]
    others = (_source(fields, located, folder) for fields in evidence.other_sources)
    sources += [each for each in others if Path(each.path).exists()]
    distinct = [each for number, each in enumerate(sources) if each not in sources[:number]]
    return read_discovered(Discovery(sources=tuple(distinct), name=evidence.event), Cache.default())


def _compare(evidence: Evidence, folder: Path, cache: Cache, mirror: Mirror) -> Iterator[str]:
    announce("Checking the inputs")
    located = _locator(evidence, folder, mirror)
    sources: list[Source] = []
    missing = False
    for layer in evidence.inputs:
        own = [_source(fields, located, folder) for fields in layer.sources]
        sources += [source for source in own if source not in sources]
        now = {path: digest for source in own for path, digest in hashes_of(source, cache).items()}
        for file in layer.files:
            digest = now.pop(located(file.path), None)
            missing |= digest is None
            if digest != file.sha256:
                yield f"Input '{layer.name}': {located(file.path)} {'has changed' if digest else 'is missing'}."
        yield from (f"Input '{layer.name}': {path} has been added to it." for path in now)
    rerun = None
    if not missing:
        others = [_source(fields, located, folder) for fields in evidence.other_sources]
        try:
            event = _event_of(evidence, sources, [each for each in others if Path(each.path).exists()], cache)
            rerun = executor_for(event, evidence.settings, cache).run(evidence.plan)
        except AftermapError as error:
            yield f"The run cannot be repeated: {error}"
    if rerun:
        yield from _step_differences(evidence, rerun.evidence)
    for name, digest in evidence.outputs.items():
        yield from _output_differences(folder, name if stays_inside(name) else Path(name).name, digest, rerun)


def _event_of(evidence: Evidence, used: list[Source], others: list[Source], cache: Cache) -> Event:
    """From the sources that were used alone, unless their layers owe a name or date to the rest."""
    if not used:
        return Event(layers=(), name=evidence.event)
    event = read_discovered(Discovery(sources=tuple(used), name=evidence.event), cache)
    single = {(record.name, record.date) for record in evidence.inputs if len(record.sources) == 1}
    if not others or single <= {(layer.name, layer.date) for layer in event.layers}:
        return event
    everything = sorted([*used, *others], key=lambda source: source.path)
    return read_discovered(Discovery(sources=tuple(everything), name=evidence.event), cache)


def _locator(evidence: Evidence, folder: Path, mirror: Mirror) -> Callable[[str], str]:
    """Where an input is now. If the folder has moved and the inputs moved with it, they are taken from beside it."""

    saved_in = mirror.path_of(evidence.folder or folder)

    def beside(path: str) -> str:
        # Only what lay in the same store, or on the same machine, can have moved along.
        if is_address(path) != is_address(evidence.folder):
            return path
        try:
            return os.path.normpath(folder / os.path.relpath(mirror.path_of(path), saved_in))
        except ValueError:  # On another drive.
            return path

    def is_there(path: str) -> bool:
        try:
            return mirror.has(mirror.path_of(path))
        except InputError:  # The guess may lead to a bucket that is absent or closed.
            return False

    if saved_in == folder:
        return mirror.listed
    return lambda path: mirror.listed(beside(path) if is_there(beside(path)) else path)


def _source(fields: dict[str, Any], located: Callable[[str], str], folder: Path) -> Source:
    try:
        return replace(Source(**fields), path=located(fields["path"]), skip_layers=tuple(fields.get("skip_layers", ())))
    except (TypeError, KeyError) as error:
        raise InputError(f"{folder / EVIDENCE_FILE}: an input is described wrongly: {error}") from error


def _step_differences(recorded: Evidence, recomputed: Evidence) -> Iterator[str]:
    steps = {step.id: step for step in recorded.steps}
    for new in recomputed.steps:
        place, old = f"Step '{new.id}' ({new.tool})", steps.pop(new.id, None)
        if old is None:
            yield f"{place}: is in the plan, but was not recorded."
        elif old.status != new.status:
            yield f"{place}: was {old.status}, and is now {new.status}. {new.reason or ''}".rstrip()
        else:
            fields = {"tool", "arguments", "output"}
            yield from _within(place, old.model_dump(include=fields), new.model_dump(mode="json", include=fields))
    yield from (f"Step '{name}': was recorded, but is not in the plan." for name in steps)
    answers = [each.model_dump(mode="json")["answer"] for each in (recorded, recomputed)]
    yield from _within("The answer", *answers)


def _output_differences(folder: Path, name: str, digest: str, rerun: Run | None) -> Iterator[str]:
    if not (path := folder / name).is_file():
        yield f"{name}: is missing."
        return
    if hash_output(path) != digest:
        yield f"{name}: has been changed since it was written."
    if rerun is None or name not in (SUMMARY_FILE, ANSWER_FILE):
        return
    if name == SUMMARY_FILE:
        expected = summarise(rerun, []).model_dump(mode="json", include={"figures", "zones", "tables"})
    else:
        expected = {"figures": rerun.evidence.model_dump(mode="json")["answer"]}
    try:
        saved = read_document(path)
    except InputError as error:
        yield str(error)
        return
    yield from _within(name, {key: saved[key] for key in expected if key in saved}, expected)


def _within(place: str, recorded: Any, recomputed: Any) -> Iterator[str]:
    return (f"{place}: {each}." for each in islice(differences(recorded, recomputed), _SHOWN_PER_PLACE))
