"""Our agents on a task, with either toolset."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from aftermap.agents.answer import Reply
from aftermap.agents.catalogue import agent_named
from aftermap.agents.episode import Episode, Limits
from aftermap.agents.gateway import Gateway
from aftermap.api.context import executor_for
from aftermap.benchmarks.adapting import Called, toolset_of
from aftermap.benchmarks.dora.running import briefing
from aftermap.benchmarks.dora.running.fields import Shaper
from aftermap.benchmarks.dora.running.layers import event_of
from aftermap.benchmarks.dora.running.records import Attempt, step_of
from aftermap.benchmarks.dora.tasks import Question
from aftermap.benchmarks.dora.toolset import DoraDialect
from aftermap.benchmarks.speakers import AgentSettings
from aftermap.core.files import write_text
from aftermap.layers.event import Event
from aftermap.llm.model import Model, ProviderError
from aftermap.plans.cache import Cache
from aftermap.plans.executor import Executor

# A team's specialist for each server.
_OWNERS = {"perception": "VRA", "vis": "VRA", "analysis": "GA", "poi": "GA", "calculate": "PA", "model": "PA"}
# Through these a model could turn a number of its own into a result. The tools know no units, so it may convert.
_OPERANDS = ("a", "b", "values", "area_m2", "volume_m3", "total_supply")
_FACTORS = (0, 2, 24, 60, 3600, *(float(f"1e{power}") for power in range(-6, 7)))
# Of the task's time: the agent stops by itself a little sooner than it would be stopped, and so keeps its steps.
_OWN_SHARE = 0.95


def on_dialect(
    question: Question,
    dialect: DoraDialect,
    tools: Sequence[str],
    hint: Sequence[str],
    agent: str,
    model: Model,
    settings: AgentSettings,
) -> Attempt:
    calls: list[Called] = []
    toolset = toolset_of(dialect, tools, _OWNERS, calls.append)
    toolset = replace(toolset, data_arguments=_OPERANDS, free_numbers=(*_FACTORS, *_numbers_of(question.sample)))
    executor = Executor(Event(layers=()), toolset, Cache.default())
    reply = _play(question, briefing.dialect_notes(question, hint), executor, agent, model, settings)
    trajectory = [step_of(call.name, call.arguments, call.observation) for call in calls]
    return Attempt(_concluded(question, reply, executor.event, dialect.space.folder), trajectory)


def on_native(
    question: Question, checkpoints: Path, folder: Path, agent: str, model: Model | None, settings: AgentSettings
) -> Attempt:
    executor = executor_for(event_of(question, checkpoints), None)
    if model is None:
        from aftermap.agents.builtin.agent import answer

        reply = answer(question.text, executor)
    else:
        reply = _play(question, briefing.native_notes(), executor, agent, model, settings)
    steps = [step for step in (reply.run.evidence.steps if reply.run else ()) if step.status == "done"]
    trajectory = [step_of(step.tool, step.arguments, step.output) for step in steps]
    return Attempt(_concluded(question, reply, executor.event, folder), trajectory)


def _play(
    question: Question, notes: str, executor: Executor, agent: str, model: Model, settings: AgentSettings
) -> Reply:
    limits = Limits(max_steps=settings.recursion_limit, max_seconds=_OWN_SHARE * settings.question_timeout_s)
    episode = Episode(question.text, Gateway(executor), model, limits, briefing.answer_schema(question), notes)
    return episode.play(agent, agent_named(agent))


def _numbers_of(manifest: object) -> list[float]:
    if isinstance(manifest, dict | list):
        return [
            n for each in (manifest.values() if isinstance(manifest, dict) else manifest) for n in _numbers_of(each)
        ]
    return [manifest] if isinstance(manifest, int | float) else []


def _concluded(question: Question, reply: Reply, event: Event, folder: Path) -> object:
    """A refusal, or an agent's own failure, is an answer of nulls. Only a provider's is an error, to be tried again."""
    if reply.run:
        evidence = reply.run.evidence.model_copy(update={"question": question.text})
        write_text(folder / "evidence.json", evidence.model_dump_json(indent=2))
    write_text(folder / "reply.txt", "\n".join([f"{reply.status}: {reply.text}", *event.warnings, ""]))
    if reply.failure == "provider":
        raise ProviderError(reply.text)
    return Shaper(briefing.asked_fields(question), event, folder).answer(reply) or reply.text
