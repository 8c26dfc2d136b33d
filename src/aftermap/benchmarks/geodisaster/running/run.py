"""A whole run: which tasks, who answers them, and where the predictions go."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from aftermap.agents.catalogue import MODEL_AGENTS
from aftermap.benchmarks.geodisaster.records import Task
from aftermap.benchmarks.geodisaster.release import MINIATURE_WARNING, Release
from aftermap.benchmarks.geodisaster.running.attempting import PUBLISHED, TEMPLATE, Assignment
from aftermap.benchmarks.geodisaster.running.cast import SINGLE, TEAM
from aftermap.benchmarks.geodisaster.running.outcome import ABORTED, DONE, Played
from aftermap.benchmarks.runner import journal
from aftermap.benchmarks.runner.crew import Crew
from aftermap.benchmarks.runner.folder import claimed, file_name
from aftermap.benchmarks.runner.jobs import Job, Outcome
from aftermap.benchmarks.speakers import ModelConfig, check_usable, read_config
from aftermap.core.errors import InputError
from aftermap.core.files import write_text
from aftermap.core.text import listing, suggest
from aftermap.grid.tiles import Progress

PREDICTIONS = "predictions.jsonl"
_LONGEST_LINE = 240


@dataclass(frozen=True)
class Entrant:
    agent: str
    # By role.
    configs: Mapping[str, ModelConfig]

    @property
    def run_name(self) -> str:
        return file_name("_".join([*dict.fromkeys(config.name for config in self.configs.values()), self.agent]))

    @property
    def identity(self) -> dict[str, Any]:
        """What a resumed run may not change. Addresses and time limits may."""
        models = {role: x.model_dump(include={"model", "generate_args"}) for role, x in self.configs.items()}
        return {"benchmark": "geodisaster", "agent": self.agent, "models": models}


def entrant_of(agent: str, model: str | None, role_models: Sequence[str] = ()) -> Entrant:
    """Each of `role_models` is ROLE=MODEL. Raises InputError for whatever would fail every task."""
    if agent not in (known := (*PUBLISHED, TEMPLATE, *MODEL_AGENTS)):
        raise InputError(f"--agent {agent}: there is no such choice. {suggest(agent, known)}")
    if role_models and agent != "multi":
        raise InputError("--role-model works with --agent multi only.")
    if agent == TEMPLATE:
        if model:
            raise InputError("--agent template uses no model. Leave --model out.")
        return Entrant(agent, {})
    names = dict.fromkeys(TEAM if agent == "multi" else (SINGLE,), model)
    for given in role_models:
        role, _, name = given.partition("=")
        if role.upper() not in names or not name:
            raise InputError(f"--role-model {given}: write ROLE=MODEL, where ROLE is {listing(TEAM, joiner='or')}.")
        names[role.upper()] = name
    if missing := [role for role, name in names.items() if not name]:
        whom = f" for {listing(missing)}" if role_models else ""
        raise InputError(f"Give a model{whom} with --model FILE or --model PROVIDER:NAME; or choose --agent template.")
    configs = {role: _greedy(read_config(name)) for role, name in names.items() if name}
    for config in configs.values():
        check_usable(config, free_text=False)
    return Entrant(agent, configs)


def choose(tasks: Sequence[Task], ids: Sequence[str], *, one_per_type: bool, limit: int | None) -> list[Task]:
    known = [task.id for task in tasks]
    if unknown := [name for name in ids if name not in known]:
        raise InputError(f"--ids {unknown[0]}: no evaluation input has this id. {suggest(unknown[0], known)}")
    chosen: dict[str, Task] = {}
    for task in tasks:
        if not ids or task.id in ids:
            chosen.setdefault(task.logical_type if one_per_type else task.id, task)
    return list(chosen.values())[:limit]


def run_tasks(
    release: Release,
    tasks: Sequence[Task],
    entrant: Entrant,
    run: Path,
    crew: Crew,
    *,
    resume: bool = False,
    progress: Progress | None = None,
    tell: Callable[[str], None] = lambda _: None,
) -> dict[str, Any]:
    file, lines = run / PREDICTIONS, list[dict[str, Any]]()
    with claimed(run, entrant.identity, resume=resume):
        done = _settled(file, {task.id for task in tasks})
        waiting = {task.id: task for task in tasks if task.id not in done}

        def keep(outcome: Outcome) -> None:
            line = _line(waiting[outcome.key], entrant.agent, outcome)
            journal.append(file, line)
            lines.append({key: line[key] for key in ("id", "status", "error")})
            ending = " ".join(f"{line['status']} {line['abort_reason'] or ''}".split())
            tell(f"{outcome.key} ({outcome.seconds:.1f} s): {ending}"[:_LONGEST_LINE])

        root, files = release.root.absolute(), run.absolute() / "files"
        work = [Assignment(x, root, files / file_name(x.id), entrant.agent, entrant.configs) for x in waiting.values()]
        crew.run([Job(each.task.id, each, each.time_limit_s) for each in work], keep, progress)
    errors = [{"id": line["id"], "error": line["error"]} for line in lines if line["error"]]
    return {
        "format": 1,
        "data": str(release.root),
        "predictions": str(file),
        "tasks": len(tasks),
        "skipped": len(tasks) - len(waiting),
        "finished": len(lines) - len(errors),
        "unanswered": sum(line["status"] != DONE for line in lines) - len(errors),
        "errors": errors,
        "warnings": [MINIATURE_WARNING] if release.is_miniature else [],
    }


def _greedy(config: ModelConfig) -> ModelConfig:
    """The published decoding, unless a config file says otherwise. A model given by name has it already."""
    stated = config.generate_args
    length = {} if "max_completion_tokens" in stated else {"max_tokens": 1024}
    return (
        config if config.by_name else config.model_copy(update={"generate_args": {"temperature": 0} | length | stated})
    )


def _settled(file: Path, chosen: set[str]) -> set[str]:
    """The ids that are done. A chosen task that ended in an error loses its line, so that no id ever has two."""
    lines = journal.read(file)
    kept = [line for line in lines if not (line.get("error") and line.get("id") in chosen)]
    if len(kept) < len(lines):
        write_text(file, "".join(f"{json.dumps(line)}\n" for line in kept))
    journal.mend(file)
    return {str(line.get("id")) for line in kept}


def _line(task: Task, agent: str, outcome: Outcome) -> dict[str, Any]:
    played = outcome.result or Played(ABORTED, f"runtime_exception: {outcome.error}", error=outcome.error)
    return {
        "format": 1,
        "id": task.id,
        "logical_question_type": task.logical_type,
        "agent": agent,
        **vars(played),
        "turns": [asdict(turn) for turn in played.turns],
        "usage": played.usage.model_dump(),
        "seconds": round(outcome.seconds, 3),
    }
