"""A model that plays a known plan through the terse loop, so that rows are what a model will really be shown."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from aftermap.agents.answer import Reply
from aftermap.agents.episode import Episode, Limits
from aftermap.agents.gateway import Gateway
from aftermap.agents.team import solve as solve_as_team
from aftermap.agents.team.board import MOST_STEPS, ORC
from aftermap.agents.team.terse.arguments import in_order
from aftermap.agents.team.terse.handles import renamed
from aftermap.agents.team.terse.single import solve as solve_alone
from aftermap.agents.team.terse.speaking import said
from aftermap.agents.team.turns import turns_of
from aftermap.llm.model import Completion, Message, ProviderError, ToolCall, ToolSpec
from aftermap.plans.plan import Plan, Step
from aftermap.plans.references import is_reference
from aftermap.training.agents.rows import Row, RowMessage

_NO_SUCH_HANDLE = "$0"


@dataclass(eq=False)
class Teacher:
    gateway: Gateway
    # None to refuse, for `reason`.
    plan: Plan | None
    reason: str = "unknown"
    # The id of a step that it first gets wrong.
    slip: str | None = None
    name: str = "teacher"
    vision: bool = False
    context_tokens: int = 32_000
    terse: bool = True
    # The numbers of the replies that are not to be learnt, from 0.
    slips: set[int] = field(default_factory=set)
    _replies: int = 0
    _answered: bool = False
    # The plan's ids, to their numbers in the episode.
    _done: dict[str, str] = field(default_factory=dict)
    _left: list[Step] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._left = list(self.plan.steps) if self.plan else []

    def complete(
        self,
        messages: Sequence[Message],
        *,
        tools: Sequence[ToolSpec] = (),
        max_tokens: int = 1024,
        timeout_s: float | None = None,
    ) -> Completion:
        if len(self.gateway.steps) > len(self._done):
            self._done[self._left.pop(0).id] = str(len(self.gateway.steps))
        name, arguments = self._next(messages[0].text)
        self._replies += 1
        return Completion(message=Message(role="assistant", calls=(ToolCall(id="", name=name, arguments=arguments),)))

    def _next(self, role: str) -> tuple[str, dict[str, Any]]:
        if self.plan is None:
            return "refuse", {"why": self.reason}
        trace = self.gateway.trace
        faults = ("tool_failure", "gave_up")
        if sum(not x.ok and x.category not in faults for x in trace) > len(self.slips) or self._answered:
            raise ProviderError(f"The plan was turned down: {next(x.text for x in reversed(trace) if not x.ok)}")
        if not self._left:
            self._answered = True
            return "answer", {"a": renamed(list(self.plan.answer.values()), self._done.get)}
        if role == ORC:
            return "plan", {"steps": self._contracts()}
        if role != "agent" and [entry.category for entry in trace[-2:]] == ["tool_failure"] * 2:
            return "fail", {}
        step = self._left[0]
        arguments = renamed(self._arguments(step), self._done.get)
        if step.id == self.slip and not self.slips and (wrong := _mistaken(arguments)):
            self.slips.add(self._replies)
            return step.tool, wrong
        return step.tool, arguments

    def _arguments(self, step: Step) -> dict[str, Any]:
        """Without those that the gateway fills in by itself."""
        given = dict(step.args)
        filled = self.gateway.mended(step.model_copy(update={"args": {}}), ()).args
        usual = self.gateway.executor.toolset.usual.get(step.tool, {})
        if all(given.get(name) == value for name, value in usual.items()):
            given = {name: value for name, value in given.items() if name not in usual}
        kept = {k: v for k, v in given.items() if k in usual or k not in filled or filled[k] not in (v, f"{v}?")}
        return in_order(self.gateway.executor.toolset.tools[step.tool], kept | {"for_each": step.for_each})

    def _contracts(self) -> list[str]:
        owners = self.gateway.executor.toolset.owners
        if len(list(groupby(owners[step.tool] for step in self._left))) > MOST_STEPS:
            self._left = _gathered(self._left, dict(owners))
        runs = groupby(self._left, key=lambda step: owners[step.tool])
        # What does not fit is left for the next plan.
        return [" ".join([owner, *(step.tool for step in steps)]) for owner, steps in runs][:MOST_STEPS]


def taught(teacher: Teacher, question: str, *, alone: bool = False) -> tuple[Episode, Reply]:
    episode = Episode(question, teacher.gateway, teacher, Limits())
    return episode, episode.play(*(("react", solve_alone) if alone else ("team", solve_as_team)))


def rows_of(episode: Episode, name: str, group: str) -> list[Row]:
    """One for each role of a terse episode."""
    turns, rows = turns_of(episode), []
    slips = episode.model.slips if isinstance(episode.model, Teacher) else set()
    for role, last in {turn.role: turn for turn in turns}.items():
        learnt = iter([number not in slips for number, turn in enumerate(turns) if turn.role == role])
        messages = [
            RowMessage.model_validate(
                {"role": x.role, "content": x.text, "train": x.role != "assistant" or next(learnt)}
            )
            for x in (*last.messages, Message(role="assistant", text=said(last.reply)))
        ]
        adapter = "single" if role == "agent" else role.lower()
        rows.append(Row(id=f"{name}/{adapter}", group=group, role=adapter, messages=messages))
    return rows


def _mistaken(arguments: dict[str, Any]) -> dict[str, Any] | None:
    """With a result in place of its field, or else with a handle that does not exist."""
    handles = {name: value for name, value in arguments.items() if is_reference(value)}
    for name, handle in handles.items():
        if handle[0] == "$" and "." in handle:
            return arguments | {name: handle.partition(".")[0]}
    return arguments | {list(handles)[-1]: _NO_SUCH_HANDLE} if handles else None


def _gathered(steps: list[Step], owners: dict[str, str]) -> list[Step]:
    """In an order in which each specialist goes on for as long as it can."""
    left, ordered = list(steps), list[Step]()
    while left:
        waiting = {step.id for step in left}
        ready = [step for step in left if not waiting & needed_by([step.args, step.for_each])]
        same = [step for step in ready if ordered and owners[step.tool] == owners[ordered[-1].tool]]
        ordered.append((same or ready)[0])
        left.remove(ordered[-1])
    return ordered


def needed_by(value: Any) -> set[str]:
    """The ids of the results that it refers to."""
    names: set[str] = set()
    renamed(value, names.add)
    return names
