"""A folder of LoRA adapters for one backbone: `<role>/adapter_config.json`, and perhaps `training.json`."""

import json
import warnings
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from aftermap.core.errors import InputError

_ROLES = ("orc", "ga", "pa", "vra", "single")
_FORMAT = 1
_CONFIG = "adapter_config.json"
_WEIGHTS = "adapter_model.safetensors"


@dataclass(frozen=True)
class Adapters:
    base_model: str
    terse: bool
    folders: dict[str, Path]

    def put_on(self, backbone: Any) -> Any:
        if find_spec("peft") is None:
            raise InputError("Adapters need the extra 'local'. In the Aftermap folder, run: pip install \".[local]\"")
        from peft import PeftConfig, PeftModel

        network = None
        for role, folder in self.folders.items():
            if network is None:
                network = PeftModel(backbone, PeftConfig.from_pretrained(str(folder)), adapter_name=role)
            # peft only warns of missing layers, and wrongly for `ga`, which it finds in other adapters' `gate_proj`.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                result = network.load_adapter(str(folder), adapter_name=role)
            if result.unexpected_keys or any(f".{role}." in key for key in result.missing_keys):
                raise InputError(f"{folder / _WEIGHTS}: does not fit the layers of {self.base_model}.")
        return network


def find_adapters(folder: Path) -> Adapters | None:
    """None for a hub id, or the folder of a whole model. A lone adapter serves as `single`."""
    found = {path.parent.name.lower(): path.parent for path in sorted(folder.glob(f"*/{_CONFIG}"))}
    folders = {role: found[role] for role in _ROLES if role in found}
    if not folders and (folder / _CONFIG).is_file():
        folders = {"single": folder}
    path = folder / "training.json"
    if not folders:
        if path.is_file() and not (folder / "config.json").is_file():
            raise InputError(f"{folder}: holds no adapter yet (ROLE/{_CONFIG}). Let its training finish.")
        return None
    training = _read(path) if path.is_file() else {}
    if training.get("format", _FORMAT) != _FORMAT:
        raise InputError(f"{path}: has format {training['format']!r}, and this Aftermap reads {_FORMAT}. Upgrade it.")
    if (prompts := training.get("prompts", "full")) not in ("terse", "full"):
        raise InputError(f"{path}: prompts must be terse or full, not {prompts!r}.")
    bases = {str(_read(each / _CONFIG).get("base_model_name_or_path") or "") for each in folders.values()}
    for each in folders.values():
        if not (each / _WEIGHTS).is_file():
            raise InputError(f"{each}: has no {_WEIGHTS}.")
    if not (base := training.get("base_model") or (bases.pop() if len(bases) == 1 else "")):
        raise InputError(f"{folder}: its adapters do not name one backbone. Give it as base_model in {path.name}.")
    return Adapters(str(base), prompts == "terse", folders)


def _read(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as JSON: {error}") from error
    if not isinstance(document, dict):
        raise InputError(f"{path}: must hold a JSON object.")
    return document
