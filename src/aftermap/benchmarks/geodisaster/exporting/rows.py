"""The lines of the released files, cut from one task's two episodes."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from aftermap.benchmarks.geodisaster.exporting.events import events_of, executions_of
from aftermap.benchmarks.geodisaster.exporting.lessons import Lesson
from aftermap.benchmarks.geodisaster.records import SOURCE_OF_FAMILY
from aftermap.benchmarks.geodisaster.registry import ANSWER_REF, answer_hash
from aftermap.benchmarks.geodisaster.release import Record
from aftermap.benchmarks.geodisaster.running.cast import Turn

_WEIGHT_CONTRACT = "inverse_complete_trajectory_multiplicity_v1"
_DIGEST_PHASES = ("Plan", "CallAgent", "TaskComplete", "Terminate")


class Rows:
    def __init__(self, lesson: Lesson, record: Record, index: int, weight: float) -> None:
        self._lesson, self._record, self._index = lesson, record, index
        task = lesson.task
        self._shared = {
            "id": task.id,
            "dataset_id": task.id,
            "sample_id": task.sample_id,
            "question_type": task.question_type,
            "training_weight": weight,
            "training_weight_contract": _WEIGHT_CONTRACT,
            "final_answer_ref": ANSWER_REF,
            "resolved_answer_sha256": answer_hash(lesson.multi.answer),
            # Ours: the release has no such key.
            "has_tool_evidence": lesson.gap is None,
        }
        source = SOURCE_OF_FAMILY.get(task.family, task.family)
        self._placed = self._shared | {"source": source, "idx": index, "final_split": record["split"]}

    def single_conversation(self) -> Record:
        played = self._lesson.single
        messages = [played.turns[0].messages[0], *(x for turn in played.turns for x in _messages(turn)[1:])]
        tools = [call["tool"] for call in played.calls]
        return self._placed | {"export_source": "aftermap", "tool_sequence": tools, "messages": messages}

    def single_turns(self) -> Iterator[Record]:
        for index, turn in enumerate(self._lesson.single.turns):
            yield self._placed | {
                "kind": "single_agent_turn",
                "case_id": self._lesson.task.id,
                "assistant_action": json.loads(turn.text)["action"]["tool"],
                "assistant_turn_index": index,
                "messages": _messages(turn),
            }

    def role_turns(self) -> Iterator[Record]:
        taken: Counter[str | None] = Counter()
        for turn in self._lesson.multi.turns:
            reply = json.loads(turn.text)
            place: dict[str, Any]
            if turn.role != "ORC":
                taken[turn.step_id] += 1
                place = {"kind": "specialist_turn", "step_id": turn.step_id, "turn_no": taken[turn.step_id]}
            elif "tool" not in reply:
                place = {"kind": "plan", "step_id": "plan"}
            elif reply["tool"] == "CallAgent":
                place = {"kind": "decide_call_agent", "step_id": reply["step_id"]}
            else:
                place = {"kind": "decide_terminate", "step_id": "terminate"}
            yield self._shared | {"role": turn.role, "case_id": self._index, **place, "messages": _messages(turn)}

    def multi_conversation(self) -> Record:
        task, played, has_evidence = self._lesson.task, self._lesson.multi, self._lesson.gap is None
        handles, executions = sorted(task.cards), executions_of(played)
        events = events_of(task, played, executions)
        question = [task.question, "", "AVAILABLE INPUT HANDLES", *(f"- {handle}" for handle in handles)]
        question += ["", "ANSWER SCHEMA", json.dumps(task.answer_schema, ensure_ascii=False)]
        provenance = "stored_worker_observations" if has_evidence else "validated_teacher_projection_cache"
        return self._placed | {
            "schema_version": "geodisaster_multiagentic_sft_v3",
            "dataset": "GeoDisaster",
            "split_group_id": str(self._record.get("split_group_id") or task.id),
            "raw_question": task.question,
            "question": "\n".join(question),
            "initial_artifacts": self._record["initial_artifacts"],
            "available_initial_handles": handles,
            "gt_chain": self._record["gt_chain"],
            "expected_final_answer": self._record["expected_final_answer"],
            "plan": played.plan,
            "executions": executions,
            "multiagentic_gt_chain": events,
            "interleaved_gt_flow": events,
            "orchestration_flow": [event for event in events if event["phase"] in _DIGEST_PHASES],
            "resolved_final_answer": played.answer,
            "resolved_answer_provenance": provenance,
            "answer_support": {
                "score": float(has_evidence),
                "basis": provenance,
                "resolved_answer_sha256": self._shared["resolved_answer_sha256"],
                "diagnostic_only": True,
                "note": self._lesson.gap or "The tools gave the gold answer.",
            },
            "pure_toolchain_sim_status": "passed" if has_evidence else "failed",
        }


def _messages(turn: Turn) -> list[dict[str, str]]:
    return [*turn.messages, {"role": "assistant", "content": turn.text}]
