"""The roles, the presets and the named defaults of training a team."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from aftermap.core.errors import InputError
from aftermap.core.text import suggest

TEAM = ("orc", "ga", "pa", "vra")
ROLES = (*TEAM, "single")
MODELS = {"cpu": "HuggingFaceTB/SmolLM2-135M-Instruct", "gpu": "Qwen/Qwen2.5-7B-Instruct"}
# These change how or when the work is done, not what is learnt, so they may differ between the pieces of a run.
FREE_TO_CHANGE = {"device", "minutes", "gradient_checkpointing"}


class RunSettings(BaseModel):
    """What both stages take."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    seed: int = Field(default=42, ge=0, lt=2**32)
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    minutes: float | None = Field(default=None, gt=0)
    gradient_checkpointing: bool = False
    gradient_clip: float = Field(default=1.0, gt=0)


class SftSettings(RunSettings):
    """The defaults are the published ones."""

    gradient_checkpointing: bool = True
    rank: int = Field(default=32, ge=1)
    alpha: int = Field(default=64, ge=1)
    dropout: float = Field(default=0.08, ge=0, lt=1)
    max_length: int = Field(default=4096, ge=2)
    # Passes of one adapter over all roles' rows, which each role's adapter then starts from.
    shared_epochs: float = Field(default=0, ge=0)
    epochs: float = Field(default=3, ge=0)
    # Multiplies the weight of ORC's rows in the shared phase: planning takes the longest to learn.
    orc_weight: float = Field(default=1, gt=0)
    # Scales both kinds of epoch so that about this many tokens are read in all.
    tokens: int | None = Field(default=None, ge=1)
    batch_size: int = Field(default=16, ge=1)
    learning_rate: float = Field(default=5e-5, gt=0)
    # The share of the learning rate that is left for a role after a shared phase.
    role_rate: float = Field(default=0.15, gt=0)
    warm_up: float = Field(default=0.03, ge=0, lt=1)
    weight_decay: float = Field(default=0.01, ge=0)
    # Weighted rows are drawn with replacement, or spread so that none repeats before it must.
    sampling: Literal["replacement", "even"] = "replacement"
    validation_share: float = Field(default=0.08, ge=0, lt=1)
    validation_rows: int | None = Field(default=None, ge=1)
    validate_every: int = Field(default=50, ge=1)


SFT_PRESETS: dict[str, dict[str, Any]] = {
    "gpu": {},
    "cpu": {
        "gradient_checkpointing": False,
        "rank": 16,
        "alpha": 32,
        "dropout": 0,
        "shared_epochs": 1,
        "epochs": 0.1,
        "batch_size": 4,
        "learning_rate": 1e-3,
        "sampling": "even",
        "validation_share": 0.02,
        "validation_rows": 16,
        "validate_every": 150,
    },
}

_Settings = TypeVar("_Settings", bound=RunSettings)


def settings_from(
    kind: type[_Settings], presets: Mapping[str, Mapping[str, Any]], preset: str, stated: Mapping[str, Any]
) -> _Settings:
    if preset not in presets:
        raise InputError(f"--preset {preset}: there is no such preset. {suggest(preset, presets)}")
    for name in stated:
        if name not in kind.model_fields:
            raise InputError(f"--set {name}: training has no such setting. {suggest(name, kind.model_fields)}")
    try:
        return kind(**{**presets[preset], **stated})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{problem['loc'][0]}={problem['input']}: {problem['msg']}.") from None


def roles_from(text: str | None) -> tuple[str, ...]:
    """From `orc,ga`. Empty where none is named."""
    named = (text or "").lower().replace(",", " ").split()
    for role in named:
        if role not in ROLES:
            raise InputError(f"--roles {role}: there is no such role. {suggest(role, ROLES)}")
    return tuple(role for role in ROLES if role in named)


def require_extra() -> None:
    if missing := [package for package in ("torch", "transformers", "peft") if find_spec(package) is None]:
        raise InputError(
            f"Training needs the extra 'train' ({', '.join(missing)} not found). "
            'In the Aftermap folder, run: pip install ".[train]"'
        )
