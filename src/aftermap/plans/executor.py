"""Running a checked plan, a step at a time, through the cache and into the evidence."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from aftermap.core.errors import AftermapError, InputError, NotApplicableError
from aftermap.core.files import hash_json
from aftermap.core.garbage import rarely_collected
from aftermap.core.version import __version__
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.layers.event import Event
from aftermap.layers.table import Table
from aftermap.layers.values import Quantity, Record, Value
from aftermap.plans.binding import Call, Mistakes, bind
from aftermap.plans.cache import Cache
from aftermap.plans.checker import check, new_scope, skip_if_needless
from aftermap.plans.each import gather_table, items_of
from aftermap.plans.evidence import Evidence, Figure, InputRecord, StepRecord
from aftermap.plans.inputs import other_sources
from aftermap.plans.plan import Plan, Step
from aftermap.plans.scope import ITEM, Handle, Scope, SkippedError
from aftermap.plans.settings import parse_settings
from aftermap.plans.shedding import is_heavy, shed
from aftermap.plans.tool import Mistake, Toolset
from aftermap.plans.workspace import Imprint, Workspace


@dataclass(frozen=True, eq=False)
class Run:
    evidence: Evidence
    # The result of each step that ran, by id.
    values: Mapping[str, Value]
    # The value of each field of the answer, and the reason for each that has none.
    answer: Mapping[str, Value]
    omitted: Mapping[str, str]

    @property
    def assumptions(self) -> list[str]:
        return list(dict.fromkeys(note for record in self._records() for note in record.assumptions))

    @property
    def warnings(self) -> list[str]:
        notes = list(dict.fromkeys(note for record in self._records() for note in record.warnings))
        return notes + [f"--set {name} changed nothing: no step that ran takes it from there." for name in self._idle()]

    def _idle(self) -> list[str]:
        plan = self.evidence.plan
        pairs = zip(plan.steps, self.evidence.steps, strict=True)
        defaulted = {name for step, record in pairs for name in record.arguments if name not in step.args}
        return [name for name in self.evidence.settings if name not in defaulted and name not in plan.parameters]

    def _records(self) -> list[InputRecord | StepRecord]:
        return [*self.evidence.inputs, *self.evidence.steps]


@dataclass(frozen=True, eq=False)
class Executor:
    """The one way from a plan to figures, whoever wrote the plan."""

    event: Event
    toolset: Toolset
    cache: Cache
    # Overrides of named defaults and plan parameters, as values or as text.
    settings: Mapping[str, Any] = field(default_factory=dict)
    runner: Runner = IN_PROCESS
    # Told of each step as it starts.
    on_step: Callable[[Step], None] | None = None
    # Told of each step that has given a result, from the cache too.
    on_done: Callable[[StepRecord], None] | None = None

    def check(self, plan: Plan) -> None:
        """Raises PlanError if the plan cannot run. Settings that only another plan declares are passed over."""
        known = {*plan.parameters, *self.toolset.settings}
        own = {name: value for name, value in self.settings.items() if name in known}
        check(plan, self.event, self.toolset, parse_settings(own, self.toolset, plan.parameters))

    def run(self, plan: Plan) -> Run:
        """Raises PlanError before anything runs, or InputError if a step finds that its layers cannot be used."""
        settings = parse_settings(self.settings, self.toolset, plan.parameters)
        check(plan, self.event, self.toolset, settings)
        scope = new_scope(plan, self.event, settings)
        records = [self.run_step(step, scope, settings) for step in plan.steps]
        return self.conclude(plan, scope, records, settings)

    def conclude(self, plan: Plan, scope: Scope, records: list[StepRecord], settings: Mapping[str, Any]) -> Run:
        """The run of a plan whose steps have been run in `scope`."""
        handles, omitted = _answer_handles(plan, scope)
        used = {digest for record in records for digest in record.inputs.values()}
        inputs = list({record.hash: record for _, record in scope.layers.values() if record.hash in used}.values())
        evidence = Evidence(
            aftermap=__version__,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            toolset=self.toolset.name,
            event=self.event.name,
            synthetic=self.event.synthetic,
            plan=plan,
            settings=dict(settings),
            inputs=inputs,
            other_sources=other_sources(self.event, inputs),
            steps=records,
            answer={name: _figure(handle) for name, handle in handles.items() if name not in omitted},
        )
        values = {name: handle.value for name, handle in scope.results.items() if handle and handle.value is not None}
        return Run(evidence, values, {name: h.value for name, h in handles.items() if h.value is not None}, omitted)

    @rarely_collected()
    def run_step(self, step: Step, scope: Scope, settings: Mapping[str, Any]) -> StepRecord:
        started = time.perf_counter()
        record = StepRecord(id=step.id, tool=step.tool, status="done")
        try:
            skip_if_needless(step, scope)
            if step.for_each is None:
                (value, record.output), members = self._call(step, scope, settings, record), None
            else:
                value, members = self._call_for_each(step, step.for_each, scope, settings, record)
        except NotApplicableError as absent:
            if not (step.optional or isinstance(absent, SkippedError)):
                raise
            scope.skipped[step.id] = record.reason = str(absent)
            record.status = "skipped"
            return record
        except (Mistake, Mistakes) as mistake:
            raise InputError(f"Step '{step.id}' ({step.tool}): {' '.join(mistake.args)}") from mistake
        scope.results[step.id] = Handle(f"${step.id}", value, hash=record.hash or "", members=members)
        record.assumptions, record.warnings = list(value.assumptions), list(value.warnings)
        record.seconds = round(time.perf_counter() - started, 3)
        if self.on_done:
            self.on_done(record)
        return record

    def _call(
        self, step: Step, scope: Scope, settings: Mapping[str, Any], record: StepRecord
    ) -> tuple[Value, dict[str, Any]]:
        call = bind(step, self.toolset, scope, settings)
        record.arguments = call.as_json(lambda handle: handle.reference)
        record.inputs |= {handle.reference: handle.hash for handle in call.handles}
        record.hash = hash_json([self.toolset.name, step.tool, call.as_json(lambda handle: handle.hash)])
        key, imprint = record.hash, Imprint()
        if call.tool.imprinted:
            credits = sorted({used.name: used.credit for _, used in scope.layers.values()}.items())
            imprint = Imprint(self.event.name, self.event.synthetic, tuple(credits))
            key = hash_json([key, vars(imprint)])
        if call.tool.pure and (stored := self.cache.get(key)):
            record.cached = True
            return stored
        # What the checker found inapplicable is so now too. Other mistakes the tool words better, knowing the data.
        with suppress(Mistakes):
            call.foresee()
        if self.on_step:
            self.on_step(step)
        folder = self.cache.new_folder(key)
        tiles = self.cache.finished_tiles(key, folder) if call.tool.pure else None
        value = self._compute(call, step, Workspace(folder, replace(self.runner, resumer=tiles), imprint))
        outcome = (value, value.summary())
        if tiles is None:
            record.hash = hash_json([record.hash, folder.name])
        elif self.cache.put(key, outcome, folder=folder):
            tiles.discard()
            outcome = (is_heavy(value) and self.cache.get(key)) or outcome
        del value
        shed(handle.value for handle in call.handles)
        return outcome

    def _compute(self, call: Call, step: Step, workspace: Workspace) -> Value:
        try:
            return call.tool.call(call.with_handles(lambda handle: handle.value), workspace)
        except (AftermapError, Mistake):
            raise
        except Exception as error:
            raise AftermapError(f"Step '{step.id}' ({step.tool}) failed: {type(error).__name__}: {error}") from error

    def _call_for_each(
        self, step: Step, given: str | list[Any], scope: Scope, settings: Mapping[str, Any], record: StepRecord
    ) -> tuple[Value, list[tuple[str, Handle]]]:
        items, results, outputs, members = items_of(given, scope), [], [], []
        if not items:
            raise NotApplicableError("`for_each` has no items.")
        try:
            for label, item in items:
                scope.results[ITEM] = item
                value, output = self._call(step, scope, settings, record)
                results.append(value)
                outputs.append(output)
                members.append((str(label), Handle(f"${step.id}[{label}]", value, hash=record.hash or "")))
        finally:
            scope.results.pop(ITEM, None)
        if isinstance(given, str) and given[1:] not in scope.parameters and (source := scope.follow(given)):
            record.inputs[source.reference] = source.hash
        record.inputs.pop(f"${ITEM}", None)
        record.inputs |= {item.reference: item.hash for _, item in items if item.reference != f"${ITEM}"}
        record.arguments, record.cached = record.arguments | step.args, False
        record.hash = hash_json([(label, member.hash) for label, member in members])
        table = gather_table([label for label, _ in members], results)
        record.output = table.summary() | ({} if table.rows.shape[1] > 1 else {"items": outputs})
        return table, members


def _answer_handles(plan: Plan, scope: Scope) -> tuple[dict[str, Handle], dict[str, str]]:
    handles, omitted = {}, {}
    for name, text in plan.answer.items():
        try:
            if handle := scope.follow(text):
                handles[name] = handle
                if isinstance(handle.value, Quantity) and handle.value.value is None:
                    omitted[name] = handle.value.reason or "It cannot be told."
        except NotApplicableError as absent:
            omitted[name] = str(absent)
        except Mistake as mistake:
            raise InputError(f"Answer '{name}': {mistake}") from mistake
    return handles, omitted


def _figure(handle: Handle) -> Figure:
    unit = handle.value.unit if isinstance(handle.value, Quantity) else None
    return Figure(value=_as_json(handle.value), unit=unit, evidence=handle.reference[1:].split(".")[0])


def _as_json(value: Value | None) -> Any:
    if isinstance(value, Record):
        return {name: field.value for name, field in value.fields.items() if isinstance(field, Quantity)}
    return value.records() if isinstance(value, Table) else value.value if isinstance(value, Quantity) else None
