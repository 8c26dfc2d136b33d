"""Core records and evaluation inputs, made from the families' samples."""

from collections import Counter
from collections.abc import Sequence

from aftermap.benchmarks.geodisaster.miniature.samples import SampleTask
from aftermap.benchmarks.geodisaster.records import identity_of
from aftermap.benchmarks.geodisaster.release import ASSETS, Record
from aftermap.benchmarks.geodisaster.scope import entries_in
from aftermap.core.files import hash_json

_QUESTION = {"handle": "question_1", "type": "question", "description": "The question and the form of its answer."}
_CLOSING = {"tool": "TaskComplete", "args": {"status": "TASK_COMPLETE", "summary": "The evidence gives the answer."}}
_PUBLIC = ("id", "sample_id", "question_type", "split", "question", "initial_artifacts", "available_initial_handles")


def core_records(samples: Sequence[SampleTask]) -> list[Record]:
    """A group goes to the test split if it brings a type that the split lacks, so the split has every type."""
    copies = Counter(map(_trajectory, samples))
    records: list[Record] = []
    tested: set[str] = set()
    for group in _groups(samples):
        types = {identity_of({"id": sample.id}).logical_type for sample in group}
        split = "train" if types <= tested else "test"
        tested |= types
        name = hash_json([sample.id for sample in group])[:16]
        records += (_record(sample, split, name, 1 / copies[_trajectory(sample)]) for sample in group)
    return records


def evaluation_input(record: Record) -> Record:
    return {key: record[key] for key in _PUBLIC}


def _trajectory(sample: SampleTask) -> str:
    return hash_json([sample.question, sample.chain, sample.expected])


def _groups(samples: Sequence[SampleTask]) -> list[list[SampleTask]]:
    """Samples that share a source, a declared file or a trajectory stay together."""
    groups: list[tuple[set[str], list[int]]] = []
    for position, sample in enumerate(samples):
        ties = {sample.id.rpartition("/")[0], _trajectory(sample), *(x.path for x in entries_in(sample.cards))}
        members = [position]
        for group in [group for group in groups if group[0] & ties]:
            groups.remove(group)
            ties, members = ties | group[0], members + group[1]
        groups.append((ties, sorted(members)))
    return [[samples[x] for x in members] for members in sorted(members for _, members in groups)]


def _record(sample: SampleTask, split: str, group: str, weight: float) -> Record:
    identity = identity_of({"id": sample.id})
    name = f"{identity.question_type}.json"
    path = f"{ASSETS}/{sample.id.rpartition('/')[0]}/questions/{name}"
    cards = {"question_1": _QUESTION, **sample.cards}
    return {
        "id": sample.id,
        "sample_id": identity.sample_id,
        "question_type": identity.question_type,
        "question": {
            "handle": "question_1",
            "text": sample.question,
            "question_path": {"path": path, "label": name, "exists": True, "optional": False},
            "answer_schema": sample.answer_schema,
        },
        "initial_artifacts": cards,
        "available_initial_handles": sorted(cards),
        "gt_chain": [*sample.chain, _CLOSING],
        "expected_final_answer": sample.expected,
        "split": split,
        "split_seed": "aftermap_miniature",
        "split_group_id": group,
        "trajectory_content_group_id": _trajectory(sample)[:16],
        "training_weight": weight,
        "training_weight_contract": "inverse_complete_trajectory_multiplicity_v1",
    }
