"""Playing a gold chain in both settings. Its tools run once, and both loops are given those results."""

import json
import tempfile
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aftermap.benchmarks.geodisaster.installing.agent_forms import call_faults
from aftermap.benchmarks.geodisaster.records import Task
from aftermap.benchmarks.geodisaster.registry import ANSWER_REF, answer_hash
from aftermap.benchmarks.geodisaster.release import Record
from aftermap.benchmarks.geodisaster.running.desk import Desk
from aftermap.benchmarks.geodisaster.running.multi import play_multi
from aftermap.benchmarks.geodisaster.running.outcome import DONE, Played
from aftermap.benchmarks.geodisaster.running.single import play_single
from aftermap.benchmarks.geodisaster.running.teacher import Teacher
from aftermap.benchmarks.geodisaster.scoring.comparing import UNREADABLE, differences, read_answer
from aftermap.benchmarks.geodisaster.scoring.sequences import tool_calls
from aftermap.benchmarks.geodisaster.signatures import TOOLS
from aftermap.core.errors import InputError

# A call's record, and the answer's reference as shown after it.
_Results = list[tuple[Record, str | None]]


@dataclass(frozen=True)
class Lesson:
    # Without the private path entries.
    task: Task
    single: Played
    multi: Played
    # Why the tools did not give the gold answer. The prompts then name handles, but show no evidence.
    gap: str | None


class _RecordedDesk(Desk):
    def __init__(self, task: Task, root: Path, results: _Results, answer: Any) -> None:
        super().__init__(task, root, root)
        self._results, self._answer = enumerate(results, 1), answer
        self._reference: str | None = None

    def call(self, tool: str, args: Mapping[str, Any], step: str, role: str | None = None) -> dict[str, Any]:
        number, (record, self._reference) = next(self._results)
        self.fields.update(fields := record["produced"]["fields"])
        self.written_at.update(dict.fromkeys(fields, number))
        return record

    @property
    def obstacle(self) -> str | None:
        return None if self._reference else "answer_reference_not_ready"

    @property
    def answer(self) -> Any:
        return self._answer

    @property
    def reference(self) -> str | None:
        return self._reference


def lesson_of(task: Task, record: Record, root: Path) -> Lesson:
    """Raises InputError for a record that no teacher could play."""
    chain, answer = tool_calls(record["gt_chain"]), read_answer(record["expected_final_answer"])
    if faults := [fault for call in chain for fault in call_faults(call, task.cards)]:
        raise InputError(faults[0])
    if not chain or answer is UNREADABLE:
        raise InputError("its chain is empty, or its gold answer is not JSON")
    gap = None
    try:
        results, answer = _run(task, chain, root, answer)
    except InputError as error:
        results, gap = _outline(chain, answer), str(error)
    played = []
    for setting, play in (("single", play_single), ("multi", play_multi)):
        desk = _RecordedDesk(task, root, results, answer)
        played.append(episode := play(desk, Teacher(desk, chain, setting)))
        if episode.status != DONE or episode.calls != chain:
            raise InputError(f"its chain does not fit the {setting}-agent protocol: {episode.abort_reason}")
    return Lesson(desk.task, played[0], played[1], gap)


def _run(task: Task, chain: list[Record], root: Path, gold: Any) -> tuple[_Results, Any]:
    results: _Results = []
    with tempfile.TemporaryDirectory(prefix="aftermap-export-") as name:
        desk = Desk(task, root, folder := Path(name).resolve())
        for number, call in enumerate(chain, 1):
            if not (record := desk.call(call["tool"], call["args"], str(number)))["ok"]:
                raise InputError(record["text"])
            # As released, a generated file is named but cannot be opened.
            text = json.dumps(record).replace(json.dumps(str(folder))[1:-1], "generated-artifact:/")
            results.append((json.loads(text), desk.reference))
    if desk.obstacle:
        raise InputError("the tools gave no answer")
    if found := differences(gold, desk.answer):
        raise InputError(f"the tools' answer differs from the gold at {found[0]['pointer'] or '/'}")
    return results, desk.answer


def _outline(chain: list[Record], answer: Any) -> _Results:
    """What follows from the chain alone: each call's handle, and the answer's reference after the last."""
    made: Counter[str] = Counter()
    results: _Results = []
    for number, call in enumerate(chain, 1):
        made[prefix := TOOLS[call["tool"]].prefix] += 1
        handle = f"{prefix}_{made[prefix]}"
        text = f"{call['tool']} made `{handle}`."
        fields = {"latest_tool": call["tool"], "latest_tool_ok": True, "latest_summary": text, "latest_handle": handle}
        produced = {"artifacts": [], "layers": [], "fields": fields | {f"{handle}_summary": text}}
        reference = f"{ANSWER_REF} (sha256 {answer_hash(answer)[:12]})" if number == len(chain) else None
        results.append(({**call, "ok": True, "text": text, "produced": produced}, reference))
    return results
