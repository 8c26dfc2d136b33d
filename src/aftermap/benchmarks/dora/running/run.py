"""A whole run: which tasks, who answers them, and where the records go."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aftermap.agents.catalogue import MODEL_AGENTS
from aftermap.benchmarks.dora.checkpoints.catalogue import missing_checkpoints
from aftermap.benchmarks.dora.running import briefing, records
from aftermap.benchmarks.dora.running.attempting import BUILTIN, PUBLISHED, Assignment
from aftermap.benchmarks.dora.tasks import Task
from aftermap.benchmarks.dora.toolset import dora_tools
from aftermap.benchmarks.runner import journal
from aftermap.benchmarks.runner.crew import Crew
from aftermap.benchmarks.runner.folder import claimed, file_name
from aftermap.benchmarks.runner.jobs import Job, Outcome
from aftermap.benchmarks.speakers import ModelConfig, check_usable
from aftermap.core.errors import InputError
from aftermap.core.text import listing, suggest
from aftermap.grid.tiles import Progress

_PUBLISHED_TOOLS = 108
_LONGEST_LINE = 240


@dataclass(frozen=True)
class Entrant:
    """Who answers, and how."""

    config: ModelConfig | None
    agent: str = PUBLISHED
    toolset: str = "dora"
    mode: str = "ap"

    def __post_init__(self) -> None:
        for flag, given, known in (
            ("--agent", self.agent, (PUBLISHED, BUILTIN, *MODEL_AGENTS)),
            ("--toolset", self.toolset, ("dora", "native")),
            ("--mode", self.mode, ("ap", "if")),
        ):
            if given not in known:
                raise InputError(f"{flag} {given}: there is no such choice. {suggest(given, known)}")
        if self.agent == BUILTIN and (self.config or self.toolset != "native"):
            raise InputError("--agent builtin works with --toolset native, and without --model.")
        if self.agent == PUBLISHED and self.toolset != "dora":
            raise InputError("The published agent has the dora tools only. For --toolset native, choose an --agent.")
        if self.mode == "if" and self.toolset != "dora":
            raise InputError("--mode if names dora tools, so it cannot be used with --toolset native.")

    @property
    def run_name(self) -> str:
        ours = [] if self.agent == PUBLISHED else [self.agent, self.toolset]
        return file_name("_".join([*([self.config.name] if self.config else []), *ours, self.mode.upper()]))

    @property
    def identity(self) -> dict[str, Any]:
        """What a resumed run may not change. Addresses and time limits may."""
        model = self.config.model_dump(include={"model", "generate_args"}) if self.config else {}
        return {"benchmark": "dora", "agent": self.agent, "toolset": self.toolset, "mode": self.mode, **model}

    def assignment(self, task: Task, root: Path, run: Path) -> Assignment:
        hinted = self.mode == "if"
        narrowed = hinted and self.config and self.config.agent.filter_tools_by_trajectory
        return Assignment(
            task.question,
            run.absolute(),
            root.absolute() / "checkpoints",
            self.agent,
            self.toolset,
            self.config,
            hint=briefing.hinted_tools(task.gold) if hinted else (),
            tools=briefing.named_tools(task.gold, dora_tools()) if narrowed else (),
        )


def dry_run(root: Path, tasks: Sequence[Task]) -> dict[str, Any]:
    missing = dict.fromkeys(str(path) for task in tasks for path in task.question.inputs if not path.is_file())
    checkpoints, tools = missing_checkpoints(root / "checkpoints"), len(dora_tools())
    return {
        "format": 1,
        "ready": not missing and not checkpoints and tools == _PUBLISHED_TOOLS,
        "tasks": len(tasks),
        "tools": tools,
        "missing_inputs": list(missing),
        "missing_checkpoints": checkpoints,
    }


def run_tasks(
    root: Path,
    tasks: Sequence[Task],
    entrant: Entrant,
    run: Path,
    crew: Crew,
    *,
    resume: bool = False,
    progress: Progress | None = None,
    tell: Callable[[str], None] = lambda _: None,
) -> dict[str, Any]:
    if entrant.config:
        check_usable(entrant.config, free_text=entrant.agent == PUBLISHED)
    elif entrant.agent != BUILTIN:
        raise InputError("Give a model with --model FILE or --model PROVIDER:NAME; or choose --agent builtin.")
    dimensions = sorted({task.question.dimension for task in tasks})
    with claimed(run, entrant.identity, resume=resume):
        for dimension in dimensions:
            journal.mend(records.journal_of(run, dimension))
        done = {dimension: records.finished(run, dimension) for dimension in dimensions}
        waiting = {
            str(position): entrant.assignment(task, root, run)
            for position, task in enumerate(tasks)
            if task.question.scoped_id not in done[task.question.dimension]
        }
        errors, blank = [], []

        def keep(outcome: Outcome) -> None:
            question = waiting[outcome.key].question
            records.keep(run, question, outcome)
            if outcome.error is not None:
                errors.append({"dimension": question.dimension, "question_id": question.id, "error": outcome.error})
                ending = " ".join(outcome.error.split())
            elif outcome.result.is_blank:
                blank.append(question.id)
                ending = "no answer"
            else:
                ending = "answered"
            tell(f"{question.dimension} {question.id} ({outcome.seconds:.1f} s): {ending}"[:_LONGEST_LINE])

        try:
            crew.run([Job(key, x, x.settings.question_timeout_s) for key, x in waiting.items()], keep, progress)
        finally:
            for dimension in dimensions:
                records.write_stats(run, dimension)
    absent = missing_checkpoints(root / "checkpoints")
    return {
        "format": 1,
        "data": str(root),
        "run": str(run),
        "tasks": len(tasks),
        "skipped": len(tasks) - len(waiting),
        "finished": len(waiting) - len(errors),
        "unanswered": len(blank),
        "errors": errors,
        "warnings": [f"Tasks ran without these checkpoints: {listing(absent, limit=3)}."] if absent else [],
    }
