"""A plan is data: steps that call tools, and an answer that refers to steps."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from aftermap.plans.references import NAME

_Name = Annotated[str, Field(pattern=f"^{NAME}$")]


class Step(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    id: _Name
    tool: str
    # Plain values, or references: `@layer`, `$step`, `$step.field`, `$parameter`.
    args: dict[str, Any] = {}
    # Skipped, with the steps that depend on it, when a layer is absent or holds nothing for it.
    optional: bool = False
    # A reference: the step is skipped if that is there.
    unless: str | None = None
    # A list, or a reference to one: the step runs once for each `$item`.
    for_each: str | list[Any] | None = None


class Plan(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format: Literal[1] = 1
    name: str = ""
    description: str = ""
    # Names with their default values, which `--set` overrides.
    parameters: dict[_Name, Any] = {}
    steps: list[Step]
    # Field name to reference. The first is the headline. Empty in the evidence of a run that found no answer.
    answer: dict[str, str]
