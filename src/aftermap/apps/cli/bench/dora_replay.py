"""The command `bench dora replay`."""

from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer

from aftermap.apps.cli import views
from aftermap.apps.cli.bench.options import Data
from aftermap.apps.cli.console import DONE, FAILED, carry_out, say
from aftermap.apps.cli.options import Debug, Json, Scheduler
from aftermap.core.text import counted

_Names: TypeAlias = list[str] | None
_COLUMNS = {
    "steps": "Steps",
    "same": "Same",
    "differs": "Differ",
    "following": "Of these, following",
    "data_fault": "Data faults",
    "not_checked": "Not checked",
}
_SHOWN_DIFFERENCES = 3


def replay(
    data: Data = Path("data"),
    tasks: Annotated[_Names, typer.Option(metavar="DIMENSION...", help="t1 to t5, or file stems.")] = None,
    question_ids: Annotated[_Names, typer.Option(metavar="ID...", help="Only these questions.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="The first N of each dimension.")] = None,
    tools: Annotated[_Names, typer.Option(metavar="TOOL...", help="Report only these, such as 'vec.*'.")] = None,
    recorded_masks: Annotated[
        bool, typer.Option("--recorded-masks", help="Take a recorded mask, where there is one, in place of perception.")
    ] = False,
    masks_dir: Annotated[
        list[Path] | None, typer.Option(metavar="DIR...", help="Where recorded masks lie besides the release.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="DIR", help="Keep replay.json and the tools' files here.")
    ] = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Run the gold trajectories, and report each observation that differs from the recorded one."""

    def work() -> dict[str, Any]:
        from aftermap.benchmarks.dora.replay import replaying
        from aftermap.core.files import write_json

        choices = replaying.Choices(
            dimensions=tasks or (),
            question_ids=question_ids or (),
            limit=limit,
            tools=tools or (),
            recorded_masks=recorded_masks,
            masks=masks_dir or (),
            keep=out,
        )
        document = replaying.replay(data, choices)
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
    for finding in document["findings"]:
        _show_finding(finding)
    if document["findings"]:
        say()
    counts = {**document["tools"], f"All, in {counted(document['tasks'], 'task')}": document["total"]}
    rows = [[tool, *(f"{row[name]:,}" for name in _COLUMNS)] for tool, row in counts.items()]
    views.show_table(["Tool", *_COLUMNS.values()], rows)


def _show_finding(finding: dict[str, Any]) -> None:
    where = f"{finding['tool']}, {finding['dimension']} {finding['question_id']} step {finding['step']}"
    if finding["reason"]:
        say(f"{where}: data fault: {finding['reason']}")
        return
    say(f"{where}: differs" + ("" if finding["follows"] is None else f", following step {finding['follows']}"))
    for each in finding["differences"][:_SHOWN_DIFFERENCES]:
        say(f"  {each['at'] or 'the observation'}: recorded {each['recorded']}; replayed {each['replayed']}")
    if (more := finding["difference_count"] - _SHOWN_DIFFERENCES) > 0:
        say(f"  and {more:,} more")
