"""A GeoDisaster release's training tasks, played by its published team."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from aftermap.benchmarks.geodisaster.handles import Refusal
from aftermap.benchmarks.geodisaster.installing.declared import is_required
from aftermap.benchmarks.geodisaster.records import Task, identity_of, task_of
from aftermap.benchmarks.geodisaster.release import Record, Release
from aftermap.benchmarks.geodisaster.running.cast import TEAM
from aftermap.benchmarks.geodisaster.running.desk import Desk
from aftermap.benchmarks.geodisaster.running.multi import play_multi
from aftermap.benchmarks.geodisaster.running.outcome import DONE, Played
from aftermap.benchmarks.geodisaster.scope import DataRoot, entries_in, without_private
from aftermap.benchmarks.geodisaster.scoring import comparing, counters, failures, sequences, traces
from aftermap.benchmarks.geodisaster.signatures import OWNERS
from aftermap.benchmarks.suite.judging import Verdict
from aftermap.core.errors import InputError
from aftermap.core.files import hash_json
from aftermap.llm.model import for_role
from aftermap.training.agents.grpo.rollouts import ORC, Deed, Move, Rollout, Tokens, Voice

_OF_A_TYPE = 6
_COMPLETE = "TASK_COMPLETE"


@dataclass(frozen=True)
class ReleaseQuestion:
    task: Task
    root: Path
    expected: Any

    @property
    def id(self) -> str:
        return self.task.id

    @property
    def text(self) -> str:
        return self.task.question

    def check(self) -> None:
        root = DataRoot(self.root, strict=True)
        for entry in filter(is_required, entries_in(without_private(self.task.cards))):
            with suppress(Refusal):
                if root.locate(entry.path).exists():
                    continue
            raise InputError(f"{self.root}: lacks {entry.path}, which the task '{self.id}' needs.")

    def play(self, voice: Voice, scratch: Path) -> Rollout:
        with TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
            played = play_multi(Desk(self.task, self.root, Path(folder)), {x: for_role(voice, x) for x in TEAM})
        return rollout_of(played, self.expected, voice.said)


def release_questions(release: Release) -> list[ReleaseQuestion]:
    schemas = release.schemas()
    return [
        ReleaseQuestion(task_of(record, schemas), release.root.absolute(), record["expected_final_answer"])
        for record in hardest(release.core_records("train"))
    ]


def hardest(records: Sequence[Record]) -> list[Record]:
    """Six of each logical type. Duplicates are taken only where a type has too few others."""
    by_type, seen = defaultdict(list), set()
    for record in sorted(records, key=lambda x: identity_of(x).id):
        identity, calls = identity_of(record), sequences.tool_calls(record["gt_chain"])
        content = hash_json([record[key] for key in ("question", "gt_chain", "expected_final_answer")])
        is_new = record.get("training_weight", 1) == 1 or content not in seen
        seen.add(content)
        size = len(calls), len({OWNERS.get(call["tool"]) for call in calls}), len(record["initial_artifacts"])
        by_type[identity.logical_type].append(((is_new, *size, identity.id), record))
    return [x for ranked in by_type.values() for _, x in sorted(ranked, key=lambda x: x[0], reverse=True)[:_OF_A_TYPE]]


def rollout_of(played: Played, expected: Any, said: Sequence[Tokens]) -> Rollout:
    done = played.status == DONE
    verdict: Verdict = "failed" if not done else "right" if comparing.is_correct(expected, played.answer) else "wrong"
    judged = _deeds(traces.events(vars(played)), verdict)
    moves = []
    for turn, tokens in zip(played.turns, said, strict=True):
        deed: Deed = next(judged, "invalid") if turn.valid else "invalid"
        # The published answer keeps no record of the calls behind it, so every accepted turn counts.
        moves.append(Move(turn.role, deed, deed == "valid", tokens))
    return Rollout(verdict, moves, done, _counts(played))


def _deeds(events: Sequence[traces.Event], verdict: Verdict) -> Iterator[Deed]:
    """Of the replies that could be parsed, in order."""
    has_worked = False
    for event, after in zip(events, [*events[1:], None], strict=True):
        told, result = event.payload, after.payload if after else {}
        if event.role == ORC:
            has_worked = False
            if not told.get("error"):
                yield "valid"
            elif event.phase == "abort" or "decision" in told:
                yield "invalid"
        elif event.phase == "step" and not told.get("error"):
            if (claim := told["turn"]["action"].get("status")) is None:
                has_worked |= bool(result.get("ok"))
                yield "valid" if result.get("ok") else "invalid"
            elif claim != _COMPLETE:
                yield "gave_up"
            else:
                # The loop lets PA claim success without a call, which only a right answer bears out.
                upheld = result.get("status") == _COMPLETE and (has_worked or verdict == "right")
                yield "valid" if upheld else "false_claim"


def _counts(played: Played) -> dict[str, Counter[str]]:
    """Plan by plan: the published counters give every call to whoever has its step's id in the last plan."""
    parts: list[list[dict[str, Any]]] = [[]]
    for event in played.trace:
        if event["phase"] == "replan":
            parts.append([])
        parts[-1].append(event)
    counts = {role: sum((counters.counts_of({"trace": x}, role) for x in parts), Counter[str]()) for role in TEAM}
    counts[ORC]["planning_failure"] = failures.failure_buckets(vars(played))["planning_failure"]
    counts[ORC]["orc_wrong_step_delegation"] = int(played.abort_reason == "orc_called_wrong_step")
    return counts
