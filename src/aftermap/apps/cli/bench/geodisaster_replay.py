"""The command `bench geodisaster replay`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from aftermap.apps.cli import views
from aftermap.apps.cli.bench.options import GeoData
from aftermap.apps.cli.console import DONE, FAILED, carry_out, say
from aftermap.apps.cli.options import Debug, Json, Scheduler

_COLUMNS = {"tasks": "Tasks", "same": "Same", "differs": "Differ", "failed": "Failed"}
_SHOWN_CHARACTERS = 300


def replay(
    data: GeoData = None,
    split: Annotated[str | None, typer.Option(metavar="NAME", help="train or test; by default both.")] = None,
    types: Annotated[
        list[str] | None,
        typer.Option(metavar="TYPE...", help="Families or types, such as routing or 'multi_hazard/*/C'."),
    ] = None,
    ids: Annotated[list[str] | None, typer.Option(metavar="ID...", help="Only these tasks.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="The first N of each type.")] = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Tasks at a time. By default 1, or all of a cluster.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="DIR", help="Keep replay.json and the tools' files here.")
    ] = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Run the gold chains, and report by question type which fields of the answers differ."""

    def work() -> dict[str, Any]:
        from aftermap.api.context import runner
        from aftermap.benchmarks.geodisaster import replay_report
        from aftermap.benchmarks.geodisaster.release import find_release
        from aftermap.core.files import write_json

        choices = replay_report.Choices(split, types or (), ids or (), limit, workers, out)
        document = replay_report.replay(find_release(data), choices, runner().progress)
        if out:
            write_json(out / "replay.json", document)
        return document

    carry_out(
        work,
        _show,
        as_json=as_json,
        debug=debug,
        scheduler=scheduler,
        status_of=lambda x: DONE if x["status"] == "same" else FAILED,
    )


def _show(document: dict[str, Any]) -> None:
    for name, counts in document["types"].items():
        if findings := [each for each in document["findings"] if each["type"] == name]:
            say(name)
            _show_findings(counts, findings)
            say()
    rows = [
        [name, *(f"{counts[key]:,}" for key in _COLUMNS), f"{counts['seconds_a_task']:.3f}"]
        for name, counts in {**document["types"], "All": document["total"]}.items()
    ]
    views.show_table(["Type", *_COLUMNS.values(), "Seconds a task"], rows)


def _show_findings(counts: dict[str, Any], findings: list[dict[str, Any]]) -> None:
    """One example for each field, and for the failures. The JSON document has them all."""
    for pointer, number in counts["fields"].items():
        name, first = next((x["id"], y) for x in findings for y in x["differences"] if y["pointer"] == pointer)
        expected, replayed = (
            json.dumps(first[key])[:_SHOWN_CHARACTERS] if key in first else "nothing"
            for key in ("expected", "predicted")
        )
        say(f"  {pointer or 'the answer'} differs in {number} of {counts['tasks']} ({first['kind']})")
        say(f"    {name}: expected {expected}; replayed {replayed}")
    if failed := next((each for each in findings if each["failure"]), None):
        say(f"  {counts['failed']} of {counts['tasks']} failed")
        say(f"    {failed['id']}: {failed['failure']}")
