"""What a run keeps of each task, and where runs lie."""

import re
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from aftermap.agents.answer import Reply
from aftermap.benchmarks.runner import journal
from aftermap.benchmarks.runner.folder import RUN_FILE, file_name
from aftermap.benchmarks.suite.judging import Given, given_by
from aftermap.benchmarks.suite.playing import Asked
from aftermap.core.errors import InputError
from aftermap.plans.evidence import AgentRecord, TraceEntry
from aftermap.plans.stored import explain

# The ids that the run was last asked for.
CHOSEN_FILE = "chosen.json"
_RUNS = "runs"
_JOURNALS = "records-*.jsonl"


class Call(BaseModel):
    tool: str
    args: dict[str, Any] = {}
    # Of its result; None if it failed.
    handle: str | None = None


class Record(BaseModel):
    format: Literal[1] = 1
    id: str
    scene: str
    question: str
    status: Literal["answered", "refused", "failed"]
    # agent, limit, provider, or error: something raised, or the worker was lost.
    failure: str | None = None
    text: str = ""
    # Values with their units, the headline first.
    given: list[Given] = []
    calls: list[Call] = []
    trace: list[TraceEntry] = []
    # Of a model: its usage, and its replies in order, from which the episode can be played again.
    agent: AgentRecord | None = None
    seconds: float = 0


def record_of(asked: Asked, reply: Reply, seconds: float) -> Record:
    record = Record(
        id=asked.id,
        scene=asked.scene,
        question=asked.question,
        status=reply.status,
        failure=reply.failure,
        text=reply.text,
        given=given_by(reply),
        seconds=round(seconds, 3),
    )
    if reply.run is None:
        return record
    evidence = reply.run.evidence
    record.trace, record.agent = evidence.trace, evidence.agent
    if evidence.agent:
        record.calls = [
            Call(tool=x.tool, args=x.arguments if isinstance(x.arguments, dict) else {}, handle=x.handle)
            for x in evidence.trace
            if x.phase == "tool" and x.tool
        ]
    else:
        ran = {step.id for step in evidence.steps if step.status == "done"}
        record.calls = [Call(tool=x.tool, args=x.args, handle=f"${x.id}") for x in evidence.plan.steps if x.id in ran]
    return record


def error_record(asked: Asked, text: str, seconds: float) -> Record:
    return record_of(asked, Reply(status="failed", reading=asked.question, text=text, failure="error"), seconds)


def keep(run: Path, worker: int, record: Record) -> None:
    """Each worker has a journal of its own, so that no two processes write one file."""
    journal.append(run / _JOURNALS.replace("*", str(worker)), record.model_dump(mode="json"))


def journals(run: Path) -> list[Path]:
    return sorted(run.glob(_JOURNALS))


def read_records(run: Path) -> dict[str, Record]:
    """By id. Of a task that was tried again, the attempt that came to an end."""
    records: dict[str, Record] = {}
    for path in journals(run):
        for number, line in enumerate(journal.read(path), start=1):
            try:
                record = Record.model_validate(line)
            except ValidationError as error:
                raise InputError(f"{path}, line {number}: {explain(error)}") from None
            if record.id not in records or is_mishap(records[record.id]):
                records[record.id] = record
    return records


def is_mishap(record: Record) -> bool:
    """No doing of the agent's, so `--resume` tries it again."""
    return record.failure in ("provider", "error")


def default_run(data: Path, agent: str, model: str | None, *, resume: bool) -> Path:
    """A new folder; or, to resume, the last one of this agent and model."""
    name = file_name("-".join([agent, *re.findall(r"[\w.-]+", model or "")[-1:]]))
    folder, number = data / _RUNS / name, 1
    while folder.exists():
        later = folder.with_name(f"{name}-{(number := number + 1)}")
        if resume and not later.exists():
            break
        folder = later
    return folder


def find_run(data: Path, given: Path | None) -> Path:
    """A folder, a name under `runs`, or by default the run there that was begun or resumed last."""
    if given is None:
        if not (begun := list((data / _RUNS).glob(f"*/{CHOSEN_FILE}"))):
            raise InputError(f"{data}: holds no run. Give --run, or first: aftermap bench suite run --data {data}")
        return max(begun, key=lambda path: path.stat().st_mtime_ns).parent
    for folder in (given, data / _RUNS / given):
        if (folder / RUN_FILE).is_file():
            return folder
    raise InputError(f"{given}: is not a run's folder: it has no {RUN_FILE}.")
