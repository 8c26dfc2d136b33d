"""`aftermap bench geodisaster export`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from aftermap.apps.cli.bench.options import GeoData
from aftermap.apps.cli.console import DONE, FAILED, carry_out, say
from aftermap.apps.cli.options import Debug, Json
from aftermap.apps.cli.views import show_table
from aftermap.core.errors import InputError
from aftermap.core.text import counted


def export(
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The rows go under DIR/data.")],
    data: GeoData = None,
    split: Annotated[str | None, typer.Option(metavar="NAME", help="train or test; by default both.")] = None,
    evidence_only: Annotated[
        bool, typer.Option("--evidence-only", help="Leave out the tasks whose tools do not give the gold answer.")
    ] = False,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Write conversations and training rows for both agent settings, from the gold chains."""

    def work() -> dict[str, Any]:
        from aftermap.benchmarks.geodisaster.exporting.export import export as write
        from aftermap.benchmarks.geodisaster.release import find_release

        release, target = find_release(data), out.expanduser() / "data"
        if (target / "core").is_dir() or (target / "data/core").is_dir():
            raise InputError(f"{out}: holds a release or a test bundle, which must stay as it is. Name another --out.")
        return write(release, target, split, evidence_only=evidence_only)

    def status(document: dict[str, Any]) -> int:
        return FAILED if document["left_out"] and not evidence_only else DONE

    carry_out(work, _show, as_json=as_json, debug=debug, status_of=status)


def _show(document: dict[str, Any]) -> None:
    show_table(["File", "Lines"], [[name, f"{count:,}"] for name, count in sorted(document["files"].items())])
    say(
        f"\nWrote {document['single_agent_rows']:,} single-agent and {document['multi_agent_rows']:,} multi-agent "
        f"rows for {counted(document['tasks'], 'task')}, in {document['folder']}."
    )
