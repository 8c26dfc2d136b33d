"""The strict scorer: one rule for every question type, with no partial credit."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice
from typing import Any

from aftermap.core.display import is_number

POLICY = "geodisaster_structured_answer_v2"
ABSOLUTE_TOLERANCE = 1e-6
RELATIVE_TOLERANCE = 0.0
UNREADABLE: Any = object()

_MOST_DIFFERENCES = 100
_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)

Difference = dict[str, Any]


def read_answer(answer: Any) -> Any:
    """The JSON value, or UNREADABLE. A top-level string is JSON text."""
    try:
        if isinstance(answer, str):
            fenced = _FENCE.fullmatch(answer.strip())
            answer = json.loads((fenced[1] if fenced else answer).strip())
        return answer if _is_json(answer) else UNREADABLE
    except (ValueError, RecursionError):
        return UNREADABLE


def differences(expected: Any, predicted: Any) -> list[Difference]:
    """Each `{pointer, kind, expected?, predicted?}`; empty exactly when the answer is correct."""
    gold, answer = read_answer(expected), read_answer(predicted)
    if gold is UNREADABLE:
        return [{"pointer": "", "kind": "invalid_expected_json"}]
    if answer is UNREADABLE:
        return [{"pointer": "", "kind": "invalid_predicted_json"}]
    found = list(islice(_compare(gold, answer, ""), _MOST_DIFFERENCES))
    return [*found, {"pointer": "", "kind": "diff_truncated"}] if len(found) == _MOST_DIFFERENCES else found


def is_correct(expected: Any, predicted: Any) -> bool:
    return not differences(expected, predicted)


def score_answer(expected: Any, predicted: Any) -> dict[str, Any]:
    """The published result. Its similarities never affect the verdict."""
    gold, answer, correct = read_answer(expected), read_answer(predicted), is_correct(expected, predicted)
    gold_text, text = _text(gold, expected), _text(answer, predicted)
    f1, ratio = _token_f1(gold_text, text), SequenceMatcher(None, gold_text, text).ratio() if text else 0.0
    return {
        **dict.fromkeys(("correct", "structured_match", "numeric_match"), correct),
        "answer_acc": float(correct),
        "valid_json": answer is not UNREADABLE,
        "exact_match": answer is not UNREADABLE and gold == answer,
        "numeric_subset_match": False,
        "token_f1": f1,
        "sequence_ratio": ratio,
        "answer_similarity": max(f1, ratio),
        "scoring_policy": POLICY,
        "absolute_tolerance": ABSOLUTE_TOLERANCE,
        "relative_tolerance": RELATIVE_TOLERANCE,
    }


def are_close(one: float, other: float) -> bool:
    try:
        return abs(float(one) - float(other)) <= ABSOLUTE_TOLERANCE
    except OverflowError:
        return one == other


def _is_json(value: Any) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_json(item) for key, item in value.items())
    if isinstance(value, list):
        return all(map(_is_json, value))
    return math.isfinite(value) if isinstance(value, float) else value is None or isinstance(value, int | str)


def _compare(gold: Any, answer: Any, pointer: str) -> Iterator[Difference]:
    def differs(kind: str) -> Difference:
        return {"pointer": pointer, "kind": kind, "expected": gold, "predicted": answer}

    if gold is None or isinstance(gold, bool):
        if answer is not gold:
            yield differs("value_mismatch")
    elif is_number(gold) and is_number(answer):
        if not are_close(gold, answer):
            yield differs("numeric_mismatch")
    elif isinstance(gold, str) and isinstance(answer, str):
        if gold != answer:
            yield differs("value_mismatch")
    elif isinstance(gold, list) and isinstance(answer, list):
        if len(gold) != len(answer):
            yield differs("array_length_mismatch") | {"expected": len(gold), "predicted": len(answer)}
        for index, (wanted, given) in enumerate(zip(gold, answer, strict=False)):
            yield from _compare(wanted, given, f"{pointer}/{index}")
    elif isinstance(gold, dict) and isinstance(answer, dict):
        for key in sorted(gold.keys() - answer.keys()):
            yield {"pointer": _below(pointer, key), "kind": "missing_key", "expected": gold[key]}
        for key in sorted(answer.keys() - gold.keys()):
            yield {"pointer": _below(pointer, key), "kind": "extra_key", "predicted": answer[key]}
        for key in sorted(gold.keys() & answer.keys()):
            yield from _compare(gold[key], answer[key], _below(pointer, key))
    else:
        yield differs("type_mismatch")


def _below(pointer: str, key: str) -> str:
    return f"{pointer}/{key.replace('~', '~0').replace('/', '~1')}"


def _text(value: Any, raw: Any) -> str:
    return (str(raw) if value is UNREADABLE else json.dumps(value, sort_keys=True, ensure_ascii=False)).lower()


def _token_f1(gold: str, answer: str) -> float:
    wanted, given = (Counter(re.findall("[a-z0-9]+", text)) for text in (gold, answer))
    return 2 * (wanted & given).total() / (wanted.total() + given.total()) if wanted and given else 0.0
