"""`aftermap bench dora score`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from aftermap.apps.cli.bench.options import Data
from aftermap.apps.cli.console import DONE, FAILED, carry_out, say
from aftermap.apps.cli.options import Debug, Json
from aftermap.apps.cli.views import show_table
from aftermap.core.errors import InputError


def score(
    run: Annotated[Path | None, typer.Option(metavar="DIR", help="The run folder to score.")] = None,
    sanity: Annotated[bool, typer.Option("--sanity", help="Score the gold against itself; all must be 1.")] = False,
    data: Data = Path("data"),
    tasks_dir: Annotated[Path | None, typer.Option(metavar="DIR", help="The task files; ROOT/tasks.")] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="eval.json in the run folder, or outputs/eval_sanity.json.")
    ] = None,
    tau_r: Annotated[float, typer.Option(help="The relative tolerance.")] = 0.2,
    tau_a: Annotated[float, typer.Option(help="The absolute tolerance.")] = 1.0,
    version: Annotated[str, typer.Option(metavar="1.1|1.0", help="The evaluator's rules.")] = "1.1",
    baseline: Annotated[Path | None, typer.Option(metavar="DIR", help="Another run, to give the gain over it.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Of the bootstrap.")] = 0,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Score a run as published, with a strict score and intervals beside it."""

    def work() -> dict[str, Any]:
        from aftermap.benchmarks.dora.scoring import comparing, polygons, score

        if sanity == (run is not None):
            raise InputError("Give either --run DIR or --sanity.")
        rules = comparing.Rules(version.removeprefix("v"), tau_r, tau_a)
        return score.score(polygons.Folders(tasks_dir or data / "tasks", run), rules, output, baseline, seed)

    carry_out(work, _show, as_json=as_json, debug=debug, status_of=lambda d: FAILED if d.get("imperfect") else DONE)


def _show(document: dict[str, Any]) -> None:
    say(document["summary_table"])
    intervals = document["intervals"]
    _show_intervals(f"Answer scores, with {intervals['level']:.0%} intervals over scenes:", intervals, "")
    if gain := document.get("gain"):
        _show_intervals(f"Gain over {gain['baseline']}, task by task:", gain, "+")
    say(f"\nWrote {', '.join(document['files'])}")


def _show_intervals(title: str, both: dict[str, Any], sign: str) -> None:
    def cell(interval: dict[str, Any] | None) -> str:
        if interval is None:
            return "not run"
        span = (
            "one scene" if interval["low"] is None else f"{interval['low']:{sign}.3f} to {interval['high']:{sign}.3f}"
        )
        return f"{interval['estimate']:{sign}.3f} ({span})"

    published, strict = ({**both[k]["dimensions"], "DORA": both[k]["dora_score"]} for k in ("published", "strict"))
    say(f"\n{title}")
    rows = [[key, cell(published.get(key)), cell(strict[key])] for key in strict]
    show_table(["Dim", "Published", "Strict"], rows, numeric=False)
