"""`aftermap bench suite run`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from aftermap.apps.cli.bench.suite_tasks import SUITE, Limit, SuiteFolder
from aftermap.apps.cli.console import DONE, FAILED, carry_out, say
from aftermap.apps.cli.options import Debug, Json, Scheduler, SetFlags, settings_of


def run(
    data: SuiteFolder = SUITE,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="RUN", help="The run's folder; by default under DIR/runs.")
    ] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="builtin (the default), nearest; with a model plan, react, team.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="PROVIDER:NAME", help="The language model.")] = None,
    split: Annotated[list[str] | None, typer.Option(metavar="NAME...", help="Only these splits.")] = None,
    min_steps: Annotated[int, typer.Option(min=0, metavar="N", help="Only tasks with so long a gold plan.")] = 0,
    limit: Limit = None,
    settings: SetFlags = None,
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Processes. By default 1, or all of a cluster.")
    ] = None,
    batch: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Episodes at once in a process: 16 for hf: models, else 1.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with a run that was stopped.")] = False,
    scheduler: Scheduler = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Put the suite's questions to an agent, and record what it does."""

    def work() -> dict[str, Any]:
        from aftermap.benchmarks.suite import running

        return running.run(
            data,
            out,
            agent=agent,
            model=model,
            splits=[name for given in split or [] for name in given.split(",")],
            min_steps=min_steps,
            limit=limit,
            settings=settings_of(settings),
            workers=workers,
            batch=batch,
            resume=resume,
        )

    def show(ran: dict[str, Any]) -> None:
        counts = ", ".join(f"{ran[status]:,} {status}" for status in ("answered", "refused", "failed"))
        say(f"Of {ran['tasks']:,} tasks: {counts}. The records are in {ran['run']}.")

    carry_out(
        work,
        show,
        as_json=as_json,
        debug=debug,
        scheduler=scheduler,
        status_of=lambda x: FAILED if x["mishaps"] == x["tasks"] else DONE,
    )
