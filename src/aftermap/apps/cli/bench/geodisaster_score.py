"""`aftermap bench geodisaster score`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from aftermap.apps.cli.console import DONE, FAILED, carry_out, say
from aftermap.apps.cli.options import Debug, Json
from aftermap.apps.cli.views import show_table


def score(
    reference: Annotated[Path, typer.Option(metavar="FILE", help="Lines with id, expected_final_answer, gt_chain.")],
    predictions: Annotated[Path, typer.Option(metavar="FILE", help="Lines with id, answer, calls, and maybe trace.")],
    judge: Annotated[
        str | None, typer.Option(metavar="FILE|PROVIDER:NAME", help="A model to give the judged metrics.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Of the bootstrap.")] = 0,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Score predictions by the strict rule, with tool coverage and intervals."""

    def work() -> dict[str, Any]:
        from aftermap.benchmarks.geodisaster.scoring.judging import open_judge
        from aftermap.benchmarks.geodisaster.scoring.score import score_files

        model = open_judge(judge) if judge else None
        return score_files(reference, predictions, model, seed, lambda line: say(line, aside=True))

    carry_out(work, _show, as_json=as_json, debug=debug, status_of=_status)


def _status(document: dict[str, Any]) -> int:
    judged = document.get("judged")
    return FAILED if judged and judged["cases_with_errors"] and not judged["cases"] else DONE


def _show(document: dict[str, Any]) -> None:
    names = list(document["intervals"])
    for title, groups in (("Type", document["by_type"]), ("Family", document["by_family"] | {"all": document})):
        rows = [[name, str(x["tasks"]), *(f"{x[key]:.4f}" for key in names)] for name, x in groups.items()]
        show_table([title, "Tasks", *names], rows)
        say("")
    say(f"Strict score and tool coverage, with {document['interval_level']:.0%} intervals over samples:")
    for name, span in document["intervals"].items():
        spread = "one sample" if span["low"] is None else f"{span['low']:.4f} to {span['high']:.4f}"
        say(f"  {name:<12}  {document[name]:.4f} ({spread})")
    _show_figures("Sequence diagnostics", {"Mean": document["sequence_metrics"] | document.get("plan_metrics", {})})
    if counters := document.get("runner_counters"):
        _show_figures("Runner counters (TSR: tool success)", {"All": counters} | counters["by_role"])
    if categories := document.get("failure_categories"):
        _show_figures("Episode categories", {"Episodes": categories}, "d")
    if buckets := {k: n for k, n in document.get("failure_buckets", {}).items() if n and not k.endswith("_rate")}:
        _show_figures("Failure buckets", {"Episodes": buckets}, "d")
    if (judged := document.get("judged")) and judged["cases"]:
        say(f"\nJudged by {judged['model']}, in percent. Tasks judged: {judged['cases']} of {document['tasks']}.")
        _show_figures("Judged (TSR: task success)", {"All": judged["overall"]} | judged["by_role"], ".2f")


def _show_figures(title: str, columns: dict[str, dict[str, Any]], form: str = ".4f") -> None:
    names = [name for name, value in next(iter(columns.values())).items() if not isinstance(value, dict)]
    rows = [[name, *("-" if x.get(name) is None else f"{x[name]:{form}}" for x in columns.values())] for name in names]
    say("")
    show_table([title, *columns], rows)
