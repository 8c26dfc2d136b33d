"""The `bench` group."""

import typer

from aftermap.apps.cli.bench import (
    dora_prepare,
    dora_replay,
    dora_run,
    dora_score,
    geodisaster_export,
    geodisaster_prepare,
    geodisaster_replay,
    geodisaster_run,
    geodisaster_score,
    suite_run,
    suite_score,
    suite_tasks,
)
from aftermap.apps.cli.options import SeveralValues


def _group(text: str) -> typer.Typer:
    return typer.Typer(help=text, no_args_is_help=True, rich_markup_mode=None)


bench_app = _group("Run and score agents on a benchmark.")
dora = _group("DORA: 515 tasks over 108 tools.")
bench_app.add_typer(dora, name="dora")
dora.command("prepare")(dora_prepare.prepare)
dora.command("replay", cls=SeveralValues)(dora_replay.replay)
dora.command("run", cls=SeveralValues)(dora_run.run)
dora.command("score")(dora_score.score)

geodisaster = _group("GeoDisaster: 43 question types over 18 tools.")
bench_app.add_typer(geodisaster, name="geodisaster")
geodisaster.command("prepare")(geodisaster_prepare.prepare)
geodisaster.command("replay", cls=SeveralValues)(geodisaster_replay.replay)
geodisaster.command("run", cls=SeveralValues)(geodisaster_run.run)
geodisaster.command("score")(geodisaster_score.score)
geodisaster.command("export")(geodisaster_export.export)

suite = _group("Aftermap's own suite: generated questions with independent truth.")
bench_app.add_typer(suite, name="suite")
suite.command("prepare")(suite_tasks.prepare)
suite.command("replay")(suite_tasks.replay)
suite.command("run", cls=SeveralValues)(suite_run.run)
suite.command("score")(suite_score.score)
