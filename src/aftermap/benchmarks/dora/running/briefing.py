"""What an agent is told of a task. Of the gold, only IF mode's tool names get this far."""

import json
import string
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.resources import files
from typing import Any

from aftermap.benchmarks.adapting import alias
from aftermap.benchmarks.dora.tasks import Gold, Question

# The task files give the codes of the labelled masks, which the road model does not use.
_LABELLED_ROADS, _PREDICTED_ROADS = {"10", "11", "12"}, {"1": "intact", "2": "flooded", "3": "blocked"}
_DATA_TYPES = {
    "scalar_count": "integer",
    "scalar_continuous": "float",
    "scalar_numeric": "float",
    "exact_match": "string",
    "text_bleu": "string",
    "scalar_dict": "object of string to number",
    "set_f1": "list of strings",
    "ranking_kendall": "ranked list of strings",
    "polygon_iou": "path of a GeoJSON file",
    "point_pixel": "integer pixel coordinate",
    "point_haversine": "float, in degrees",
}
PERCENT_ENDINGS, FRACTION_ENDINGS = ("_pct", "_percent", "_percentage"), ("_ratio", "_share", "_fraction")


class _Prompt(string.Template):
    delimiter = "%"


def hinted_tools(gold: Gold) -> tuple[str, ...]:
    """In order, wrappers included."""
    return tuple(filter(None, map(_name_of, gold.trajectory or gold.plan)))


def named_tools(gold: Gold, known: Iterable[str]) -> tuple[str, ...]:
    """Those of `known` that any step names, at any depth. In the order of `known`, which tells nothing."""
    named = {alias(name) for name in _names_in([*gold.trajectory, *gold.plan])}
    return tuple(name for name in known if alias(name) in named)


def published_prompt(question: Question, hint: Sequence[str]) -> str:
    fields = "\n".join(f"- {name}: {text}" for name, text in _described_fields(question).items())
    hinted = f"\n{_hint(hint)}\n" if hint else ""
    return _prompt("published", hint=hinted, question=question.text, data=_data(question, 2), fields=fields)


def dialect_notes(question: Question, hint: Sequence[str]) -> str:
    return f"{_prompt('dialect', hint=_hint(hint) if hint else '', data=_data(question, None))}\n{_prompt('fields')}"


def native_notes() -> str:
    return f"{_prompt('native')}\n{_prompt('fields')}"


def answer_schema(question: Question) -> dict[str, Any] | None:
    """No field is required, since each is scored by itself. Types are not held either: values are shaped afterwards."""
    properties = {name: {"description": text} for name, text in _described_fields(question).items()}
    return {"type": "object", "properties": properties, "additionalProperties": False} if properties else None


def asked_fields(question: Question) -> dict[str, str]:
    return {name: kind for name, kind in question.eval_spec.items() if kind != "ignore"}


def _described_fields(question: Question) -> dict[str, str]:
    notes = question.answer_format
    return {
        name: _data_type(name, str(kind)) + (f". {notes[name]}" if notes.get(name) else "")
        for name, kind in asked_fields(question).items()
    }


def _data_type(name: str, kind: str) -> str:
    if kind != "ratio_pct":
        return _DATA_TYPES.get(kind, kind)
    if name.lower().endswith(PERCENT_ENDINGS):
        return "float, from 0 to 100"
    if name.lower().endswith(FRACTION_ENDINGS):
        return "float, from 0 to 1"
    return "float, as a percentage from 0 to 100 or a fraction from 0 to 1"


def _data(question: Question, indent: int | None) -> str:
    sample, note = dict(question.sample), ""
    classes = sample.get("classes")
    if isinstance(classes, dict) and isinstance(roads := classes.get("roads"), dict) and set(roads) == _LABELLED_ROADS:
        sample["classes"], note = classes | {"roads": _PREDICTED_ROADS}, f"\n{_prompt('roads')}"
    return json.dumps(sample, indent=indent, ensure_ascii=False) + note


def _hint(names: Sequence[str]) -> str:
    return _prompt("hint", tools="\n".join(f"{number}. {alias(name)}" for number, name in enumerate(names, start=1)))


def _name_of(step: Any) -> str:
    """Without the list in brackets, which may hold the arguments."""
    given = step.get("call") or step.get("name") if isinstance(step, Mapping) else None
    return given.partition("(")[0].strip() if isinstance(given, str) else ""


def _names_in(steps: Any) -> Iterator[str]:
    for step in steps if isinstance(steps, list) else ():
        if isinstance(step, Mapping):
            yield _name_of(step)
            for holder in (step, step.get("args"), step.get("inputs")):
                yield from _names_in(holder.get("calls") if isinstance(holder, Mapping) else None)


def _prompt(name: str, **values: str) -> str:
    text = (files("aftermap.benchmarks.dora.running") / "prompts" / f"{name}.md").read_text(encoding="utf-8")
    return _Prompt(text.strip()).substitute(values)
