"""Scoring a file of predictions against a file of reference records."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from aftermap.benchmarks.geodisaster.records import identity_of
from aftermap.benchmarks.geodisaster.release import Record, read_lines
from aftermap.benchmarks.geodisaster.scoring import comparing, counters, failures, judging, sequences, traces
from aftermap.benchmarks.geodisaster.signatures import OWNERS
from aftermap.benchmarks.intervals import LEVEL, mean_interval
from aftermap.core.errors import InputError
from aftermap.core.text import counted, listing
from aftermap.llm.model import Model

# Each figure, and the key of a task's row that it is the mean of.
_COLUMNS = {"correct_rate": "correct"} | {name: name for name in sequences.COVERAGE}


def score_files(
    reference: Path,
    predictions: Path,
    judge: Model | None = None,
    seed: int = 0,
    tell: Callable[[str], None] = lambda _: None,
) -> dict[str, Any]:
    """Every reference record counts, so a missing prediction is wrong."""
    gold = _read_reference(reference)
    episodes, warnings = _read_predictions(predictions, gold)
    rows = [score_episode(record, episodes.get(name)) for name, record in gold.items()]
    document = {
        "format": 1,
        "scoring_policy": comparing.POLICY,
        **_figures(rows, seed),
        "missing_predictions": len(gold) - len(episodes),
        "interval_level": LEVEL,
        "by_family": _figures_by("family", rows, seed),
        "by_type": _figures_by("type", rows, seed),
        "sequence_metrics": sequences.means([row["sequence_metrics"] for row in rows]),
        **_from_traces(rows, episodes),
    }
    if judge:
        for at, row in enumerate(rows, 1):
            if row["predicted"]:
                tell(f"Judging {at} of {len(rows)}: {row['id']}")
                row["judged"] = judging.judge_episode(judge, gold[row["id"]], episodes[row["id"]], row)
        document["judged"] = judging.judged_summary(judge.name, rows)
        if errors := [row["judged"]["error"] for row in rows if "error" in row.get("judged", ())]:
            warnings.append(f"The judged figures leave out {counted(len(errors), 'task')}. The first: {errors[0]}")
    if unreadable := [x for x, y in gold.items() if not comparing.is_correct(*[y["expected_final_answer"]] * 2)]:
        warnings.append(f"{reference}: the gold is not JSON, so nothing can match it: {listing(unreadable, limit=3)}.")
    return document | {"results": rows, "warnings": warnings}


def score_episode(reference: Record, episode: traces.Episode | None) -> dict[str, Any]:
    """One task's row. `episode` is None where there is no prediction."""
    identity, expected, chain = identity_of(reference), reference["expected_final_answer"], reference["gt_chain"]
    predicted, episode = episode is not None, episode or {}
    calls = episode.get("calls") or [{"tool": x.tool, "args": x.args} for x in traces.traced_calls(episode)]
    answer = traces.answer_of(episode)
    row = {
        "id": identity.id,
        "family": identity.family,
        "type": identity.logical_type,
        "sample": identity.sample_id,
        "predicted": predicted,
        **comparing.score_answer(expected, answer),
        "differences": comparing.differences(expected, answer),
        **(sequences.coverage(chain, calls) if predicted else dict.fromkeys(sequences.COVERAGE, 0)),
        "sequence_metrics": sequences.sequence_metrics(chain, calls),
    }
    if traces.has_trace(episode):
        row |= {
            "status": episode.get("status"),
            "failure_category": failures.category_of(episode, correct=row["correct"]),
        }
    if traces.is_multi_agent(episode):
        gold_roles = [
            str(role) for role, _ in groupby(OWNERS.get(call["tool"]) for call in sequences.tool_calls(chain))
        ]
        row |= {
            "counters": counters.rates_of(counters.counts_of(episode)),
            "failure_buckets": failures.failure_buckets(episode, chain, expected),
            "plan_metrics": sequences.plan_metrics(
                gold_roles, [str(x.get("agent")) for x in traces.final_plan(episode)]
            ),
        }
    return row


def _figures(rows: Sequence[Record], seed: int) -> dict[str, Any]:
    # The questions on one sample share its files, so they are resampled together.
    samples = [(row["family"], row["sample"] or row["id"]) for row in rows]
    figures, intervals = {}, {}
    for name, column in _COLUMNS.items():
        values = [float(row[column]) for row in rows]
        interval = mean_interval(values, groups=samples, seed=seed)
        figures[name], intervals[name] = sum(values) / len(values), {"low": interval.low, "high": interval.high}
    return {"tasks": len(rows), **figures, "intervals": intervals}


def _figures_by(key: str, rows: Sequence[Record], seed: int) -> dict[str, Any]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[key]].append(row)
    return {name: _figures(groups[name], seed) for name in sorted(groups)}


def _from_traces(rows: Sequence[Record], episodes: dict[str, Record]) -> dict[str, Any]:
    traced, teams = ([row for row in rows if key in row] for key in ("failure_category", "failure_buckets"))
    found: dict[str, Any] = {}
    if traced:
        found["statuses"] = dict(Counter(str(row["status"]) for row in traced))
        found["failure_categories"] = dict(Counter(row["failure_category"] for row in traced))
    if teams:

        def rates(role: str | None) -> dict[str, Any]:
            counts: Counter[str] = sum((counters.counts_of(episodes[row["id"]], role) for row in teams), Counter())
            return counters.rates_of(counts, role) | {"counts": dict(counts)}

        totals = {name: sum(row["failure_buckets"][name] for row in teams) for name in teams[0]["failure_buckets"]}
        found["runner_counters"] = rates(None) | {"by_role": {x: rates(x) for x in ("ORC", *traces.SPECIALISTS)}}
        found["failure_buckets"] = totals | {f"{name}_rate": total / len(teams) for name, total in totals.items()}
        found["plan_metrics"] = sequences.means([row["plan_metrics"] for row in teams])
    return found


def _read_reference(file: Path) -> dict[str, Record]:
    gold: dict[str, Record] = {}
    for where, name, record in _identified(file):
        if lacking := [f"`{key}`" for key in ("expected_final_answer", "gt_chain") if key not in record]:
            raise InputError(f"{where}: has no {listing(lacking, joiner='or')}. --reference takes core records.")
        _check_calls(record["gt_chain"], f"{where}: `gt_chain`")
        if gold.setdefault(name, record) is not record:
            raise InputError(f"{where}: {name} is there twice.")
    if not gold:
        raise InputError(f"{file}: holds no records.")
    return gold


def _read_predictions(file: Path, gold: dict[str, Record]) -> tuple[dict[str, Record], list[str]]:
    episodes, repeated, strangers = {}, [], []
    for where, name, record in _identified(file):
        _check_calls(record.get("calls") or [], f"{where}: `calls`")
        if name not in gold:
            strangers.append(name)
            continue
        if name in episodes:
            repeated.append(name)
        episodes[name] = record
    unanswered = [name for name, x in episodes.items() if not x.keys() & {"answer", "final_answer", "prediction"}]
    notes = {
        "counted as wrong, with no prediction": [name for name in gold if name not in episodes],
        "counted as wrong, with no `answer`": unanswered,
        "left out, as not in the reference": strangers,
        "predicted more than once, of which the last counts": list(dict.fromkeys(repeated)),
    }
    warnings = [f"{file}: {counted(len(x), 'task')} {note}: {listing(x, limit=3)}." for note, x in notes.items() if x]
    return episodes, warnings


def _identified(file: Path) -> Iterator[tuple[str, str, Record]]:
    for number, record in read_lines(file):
        where = f"{file}, line {number}"
        try:
            name = identity_of(record).id
        except InputError as error:
            raise InputError(f"{where}: has no text under `id`.") from error
        yield where, name, record


def _check_calls(calls: Any, where: str) -> None:
    if not isinstance(calls, list) or not all(
        isinstance(x.get("tool") if isinstance(x, dict) else x, str) for x in calls
    ):
        raise InputError(f"{where} must be a list of objects with `tool` and `args`.")
