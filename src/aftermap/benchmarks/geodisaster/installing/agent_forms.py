"""Auditing the conversations and training rows against the core records."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aftermap.benchmarks.geodisaster.checks import argument_errors, reconciled
from aftermap.benchmarks.geodisaster.handles import Refusal
from aftermap.benchmarks.geodisaster.records import identity_of
from aftermap.benchmarks.geodisaster.registry import ANSWER_REF, answer_hash
from aftermap.benchmarks.geodisaster.release import Record, read_lines
from aftermap.benchmarks.geodisaster.scoring.comparing import is_correct
from aftermap.benchmarks.geodisaster.signatures import OWNERS, SIGNATURES
from aftermap.core.errors import InputError
from aftermap.core.text import listing

_ROLES = ("orc", "ga", "pa", "vra")
_ENDINGS = ("FinalAnswer", "Terminate")
_MOVES = ("Plan", "CallAgent", "TaskComplete", *_ENDINGS)
_HASH = "resolved_answer_sha256"


@dataclass(frozen=True)
class Form:
    # Together they hold one split.
    files: tuple[str, ...]
    split: str
    # Of a row, given its core record.
    faults: Callable[[Record, Record], Iterator[str]]
    one_row_a_task: bool = False


def call_faults(call: Mapping[str, Any], cards: Mapping[str, Any], role: str | None = None) -> Iterator[str]:
    tool, args = str(call["tool"]), call.get("args", {})
    if tool not in SIGNATURES:
        yield f"there is no tool {tool}"
    elif role and OWNERS[tool] != role:
        yield f"wrong_owner:{role}:{tool}"
    elif not isinstance(args, dict):
        yield f"{tool}: its arguments are not an object"
    else:
        try:
            card = cards.get(str(args.get("input"))) if tool == "ReadData" else None
            errors = argument_errors(reconciled(args, card) if card else args, SIGNATURES[tool].input_schema)
        except Refusal as refusal:
            errors = [str(refusal)]
        yield from (f"{tool}: {error}" for error in errors)


def form_faults(data: Path, form: Form, core: Mapping[str, Record], hashes: dict[str, Any]) -> Iterator[str]:
    """`hashes` gathers each task's answer hash from the first form that has it."""
    seen = set()
    for file in form.files:
        for number, row in read_lines(data / file):
            try:
                name = identity_of(row).id
                faults = list(_row_faults(row, core.get(name), form, hashes.setdefault(name, row.get(_HASH))))
                faults += ["is there twice"] * (form.one_row_a_task and name in seen)
                seen.add(name)
            except (InputError, LookupError, TypeError, ValueError, AttributeError) as error:
                faults = [f"is not in the released form ({type(error).__name__}: {error})"]
            yield from (f"{file}, line {number}: {fault}" for fault in faults)
    if lacking := [name for name, record in core.items() if record.get("split") == form.split and name not in seen]:
        yield f"{listing(form.files)}: no sound row for {listing(lacking, limit=3)}"


def _row_faults(row: Record, record: Record | None, form: Form, digest: Any) -> Iterator[str]:
    if record is None:
        yield f"{identity_of(row).id} is no core record"
        return
    if record.get("split") != form.split or row.get("final_split", form.split) != form.split:
        yield "its split differs from the core record's"
    if row.get(_HASH) != digest:
        yield "its answer hash differs from the task's other rows"
    if row.get("final_answer_ref") != ANSWER_REF:
        yield "invalid_terminal_answer_ref"
    yield from form.faults(row, record)


def _message_faults(row: Record, record: Record) -> Iterator[str]:
    for reply in (json.loads(message["content"]) for message in row["messages"] if message["role"] == "assistant"):
        action = reply.get("action", reply)
        # The first plan names no tool.
        if (tool := action.get("tool", "Plan")) not in _MOVES:
            yield from call_faults(action, record["initial_artifacts"], row.get("role"))
        elif tool in _ENDINGS and action.get("answer_ref") != ANSWER_REF:
            yield "invalid_terminal_answer_ref"


def _episode_faults(row: Record, record: Record) -> Iterator[str]:
    if row["gt_chain"] != record["gt_chain"]:
        yield "its gt_chain differs from the core record's"
    if not is_correct(record["expected_final_answer"], row["resolved_final_answer"]):
        yield "its resolved answer is not the gold answer"
    if answer_hash(row["resolved_final_answer"]) != row[_HASH]:
        yield "its resolved answer has another hash"
    agents = {step["id"]: step["agent"] for step in row["plan"]["steps"]}
    if [execution["step_id"] for execution in row["executions"]] != list(agents):
        yield "execution_order_mismatch"
    for execution in row["executions"]:
        yield from _execution_faults(execution, agents, record["initial_artifacts"])
    ending = [event["output"] for event in row["multiagentic_gt_chain"] if event["phase"] == "Terminate"]
    if [output.get("answer_ref") for output in ending] != [ANSWER_REF]:
        yield "invalid_terminal_answer_ref"


def _execution_faults(execution: Record, agents: Mapping[str, str], cards: Mapping[str, Any]) -> Iterator[str]:
    step, agent = execution["step_id"], execution["agent"]
    actions = [turn["action"] for turn in execution["turns"]]
    if step not in agents:
        yield f"missing_plan_step:{step}"
    elif agents[step] != agent:
        yield f"agent_mismatch:{step}"
    if not actions or actions[-1]["tool"] != "TaskComplete":
        yield f"missing_taskcomplete:{step}"
    elif actions[-1].get("status") != "TASK_COMPLETE":
        yield f"contract_failure:{step}"
    for action in actions:
        if action["tool"] != "TaskComplete":
            yield from call_faults(action, cards, agent)


FORMS = (
    Form(("multi_agent/train_conversations.jsonl",), "train", _episode_faults, True),
    Form(("multi_agent/test_conversations.jsonl",), "test", _episode_faults, True),
    Form(tuple(f"multi_agent/sft_train/{role}_train.jsonl" for role in _ROLES), "train", _message_faults),
    Form(tuple(f"multi_agent/sft_test/{role}_eval.jsonl" for role in _ROLES), "test", _message_faults),
    Form(("single_agent/train_conversations.jsonl",), "train", _message_faults, True),
    Form(("single_agent/test_reference_conversations.jsonl",), "test", _message_faults, True),
    Form(("single_agent/train_turns.jsonl",), "train", _message_faults),
    Form(("single_agent/test_turns.jsonl",), "test", _message_faults),
)
