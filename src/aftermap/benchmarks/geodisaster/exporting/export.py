"""Writing the two agent forms of a release."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from aftermap.api.context import announce
from aftermap.benchmarks.geodisaster.exporting.lessons import lesson_of
from aftermap.benchmarks.geodisaster.exporting.rows import Rows
from aftermap.benchmarks.geodisaster.records import identity_of, task_of
from aftermap.benchmarks.geodisaster.release import MINIATURE_WARNING, SPLITS, Record, Release
from aftermap.benchmarks.geodisaster.running import prompting
from aftermap.benchmarks.geodisaster.running.cast import SPECIALISTS, TEAM
from aftermap.benchmarks.geodisaster.running.desk import tools_of
from aftermap.core.display import is_number
from aftermap.core.errors import InputError
from aftermap.core.files import atomic_path, write_json, write_text
from aftermap.core.text import counted

_KINDS = ("single_agent_conversations", "single_agent_rows", "multi_agent_conversations", "multi_agent_rows")


def export(release: Release, data: Path, split: str | None = None, *, evidence_only: bool = False) -> dict[str, Any]:
    """Writes single_agent/ and multi_agent/ under `data`. Earlier files stay until the last task is played."""
    records, schemas = release.core_records(split), release.schemas()
    weights = [_weight(record) for record in records]
    files = dict.fromkeys((name for each in ([split] if split else SPLITS) for name in _names(each).values()), 0)
    totals, gaps, left_out = Counter(dict.fromkeys(_KINDS, 0)), dict[str, str](), dict[str, str]()
    with ExitStack() as stack:
        partials = {name: stack.enter_context(atomic_path(data / name)) for name in files}
        streams = {name: stack.enter_context(path.open("wb")) for name, path in partials.items()}
        for index, (record, weight) in enumerate(zip(records, weights, strict=True)):
            announce(f"Playing task {index + 1} of {len(records)}")
            task = task_of(record, schemas)
            try:
                lesson = lesson_of(task, record, release.root)
            except InputError as error:
                left_out[task.id] = str(error)
                continue
            if lesson.gap:
                (left_out if evidence_only else gaps)[task.id] = lesson.gap
                if evidence_only:
                    continue
            for kind, name, row in _lines(Rows(lesson, record, index, weight), record["split"]):
                streams[name].write(json.dumps(row).encode() + b"\n")
                files[name] += 1
                totals[kind] += 1
        if len(left_out) == len(records):
            raise InputError(f"{release.data}: no task can be exported. {_first(left_out)}".strip())
    report = {"tasks": len(records) - len(left_out), **totals, "without_evidence": gaps, "left_out": left_out}
    _describe(data, files, report)
    notes = {"have prompts without tool evidence": gaps, "are left out": left_out}
    warnings = [f"Of {counted(len(records), 'task')}, {len(x)} {note}. {_first(x)}" for note, x in notes.items() if x]
    warnings += [MINIATURE_WARNING] * release.is_miniature
    return {"folder": str(data), **report, "files": files, "warnings": warnings}


def _names(split: str) -> dict[str, str]:
    reference, use = ("_reference", "eval") if split == "test" else ("", "train")
    return {
        "single": f"single_agent/{split}{reference}_conversations.jsonl",
        "turns": f"single_agent/{split}_turns.jsonl",
        "multi": f"multi_agent/{split}_conversations.jsonl",
        **{role: f"multi_agent/sft_{split}/{role.lower()}_{use}.jsonl" for role in TEAM},
    }


def _lines(rows: Rows, split: str) -> Iterator[tuple[str, str, Record]]:
    """Each with its kind and its file."""
    names = _names(split)
    yield "single_agent_conversations", names["single"], rows.single_conversation()
    yield from (("single_agent_rows", names["turns"], row) for row in rows.single_turns())
    yield "multi_agent_conversations", names["multi"], rows.multi_conversation()
    yield from (("multi_agent_rows", names[row["role"]], row) for row in rows.role_turns())


def _weight(record: Record) -> float:
    weight = record.get("training_weight", 1.0)
    if record.get("split") not in SPLITS:
        raise InputError(f"Record {identity_of(record).id}: `split` must be train or test.")
    if not is_number(weight) or not 0 < weight < math.inf:
        raise InputError(f"Record {identity_of(record).id}: `training_weight` must be a positive number.")
    return float(weight)


def _first(reasons: dict[str, str]) -> str:
    return next((f"The first is {name}: {reason}" for name, reason in reasons.items()), "")


def _describe(data: Path, files: dict[str, int], report: dict[str, Any]) -> None:
    write_text(data / "single_agent/single_agent_system_prompt.md", prompting.single_system() + "\n")
    parts = [_section(f"ORC, to {phase}", (), prompting.orc_system(phase)) for phase in ("plan", "decide")]
    parts += [_section(role, tools_of(role), prompting.specialist_system(role)) for role in SPECIALISTS]
    write_text(data / "multi_agent/tool_ownership_and_prompt_context.md", "\n".join(parts))
    for form in ("single_agent", "multi_agent"):
        own = {name.partition("/")[2]: count for name, count in files.items() if name.startswith(form)}
        write_json(data / form / "manifest.json", {"format": 1, "files": own, **report})


def _section(title: str, tools: Sequence[str], prompt: str) -> str:
    return f"# {title}\n\nTools: {', '.join(tools) or 'none'}.\n\n{prompt}\n"
