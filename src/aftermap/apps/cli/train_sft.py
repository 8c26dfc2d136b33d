"""The `train sft` command."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from aftermap.apps.cli.console import carry_out, say
from aftermap.apps.cli.options import Debug, Json, settings_of

_SOURCES = "A suite, recorded runs, a GeoDisaster release or a rows file."
_SETTINGS = "minutes, tokens, epochs, shared_epochs, batch_size, learning_rate, rank, seed, device and others."


def sft(
    sources: Annotated[list[Path], typer.Argument(metavar="SOURCE...", help=_SOURCES)],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The adapters' folder.")],
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The backbone, in place of the preset's: a hub id or a folder.")
    ] = None,
    preset: Annotated[str, typer.Option(metavar="NAME", help="cpu, or gpu for the published 7B settings.")] = "cpu",
    roles: Annotated[str | None, typer.Option(metavar="A,B", help="Of orc, ga, pa, vra and single.")] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="At most N tasks or groups a source.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the rows, and load no weights.")] = False,
    restart: Annotated[bool, typer.Option("--restart", help="Replace the run that DIR holds.")] = False,
    sets: Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help=_SETTINGS)] = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Fine-tune one LoRA adapter for each role of the team. Repeat the command to resume."""

    def work() -> dict[str, Any]:
        from aftermap.training.agents import settings as known

        settings = known.settings_from(known.SftSettings, known.SFT_PRESETS, preset, settings_of(sets))
        named = known.roles_from(roles)
        known.require_extra()
        from aftermap.training.agents.sft import train_sft
        from aftermap.training.agents.sft_sources import SftRequest

        backbone = model or known.MODELS[preset]
        return train_sft(SftRequest(sources, out, backbone, settings, named, limit, dry_run, restart))

    carry_out(work, _show, as_json=as_json, debug=debug)


def _show(document: dict[str, Any]) -> None:
    say(f"{'':8}{'rows':>8}{'held out':>10}{'longest':>9}{'steps':>7}{'tokens':>12}{'validation loss':>17}")
    for name, phase in document["phases"].items():
        loss = "-" if phase.get("validation_loss") is None else f"{phase['validation_loss']:.4f}"
        say(
            f"{name:8}{phase['training_rows']:8,}{phase['validation_rows']:10,}{phase['longest_row']:9,}"
            f"{phase['steps']:7,}{phase['tokens']:12,}{loss:>17}"
        )
    if document["status"] == "checked":
        say("The rows are fit to train on. Leave out --dry-run to start.")
    elif document["status"] == "paused":
        say(f"Paused after step {document['steps_done']} of {document['steps']}. Repeat the command to go on.")
    else:
        agent = "react" if document["roles"] == ["single"] else "team"
        say(f"Use it: aftermap ask QUESTION PATH --agent {agent} --model {shlex.quote('hf:' + document['model'])}")
