"""Choosing who answers a question, and with which model, limits and schema."""

import os
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeAlias

from aftermap.agents.answer import Reply
from aftermap.agents.answer_schema import check_schema, schema_problems
from aftermap.agents.catalogue import MODEL_AGENTS, agent_named
from aftermap.agents.episode import Episode, Limits
from aftermap.agents.gateway import Gateway
from aftermap.api.context import announce, narrate
from aftermap.core.errors import InputError
from aftermap.core.text import suggest
from aftermap.llm.model import Model, for_role, is_terse
from aftermap.llm.replay import Replay, open_replay
from aftermap.plans.evidence import Evidence, StepRecord, TraceEntry
from aftermap.plans.executor import Executor
from aftermap.plans.settings import parse_settings
from aftermap.plans.stored import read_document

Schema: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | None
_LIMITS = tuple(each.name for each in fields(Limits))
_OF_THE_MODEL = ("context_tokens", "vision", "prompts")
_LONGEST_LINE = 200
_TRAINED_WARNING = "A small trained team often computes another question's figure. Check the steps before you use this."


def check_choice(agent: str | None, model: str | None) -> None:
    if agent not in (None, "builtin", *MODEL_AGENTS):
        raise InputError(f"--agent {agent}: there is no such agent. {suggest(str(agent), ('builtin', *MODEL_AGENTS))}")
    if agent in MODEL_AGENTS and not model:
        raise InputError(f"--agent {agent} needs a language model. Give one with --model PROVIDER:NAME.")
    if agent == "builtin" and model:
        raise InputError("--agent builtin uses no model. Leave out --model, or choose another agent.")


def read_schema(schema: Schema) -> dict[str, Any] | None:
    if schema is None:
        return None
    document = dict(schema) if isinstance(schema, Mapping) else read_document(Path(schema))
    check_schema(document, "The schema" if isinstance(schema, Mapping) else str(schema))
    return document


def reply_to(
    question: str, executor: Executor, *, agent: str | None, model: str | None, schema: dict[str, Any] | None
) -> Reply:
    own, others = split_settings(executor.settings, model)
    executor = replace(executor, settings=parse_settings(others, executor.toolset, {}))
    if not model:
        from aftermap.agents.builtin.agent import answer

        return _held_to(schema, answer(question, replace(executor, on_done=_tell_step)))
    if not question.strip():
        raise InputError("The question is empty.")
    limits = limits_of(own)
    speaker = open_chosen(model, own)
    if isinstance(speaker, Replay):
        name, recording = speaker.recorded.name, speaker.evidence
        if question != recording.question or agent not in (None, name):
            raise InputError(f"{model}: is a recording of the {name} agent on: {recording.question}")
        agent, schema = name, schema or speaker.recorded.schema_
        executor = replace(executor, settings=parse_settings(recording.settings | others, executor.toolset, {}))
        if not speaker.recorded.failure:
            # Its limits may have been raised, and are not recorded.
            replies = len(speaker.replies) + 1
            roomy = {"max_steps": replies, "max_errors": len(recording.trace) + 1}
            limits = replace(limits, **{key: value for key, value in roomy.items() if key not in own})
    if agent != "team":
        speaker = for_role(speaker, "single")
    episode = Episode(question, Gateway(executor, watch=_tell_entry), speaker, limits, schema)
    reply = episode.play(agent or "plan", agent_named(agent or "plan"))
    if is_terse(speaker) and reply.status == "answered":
        reply = replace(reply, warnings=(_TRAINED_WARNING, *reply.warnings))
    return _compared(reply, speaker.evidence) if isinstance(speaker, Replay) else reply


def split_settings(settings: Mapping[str, Any], model: str | None) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those of the model and its limits, and those of the tools."""
    own = {name: value for name, value in settings.items() if model and name in (*_LIMITS, *_OF_THE_MODEL)}
    return own, {name: value for name, value in settings.items() if name not in own}


def limits_of(own: Mapping[str, Any]) -> Limits:
    return Limits(**{name: _positive(name, own[name]) for name in _LIMITS if name in own})


def _compared(reply: Reply, recording: Evidence) -> Reply:
    now, then = (
        {name: figure.value for name, figure in evidence.answer.items()}
        for evidence in (reply.run.evidence if reply.run else recording, recording)
    )
    warning = "This answer differs from the recorded one: the layers, the settings or Aftermap have changed since."
    return reply if now == then else replace(reply, warnings=(warning, *reply.warnings))


def open_chosen(model: str, own: Mapping[str, Any]) -> Model:
    if model.startswith("replay:"):
        return open_replay(model.removeprefix("replay:"))
    from aftermap.llm.opening import open_model

    vision = {"true": True, "false": False, "none": None}.get(said := str(own.get("vision")).lower())
    if vision is None and said != "none":
        raise InputError(f"--set vision={own['vision']}: must be true or false.")
    if (prompts := own.get("prompts")) not in (None, "terse", "full"):
        raise InputError(f"--set prompts={prompts}: must be terse or full.")
    terse = None if prompts is None else prompts == "terse"
    announce(f"Opening {model}")
    context = _positive("context_tokens", own["context_tokens"]) if "context_tokens" in own else None
    return open_model(model, context_tokens=context, vision=vision, terse=terse, on_wait=narrate)


def _positive(name: str, value: Any) -> int:
    if not str(value).removesuffix(".0").isdecimal() or not int(float(value)):
        raise InputError(f"--set {name}={value}: must be a whole number above 0.")
    return int(float(value))


def _held_to(schema: dict[str, Any] | None, reply: Reply) -> Reply:
    """The built-in planner names its own fields. A schema that wants one field gets the headline under that name."""
    if schema is None or reply.status != "answered" or reply.run is None or reply.headline is None:
        return reply
    wanted = list(schema.get("required") or schema.get("properties", {}))
    figures = reply.run.evidence.answer
    if len(wanted) == 1 and wanted[0] not in figures and reply.headline in figures:
        plan = reply.run.evidence.plan
        renamed = plan.model_copy(update={"answer": {wanted[0]: plan.answer[reply.headline]}})
        figures = {wanted[0]: figures[reply.headline]}
        evidence = reply.run.evidence.model_copy(update={"plan": renamed, "answer": figures})
        reply = replace(reply, headline=wanted[0], run=replace(reply.run, evidence=evidence))
    if problems := schema_problems(figures, schema):
        text = (
            f"The answer does not meet the schema ({'; '.join(problems)}). An agent with --model can name its fields."
        )
        return replace(reply, status="failed", failure="agent", text=text)
    return replace(reply, schema=schema)


def _tell_step(record: StepRecord) -> None:
    if record.status == "done":
        narrate(f"step {record.id}: {record.tool}{' (cached)' if record.cached else ''}")


def _tell_entry(entry: TraceEntry) -> None:
    """Only what was done, and our own advice: a model's words are unchecked at this point."""
    outcome = f"{entry.category}: {' '.join(entry.text.split())}" if not entry.ok else entry.handle or "done"
    what = f"{entry.tool} -> " if entry.tool else f"{entry.phase}: "
    narrate(f"step {entry.role}: {what}{outcome}"[:_LONGEST_LINE])
