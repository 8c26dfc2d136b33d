"""How many questions with known answers `ask` gets right, refuses, or gets wrong.

python speed/planner_accuracy.py BATCH.jsonl [--data FOLDER] [--show] [--agent AGENT] [--model MODEL] [--limit N]
    [--set NAME=VALUE]...

Each line of a batch has `question`, `data` (paths under the data folder), `expected` (a number, boolean, name or
list of names; null if the question must be refused) and `unit`, and may have `tolerance` (relative, 0.01) and
`ordered` (whether the order of a list matters).
"""

import argparse
import json
import unicodedata
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import aftermap

_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
_TOLERANCE = 0.01
_RIGHT, _REFUSED, _WRONG, _FAILED = "right", "refused though answerable", "wrong", "failed"
_SPELLINGS = {
    "km2": ("km²",),
    "m2": ("m²",),
    "mi2": ("mi²", "sq mi", "square miles"),
    "ha": ("hectare", "hectares"),
    "acre": ("acres", "ac"),
    "km": (),
    "m": ("metres",),
    "mi": ("mile", "miles"),
    "ft": ("feet",),
    "%": ("percent", "per cent"),
    "l": ("litre", "litres", "liters"),
    "m3": ("m³",),
}
_MEASURES = {spelling: unit for unit, others in _SPELLINGS.items() for spelling in (unit, *others)}


def _name(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return unicodedata.normalize("NFC", str(value)).strip().casefold()


def _same_unit(unit: str | None, expected: str | None) -> bool:
    """Measures must agree; what is counted may go by any noun."""
    return _MEASURES.get(_name(unit)) == _MEASURES.get(_name(expected))


def matches(value: Any, unit: str | None, case: Mapping[str, Any]) -> bool:
    """Whether an answer is the one a case expects. A list of one name and that name are the same answer."""
    expected = case["expected"]
    if isinstance(expected, bool) or isinstance(value, bool):
        return value is expected
    values = list(value) if isinstance(value, list | tuple) else [value]
    if isinstance(expected, str | list):
        names = [_name(each) for each in values]
        wanted = [_name(each) for each in (expected if isinstance(expected, list) else [expected])]
        return names == wanted if case.get("ordered") else sorted(names) == sorted(wanted)
    try:
        (number,) = map(float, values)  # A year may come as a name.
    except (TypeError, ValueError):
        return False
    allowed = case.get("tolerance", _TOLERANCE) * abs(expected) + 1e-9
    return abs(number - expected) <= allowed and _same_unit(unit, case.get("unit"))


def judge(answer: Any, case: Mapping[str, Any]) -> str:
    if answer.status == "refused":
        return _RIGHT if case["expected"] is None else _REFUSED
    if answer.status != "answered":
        return _FAILED
    return _RIGHT if case["expected"] is not None and matches(answer.value, answer.unit, case) else _WRONG


def _usage(record: Mapping[str, Any]) -> Counter[str]:
    """The token counts and seconds in an agent's record, or in the `usage` it holds."""
    fields = {**record, **(record.get("usage") or {})}
    spent = {name: value for name, value in fields.items() if name in ("input_tokens", "output_tokens", "seconds")}
    return Counter({name: value for name, value in spent.items() if isinstance(value, int | float)})


def _show(outcome: str, case: Mapping[str, Any], detail: str) -> None:
    expected = "a refusal" if case["expected"] is None else f"{case['expected']} {case.get('unit') or ''}"
    print(f"{outcome.upper()}: {case['question']}\n  data: {' '.join(case['data'])}\n  expected: {expected}")
    print(f"{detail}\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("batch", type=Path)
    parser.add_argument("--data", type=Path, default=_DATA, help="the folder that the batch's paths are under")
    parser.add_argument("--show", action="store_true", help="list the questions that were not right")
    parser.add_argument("--agent")
    parser.add_argument("--model")
    parser.add_argument("--limit", type=int, metavar="N", help="ask only the first N questions")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="such as max_steps=8")
    arguments = parser.parse_args()

    lines = arguments.batch.read_text(encoding="utf-8").splitlines()
    cases = [json.loads(line) for line in lines if line.strip()][: arguments.limit]
    if not cases:
        parser.error(f"no questions to ask in {arguments.batch}")
    options = {name: value for name in ("agent", "model") if (value := getattr(arguments, name))}
    if arguments.set:
        options["settings"] = dict(each.partition("=")[::2] for each in arguments.set)
    events = {
        paths: aftermap.load(*(arguments.data / path for path in paths))
        for paths in dict.fromkeys(tuple(case["data"]) for case in cases)
    }

    outcomes: Counter[str] = Counter()
    usage: Counter[str] = Counter()
    for case in cases:
        try:
            answer = aftermap.ask(case["question"], events[tuple(case["data"])], **options)
        except Exception as error:  # One crash must not lose a long run, nor pass for a refusal.
            outcome, detail = _FAILED, f"  raised: {type(error).__name__}: {error}"
        else:
            outcome = judge(answer, case)
            detail = f"  got: {answer.value} {answer.unit or ''}\n  reading: {answer.reading}\n  text: {answer.text}"
            if isinstance(record := answer.to_dict().get("agent"), Mapping):
                usage.update(_usage(record))
        outcomes[outcome] += 1
        if arguments.show and outcome != _RIGHT:
            _show(outcome, case, detail)

    print(f"{len(cases)} questions, {sum(case['expected'] is None for case in cases)} of them unanswerable")
    for outcome in (_RIGHT, _REFUSED, _WRONG, _FAILED):
        print(f"{outcome:<26}{outcomes[outcome]:>5}{outcomes[outcome] / len(cases):>8.1%}")
    for name, total in sorted(usage.items()):
        print(f"{name.replace('_', ' ')}: {total:,.0f} in all, {total / len(cases):,.1f} a question")


if __name__ == "__main__":
    main()
