"""The `react` agent: the model calls one tool after another, and sees each result's card."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from aftermap.agents.briefing import example, prompt
from aftermap.agents.conversing import SMALL_BELOW_TOKENS, Conversation, Result, answer_fields, decoded, object_of
from aftermap.agents.episode import Episode
from aftermap.agents.fitting import handles_that_fit
from aftermap.agents.narrowing import answerable, narrowed
from aftermap.agents.team.terse import single
from aftermap.agents.toolspecs import tokens_of
from aftermap.llm.model import ToolCall, ToolSpec, is_terse

_FINAL_ANSWER = "final_answer"
_FOR_EACH = {
    "anyOf": [{"type": "string"}, {"type": "array", "items": {"anyOf": [{"type": "string"}, {"type": "number"}]}}],
    "description": "Run once for each $item of this list or series.",
}
# With less, `for_each` still works, but is shown only for an event with a series of dates.
_ROOMY_TOKENS = 30_000


def solve(episode: Episode) -> None:
    if is_terse(episode.model):
        return single.solve(episode)
    conversation = Conversation(episode)
    system = prompt("react", example=example("react", episode.gateway), rules=prompt("rules"))
    while True:
        offered = conversation.offer(lambda specs: tokens_of(_repeatable(specs, episode)))
        fields: dict[str, Any] | None = answer_fields(episode.schema)
        if fields and episode.model.context_tokens < SMALL_BELOW_TOKENS:
            offered, fields = narrowed(offered, episode.gateway), answerable(fields, episode.gateway)
        ending = [_final_answer(fields)] if fields else []
        conversation.turn(system, [*_repeatable(offered, episode), *ending], partial(_act, conversation))


def _final_answer(fields: dict[str, Any]) -> ToolSpec:
    text = {"type": "string", "description": "Optional: one sentence, without numbers."}
    return ToolSpec(
        name=_FINAL_ANSWER,
        description="Answer with the handles of figures that tools gave.",
        schema_=object_of({"fields": fields, "text": text}, "fields"),
    )


def _act(conversation: Conversation, call: ToolCall, after_error: bool) -> Result:
    episode = conversation.episode
    if call.name == _FINAL_ANSWER:
        if after_error:
            # Its handles were guessed, and may now stand for other results.
            return {"error": "Not taken, since a call before it failed. Mend that first."}
        given = call.arguments if isinstance(call.arguments, dict) else {}
        beside = {name: value for name, value in given.items() if name != "text"}
        return {"error": episode.answer(decoded(given.get("fields", beside)), given.get("text", ""))}
    conversation.want(call.name)
    observation = episode.gateway.call(call.name, call.arguments)
    fitting = handles_that_fit(call.name, observation.advice or "", episode.gateway)
    return observation.as_json() | ({"handles_that_fit": fitting} if fitting else {})


def _repeatable(specs: Sequence[ToolSpec], episode: Episode) -> list[ToolSpec]:
    has_series = any(len(card.get("dates", ())) > 1 for card in episode.gateway.layers.values())
    if episode.model.context_tokens < _ROOMY_TOKENS and not has_series:
        return list(specs)
    schemas = [spec.schema_ | {"properties": spec.schema_["properties"] | {"for_each": _FOR_EACH}} for spec in specs]
    return [spec.model_copy(update={"schema_": schema}) for spec, schema in zip(specs, schemas, strict=True)]
