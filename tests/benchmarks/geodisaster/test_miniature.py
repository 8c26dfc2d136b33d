"""The miniature release, and the audit that it passes until it is spoiled."""

import json
import shutil
from collections import Counter, defaultdict

import pytest

from aftermap.benchmarks.geodisaster.installing.audit import audit
from aftermap.benchmarks.geodisaster.installing.preparing import Choices, prepare
from aftermap.benchmarks.geodisaster.release import INPUTS, POLICY, find_release
from aftermap.benchmarks.geodisaster.scope import entries_in

CORE, EPISODES = "core/geodisaster_2921_source_with_splits.jsonl", "multi_agent/test_conversations.jsonl"


def test_the_miniature_is_sound_and_no_file_is_in_both_splits(miniature):
    found = prepare(miniature, Choices(verify_only=True))
    assert (found["status"], found["audit"]["types"], found["audit"]["faults"]) == ("ready", 43, [])
    assert ["miniature" in warning for warning in found["warnings"]] == [True]
    splits, weights = defaultdict(set), Counter()
    for record in find_release(miniature).core_records():
        weights[record["trajectory_content_group_id"]] += record["training_weight"]
        for entry in entries_in(record["initial_artifacts"]):
            splits[entry.path].add(record["split"])
    assert set(map(frozenset, splits.values())) == {frozenset({"train"}), frozenset({"test"})}
    assert list(weights.values()) == pytest.approx([1] * len(weights))


# The file, the place in its first row, the value put there, and the fault.
SPOILS = [
    (CORE, ("gt_chain", 0, "args", "colour"), 1, "colour is not one of its arguments"),
    (CORE, ("expected_final_answer",), 3, "breaks its schema"),
    (CORE, ("initial_artifacts", "x_1"), {"paths": {"path": "source_assets/no", "exists": True}}, "which is missing"),
    (INPUTS, ("gt_chain",), [], "line 1 holds gold"),
    (INPUTS, ("id",), "routing/other/x", "holds what is no test task"),
    (EPISODES, ("resolved_final_answer",), 4, "is not the gold answer"),
    (EPISODES, ("executions", 0, "agent"), "PA", "agent_mismatch:s1"),
    (EPISODES, ("executions", 0, "turns", -1, "action", "status"), "CONTRACT_FAILURE", "contract_failure:s1"),
    (EPISODES, ("executions", 1, "turns"), [], "missing_taskcomplete:s2"),
    (EPISODES, ("plan", "steps", 1, "id"), "s9", "missing_plan_step:s2"),
    (EPISODES, ("final_split",), "train", "its split differs"),
    ("multi_agent/sft_train/ga_train.jsonl", ("role",), "VRA", "ga_train.jsonl, line 1: wrong_owner:VRA:ReadData"),
    ("single_agent/train_conversations.jsonl", ("resolved_answer_sha256",), "0", "its answer hash differs"),
    ("single_agent/test_turns.jsonl", ("final_answer_ref",), "answer_2", "invalid_terminal_answer_ref"),
    ("single_agent/train_turns.jsonl", ("messages",), 1, "not in the released form"),
]


def test_the_audit_names_each_kind_of_fault(miniature, tmp_path):
    release = find_release(shutil.copytree(miniature, tmp_path / "release"))
    for name, (*steps, last), value, _ in SPOILS:
        first, rest = (release.data / name).read_text().split("\n", 1)
        place = row = json.loads(first)
        for step in steps:
            place = place[step]
        place[last] = value
        (release.data / name).write_text(f"{json.dumps(row)}\n{rest}")
    (release.data / POLICY).write_text('{"numeric": {"absolute_tolerance": 0.01}}')
    faults = "\n".join(audit(release).faults)
    wanted = [*(fault for *_, fault in SPOILS), "absolute_tolerance is 0.01", "execution_order_mismatch"]
    assert [fault for fault in wanted if fault not in faults] == []
