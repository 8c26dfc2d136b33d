"""The command that serves the workbench."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from aftermap.apps.cli.console import say, until_interrupted
from aftermap.apps.cli.options import Debug, LayerFlags, Paths, SetFlags, layers_of, settings_of


def serve(
    paths: Paths = None,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free one.")] = 8750,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Any but loopback needs --token.")] = "127.0.0.1",
    token: Annotated[
        str | None, typer.Option(metavar="SECRET", envvar="AFTERMAP_TOKEN", help="Required of every request for data.")
    ] = None,
    home: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where uploads and runs are kept; by default in your data folder."),
    ] = None,
    layers: LayerFlags = None,
    sets: SetFlags = None,
    model: Annotated[
        str | None, typer.Option(metavar="PROVIDER:NAME", help="The language model that plans answers.")
    ] = None,
    debug: Debug = False,
) -> None:
    """Open a workbench for the browser: drop files in, ask, route, label, and download the report."""
    with until_interrupted(debug=debug):
        from aftermap.apps.web.guard import Access, is_loopback

        access = Access(host, token)
        from aftermap.api.workbench.bench import Workbench
        from aftermap.apps.web import app
        from aftermap.layers.confinement.libraries import restrict_libraries

        with app.listen(access, port) as listener:
            bench = Workbench(paths or [], home=home, layers=layers_of(layers), settings=settings_of(sets), model=model)
            with closing(bench):
                restrict_libraries()
                say(f"Uploads and runs are kept in {bench.home.folder}.", aside=True)
                if not is_loopback(host):
                    say("warning: traffic and the token are not encrypted. Use a network that you trust.", aside=True)
                app.serve(bench, access, listener, on_ready=lambda at: print(f"Workbench at {at}", flush=True))
