"""The score of each field of an answer."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

from aftermap.benchmarks.dora.scoring import points, polygons
from aftermap.benchmarks.dora.scoring.attempts import Attempt
from aftermap.benchmarks.dora.scoring.comparing import Rules, canonical, canonical_key, is_small, normalised, number
from aftermap.benchmarks.dora.tasks import Task


def field_scores(task: Task, attempt: Attempt, rules: Rules, folders: polygons.Folders) -> dict[str, float]:
    """A strict score only takes credit away: a field must pass the published rule too."""
    judge = _Judge(rules, folders, points.radius_m(task.question.sample), attempt, task.gold.answer)
    spec = {name: str(kind) for name, kind in task.question.eval_spec.items()}
    scores = judge.scores(spec)
    if not rules.strict:
        return scores
    # A refusal is all nulls, and knows nothing of the one field whose gold happens to be null.
    if _all_null(attempt.answer, spec) and not _all_null(task.gold.answer, spec):
        return dict.fromkeys(scores, 0.0)
    published = replace(judge, rules=replace(rules, strict=False)).scores(spec)
    return {name: min(score, published[name]) for name, score in scores.items()}


def _all_null(answer: Mapping[str, Any], spec: Mapping[str, str]) -> bool:
    return all(answer.get(name) is None for name, kind in spec.items() if kind != "ignore")


@dataclass(frozen=True)
class _Judge:
    rules: Rules
    folders: polygons.Folders
    radius_m: float
    attempt: Attempt
    gold: Mapping[str, Any]

    def scores(self, spec: Mapping[str, str]) -> dict[str, float]:
        answer, scores = self.attempt.answer, {}
        for name, kind in spec.items():
            if kind != "ignore" and not points.is_half(name, kind):
                scores[name] = self._counts(name) and self._score(name, kind, answer.get(name), self.gold.get(name))
        for name, (kind, halves) in points.split_points(spec).items():
            # As published, a missing coordinate is 0.
            p, g = (points.point_in([side.get(half, 0) for half in halves], kind) for side in (answer, self.gold))
            scores[name] = all(map(self._counts, halves)) and points.are_near(p, g, kind, self.radius_m)
        return {name: float(score) for name, score in scores.items()}

    def _counts(self, name: str) -> bool:
        """Strictly, silence and crashes earn nothing, and null is right only where the gold is null."""
        if not self.rules.strict or self.attempt.is_gold:
            return True
        answer = self.attempt.answer
        return not self.attempt.failed and name in answer and (answer[name] is not None or self.gold.get(name) is None)

    def _score(self, name: str, kind: str, p: Any, g: Any) -> float:
        match kind:
            case "scalar_continuous" if _names_ratio(name):
                return self._ratio(p, g)
            case "ratio_pct":
                return self._ratio(p, g)
            case "scalar_count" | "scalar_continuous":
                return self._scalar(p, g, points.GEOGRAPHIC if points.names_degrees(name) else None)
            case "set_f1":
                return self._set_f1(p, g)
            case "scalar_dict":
                return self._dictionary(p, g)
            case "ranking_kendall":
                return self._ranking(p, g)
            case "polygon_iou" if self.rules.strict:
                return polygons.overlaps_strictly(str(p), str(g), self.folders, self.attempt)
            case "polygon_iou":
                return polygons.overlaps(str(p), str(g), self.folders)
            case points.GEOGRAPHIC | points.PIXEL:
                given, expected = points.point_in(p, kind), points.point_in(g, kind)
                if given and expected:
                    return points.are_near(given, expected, kind, self.radius_m)
                return self._scalar(p, g, kind)
            case _:
                return canonical(p) == canonical(g)

    def _scalar(self, p: Any, g: Any, coordinate: str | None) -> bool:
        x, y = number(p), number(g)
        if not (self.rules.strict and coordinate) or x is None or y is None:
            return self.rules.close(p, g)
        if coordinate == points.PIXEL:
            return abs(x - y) <= points.RADIUS_PX
        return points.degrees_are_near(x, y, self.radius_m)

    def _ratio(self, p: Any, g: Any) -> bool:
        x, y = (number(each.strip().rstrip("%") if isinstance(each, str) else each) for each in (p, g))
        if x is None or y is None:
            return self.rules.close(p, g, absolute=False)
        return self.rules.close_in_either_scale(x, y, absolute=False)

    def _set_f1(self, p: Any, g: Any) -> float:
        given, expected = _members(p), _members(g)
        if not given and not expected:
            return not self.rules.strict or isinstance(p, list | str) or p == g
        return 2 * len(given & expected) / (len(given) + len(expected))

    def _dictionary(self, p: Any, g: Any) -> float:
        if not (isinstance(p, dict) and isinstance(g, dict)):
            return 0.0
        given, expected = ({canonical_key(key): value for key, value in each.items()} for each in (p, g))
        if not expected:
            return not (self.rules.strict and given)
        return sum(key in given and self._entry(key, given[key], expected[key]) for key in expected) / len(expected)

    def _entry(self, key: str, p: Any, g: Any) -> bool:
        reads_keys = self.rules.strict or self.rules.version != "1.0"
        if reads_keys and (key == "id" or key.endswith(("_id", "osmid"))):
            return canonical(p) == canonical(g)
        x, y = number(p), number(g)
        if x is None or y is None:
            return p == g
        if reads_keys and points.names_degrees(key):
            return points.degrees_are_near(x, y, self.radius_m)
        return self.rules.close_in_either_scale(x, y, absolute=not is_small(y))

    def _ranking(self, p: Any, g: Any) -> float:
        if not (isinstance(p, list) and isinstance(g, list)):
            return 0.0
        given, expected = ({_hashable(item): at for at, item in enumerate(each)} for each in (p, g))
        if self.rules.strict:
            # Every pair counts, so one with a missing or an extra item is out of order.
            common, everything = [item for item in expected if item in given], len(given | expected)
        else:
            common = [item for item in map(_hashable, g) if item in given]
            everything = len(common)
        if everything < 2:
            return given.keys() == expected.keys()
        agreeing = sum((given[a] - given[b]) * (expected[a] - expected[b]) > 0 for a, b in combinations(common, 2))
        return agreeing / (everything * (everything - 1) / 2)


def _names_ratio(name: str) -> bool:
    name = name.lower()
    inside = any(part in name for part in ("percentage", "_pct", "_ratio", "_share"))
    return inside or name.endswith(("pct", "ratio", "share"))


def _members(value: Any) -> set[str]:
    if isinstance(value, str):
        value = [piece for piece in value.split(",") if piece.strip()]
    return set(map(normalised, value)) if isinstance(value, list) else set()


def _hashable(item: Any) -> Hashable:
    """Lists and objects, on which the published evaluator stops, are compared whole."""
    if isinstance(item, dict):
        return frozenset((key, _hashable(value)) for key, value in item.items())
    return tuple(map(_hashable, item)) if isinstance(item, list) else item
