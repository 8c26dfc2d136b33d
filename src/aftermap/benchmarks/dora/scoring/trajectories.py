"""The five metrics that compare a run's tool calls with the gold ones."""

import math
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from aftermap.benchmarks.dora.scoring.attempts import json_object
from aftermap.benchmarks.dora.scoring.comparing import Rules, normalised, number
from aftermap.benchmarks.subsequences import common_subsequence

METRICS = ("t_any", "t_ord", "t_em", "par_acc", "eff")
_WRAPPERS = ("tool.loop", "tool.reduce")
_REFERENCE = re.compile(r"<\w+>\s+from\s+trajectory\[\d+\]\.obs")
_HASH = re.compile(r"_[0-9a-f]{6,10}(?=_|$)")


@dataclass(frozen=True)
class _Step:
    name: str
    arguments: dict[str, Any]
    observation: Any


def trajectory_metrics(predicted: list[Any], gold: list[Any], rules: Rules) -> dict[str, float]:
    given, expected = _steps(predicted), _steps(gold)
    if not expected:
        return dict.fromkeys(METRICS, float(not given))
    p, g = [step.name for step in given], [step.name for step in expected]
    pairs = list(zip(given, expected, strict=False))
    # Strict credit needs the published rule's consent too.
    matchers = [_Matcher.of(given, expected, rules, strict) for strict in {False, rules.strict}]
    credits = (min(each.credit(a, b) for each in matchers) for a, b in pairs if a.name == b.name)
    return {
        "t_any": len(set(g) & set(p)) / len(set(g)),
        "t_ord": common_subsequence(p, g) / len(g),
        "t_em": next((at for at, (a, b) in enumerate(pairs) if a.name != b.name), len(pairs)) / len(g),
        "par_acc": sum(credits) / len(g),
        # Strictly, stopping short is no more efficient than running long.
        "eff": (min(len(g), len(p)) if rules.strict else len(g)) / max(len(g), len(p)),
    }


def _steps(trajectory: list[Any]) -> list[_Step]:
    steps = []
    for step in trajectory:
        if isinstance(step, dict) and step.get("call"):
            name = str(step["call"]).partition("(")[0].strip()
            name = name if "." in name else name.replace("_", ".", 1)
            if name not in _WRAPPERS:
                steps.append(_Step(name, step["args"] if isinstance(step.get("args"), dict) else {}, step.get("obs")))
    return steps


@dataclass(frozen=True)
class _Matcher:
    given: list[_Step]
    expected: list[_Step]
    rules: Rules
    strict: bool
    # The position of the step that made each path, in either trajectory.
    given_by: dict[str, int]
    expected_by: dict[str, int]

    @classmethod
    def of(cls, given: list[_Step], expected: list[_Step], rules: Rules, strict: bool) -> "_Matcher":
        return cls(given, expected, rules, strict, _producers(given, strict), _producers(expected, strict))

    def credit(self, given: _Step, expected: _Step) -> float:
        p, g = given.arguments, expected.arguments
        return sum(name in p and self._matches(p[name], g[name]) for name in g) / len(g) if g else 1.0

    def _matches(self, p: Any, g: Any) -> bool:
        if isinstance(g, bool):
            return p == g
        if isinstance(g, int | float):
            return self._numbers_match(number(p), g)
        if isinstance(g, list):
            return isinstance(p, list) and len(p) == len(g) and all(map(self._matches, p, g))
        if isinstance(g, dict):
            return isinstance(p, dict) and p.keys() == g.keys() and all(self._matches(p[key], g[key]) for key in g)
        if g is None:
            return str(p) == "None"
        if _REFERENCE.fullmatch(g):
            return p is not None
        if normalised(p) == normalised(g):
            return True
        return (_is_path(g) or _is_path(str(p))) and self._paths_match(str(p), g)

    def _numbers_match(self, p: float | None, g: float) -> bool:
        if p is None:
            return False
        if math.isnan(p) and math.isnan(g):
            return True
        if self.strict:
            return math.isclose(p, g, rel_tol=1e-6)
        return abs(p - g) <= self.rules.tau_a + self.rules.tau_r * abs(g)

    def _paths_match(self, p: str, g: str) -> bool:
        made_p, made_g = self.given_by.get(p), self.expected_by.get(g)
        if made_p is None and made_g is None and self.strict:
            return _is_same_input(p, g)
        if made_p == made_g:
            return True
        if (made_p is None or made_g is None) and not self.strict:
            at = made_p or made_g or 0
            if at < min(len(self.given), len(self.expected)) and self.given[at].name == self.expected[at].name:
                return True
        name_p, name_g = (re.split(r"[/\\]", path)[-1] for path in (p, g))
        return bool(name_p and name_g) and _without_hashes(name_p) == _without_hashes(name_g)


def _is_path(text: str) -> bool:
    has_folder_and_suffix = re.search(r"[/\\]", text) and re.search(r"\.\w{1,6}$", text)
    return len(text) >= 4 and bool(has_folder_and_suffix or text.startswith(("/", "C:", "D:", "./", "../", "~")))


def _producers(steps: list[_Step], strict: bool) -> dict[str, int]:
    """As published, a step that echoes its input counts as that file's maker. Strictly it does not."""
    producers = {}
    for at, step in enumerate(steps):
        written = [value for name, value in step.arguments.items() if name.startswith("output")]
        read = [value for name, value in step.arguments.items() if strict and not name.startswith("out")]
        for value in (*written, *(value for result in _results(step.observation) for value in result.values())):
            if isinstance(value, str) and _is_path(value) and value not in read:
                producers[value] = at
    return producers


def _results(observation: Any) -> Iterator[dict[str, Any]]:
    for result in observation if isinstance(observation, list) else [observation]:
        if isinstance(result, dict) and result.get("text"):
            result = json_object(result["text"])
        elif isinstance(result, str):
            result = json_object(result)
        if isinstance(result, dict):
            yield result


def _without_hashes(name: str) -> str:
    stem, suffix = posixpath.splitext(name)
    return _HASH.sub("", stem) + suffix


def _is_same_input(first: str, second: str) -> bool:
    """Releases lie in different places, so only what follows `images/` is compared."""
    a, b = ("/" + f"/{path}".replace("\\", "/").rpartition("/images/")[2].lstrip("/") for path in (first, second))
    return a.endswith(b) or b.endswith(a)
