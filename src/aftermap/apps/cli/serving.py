"""The commands that run a server."""

from pathlib import Path
from typing import Annotated, Any

import typer

from aftermap.apps.cli.console import say, until_interrupted
from aftermap.apps.cli.options import Debug, LayerFlags, Paths, SetFlags, layers_of, settings_of
from aftermap.apps.mcp.wire import claim_stdout
from aftermap.core.errors import InputError

_OUT, _PORT = Path("aftermap-out"), 8765


def mcp(
    paths: Paths = None,
    toolset: Annotated[
        str, typer.Option(metavar="NAME", help="Which toolset: native, dora or geodisaster.")
    ] = "native",
    http: Annotated[bool, typer.Option("--http", help="Serve streamable HTTP on loopback, not stdio.")] = False,
    port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65535, help=f"For --http: {_PORT}, or 0 for a free one.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", "-o", "--temp_dir", metavar="DIR", help=f"The folder to write to: {_OUT}, or out/tmp for dora."
        ),
    ] = None,
    layers: LayerFlags = None,
    sets: SetFlags = None,
    server: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Only one server of dora, such as calculate, or geodisaster's GA, PA or VRA."
        ),
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(
            "--data",
            "--data-dir",
            metavar="ROOT",
            help="The release; $DORA_DATA, then data; or $GEODISASTER_DATASET_ROOT.",
        ),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="PROVIDER:NAME", help="For dora: the model of model.summarize.")
    ] = None,
    task: Annotated[str | None, typer.Option(metavar="ID", help="For geodisaster: the task to serve.")] = None,
    debug: Debug = False,
) -> None:
    """Serve the tools to an MCP host, reading only under PATH."""
    wire = claim_stdout()
    with until_interrupted(debug=debug):
        if port is not None and not http:
            raise InputError("--port is for --http. Give both, or neither.")
        if toolset != "geodisaster":
            _refuse(toolset, {"--task": task})
        if toolset == "native":
            _refuse(toolset, {"--server": server, "--data": data, "--model": model})
            serving = _native(paths or [], out or _OUT, layers, sets)
        else:
            _refuse(toolset, {"--layer": layers, "--set": sets})
            serving = _dialect(toolset, server, paths or [], out, data, model, task)
        from aftermap.apps.mcp import transports

        if http:
            transports.serve_http(
                serving,
                _PORT if port is None else port,
                on_ready=lambda address: say(f"Serving MCP at {address}", aside=True),
            )
        else:
            transports.serve_stdio(serving, wire)


def _refuse(toolset: str, flags: dict[str, Any]) -> None:
    for flag, value in flags.items():
        if value:
            raise InputError(f"{flag} does not apply to --toolset {toolset}.")


def _native(paths: list[Path], out: Path, layers: list[str] | None, sets: list[str] | None) -> Any:
    from aftermap.api.hosting import prepare_process
    from aftermap.api.session import Session

    folder = out.expanduser().resolve()
    session = Session(paths, layers=layers_of(layers), settings=settings_of(sets), toolset="native", out=folder)
    prepare_process(folder)
    from aftermap.apps.mcp.server import server_for

    readable = ", ".join(map(str, session.fence.given))
    unasked = "" if paths or layers else " (the current folder, as no path was given; loaded on request)"
    say(f"Reading only under {readable}{unasked}. Writing to {folder}.", aside=True)
    return server_for(session)


def _dialect(
    name: str,
    group: str | None,
    paths: list[Path],
    out: Path | None,
    data: Path | None,
    model: str | None,
    task: str | None,
) -> Any:
    from aftermap.api.hosting import prepare_process
    from aftermap.benchmarks.dialects import Hosting, open_dialect, signatures_of

    signatures = signatures_of(name, group)
    served = open_dialect(name, Hosting(tuple(paths), out, data, model, task))
    prepare_process(served.folder)
    from aftermap.apps.mcp.dialect_server import server_for

    say(f"Reading only under {', '.join(map(str, served.readable))}. Writing to {served.folder}.", aside=True)
    return server_for(served, signatures)
