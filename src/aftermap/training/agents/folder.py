"""The folder of a trained team: training.json, and one peft adapter a role."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aftermap.core.errors import InputError
from aftermap.core.files import atomic_path, write_json
from aftermap.training.agents.settings import ROLES

RECORD_FILE, CHECKPOINT_FILE = "training.json", "checkpoint.pt"
_FORMAT = 1


def save_adapter(out: Path, role: str, config: Mapping[str, Any], weights: Mapping[str, Any]) -> None:
    """The config marks a role as present, so it is written last."""
    from safetensors.torch import save

    with atomic_path(out / role / "adapter_model.safetensors") as partial:
        partial.write_bytes(save(dict(weights), metadata={"format": "pt"}))
    write_json(out / role / "adapter_config.json", config)


def write_record(out: Path, *, base_model: str, prompts: str, **more: Any) -> dict[str, Any]:
    """Makes `out` loadable as hf:FOLDER, so it follows the adapters."""
    record = {"format": _FORMAT, "base_model": base_model, "prompts": prompts, **more}
    write_json(out / RECORD_FILE, record)
    return record


def read_record(folder: Path) -> dict[str, Any]:
    path = folder / RECORD_FILE
    try:
        record = json.loads(path.read_text(encoding="utf-8"))
        version, _ = record["format"], record["base_model"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder}: needs the {RECORD_FILE} that `aftermap train sft` writes.") from error
    if version != _FORMAT:
        raise InputError(f"{path}: has format {version}, from a later release of Aftermap. Upgrade to read it.")
    return record


def roles_in(folder: Path) -> list[str]:
    return [role for role in ROLES if (folder / role / "adapter_config.json").is_file()]


def check_destination(out: Path, *, restart: bool) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: is a file. Adapters are written to a folder.")
    if not restart and not (out / CHECKPOINT_FILE).exists() and ((out / RECORD_FILE).exists() or roles_in(out)):
        raise InputError(f"{out}: already holds a trained model. Choose another folder, or replace it with --restart.")


def tidy(out: Path, *, restart: bool) -> None:
    """Remove what a killed run left half written and, on a restart, what an earlier run made."""
    stale = list(out.glob(".checkpoint.*.part.pt"))
    if restart:
        adapters = [path for role in ROLES for path in (out / role).glob("adapter_*")]
        stale += [out / RECORD_FILE, *adapters, out / CHECKPOINT_FILE]
    for path in stale:
        path.unlink(missing_ok=True)
