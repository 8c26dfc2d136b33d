"""A teacher's team episode as the release stores it: its executions, and its list of events."""

from collections.abc import Iterator

from aftermap.benchmarks.geodisaster.records import Task
from aftermap.benchmarks.geodisaster.registry import ANSWER_REF
from aftermap.benchmarks.geodisaster.release import Record
from aftermap.benchmarks.geodisaster.running.desk import tools_of
from aftermap.benchmarks.geodisaster.running.outcome import Played


def executions_of(played: Played) -> list[Record]:
    turns: dict[str, list[Record]] = {step["id"]: [] for step in played.steps}
    for item in played.trace:
        if item["phase"] == "step":
            turns[item["step_id"]].append(dict(item["payload"]["turn"]))
        elif item["phase"] == "tool_call":
            turns[item["step_id"]][-1]["tool_output"] = _tool_output(item["payload"])
    return [{"step_id": step["id"], "agent": step["agent"], "turns": turns[step["id"]]} for step in played.steps]


def events_of(task: Task, played: Played, executions: list[Record]) -> list[Record]:
    return [{"turn": turn, **event} for turn, event in enumerate(_events(task, played, executions), 1)]


def _tool_output(call: Record) -> Record:
    fields = call["produced"]["fields"]
    handle = fields["latest_handle"]
    observation = {"tool": call["tool"], "status": "OK", "summary": call["text"], "produced_handle": handle}
    if evidence := fields.get(f"{handle}_evidence"):
        observation["evidence"] = evidence
    return {"ok": call["ok"], "text": call["text"], "produced": call["produced"], "observation": observation}


def _events(task: Task, played: Played, executions: list[Record]) -> Iterator[Record]:
    asked = {"question": task.question, "available_input_handles": sorted(task.cards), "instruction": "Make a plan."}
    yield _told("QuestionToORC", "ORC", asked)
    yield _decided("Plan", played.plan, "The evidence is gathered in this order.")
    status, report = {step["id"]: "pending" for step in played.steps}, None
    for step, execution in zip(played.steps, executions, strict=True):
        name, agent = step["id"], step["agent"]
        context = {"last_agent_report": report, "pending_step": name, "plan_status": dict(status)}
        yield _told("DecisionContextToORC", "ORC", context)
        yield _decided("CallAgent", {"tool": "CallAgent", "step_id": name}, f"{name} is the first pending step.")
        briefing = {
            "contract": {key: step[key] for key in ("agent", "subtask", "needs")},
            "needs": step["needs"],
            "plan_status": status | {name: "running"},
            "allowed_tools": tools_of(agent),
            "visible_context": step["needs"],
            "instruction": "Take one action.",
        }
        for turn in execution["turns"]:
            yield _told("SpecialistInput", agent, briefing) | {"step_id": name}
            phase = "ToolCall" if "tool_output" in turn else "TaskComplete"
            yield {"role": agent, "phase": phase, "step_id": name, "thought": turn["thought"], "output": turn["action"]}
            if "tool_output" in turn:
                yield _told("ToolObservation", agent, turn["tool_output"]["observation"]) | {"step_id": name}
        status[name] = "done"
        report = {"agent": agent, "step_id": name, "status": "TASK_COMPLETE", "summary": step["summary"]}
    context = {"last_agent_report": report, "pending_step": None, "plan_status": status}
    yield _told("DecisionContextToORC", "ORC", {**context, "available_answer_refs": [ANSWER_REF]})
    yield _decided("Terminate", {"tool": "Terminate", "answer_ref": ANSWER_REF}, "Every step is done.")


def _told(phase: str, target: str, snap: Record) -> Record:
    return {"role": "USER", "phase": phase, "target": target, "snap": snap}


def _decided(phase: str, output: Record | None, reason: str) -> Record:
    return {"role": "ORC", "phase": phase, "output": output, "reasoning_snap": reason}
