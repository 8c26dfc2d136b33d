"""The command `bench dora run`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from aftermap.apps.cli.bench.closing import show_finished
from aftermap.apps.cli.bench.options import Data
from aftermap.apps.cli.console import DONE, FAILED, carry_out, say
from aftermap.apps.cli.options import Debug, Json, Scheduler
from aftermap.core.text import counted

_SHOWN = 20


def run(
    data: Data = Path("data"),
    model: Annotated[
        str | None, typer.Option("--model", metavar="FILE|PROVIDER:NAME", help="A model config, or a model's name.")
    ] = None,
    agent: Annotated[str, typer.Option(metavar="NAME", help="published, builtin, react, plan or team.")] = "published",
    toolset: Annotated[
        str | None, typer.Option(metavar="NAME", help="dora or native; by default dora, but native for builtin.")
    ] = None,
    mode: Annotated[str, typer.Option(metavar="ap|if", help="With `if`, the expert's tools are named.")] = "ap",
    tasks: Annotated[list[str] | None, typer.Option(metavar="KEY...", help="t1 to t5, or file stems.")] = None,
    question_ids: Annotated[list[str] | None, typer.Option(metavar="ID...", help="Only these questions.")] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="The first N of each dimension.")] = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Tasks at a time. By default 1, or all of a cluster.")
    ] = None,
    gpus: Annotated[str | None, typer.Option(metavar="LIST", help="Such as 0,1, dealt in turn; or none.")] = None,
    rate_limit: Annotated[float, typer.Option(metavar="S", help="Each worker's pause between tasks.")] = 1.0,
    output_dir: Annotated[Path, typer.Option(metavar="DIR", help="Where runs are kept.")] = Path("outputs"),
    run_name: Annotated[str | None, typer.Option(metavar="NAME", help="By default the model and the mode.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Do the tasks that have no answer yet.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only check inputs, checkpoints and tools.")] = False,
    scheduler: Scheduler = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Run an agent on the tasks, and keep its answers for `score`."""

    def work() -> dict[str, Any]:
        from aftermap.api.context import runner
        from aftermap.benchmarks.dora.running import run as running
        from aftermap.benchmarks.dora.tasks import load_tasks
        from aftermap.benchmarks.runner.crew import crew_of
        from aftermap.benchmarks.speakers import read_config

        tools = toolset or ("native" if agent == "builtin" else "dora")
        entrant = running.Entrant(read_config(model) if model else None, agent, tools, mode.lower())
        crew = crew_of(workers, gpus, rate_limit if model else 0)
        chosen = load_tasks(data, tasks or (), question_ids or (), limit)
        if dry_run:
            return running.dry_run(data, chosen)
        folder = output_dir / (run_name or entrant.run_name)
        return running.run_tasks(
            data, chosen, entrant, folder, crew, resume=resume, progress=runner().progress, tell=_tell
        )

    carry_out(
        work, _show_check if dry_run else _show, as_json=as_json, debug=debug, scheduler=scheduler, status_of=_status
    )


def _tell(line: str) -> None:
    say(line, aside=True)


def _status(document: dict[str, Any]) -> int:
    return FAILED if document.get("errors") or document.get("ready") is False else DONE


def _show(document: dict[str, Any]) -> None:
    show_finished(document, why_unanswered="Ours say why in each task's reply.txt.", place=document["run"])
    say(f"To score it: aftermap bench dora score --data {document['data']} --run {document['run']}")


def _show_check(document: dict[str, Any]) -> None:
    state = "Ready" if document["ready"] else "Not ready"
    say(f"{state}: {counted(document['tasks'], 'task')}, {document['tools']} of 108 tools.")
    missing = [*document["missing_checkpoints"], *document["missing_inputs"]]
    for name in missing[:_SHOWN]:
        say(f"  missing: {name}")
    if len(missing) > _SHOWN:
        say("  --json lists the rest.")
