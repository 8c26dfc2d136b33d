"""Rows from recorded runs. Whatever prompts a run had, the teacher plays the steps behind its answer again."""

from dataclasses import replace
from pathlib import Path

from aftermap.agents.gateway import Gateway
from aftermap.api.context import executor_for
from aftermap.api.verifying import recorded_event
from aftermap.benchmarks.suite.judging import verdict
from aftermap.benchmarks.suite.records import Record, read_records
from aftermap.benchmarks.suite.running import check_same_tasks
from aftermap.benchmarks.suite.tasks import read_tasks
from aftermap.core.errors import InputError
from aftermap.core.files import hash_json
from aftermap.plans.comparison import differences
from aftermap.plans.evidence import Evidence
from aftermap.plans.plan import Plan, Step
from aftermap.plans.stored import parse_document, read_document
from aftermap.training.agents.rows import Row
from aftermap.training.agents.rows_suite import rows_from_tasks
from aftermap.training.agents.rows_teacher import Teacher, needed_by, rows_of, taught

# The other splits are for testing.
_TRAINED_ON = ("train", "own")


def rows_from_evidence(path: Path, *, single: bool = True) -> list[Row]:
    """Of a model's answer saved by `ask -o`. Nothing says that it is right: that is for whoever chose the run."""
    evidence = parse_document(Evidence, read_document(path), str(path))
    if not (evidence.agent and evidence.question and evidence.answer):
        raise InputError(f"{path}: records no answer of a model, so there is nothing to learn from it.")
    executor = replace(executor_for(recorded_event(evidence, path.resolve().parent), evidence.settings), on_step=None)
    group = hash_json(sorted(layer.hash for layer in evidence.inputs))[:12]
    name, rows = hash_json([group, evidence.question])[:12], []
    for alone in (False, True)[: 1 + single]:
        episode, reply = taught(Teacher(Gateway(executor), evidence.plan), evidence.question, alone=alone)
        if reply.status != "answered" or reply.run is None:
            raise InputError(f"{path}: its steps cannot be played again. {reply.text}")
        then, now = ([figure.value for figure in x.answer.values()] for x in (evidence, reply.run.evidence))
        if any(differences(then, now)):
            raise InputError(f"{path}: its steps now give another answer. See: aftermap verify {path.parent}")
        rows += rows_of(episode, name, group)
    return rows


def rows_from_run(run: Path, suite: Path, limit: int | None = None, seed: int = 0, *, single: bool = True) -> list[Row]:
    """Of a model's right episodes in `bench suite run`, on tasks that are not held out."""
    records, tasks = read_records(run), read_tasks(suite)
    check_same_tasks(run, records, tasks)
    right = [
        task.model_copy(update={"plan": _plan_of(record)})
        for task in tasks
        if task.split in _TRAINED_ON
        and (record := records.get(task.id))
        and record.agent
        and verdict(task, record.status, record.given) == "right"
    ]
    if not right:
        raise InputError(f"{run}: has no right episode of a model in the splits train or own.")
    return rows_from_tasks(suite, right[:limit], seed, single=single)


def _plan_of(record: Record) -> Plan | None:
    """The calls that the answer rests on."""
    answer = next((x.arguments for x in record.trace if x.phase == "answer" and x.ok), None)
    if answer is None:
        return None
    wanted, steps = needed_by(answer), list[Step]()
    for call in reversed(record.calls):
        if call.handle and (name := call.handle[1:]) in wanted:
            args = dict(call.args)
            steps.insert(0, Step(id=name, tool=call.tool, for_each=args.pop("for_each", None), args=args))
            wanted = (wanted - {name}) | needed_by(call.args)
    return Plan(steps=steps, answer=answer)
