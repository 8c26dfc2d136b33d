"""The checks that a release should pass. No tool is run: `replay` does that."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from aftermap.agents.answer_schema import violations
from aftermap.api.context import announce
from aftermap.benchmarks.geodisaster.handles import Refusal
from aftermap.benchmarks.geodisaster.installing.agent_forms import FORMS, call_faults, form_faults
from aftermap.benchmarks.geodisaster.installing.bundle import gold_keys_in
from aftermap.benchmarks.geodisaster.installing.declared import is_required
from aftermap.benchmarks.geodisaster.records import Task, identity_of, task_of
from aftermap.benchmarks.geodisaster.release import BOTH_SPLITS, INPUTS, POLICY, Record, Release, read_lines
from aftermap.benchmarks.geodisaster.scope import DataRoot, entries_in, without_private
from aftermap.benchmarks.geodisaster.scoring.comparing import ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE
from aftermap.benchmarks.geodisaster.scoring.comparing import POLICY as POLICY_NAME
from aftermap.core.errors import InputError
from aftermap.core.files import hash_file
from aftermap.core.text import listing

_PUBLISHED_SHA256 = "03988b960e6b09ae01fb622fe45b35d763eb705485cddc3cea68bcac7ae63fe1"
_TOLERANCES = {"absolute_tolerance": ABSOLUTE_TOLERANCE, "relative_tolerance": RELATIVE_TOLERANCE}


@dataclass
class Audit:
    tasks: int
    types: int
    # Each names a record, or a file and line.
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def audit(release: Release, apart: Collection[str] = ()) -> Audit:
    """`apart` are declared files that are checked elsewhere."""
    core = {identity_of(record).id: record for record in release.core_records()}
    schemas = release.schemas()
    tasks = [task_of(record, schemas) for record in core.values()]
    report = Audit(len(tasks), len({task.logical_type for task in tasks}))
    for position, task in enumerate(tasks, 1):
        announce(f"Auditing record {position} of {len(tasks)}")
        report.faults += (f"{task.id}: {fault}" for fault in _core_faults(task, core[task.id]))
    report.faults += _file_faults(release, tasks, apart)
    report.faults += _policy_faults(release.policy())
    hashes: dict[str, Any] = {}
    for form in FORMS:
        if all((release.data / name).is_file() for name in form.files):
            announce(f"Auditing {form.files[0]}")
            report.faults += form_faults(release.data, form, core, hashes)
    if (release.data / INPUTS).is_file():
        report.faults += (f"{INPUTS}: {fault}" for fault in _input_faults(release, core))
    expected = [POLICY, INPUTS, *(name for form in FORMS for name in form.files)]
    if absent := [name for name in expected if not (release.data / name).is_file()]:
        report.notes.append(f"Absent, so not audited: {listing(absent, limit=4)}.")
    both = release.data / BOTH_SPLITS
    if both.is_file() and not release.is_miniature and hash_file(both) != _PUBLISHED_SHA256:
        report.notes.append(f"{both} is not the version that the published code names, so scores may not compare.")
    return report


def _core_faults(task: Task, record: Record) -> Iterator[str]:
    for call in record["gt_chain"]:
        if call["tool"] != "TaskComplete":
            yield from call_faults(call, task.cards)
    if task.answer_schema is None:
        yield "has no answer schema"
        return
    try:
        errors = violations(record["expected_final_answer"], task.answer_schema)
    except InputError as error:
        errors = [str(error)]
    yield from (f"its gold answer breaks its schema: {error}" for error in errors)


def _file_faults(release: Release, tasks: list[Task], apart: Collection[str]) -> Iterator[str]:
    root = DataRoot(release.root, strict=True)
    needed = {x.path: task.id for task in tasks for x in entries_in(without_private(task.cards)) if is_required(x)}
    for path, name in needed.items():
        try:
            if not root.locate(path).exists() and path not in apart:
                yield f"{name}: declares {path}, which is missing"
        except Refusal as refusal:
            yield f"{name}: {refusal}"


def _policy_faults(policy: Record | None) -> Iterator[str]:
    if policy is None:
        return
    numeric = policy.get("numeric")
    found = {**(numeric if isinstance(numeric, dict) else {}), "schema_version": policy.get("schema_version")}
    for key, ours in {"schema_version": POLICY_NAME, **_TOLERANCES}.items():
        if found.get(key) != ours:
            yield f"{POLICY}: {key} is {found.get(key)!r}, and `score` uses {ours!r}"


def _input_faults(release: Release, core: Mapping[str, Record]) -> Iterator[str]:
    held = {task.id for task in release.evaluation_inputs()}
    test = {name for name, record in core.items() if record.get("split") == "test"}
    if test - held:
        yield f"lacks {listing(sorted(test - held), limit=3)}"
    if held - test:
        yield f"holds what is no test task: {listing(sorted(held - test), limit=3)}"
    for number, record in read_lines(release.data / INPUTS):
        if gold := gold_keys_in(record):
            yield f"line {number} holds gold: {listing(sorted(gold))}"
