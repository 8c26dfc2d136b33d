"""The named defaults of a training run."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from aftermap.core.errors import InputError
from aftermap.core.text import suggest


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    steps: int = Field(default=1200, ge=1)
    batch_size: int = Field(default=12, ge=1)
    crop: int = Field(default=128, ge=64, multiple_of=32)
    learning_rate: float = Field(default=0.002, gt=0)
    validation_share: float = Field(default=0.15, gt=0, lt=1)
    seed: int = Field(default=0, ge=0, lt=2**32)
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"


def settings_from(stated: Mapping[str, Any]) -> Settings:
    for name in stated:
        if name not in Settings.model_fields:
            raise InputError(f"--set {name}: training has no such setting. {suggest(name, Settings.model_fields)}")
    try:
        return Settings(**stated)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{problem['loc'][0]}={problem['input']}: {problem['msg']}.") from None
