"""The command `bench dora prepare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from aftermap.apps.cli.bench.options import Data
from aftermap.apps.cli.console import DONE, FAILED, carry_out, say
from aftermap.apps.cli.options import Debug, Json
from aftermap.core.text import counted

_SOURCE = "`hf`, `kaggle:OWNER/NAME`, or a folder or zip archive to copy."
_SHOWN_FAULTS = 20


def prepare(
    data: Data = Path("data"),
    source: Annotated[str, typer.Option("--source", metavar="SOURCE", help=_SOURCE)] = "hf",
    repo: Annotated[
        str, typer.Option(metavar="OWNER/NAME", envvar="DORA_REPO", help="The data set on Hugging Face.")
    ] = "Kingdrone-Junjue/DORA",
    revision: Annotated[
        str, typer.Option(metavar="TAG", envvar="DORA_REVISION", help="Its tag, branch or commit.")
    ] = "v1.1",
    no_checkpoints: Annotated[bool, typer.Option("--no-checkpoints", help="Leave out the models, 12.7 GB.")] = False,
    gvlm: Annotated[Path | None, typer.Option(metavar="DIR", help="Your copy of GVLM, unpacked.")] = None,
    rescuenet: Annotated[Path | None, typer.Option(metavar="DIR", help="RescueNet's training set, or its zip.")] = None,
    cache_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For unfinished downloads; by default .cache in the data.")
    ] = None,
    no_hash: Annotated[bool, typer.Option("--no-hash", help="Verify sizes only.")] = False,
    verify_only: Annotated[bool, typer.Option("--verify-only", help="Fetch nothing.")] = False,
    miniature: Annotated[bool, typer.Option("--miniature", help="Generate a tiny release in its place.")] = False,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Download or copy the release, and verify it. Run it again to go on after a break."""

    def work() -> dict[str, Any]:
        from aftermap.benchmarks.dora.release import preparing

        choices = preparing.Choices(
            source=source,
            repository=repo,
            revision=revision,
            checkpoints=not no_checkpoints,
            gvlm=gvlm,
            rescuenet=rescuenet,
            cache=cache_dir,
            hashing=not no_hash,
            verify_only=verify_only,
            miniature=miniature,
        )
        return preparing.prepare(data, choices)

    carry_out(work, _show, as_json=as_json, debug=debug, status_of=lambda found: FAILED if found["faults"] else DONE)


def _show(document: dict[str, Any]) -> None:
    if document["source"]:
        say(f"Fetched {counted(document['fetched'], 'file')} from {document['source']}.")
    by = "size and SHA-256" if document["hashed"] else "size only"
    say(f"Verified {counted(document['verified'], 'file')} in {document['data']}, by {by}.")
    if faults := list(document["faults"].items()):
        say(f"At fault: {counted(len(faults), 'file')}. Running prepare again replaces those that its source has.")
        for name, fault in faults[:_SHOWN_FAULTS]:
            say(f"  {name} {fault}")
        if len(faults) > _SHOWN_FAULTS:
            say("  --json lists the rest.")
