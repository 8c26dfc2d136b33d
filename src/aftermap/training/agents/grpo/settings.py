"""The named defaults of GRPO."""

from typing import Any, Literal

from pydantic import Field

from aftermap.training.agents.settings import RunSettings


class GrpoSettings(RunSettings):
    """The defaults are the published ones, but for the reward."""

    seed: int = Field(default=20260518, ge=0, lt=2**32)
    gradient_checkpointing: bool = True
    reward: Literal["contract", "published"] = "contract"
    # One pass is made over at most this many.
    questions: int = Field(default=400, ge=1)
    questions_an_update: int = Field(default=1, ge=1)
    rollouts: int = Field(default=4, ge=2)
    # Episodes that are played side by side, so that their decoding is batched.
    threads: int = Field(default=4, ge=1, le=256)
    temperature: float = Field(default=0.7, gt=0)
    top_p: float = Field(default=0.95, gt=0, le=1)
    reply_tokens: int = Field(default=1024, ge=1)
    most_turns: int = Field(default=60, ge=1)
    learning_rate: float = Field(default=1e-6, gt=0)
    # Optimiser steps on the same rollouts. The clip acts from the second on.
    passes: int = Field(default=1, ge=1)
    clip: float = Field(default=0.2, gt=0, lt=1)
    kl_weight: float = Field(default=0.04, ge=0)
    kl_limit: float = Field(default=5.0, gt=0)
    # In updates.
    kl_window: int = Field(default=50, ge=1)
    save_every: int = Field(default=50, ge=1)


GRPO_PRESETS: dict[str, dict[str, Any]] = {
    "gpu": {},
    "cpu": {
        "gradient_checkpointing": False,
        "questions": 48,
        "questions_an_update": 2,
        "threads": 8,
        "temperature": 0.9,
        "reply_tokens": 200,
        "most_turns": 24,
        "learning_rate": 3e-5,
        "kl_limit": 1.0,
        "kl_window": 5,
        "save_every": 1,
    },
}
