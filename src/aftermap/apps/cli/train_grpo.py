"""The `train grpo` command."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from aftermap.apps.cli.console import DONE, FAILED, carry_out, say
from aftermap.apps.cli.options import Debug, Json, settings_of
from aftermap.core.text import counted, listing

_SETTINGS = "reward (contract or published), minutes, questions, rollouts, temperature, learning_rate and others."


def grpo(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A suite or a GeoDisaster release.")],
    start: Annotated[Path, typer.Option("--from", metavar="ADAPTERS", help="The folder that `train sft` wrote.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The new adapters' folder.")],
    preset: Annotated[str, typer.Option(metavar="NAME", help="cpu, or gpu for the published settings.")] = "cpu",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the tasks and adapters, and stop.")] = False,
    restart: Annotated[bool, typer.Option("--restart", help="Replace the run that DIR holds.")] = False,
    sets: Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help=_SETTINGS)] = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Improve a team's adapters on live episodes with real tools. Repeat the command to resume."""

    def work() -> dict[str, Any]:
        from aftermap.training.agents.grpo.settings import GRPO_PRESETS, GrpoSettings
        from aftermap.training.agents.settings import require_extra, settings_from

        settings = settings_from(GrpoSettings, GRPO_PRESETS, preset, settings_of(sets))
        require_extra()
        from aftermap.training.agents.grpo.request import GrpoRequest
        from aftermap.training.agents.grpo.training import train_grpo

        return train_grpo(GrpoRequest(data, start, out, settings, dry_run, restart))

    carry_out(
        work, _show, as_json=as_json, debug=debug, status_of=lambda x: FAILED if x["status"] == "drifted" else DONE
    )


def _show(document: dict[str, Any]) -> None:
    status, done, means = document["status"], document["questions_done"], document["means"]
    questions, rollouts = counted(document["questions"], "question"), document["settings"]["rollouts"]
    if status == "checked":
        say(f"{questions}, {rollouts} rollouts each, for {listing(document['roles'])} on {document['base_model']}.")
        say("Leave out --dry-run to start.")
        return
    say(f"Played {done} of {questions}, {rollouts} rollouts each, and made {counted(document['updates'], 'update')}.")
    if done:
        say("Rollouts: " + ", ".join(f"{means[x]:.0%} {x}" for x in ("right", "wrong", "refused", "failed")) + ".")
        say(f"Groups with no signal: {means['no_signal']:.0%}. Curves: {Path(document['model']) / 'curves.png'}")
    if status == "paused":
        say("Paused. Repeat the command to go on.")
    if status != "drifted":
        say(f"Use it: aftermap ask QUESTION PATH --agent team --model {shlex.quote('hf:' + document['model'])}")
