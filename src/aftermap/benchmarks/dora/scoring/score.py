"""Scoring a run folder: which dimensions count, and the three files that are written."""

from dataclasses import replace
from pathlib import Path

from aftermap.benchmarks.dora.scoring.attempts import Attempt, read_attempts
from aftermap.benchmarks.dora.scoring.comparing import Rules
from aftermap.benchmarks.dora.scoring.evaluation import Answered, Document, evaluate, summary_table
from aftermap.benchmarks.dora.scoring.polygons import Folders, is_lost
from aftermap.benchmarks.dora.scoring.trajectories import METRICS
from aftermap.benchmarks.dora.scoring.uncertainty import intervals_of
from aftermap.benchmarks.dora.tasks import DIMENSIONS, Task, read_tasks, task_file
from aftermap.benchmarks.intervals import LEVEL, RESAMPLES
from aftermap.core.errors import InputError
from aftermap.core.files import write_json, write_text
from aftermap.core.text import listing

FORMAT = 1
_Tasks = dict[str, list[Task]]


def score(
    folders: Folders, rules: Rules, output: Path | None = None, baseline: Path | None = None, seed: int = 0
) -> Document:
    """Score the run, or without one the gold against itself. Gives the keys of both JSON files."""
    output = output or (folders.run / "eval.json" if folders.run else Path("outputs", "eval_sanity.json"))
    if output.is_dir() or output.suffix.lower() == ".txt":
        raise InputError(f"--output {output}: name a .json file; the table is saved beside it as .txt.")
    warnings: list[str] = []
    tasks = _read_tasks(folders, warnings)
    answered = _answered(tasks, folders.run, warnings)
    if len(answered) < len(DIMENSIONS):
        warnings.append(
            f"The DORA score covers only {', '.join(answered)}, so it is not comparable with one over five dimensions."
            + (" The strict score counts a dimension without records as 0." if len(answered) < len(tasks) else "")
        )
    published = evaluate(answered, rules, folders)
    strict = evaluate(_completed(answered, tasks), replace(rules, strict=True), folders)
    ours: Document = {
        "format": FORMAT,
        "rules": {"version": rules.version, "tau_r": rules.tau_r, "tau_a": rules.tau_a},
        "strict_score": strict["dora_score"],
        "strict": strict,
        "intervals": {
            "level": LEVEL,
            "resamples": RESAMPLES,
            "seed": seed,
            "published": intervals_of(published, seed),
            "strict": intervals_of(strict, seed),
        },
    }
    if baseline:
        others, there = _completed(_answered(tasks, baseline, warnings), tasks), replace(folders, run=baseline)
        ours["gain"] = {
            "baseline": str(baseline),
            "published": intervals_of(published, seed, evaluate(others, rules, there)),
            "strict": intervals_of(strict, seed, evaluate(others, replace(rules, strict=True), there)),
        }
    if folders.run is None:
        ours["imperfect"] = imperfect = _imperfect(published)
        if imperfect:
            warnings.append(f"The gold scores under 1 against itself in {listing(imperfect, limit=3)}.")
    ours["warnings"] = warnings

    document = {"summary_table": summary_table(published), **published}
    files = [output, output.with_suffix(".txt"), output.with_name(f"{output.stem}_strict.json")]
    write_json(files[0], document)
    write_text(files[1], document["summary_table"] + "\n")
    write_json(files[2], ours)
    return {**document, **ours, "files": [str(file) for file in files]}


def _read_tasks(folders: Folders, warnings: list[str]) -> _Tasks:
    tasks: _Tasks = {}
    for key in DIMENSIONS:
        if (file := task_file(folders.tasks, key)).exists():
            if found := read_tasks(file, key, folders.tasks.parent / "images"):
                tasks[key] = found
            else:
                warnings.append(f"{file}: has no tasks, and is left out. The published evaluator would stop here.")
    if not tasks:
        raise InputError(
            f"{folders.tasks}: holds no DORA tasks, in a file such as {DIMENSIONS['t1']}.json. Name the release with "
            "--data or its tasks with --tasks-dir; `aftermap bench dora prepare` gets it."
        )
    named = {
        str(task.gold.answer.get(name))
        for each in tasks.values()
        for task in each
        for name, kind in task.question.eval_spec.items()
        if kind == "polygon_iou"
    }
    if lost := sorted(path for path in named if is_lost(path, folders)):
        warnings.append(f"{folders.tasks}: lacks gold polygons, so their fields score 0: {listing(lost, limit=3)}.")
    return tasks


def _answered(tasks: _Tasks, run: Path | None, warnings: list[str]) -> Answered:
    if run is None:
        return {
            key: [(task, Attempt(task.gold.answer, task.gold.trajectory, is_gold=True)) for task in each]
            for key, each in tasks.items()
        }
    if not run.is_dir():
        raise InputError(f"{run}: there is no such run folder.")
    files = {key: run / DIMENSIONS[key] / "benchmark.jsonl" for key in tasks}
    answered = {key: _paired(tasks[key], file, warnings) for key, file in files.items() if file.exists()}
    if not answered:
        raise InputError(f"{run}: holds no records for these tasks, such as {next(iter(files.values()))}.")
    return answered


def _paired(tasks: list[Task], file: Path, warnings: list[str]) -> list[tuple[Task, Attempt]]:
    attempts = read_attempts(file, warnings)
    keys = [(task.question.sample_id, task.question.index) for task in tasks]
    if missing := sum(key not in attempts for key in keys):
        warnings.append(f"{file}: {missing} of {len(tasks)} tasks have no record, and count as unanswered.")
    if strays := [f"{sample}_task{index}" for sample, index in sorted(attempts.keys() - keys)]:
        warnings.append(f"{file}: skipped records that match no task: {listing(strays, limit=3)}.")
    return [(task, attempts.get(key, Attempt())) for task, key in zip(tasks, keys, strict=True)]


def _completed(answered: Answered, tasks: _Tasks) -> Answered:
    """A dimension without records is unanswered, so that dropping a weak one gains nothing."""
    return {key: answered.get(key) or [(task, Attempt()) for task in each] for key, each in tasks.items()}


def _imperfect(evaluation: Document) -> list[str]:
    return [
        f"{key} {task['sample_id']}_task{task['task_idx']}"
        for key, dimension in evaluation["full"].items()
        for task in dimension["tasks"]
        if any(task[name] not in (1, None) for name in ("task_score", *METRICS))
    ]
