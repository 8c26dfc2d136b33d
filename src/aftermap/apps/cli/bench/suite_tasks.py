"""The commands `bench suite prepare` and `bench suite replay`."""

from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer

from aftermap.apps.cli.console import DONE, FAILED, carry_out, say
from aftermap.apps.cli.options import Debug, Json, Scheduler

SuiteFolder: TypeAlias = Annotated[Path, typer.Option("--data", metavar="DIR", help="The suite's folder.")]
Limit: TypeAlias = Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the first N tasks.")]
SUITE = Path("suite")
_SHOWN = 20


def prepare(
    data: SuiteFolder = SUITE,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The same seed gives the same suite.")] = 0,
    limit: Limit = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Generate events, and questions about them with independent truth."""

    def work() -> dict[str, Any]:
        from aftermap.benchmarks.suite import generating

        return generating.prepare(data, seed=seed, limit=limit)

    def show(made: dict[str, Any]) -> None:
        say(f"Wrote {made['tasks']:,} tasks of {made['compositions']:,} compositions, on {made['scenes']} scenes.")
        for name, counts in made["by"].items():
            say(f"  by {name}: " + ", ".join(f"{key} ({count:,})" for key, count in counts.items()))

    carry_out(work, show, as_json=as_json, debug=debug)


def replay(
    data: SuiteFolder = SUITE,
    limit: Limit = None,
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Processes. By default 1, or all of a cluster.")
    ] = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Run each gold plan, and compare its answer with the truth."""

    def work() -> dict[str, Any]:
        from aftermap.benchmarks.suite import replaying

        return replaying.replay(data, limit=limit, workers=workers)

    carry_out(
        work,
        _show_replay,
        as_json=as_json,
        debug=debug,
        scheduler=scheduler,
        status_of=lambda x: FAILED if x["differences"] else DONE,
    )


def _show_replay(replayed: dict[str, Any]) -> None:
    for each in replayed["differences"][:_SHOWN]:
        say(f"{each['id']}: {each['question']}")
        say(
            f"  truth {[x['value'] for x in each['truth']]}; {each.get('error') or [x['value'] for x in each['given']]}"
        )
    say(f"{replayed['correct']:,} of {replayed['tasks']:,} gold plans reach the truth.")
    if replayed["without_a_plan"]:
        say(f"{replayed['without_a_plan']:,} more tasks have no plan, such as those to be refused.")
