"""The command `bench geodisaster prepare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from aftermap.apps.cli.bench.options import GeoData
from aftermap.apps.cli.console import DONE, FAILED, carry_out, say
from aftermap.apps.cli.options import Debug, Json
from aftermap.core.errors import InputError
from aftermap.core.text import counted

_SOURCE = "`hf`, or a folder or zip archive to copy. By default `hf`, unless the release is already whole."
_CHIPS = "A folder or zip archive of Sen1Floods11, a mirror's address, or `none`. By default the publisher's bucket."
_REAL = "With --miniature: a folder with real Sen1Floods11, xBD and Hansen files to cut inputs from."
_SHOWN_FAULTS = 20


def prepare(
    data: GeoData = None,
    source: Annotated[str | None, typer.Option("--source", metavar="SOURCE", help=_SOURCE)] = None,
    repo: Annotated[
        str, typer.Option(metavar="OWNER/NAME", help="The data set on Hugging Face.")
    ] = "vimageiitb/GeoDisaster",
    revision: Annotated[str, typer.Option(metavar="TAG", help="Its tag, branch or commit.")] = "main",
    sen1floods11: Annotated[str | None, typer.Option(metavar="SOURCE", help=_CHIPS)] = None,
    verify_only: Annotated[bool, typer.Option("--verify-only", help="Fetch nothing; verify and audit.")] = False,
    bundle: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the gold-free test bundle here.")] = None,
    miniature: Annotated[bool, typer.Option("--miniature", help="Generate a tiny release in its place.")] = False,
    real: Annotated[Path | None, typer.Option(metavar="DIR", help=_REAL)] = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Download or copy the release, verify and audit it. Run it again to go on after a break."""

    def work() -> dict[str, Any]:
        from aftermap.benchmarks.geodisaster.installing import preparing

        if data is None:
            raise InputError("Name a folder for the release with --data, or set GEODISASTER_DATASET_ROOT.")
        choices = preparing.Choices(
            source=source,
            repository=repo,
            revision=revision,
            sen1floods11=sen1floods11,
            verify_only=verify_only,
            bundle=bundle and bundle.expanduser(),
            miniature=miniature,
            real=real and real.expanduser(),
        )
        return preparing.prepare(data.expanduser(), choices)

    carry_out(work, _show, as_json=as_json, debug=debug, status_of=lambda x: DONE if x["status"] == "ready" else FAILED)


def _show(document: dict[str, Any]) -> None:
    if document["source"]:
        say(f"Fetched {counted(document['fetched'], 'file')} from {document['source']}.")
    say(f"Verified {counted(document['verified'], 'file')} in {document['data']}, by SHA-256.")
    _show_faults([f"{name} {fault}" for name, fault in document["faults"].items()])
    if (chips := document["sen1floods11"]) and chips["declared"]:
        sound = chips["declared"] - len(chips["faults"])
        say(f"Sen1Floods11: {sound} of {counted(chips['declared'], 'file')} sound, {chips['installed']} installed now.")
        _show_faults([f"{name} {fault}" for name, fault in chips["faults"].items()])
    if audit := document["audit"]:
        held = f"{counted(audit['tasks'], 'task')} of {counted(audit['types'], 'type')}"
        say(f"Audited {held}: {counted(len(audit['faults']), 'fault')}.")
        _show_faults(audit["faults"])
    if bundle := document["bundle"]:
        held = f"{counted(bundle['tasks'], 'task')} and {counted(bundle['files'], 'file')}"
        say(f"Wrote the test bundle, {held}, to {bundle['folder']}.")


def _show_faults(faults: list[str]) -> None:
    for fault in faults[:_SHOWN_FAULTS]:
        say(f"  {fault}")
    if len(faults) > _SHOWN_FAULTS:
        say(f"  --json lists all {len(faults):,}.")
