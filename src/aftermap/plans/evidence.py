"""The record of a run, saved as `evidence.json`. Users keep these: fields may be added, never renamed or removed."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from aftermap.plans.plan import Plan


class Figure(BaseModel):
    """A value, its unit, and the id of the step that computed it."""

    model_config = ConfigDict(frozen=True)

    value: Any
    unit: str | None = None
    evidence: str


class InputFile(BaseModel):
    path: str
    sha256: str


class InputRecord(BaseModel):
    """A layer that the run used."""

    name: str
    role: str | None
    date: str | None = None
    credit: str | None = None
    # The fields of each `Source`, from which the layer can be read again.
    sources: list[dict[str, Any]]
    files: list[InputFile]
    # Of the files' contents and of how they were read.
    hash: str
    assumptions: list[str] = []
    warnings: list[str] = []


class StepRecord(BaseModel):
    id: str
    tool: str
    status: Literal["done", "skipped", "failed"]
    # Why it was skipped or failed.
    reason: str | None = None
    # Every argument, defaults included, with the references that were followed.
    arguments: dict[str, Any] = {}
    # Each reference to the hash of what it stood for.
    inputs: dict[str, str] = {}
    # Of the tool, its arguments and its inputs: the step's address in the cache.
    hash: str | None = None
    output: dict[str, Any] = {}
    assumptions: list[str] = []
    warnings: list[str] = []
    cached: bool = False
    seconds: float = 0


class TraceEntry(BaseModel):
    """One thing that an agent tried, whether or not it worked."""

    # "agent", or in a team ORC, GA, PA or VRA.
    role: str
    # Such as tool, plan, answer, refusal or contract.
    phase: str
    # Of a team's plan.
    step: str | None = None
    tool: str | None = None
    arguments: Any = None
    handle: str | None = None
    ok: bool = True
    # What kind of error or violation it was.
    category: str | None = None
    text: str = ""


class AgentRecord(BaseModel):
    name: str
    model: str
    vision: bool = False
    # It was given the short prompts of a trained model.
    terse: bool = False
    context_tokens: int
    schema_: dict[str, Any] | None = None
    usage: dict[str, Any] = {}
    seconds: float = 0
    # agent, limit or provider.
    failure: str | None = None
    # The model's replies in order, from which the run can be replayed. They are unchecked: no figure comes from them.
    completions: list[dict[str, Any]] = []


class Evidence(BaseModel):
    format: Literal[1] = 1
    aftermap: str
    created: str
    toolset: str
    event: str = ""
    synthetic: bool = False
    question: str | None = None
    plan: Plan
    # The named defaults and plan parameters that the user overrode.
    settings: dict[str, Any] = {}
    inputs: list[InputRecord]
    # The event's other sources. No figure rests on them, but a layer's name or date may.
    other_sources: list[dict[str, Any]] = []
    steps: list[StepRecord]
    answer: dict[str, Figure] = {}
    agent: AgentRecord | None = None
    trace: list[TraceEntry] = []
    # The folder it was saved to, by which inputs are found again after both have moved.
    folder: str | None = None
    # The other files saved beside it, with their hashes.
    outputs: dict[str, str] = {}
    # Results of earlier runs that stay in the folder. This is no evidence for them.
    earlier_outputs: dict[str, str] = {}
