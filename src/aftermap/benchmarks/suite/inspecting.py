"""The suite as an Inspect AI task (the extra `inspect`). Inspect's model drives one of our agents."""

# mypy: disable-error-code="untyped-decorator"

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import anyio
import inspect_ai
from inspect_ai import model as theirs
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import ToolCall as TheirCall
from inspect_ai.tool import ToolInfo, ToolParams

from aftermap.agents.answer import Reply
from aftermap.api.agents import check_choice
from aftermap.benchmarks.suite.judging import given_by, verdict
from aftermap.benchmarks.suite.playing import Asked, play
from aftermap.benchmarks.suite.running import choose
from aftermap.benchmarks.suite.scoring import VERDICTS
from aftermap.benchmarks.suite.tasks import Task, read_tasks
from aftermap.core.errors import AftermapError
from aftermap.llm.model import Completion, Message, ToolCall, ToolSpec, Usage


@inspect_ai.task
def suite(
    data: str = "suite",
    agent: str = "react",
    split: str | list[str] | None = None,
    min_steps: int = 0,
    context_tokens: int = 32_000,
) -> inspect_ai.Task:
    """`data` is a prepared suite. `agent` is react, plan, team, or builtin, which uses no model."""
    check_choice(agent, None if agent == "builtin" else "Inspect's")
    folder, splits = Path(data).absolute(), split.split(",") if isinstance(split, str) else split or []
    tasks = {task.id: task for task in choose(read_tasks(folder), splits=splits, min_steps=min_steps)}
    samples = [
        Sample(
            id=task.id,
            input=task.question,
            target="; ".join(f"{x.value} {x.unit or ''}".strip() for x in task.truth) or "a refusal",
            metadata=task.model_dump(include={"scene", "split", "family", "dimension", "trap"})
            | {"length": task.length},
        )
        for task in tasks.values()
    ]
    asked = {name: Asked.of(task) for name, task in tasks.items()}

    # Made here, so that Inspect does not log every task as an argument.
    @solver(name="aftermap_agent")
    def playing() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            model = None if agent == "builtin" else _Bridge(theirs.get_model(), context_tokens)
            reply = await anyio.to_thread.run_sync(_reply, asked[str(state.sample_id)], folder, agent, model)
            state.output = theirs.ModelOutput.from_content(str(state.model), reply.text)
            state.messages.append(state.output.message)
            state.metadata |= {"status": reply.status, "given": given_by(reply)}
            return state

        return solve

    @scorer(name="aftermap_truth", metrics={name: [mean(), stderr(cluster="scene")] for name in VERDICTS})
    def judging() -> Scorer:
        async def judge(state: TaskState, target: Target) -> Score:
            return _score(tasks[str(state.sample_id)], state)

        return judge

    return inspect_ai.Task(dataset=samples, solver=playing(), scorer=judging())


def _reply(asked: Asked, folder: Path, agent: str, model: "_Bridge | None") -> Reply:
    try:
        return play(asked, folder, agent, model)
    except AftermapError as error:
        return Reply(status="failed", reading=asked.question, text=str(error), failure="agent")


def _score(task: Task, state: TaskState) -> Score:
    """A sample that one of Inspect's limits cut short has no status."""
    found = verdict(task, state.metadata.get("status", "failed"), state.metadata.get("given", []))
    return Score(value={name: int(name == found) for name in VERDICTS}, answer=state.output.completion)


@dataclass(frozen=True)
class _Bridge:
    """Inspect's model as one of ours, for a thread that Inspect's event loop started."""

    model: theirs.Model
    context_tokens: int
    vision: bool = False

    @property
    def name(self) -> str:
        return f"inspect:{self.model}"

    def complete(
        self,
        messages: Sequence[Message],
        *,
        tools: Sequence[ToolSpec] = (),
        max_tokens: int = 1024,
        timeout_s: float | None = None,
    ) -> Completion:
        offered = [
            ToolInfo(name=x.name, description=x.description or x.name, parameters=ToolParams.model_validate(x.schema_))
            for x in tools
        ]
        config = theirs.GenerateConfig(timeout=None if timeout_s is None else max(1, int(timeout_s)))
        said = [_message(each) for each in messages]
        output = anyio.from_thread.run(partial(self.model.generate, said, offered, "any" if tools else None, config))
        reply, usage = output.message, output.usage or theirs.ModelUsage()
        calls = tuple(ToolCall(id=x.id, name=x.function, arguments=x.arguments) for x in reply.tool_calls or [])
        return Completion(
            message=Message(role="assistant", text=reply.text, calls=calls, state=reply.model_dump(mode="json")),
            usage=Usage(requests=1, input_tokens=usage.input_tokens, output_tokens=usage.output_tokens),
            cut_short=output.stop_reason == "max_tokens",
        )


def _message(message: Message) -> theirs.ChatMessage:
    if message.role == "system":
        return theirs.ChatMessageSystem(content=message.text)
    if message.role == "user":
        return theirs.ChatMessageUser(content=message.text)
    if message.call:
        return theirs.ChatMessageTool(content=message.text, tool_call_id=message.call.id, function=message.call.name)
    calls = [TheirCall(x.id, x.name, x.arguments if isinstance(x.arguments, dict) else {}) for x in message.calls]
    # The reply's own content holds the reasoning blocks that some providers need back.
    content = message.state["content"] if message.state else message.text
    return theirs.ChatMessageAssistant(content=content, tool_calls=calls or None)
