"""The command `bench geodisaster run`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from aftermap.apps.cli.bench.closing import show_finished
from aftermap.apps.cli.bench.options import GeoData
from aftermap.apps.cli.console import DONE, FAILED, carry_out, say
from aftermap.apps.cli.options import Debug, Json, Scheduler


def run(
    data: GeoData = None,
    agent: Annotated[str, typer.Option(metavar="NAME", help="multi, single, template, react, plan or team.")] = "multi",
    model: Annotated[
        str | None, typer.Option("--model", metavar="FILE|PROVIDER:NAME", help="A model config, or a model's name.")
    ] = None,
    role_model: Annotated[
        list[str] | None, typer.Option(metavar="ROLE=MODEL...", help="Another model for ORC, GA, PA or VRA.")
    ] = None,
    ids: Annotated[list[str] | None, typer.Option(metavar="ID...", help="Only these tasks.")] = None,
    one_per_type: Annotated[bool, typer.Option("--one-per-type", help="The first task of each type.")] = False,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="The first N tasks.")] = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Tasks at a time. By default 1, or all of a cluster.")
    ] = None,
    gpus: Annotated[str | None, typer.Option(metavar="LIST", help="Such as 0,1, dealt in turn; or none.")] = None,
    rate_limit: Annotated[float, typer.Option(metavar="S", help="Each worker's pause between tasks.")] = 0,
    output_dir: Annotated[Path, typer.Option(metavar="DIR", help="Where runs are kept.")] = Path("outputs"),
    run_name: Annotated[str | None, typer.Option(metavar="NAME", help="By default the model and the agent.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Do the tasks that are not finished yet.")] = False,
    scheduler: Scheduler = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Run an agent on the evaluation inputs, and keep its predictions for `score`."""

    def work() -> dict[str, Any]:
        from aftermap.api.context import runner
        from aftermap.benchmarks.geodisaster.release import find_release
        from aftermap.benchmarks.geodisaster.running.run import choose, entrant_of, run_tasks
        from aftermap.benchmarks.runner.crew import crew_of

        entrant, crew = entrant_of(agent, model, role_model or ()), crew_of(workers, gpus, rate_limit)
        release = find_release(data)
        tasks = choose(release.evaluation_inputs(), ids or (), one_per_type=one_per_type, limit=limit)
        folder = output_dir / (run_name or entrant.run_name)
        return run_tasks(release, tasks, entrant, folder, crew, resume=resume, progress=runner().progress, tell=_tell)

    carry_out(
        work,
        _show,
        as_json=as_json,
        debug=debug,
        scheduler=scheduler,
        status_of=lambda x: FAILED if x.get("errors") else DONE,
    )


def _tell(line: str) -> None:
    say(line, aside=True)


def _show(document: dict[str, Any]) -> None:
    show_finished(document, why_unanswered="Each line's abort_reason says why.")
    say(f"To score it: aftermap bench geodisaster score --reference FILE --predictions {document['predictions']}")
