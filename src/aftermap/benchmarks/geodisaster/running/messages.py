"""The published messages, and how one is read from a model's text. Nothing is repaired."""

import json
from typing import Annotated, Any, Literal, NoReturn, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag, TypeAdapter, ValidationError, model_validator

_T = TypeVar("_T")
_Text = Annotated[str, Field(min_length=1)]
_StepId = Annotated[str, Field(min_length=1, max_length=16)]
_SHOWN_PROBLEMS = 5
# Deeper JSON could be read, but not copied into a trace.
_DEEPEST = 64


class InvalidReply(Exception):
    """Says why, in words for the model."""


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Step(_Strict):
    id: _StepId
    agent: Literal["GA", "PA", "VRA"]
    subtask: _Text
    needs: list[_Text] = []


class Plan(_Strict):
    goal: _Text
    steps: list[Step] = Field(min_length=1, max_length=6)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len({step.id for step in self.steps}) < len(self.steps):
            raise ValueError("each step needs an id of its own")
        return self


class Replan(_Strict):
    tool: Literal["Plan"]
    goal: _Text
    steps: list[Step] = Field(min_length=1, max_length=6)


class CallAgent(_Strict):
    tool: Literal["CallAgent"]
    step_id: _Text


class Terminate(_Strict):
    tool: Literal["Terminate"]
    answer_ref: Literal["ANSWER_JSON:answer_1"]


class ToolCall(_Strict):
    tool: _Text
    args: dict[str, Any] = {}


class TaskComplete(_Strict):
    tool: Literal["TaskComplete"]
    status: Literal["TASK_COMPLETE", "CONTRACT_FAILURE"]
    summary: _Text


class Objective(_Strict):
    id: _StepId
    objective: _Text
    needs: list[_Text] = []


class OwnPlan(_Strict):
    tool: Literal["Plan"]
    goal: _Text
    steps: list[Objective] = Field(min_length=1, max_length=10)


class FinalAnswer(_Strict):
    tool: Literal["FinalAnswer"]
    answer_ref: Literal["ANSWER_JSON:answer_1"]


def _by_tool(*moves: str) -> Discriminator:
    """Any other name is a tool's."""

    def kind(action: Any) -> str:
        name = action.get("tool") if isinstance(action, dict) else getattr(action, "tool", None)
        return str(name) if name in moves else "call"

    return Discriminator(kind)


class SpecialistTurn(_Strict):
    thought: _Text
    action: Annotated[
        Annotated[TaskComplete, Tag("TaskComplete")] | Annotated[ToolCall, Tag("call")], _by_tool("TaskComplete")
    ]


class SingleTurn(_Strict):
    thought: _Text
    action: Annotated[
        Annotated[OwnPlan, Tag("Plan")] | Annotated[FinalAnswer, Tag("FinalAnswer")] | Annotated[ToolCall, Tag("call")],
        _by_tool("Plan", "FinalAnswer"),
    ]

    @model_validator(mode="after")
    def _alone(self) -> Self:
        if self.action.tool == "TaskComplete":
            raise ValueError("TaskComplete is not an action here: end with FinalAnswer")
        return self


Decision = CallAgent | Replan | Terminate
PLAN = TypeAdapter(Plan)
DECISION: TypeAdapter[Decision] = TypeAdapter(Annotated[Decision, Field(discriminator="tool")])
SPECIALIST_TURN = TypeAdapter(SpecialistTurn)
SINGLE_TURN = TypeAdapter(SingleTurn)


def compact(value: Any) -> str:
    """As the targets of the released rows are written."""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def parse(text: str, shape: TypeAdapter[_T]) -> _T:
    """The first JSON object in the text, so a code fence or words around it do no harm."""
    if "{" not in text:
        raise InvalidReply("the reply holds no JSON object")
    try:
        found = json.JSONDecoder(parse_constant=_not_json).raw_decode(text, text.index("{"))[0]
        # Refuses a number that overflows, and half of a surrogate pair.
        json.dumps(found, allow_nan=False, ensure_ascii=False).encode()
        if _depth(found) > _DEEPEST:
            raise ValueError("it is nested too deeply")
    except (ValueError, RecursionError) as error:
        raise InvalidReply(f"the reply is not valid JSON: {error}") from error
    try:
        return shape.validate_python(found)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, x['loc'])) or 'reply'}: {x['msg']}" for x in error.errors()[:_SHOWN_PROBLEMS])
        raise InvalidReply("; ".join(problems)) from error


def _not_json(word: str) -> NoReturn:
    raise ValueError(f"{word} is not a number")


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)
