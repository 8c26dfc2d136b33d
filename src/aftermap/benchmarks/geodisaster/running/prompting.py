"""What each role is told. Every prompt is rebuilt from the episode's state: there is no chat history."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from aftermap.agents.briefing import defused
from aftermap.benchmarks.geodisaster.running.desk import Desk, tools_of
from aftermap.benchmarks.geodisaster.running.messages import compact
from aftermap.benchmarks.geodisaster.running.templates import prompt
from aftermap.benchmarks.geodisaster.signatures import SIGNATURES

_Objects = Sequence[Mapping[str, Any]]
_UNLISTED = ("_payload", "_payload_keys", "_history", "_answer_ref", "_final_answer")
_NONE = "(none)"
# How many fields, and how many characters of each, as published.
_ORC_FIELDS, _SINGLE_FIELDS, _MEMORY_CHARS, _EVIDENCE_CHARS = 14, 16, 320, 360
_PLAN_CHARS, _OBSERVATION_CHARS, _LABELS = 1200, 1000, 4
_TURNS_WITH_NEEDS = (1, 5)


@cache
def orc_system(phase: str) -> str:
    """`phase` is plan or decide."""
    return prompt(f"orc_{phase}_system", notes=prompt("orc_notes", specialists=prompt("specialists")))


@cache
def specialist_system(role: str) -> str:
    return prompt("specialist_system", role=role, craft=prompt(f"craft_{role.lower()}", handles=prompt("handles")))


@cache
def single_system() -> str:
    return prompt("single_system", handles=prompt("handles"), tools=_signature_lines(None))


def orc_plan_user(desk: Desk) -> str:
    return _told("orc_plan", question=desk.task.question, cards=card_lines(desk), specialists=prompt("specialists"))


def orc_decide_user(desk: Desk, steps: _Objects, report: Mapping[str, Any] | None) -> str:
    if pending := next((step for step in steps if step["status"] == "pending"), None):
        hint = f"The next pending step is {pending['id']}."
    else:
        hint = "No step is pending."
    if failed := [step["id"] for step in steps if step["status"] == "failed"]:
        hint += f" Terminate is refused until a new Plan replaces what failed: {', '.join(failed)}."
    return _told(
        "orc_decide",
        question=desk.task.question,
        plan=_plan_lines(steps),
        memory=_memory(desk, _listed(desk.fields)[:_ORC_FIELDS]),
        report=compact(report) if report else _NONE,
        hint=hint,
    )


def specialist_user(desk: Desk, steps: _Objects, step: Mapping[str, Any], calls: _Objects, turn: int) -> str:
    """`calls` are the records of this step's calls so far."""
    if turn in _TURNS_WITH_NEEDS:
        heading, lines = "PRIOR ARTIFACTS", _needed(desk, step["needs"])
    else:
        fields = {name: value for x in calls if x["ok"] for name, value in x["produced"]["fields"].items()}
        heading, lines = "Δ STATE SINCE LAST TURN", _field_lines(fields, _listed(fields), _EVIDENCE_CHARS)
    observation = _NONE
    if calls:
        last = calls[-1]
        observation = f"{last['tool']} {'OK' if last['ok'] else 'ERROR'} {compact(last['args'])}\n{last['text']}"
    return _told(
        "specialist",
        subtask=step["subtask"],
        plan=_plan_lines(steps, step["id"]),
        heading=heading,
        evidence="\n".join(lines) or _NONE,
        observation=observation,
        tools=_signature_lines(step["agent"]),
    )


def single_user(desk: Desk, plan: Mapping[str, Any] | None, observation: Mapping[str, Any] | None, turn: int) -> str:
    common = {"question": desk.task.question, "terminal": prompt("terminal")}
    if turn == 1:
        return _told("single_first", cards=card_lines(desk, labels=True), **common)

    def rank(name: str) -> int:
        return 100 * name.startswith("latest_") + 40 * name.endswith(("_summary", "_evidence"))

    names = sorted(_listed(desk.fields), key=lambda name: (-rank(name), -desk.written_at[name], name))
    return _told(
        "single_later",
        plan=_cut(compact(plan), _PLAN_CHARS) if plan else _NONE,
        memory=_memory(desk, names[:_SINGLE_FIELDS]),
        observation=_cut(compact(observation), _OBSERVATION_CHARS),
        turn=str(turn),
        **common,
    )


def card_lines(desk: Desk, *, labels: bool = False) -> str:
    return "\n".join(_card_line(desk, handle, labels) for handle in sorted(desk.task.cards))


def _told(name: str, **values: str) -> str:
    return prompt(name, **{key: defused(value) for key, value in values.items()})


def _card_line(desk: Desk, handle: str, labels: bool = False) -> str:
    card = desk.task.cards[handle]
    files = desk.labels(handle)[:_LABELS] if labels else []
    line = f"- {handle} ({card.get('type', 'input')}): {card.get('description', '')}"
    return " ".join((f"{line} Files: {', '.join(files)}" if files else line).split())


def _plan_lines(steps: _Objects, own: str | None = None) -> str:
    return "\n".join(
        f"{'>' if x['id'] == own else '-'} [{x['status']}] {x['id']} {x['agent']}: {' '.join(x['subtask'].split())}"
        for x in steps
    )


def _memory(desk: Desk, names: Iterable[str]) -> str:
    fields = _field_lines(desk.fields, names, _MEMORY_CHARS)
    return "\n".join([card_lines(desk), *fields, f"Answer references: {desk.reference or _NONE}"])


def _needed(desk: Desk, needs: Iterable[str]) -> list[str]:
    """Any produced handle may be named. The published runtime cannot show some, such as flood_report_1."""
    lines = []
    for need in needs:
        name = need.removeprefix("field ").strip()
        if name in desk.task.cards:
            lines.append(_card_line(desk, name))
        named = [key for key, value in desk.fields.items() if name in (key, value) or key.startswith(f"{name}_")]
        lines += _field_lines(desk.fields, _listed(named), _EVIDENCE_CHARS)
    return list(dict.fromkeys(lines))


def _listed(names: Iterable[str]) -> list[str]:
    return [name for name in names if not name.endswith(_UNLISTED)]


def _field_lines(fields: Mapping[str, Any], names: Iterable[str], chars: int) -> list[str]:
    return [f"- {name} = {_cut(compact(fields[name]), chars)}" for name in names]


def _cut(text: str, chars: int) -> str:
    return text if len(text) <= chars else f"{text[: chars - 1]}…"


@cache
def _signature_lines(role: str | None) -> str:
    lines = []
    for name in tools_of(role):
        schema = (signature := SIGNATURES[name]).input_schema
        arguments = (
            f"{key}{'' if key in schema.get('required', ()) else '?'}: {_kind(each)}"
            for key, each in schema["properties"].items()
        )
        lines.append(f"- {name}({', '.join(arguments)}): {' '.join(signature.description.split())}")
    return "\n".join(lines)


def _kind(schema: Mapping[str, Any]) -> str:
    kinds = schema.get("enum") or schema.get("type", "any")
    if kinds == "object" and schema.get("description"):
        # An untrained model cannot guess an object's keys.
        return f"object [{schema['description'].rstrip('.')}]"
    return kinds if isinstance(kinds, str) else "|".join(str(each) for each in kinds if each is not None)
