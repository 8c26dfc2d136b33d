"""A released record, split into what an agent may see and the gold that it may not."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from aftermap.core.errors import InputError

_FAMILY_OF_SOURCE = {
    "deforestation_data": "deforestation",
    "data/multi_hazard": "multi_hazard",
    "geodisaster": "xbd_damage",
    "ourdata/final_routing_subset_v1": "routing",
    "ourdata/sen1_hand_final_hidden_eval_5q": "sen1_flood",
}
SOURCE_OF_FAMILY = {family: source for source, family in _FAMILY_OF_SOURCE.items()}
_SCHEMA_LINE = "ANSWER SCHEMA"


@dataclass(frozen=True)
class Identity:
    id: str
    family: str
    # Of a multi-hazard task.
    domain: str | None
    sample_id: str
    question_type: str

    @property
    def logical_type(self) -> str:
        return "/".join(filter(None, (self.family, self.domain, self.question_type)))


@dataclass(frozen=True)
class Task(Identity):
    """Nothing here comes from `gt_chain` or `expected_final_answer`."""

    question: str
    answer_schema: Mapping[str, Any] | None
    # The input cards as released, by handle.
    cards: Mapping[str, Mapping[str, Any]]


def identity_of(record: Mapping[str, Any]) -> Identity:
    name = record.get("dataset_id") or record.get("id")
    if not isinstance(name, str) or not name:
        raise InputError("A record has no `id`.")
    parts = name.split("/")
    family = _FAMILY_OF_SOURCE.get(str(record.get("source")), parts[0])
    domain = parts[1] if family == "multi_hazard" and len(parts) > 3 else None
    sample = record.get("sample_id") or (parts[-2] if len(parts) > 2 else "")
    return Identity(name, family, domain, str(sample), str(record.get("question_type") or parts[-1]))


def task_of(record: Mapping[str, Any], schemas: Mapping[str, Any] | None = None) -> Task:
    """`schemas` are by logical type, for a record that has none of its own."""
    identity, question, cards = identity_of(record), record.get("question"), record.get("initial_artifacts")
    if not isinstance(cards, dict) or not isinstance(question, dict | str):
        raise InputError(f"Record {identity.id}: it needs `question` and `initial_artifacts`.")
    if isinstance(question, dict):
        text, schema = question.get("text", ""), question.get("answer_schema") or record.get("answer_schema")
    else:
        text = record.get("raw_question") or question.partition(_SCHEMA_LINE)[0].strip()
        schema = record.get("answer_schema") or _schema_in(question)
    schema = schema or (schemas or {}).get(identity.logical_type)
    return Task(**vars(identity), question=str(text), answer_schema=schema, cards=cards)


def _schema_in(question: str) -> Any:
    after = question.partition(_SCHEMA_LINE)[2]
    try:
        return json.JSONDecoder().raw_decode(after[after.index("{") :])[0]
    except ValueError:
        return None
