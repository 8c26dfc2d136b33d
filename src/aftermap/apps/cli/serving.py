"""The commands that run a server."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from aftermap.apps.cli.console import BAD_INPUT, say
from aftermap.apps.cli.options import Debug, Folder, LayerFlags, Paths, SetFlags, layers_of, settings_of
from aftermap.apps.mcp.wire import claim_stdout
from aftermap.core.errors import InputError

_OUT, _PORT = Path("aftermap-out"), 8765


def mcp(
    paths: Paths = None,
    toolset: Annotated[str, typer.Option(metavar="NAME", help="Which toolset.")] = "native",
    http: Annotated[bool, typer.Option("--http", help="Serve streamable HTTP on loopback, not stdio.")] = False,
    port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65535, help=f"For --http: {_PORT}, or 0 for a free one.")
    ] = None,
    out: Folder = _OUT,
    layers: LayerFlags = None,
    sets: SetFlags = None,
    debug: Debug = False,
) -> None:
    """Serve the tools to an MCP host, reading only under PATH."""
    wire = claim_stdout()
    try:
        if port is not None and not http:
            raise InputError("--port is for --http. Give both, or neither.")
        from aftermap.api.hosting import prepare_process
        from aftermap.api.session import Session

        folder = out.expanduser().resolve()
        session = Session(
            paths or [], layers=layers_of(layers), settings=settings_of(sets), toolset=toolset, out=folder
        )
        prepare_process(folder)
        from aftermap.apps.mcp import server, transports

        readable = ", ".join(map(str, session.fence.given))
        unasked = "" if paths or layers else " (the current folder, as no path was given; loaded on request)"
        say(f"Reading only under {readable}{unasked}. Writing to {folder}.", aside=True)
        if http:
            transports.serve_http(
                server.server_for(session),
                _PORT if port is None else port,
                on_ready=lambda address: say(f"Serving MCP at {address}", aside=True),
            )
        else:
            transports.serve_stdio(server.server_for(session), wire)
    except InputError as error:
        if debug or "--debug" in sys.argv:
            raise
        say(f"error: {error}", aside=True)
        raise typer.Exit(BAD_INPUT) from None
    except KeyboardInterrupt:
        pass
