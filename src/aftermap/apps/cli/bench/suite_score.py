"""`aftermap bench suite score`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from aftermap.apps.cli.bench.suite_tasks import SUITE, Limit, SuiteFolder
from aftermap.apps.cli.console import carry_out, say
from aftermap.apps.cli.options import Debug, Json
from aftermap.apps.cli.views import show_table


def score(
    data: SuiteFolder = SUITE,
    run: Annotated[
        Path | None, typer.Option("--run", metavar="RUN", help="A run's folder; by default the latest in DIR/runs.")
    ] = None,
    against: Annotated[Path | None, typer.Option(metavar="RUN", help="Another run, to compare task by task.")] = None,
    limit: Limit = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Score a run against the truth, and write a page with plots."""

    def work() -> dict[str, Any]:
        from aftermap.benchmarks.suite import scoring

        return scoring.score(data, run, against=against, limit=limit)

    carry_out(work, _show, as_json=as_json, debug=debug)


def _show(scores: dict[str, Any]) -> None:
    from aftermap.benchmarks.suite import tables

    by_facet = [tables.verdicts(facet, groups) for facet, groups in scores["by"].items()]
    for table in (*by_facet, *tables.details(scores), tables.verdicts("agent", {tables.title_of(scores): scores})):
        show_table(*table)
        say()
    if against := scores["against"]:
        say(f"Against {tables.title_of(against)}:")
        show_table(*tables.comparison(against))
        say()
    say(f"Brackets are {scores['interval_level']:.0%} intervals over scenes. The page is {scores['page']}.")
