"""The commands. Each imports what it needs when it runs, so that `--help` is immediate."""

import gc
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import aftermap
from aftermap.apps.cli import cache, map_damage, optical, scoring, segmenting, serving, tracing, views, water, workbench
from aftermap.apps.cli.bench import bench_app
from aftermap.apps.cli.console import DONE, FAILED, REFUSED, carry_out
from aftermap.apps.cli.fetching import fetch
from aftermap.apps.cli.options import (
    Debug,
    Folder,
    Json,
    LayerFlags,
    OptionalFolder,
    Paths,
    Scheduler,
    SetFlags,
    SeveralValues,
    layers_of,
    settings_of,
)
from aftermap.apps.cli.train import train_app
from aftermap.core.garbage import rarely_collected

_PLAIN: dict[str, Any] = {"no_args_is_help": True, "rich_markup_mode": None, "pretty_exceptions_enable": False}
_OUT = Path("aftermap-out")
app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]}, **_PLAIN)
map_app = typer.Typer(help="Make a hazard map from imagery.", **_PLAIN)
app.add_typer(map_app, name="map")
app.add_typer(bench_app, name="bench")
app.add_typer(train_app, name="train")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"aftermap {aftermap.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the release.")] = False,
    debug: Debug = False,
) -> None:
    """Answer questions about a disaster from imagery and maps. Start with: aftermap demo

    Exit status: 0 done, 1 failed or a difference found, 2 bad usage or input, 3 question refused.
    """


@app.command()
def demo(
    out: Folder = _OUT, sets: SetFlags = None, scheduler: Scheduler = None, as_json: Json = False, debug: Debug = False
) -> None:
    """Assess a flood in a generated, synthetic town."""

    def work() -> dict[str, Any]:
        from aftermap.api import demo

        return demo.demo(out, settings=settings_of(sets)).to_dict()

    carry_out(work, partial(views.show_assessment, folder=out), as_json=as_json, debug=debug, scheduler=scheduler)


@app.command()
def inspect(
    paths: Paths = None,
    layers: LayerFlags = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Show what was read, as what, with which assumptions."""

    def work() -> dict[str, Any]:
        from aftermap.api import describing

        return describing.inspect(paths or [], layers=layers_of(layers))

    carry_out(work, views.show_layers, as_json=as_json, debug=debug, scheduler=scheduler)


@app.command()
def assess(
    paths: Paths = None,
    out: Folder = _OUT,
    layers: LayerFlags = None,
    sets: SetFlags = None,
    since: Annotated[Path | None, typer.Option(metavar="DIR", help="An earlier assessment to compare with.")] = None,
    model: Annotated[
        str | None, typer.Option(metavar="PROVIDER:NAME", help="A language model to write the highlights.")
    ] = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Compute all that these layers can tell, as a report."""

    def work() -> dict[str, Any]:
        return aftermap.assess(
            paths or [], layers=layers_of(layers), settings=settings_of(sets), out=out, since=since, model=model
        ).to_dict()

    carry_out(work, partial(views.show_assessment, folder=out), as_json=as_json, debug=debug, scheduler=scheduler)


@app.command()
def ask(
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="In plain English, in quotes.")],
    paths: Paths = None,
    out: OptionalFolder = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="builtin, or with a model: plan (the default), react or team.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="PROVIDER:NAME", help="A language model to plan the steps, or replay:DIR.")
    ] = None,
    schema: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A JSON Schema that the answer must meet.")
    ] = None,
    layers: LayerFlags = None,
    sets: SetFlags = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Answer a question, or say why it cannot be answered."""

    def work() -> dict[str, Any]:
        stated: dict[str, Any] = {"layers": layers_of(layers), "settings": settings_of(sets)}
        return aftermap.ask(question, paths or [], out=out, agent=agent, model=model, schema=schema, **stated).to_dict()

    def status_of(document: dict[str, Any]) -> int:
        return {"answered": DONE, "refused": REFUSED}.get(document["status"], FAILED)

    carry_out(work, views.show_answer, as_json=as_json, debug=debug, scheduler=scheduler, status_of=status_of)


@app.command()
def run(
    plan: Annotated[str, typer.Argument(metavar="WORKFLOW-OR-PLAN", help="A workflow's name, or a plan file.")],
    paths: Paths = None,
    out: OptionalFolder = None,
    layers: LayerFlags = None,
    sets: SetFlags = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Check and run a workflow or a plan of your own."""

    def work() -> dict[str, Any]:
        return aftermap.run(plan, paths or [], layers=layers_of(layers), settings=settings_of(sets), out=out).to_dict()

    carry_out(work, views.show_figures, as_json=as_json, debug=debug, scheduler=scheduler)


@app.command()
def verify(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder written with -o.")],
    scheduler: Scheduler = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Recompute a run without the cache, and compare."""
    carry_out(
        lambda: aftermap.verify(folder).to_dict(),
        views.show_verification,
        as_json=as_json,
        debug=debug,
        scheduler=scheduler,
        status_of=lambda document: DONE if document["ok"] else FAILED,
    )


@app.command()
def tools(
    toolset: Annotated[
        str, typer.Option(metavar="NAME", help="Which toolset: native, dora or geodisaster.")
    ] = "native",
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """List the tools, named defaults and workflows."""

    def work() -> dict[str, Any]:
        if toolset != "native":
            from aftermap.benchmarks.dialects import describe_dialect

            return describe_dialect(toolset)
        from aftermap.api import describing

        return describing.describe_tools(toolset)

    carry_out(work, views.show_tools, as_json=as_json, debug=debug)


map_app.command()(water.water)
map_app.command(cls=SeveralValues)(map_damage.damage)
optical.register(map_app)
tracing.register(map_app)
app.command(cls=SeveralValues)(scoring.score)
map_app.command()(segmenting.segment)
app.command()(fetch)
app.command()(cache.cache)
app.command()(serving.mcp)
app.command()(workbench.serve)


def main() -> None:
    try:
        with rarely_collected():
            app(prog_name="aftermap")
    finally:
        # Or the interpreter would search every object for cycles on its way out.
        gc.freeze()
