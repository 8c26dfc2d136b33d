"""One SFT run, or one piece of it: gather rows, train or resume, write the adapters."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from aftermap.api.context import announce, narrate, runner
from aftermap.core.files import hash_json, write_json
from aftermap.core.text import counted
from aftermap.training.agents import folder
from aftermap.training.agents.backbone import Backbone, model_name, open_tokenizer
from aftermap.training.agents.curves import write_curves
from aftermap.training.agents.settings import FREE_TO_CHANGE
from aftermap.training.agents.sft_fitting import ADAPTER, Progress, fit
from aftermap.training.agents.sft_phases import SHARED, Phase, examples_of, phases_of
from aftermap.training.agents.sft_sources import SftRequest, gather, prompts_of
from aftermap.training.checkpoints import Checkpoint

_SAVE_EVERY_SECONDS = 60.0
_PANELS = {"loss": "Training loss", "validation_loss": "Validation loss", "rate": "Learning rate"}


def train_sft(request: SftRequest) -> dict[str, Any]:
    out, settings, model = request.out, request.settings, model_name(request.model)
    deadline = time.monotonic() + 60 * (settings.minutes or float("inf"))
    folder.check_destination(out, restart=request.restart)
    tokenizer = open_tokenizer(model)
    rows = gather(request)
    prompts = prompts_of(rows)
    announce("Tokenising")
    phases = phases_of(examples_of(rows, tokenizer, settings.max_length), settings)
    planned = {phase.name: phase.summary() for phase in phases}
    about = {"stage": "sft", "settings": settings.model_dump(), "rows": len(rows), "phases": planned}
    if request.dry_run:
        checked = {"format": 1, "base_model": model, "prompts": prompts, **about, "status": "checked"}
        write_json(out / "sft_preflight.json", checked)
        return checked | {"model": str(out)}

    recipe = {"the rows": hash_json([row.as_json() for row in rows]), "--model": model}
    recipe |= settings.model_dump(exclude=FREE_TO_CHANGE)
    checkpoint = Checkpoint(out / folder.CHECKPOINT_FILE, recipe, implied={"orc_weight": 1})
    saved = None if request.restart else checkpoint.read()
    progress = Progress(**saved["progress"]) if saved else Progress()
    resumed_after, steps = len(progress.history), sum(len(phase.batches) for phase in phases)
    announce(f"Loading {model}")
    backbone = Backbone(model, device=settings.device, gradient_checkpointing=settings.gradient_checkpointing)
    folder.tidy(out, restart=request.restart)
    tokens = sum(each["tokens"] for each in planned.values())
    narrate(f"Training on {tokens:,} tokens in {counted(steps, 'step')}, on {backbone.device}.")
    if saved:
        narrate(f"Resuming after step {resumed_after} of {steps}.")
    show, last_saved = runner().progress or (lambda *_: None), time.monotonic()

    def save() -> None:
        nonlocal last_saved
        checkpoint.write({"progress": vars(progress)})
        write_curves(out, progress.history, _PANELS, series="phase")
        last_saved = time.monotonic()

    def go_on(point: dict[str, Any]) -> bool:
        if (loss := point.get("validation_loss")) is not None:
            narrate(f"Step {point['step']} of {steps}, {point['phase']}: validation loss {loss:.4f}")
        if time.monotonic() - last_saved >= _SAVE_EVERY_SECONDS:
            save()
        show(f"Training {point['phase']}, loss {point['loss']:.3f}", point["step"], steps)
        return time.monotonic() < deadline

    fit(backbone, phases, settings, progress, go_on)
    save()
    record = folder.write_record(
        out,
        base_model=model,
        prompts=prompts,
        **about | {"phases": {name: each | progress.chosen.get(name, {}) for name, each in planned.items()}},
        roles=_save_adapters(out, backbone, phases, progress),
        status="finished" if progress.phase == len(phases) else "paused",
        steps_done=len(progress.history),
        steps=steps,
        tokens_read=progress.history[-1]["tokens"],
        cpu_seconds=round(progress.cpu_seconds, 1),
    )
    unchecked = [phase.name for phase in phases if not phase.validation and settings.validation_share]
    warnings = [f"{name} has no validation rows, so its last weights are kept." for name in unchecked]
    return record | {"model": str(out), "resumed_after": resumed_after or None, "warnings": warnings}


def _save_adapters(out: Path, backbone: Backbone, phases: Sequence[Phase], progress: Progress) -> list[str]:
    """A paused run is usable too: a role that is not finished gets the furthest weights that apply to it."""
    furthest = dict(progress.best)
    if progress.latest:
        furthest[phases[progress.phase].name] = {name: x.cpu() for name, x in progress.latest.items()}
    saved = []
    for role in (phase.name for phase in phases if phase.name != SHARED):
        if weights := furthest.get(role) or furthest.get(SHARED):
            folder.save_adapter(out, role, backbone.config(ADAPTER), weights)
            saved.append(role)
    return saved
