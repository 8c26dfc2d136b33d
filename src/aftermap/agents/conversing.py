"""The turn-taking that `react` and `plan` share: every call gets its result, and prose gets advice."""

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from aftermap.agents.briefing import defused, opening
from aftermap.agents.cards import as_text
from aftermap.agents.episode import Episode
from aftermap.agents.fitting import ANY_RESULT, fitted
from aftermap.agents.toolspecs import choose_tools, tokens_of
from aftermap.agents.transcript import Transcript, tokens_in
from aftermap.llm.model import Message, ToolCall, ToolSpec

ROLE = "agent"
# Of a field of the answer.
HANDLE = {"type": "string", "pattern": f"^{ANY_RESULT}$"}
REFUSE = ToolSpec(
    name="refuse",
    description="Say why the layers cannot answer the question.",
    schema_={
        "type": "object",
        "properties": {"reason": {"type": "string"}},
        "required": ["reason"],
        "additionalProperties": False,
    },
)
SMALL_BELOW_TOKENS = 6000
_MORE_TOOLS = "more_tools"
_FEWEST_REPLY_TOKENS, _MOST_REPLY_TOKENS = 256, 8192
# Of what the reply and the opening leave, the rest being for the instructions and the exchanges.
_TOOLS_SHARE = 0.45
_MOST_BRACES = 50

Result = dict[str, Any]


@dataclass(eq=False)
class Conversation:
    episode: Episode
    # Tools that the model asked for or called, the latest first.
    wanted: list[str] = field(default_factory=list)
    offered: list[ToolSpec] = field(default_factory=list)

    @cached_property
    def transcript(self) -> Transcript:
        return Transcript(self.episode.gateway, opening(self.episode))

    @cached_property
    def reply_tokens(self) -> int:
        return min(max(self.episode.model.context_tokens // 10, _FEWEST_REPLY_TOKENS), _MOST_REPLY_TOKENS)

    def offer(self, cost: Callable[[Sequence[ToolSpec]], int]) -> list[ToolSpec]:
        """The tools that fit. They stay the same until the model wants one that is not among them."""
        gateway = self.episode.gateway
        if not self.offered:
            opened = tokens_in([Message(role="user", text=self.transcript.opening)])
            specs = choose_tools(
                gateway.tools,
                self.episode.question,
                budget_tokens=int(_TOOLS_SHARE * (self.episode.model.context_tokens - self.reply_tokens - opened)),
                used=self.wanted,
                cost=lambda specs: cost([fitted(spec, gateway) for spec in specs]),
            )
            self.offered = [fitted(spec, gateway) for spec in specs]
        return self.offered

    def turn(self, system: str, tools: Sequence[ToolSpec], act: Callable[[ToolCall, bool], Result]) -> None:
        """One reply and its results. `act` is given each call, and whether one before it in the reply failed."""
        episode, tools = self.episode, [*tools, REFUSE, *self._more_tools()]
        budget = episode.model.context_tokens - self.reply_tokens - tokens_of(tools)
        messages = self.transcript.messages(system, budget)
        if tokens_in(messages) > budget:
            held = f"{episode.model.context_tokens:,} tokens"
            raise episode.failure(f"The question, its layers and its tools do not fit the model's {held}.", "limit")
        completion = episode.complete(messages, tools, max_tokens=self.reply_tokens)
        reply = completion.message
        known = {*episode.gateway.tools, *(tool.name for tool in tools)}
        results: list[Result] = []
        for call in reply.calls or _written_calls(reply.text, known):
            results.append(self._result(call, act, any("error" in result for result in results)))
        if reply.calls:
            texts = [defused(as_text(result)) for result in results]
            answers = [Message(role="tool", text=t, call=call) for call, t in zip(reply.calls, texts, strict=True)]
            self.transcript.add(reply, *answers)
            return
        fault = "Your reply was cut short: be brief." if completion.cut_short else "Plain text is not an answer."
        result = results[0] if results else self.error("plain_text", f"{fault} Call one of your tools.")
        # Providers refuse an empty message.
        said = reply if reply.text.strip() else reply.model_copy(update={"text": "(nothing)"})
        self.transcript.add(said, Message(role="user", text=defused(as_text(result))))

    def error(self, category: str, advice: str, *, phase: str = "reply") -> Result:
        self.episode.gateway.note(ROLE, phase, ok=False, category=category, text=advice)
        return {"error": advice}

    def want(self, *names: str) -> None:
        names = tuple(name for name in names if name in self.episode.gateway.tools)
        self.wanted = list(dict.fromkeys([*names, *self.wanted]))
        if set(names) - {spec.name for spec in self.offered}:
            self.offered = []

    def _result(self, call: ToolCall, act: Callable[[ToolCall, bool], Result], after_error: bool) -> Result:
        arguments = call.arguments if isinstance(call.arguments, dict) else {}
        if call.name == REFUSE.name:
            raise self.episode.refusal(arguments.get("reason"))
        if call.name != _MORE_TOOLS:
            return act(call, after_error)
        hidden, name = self._hidden(), arguments.get("tool")
        if name not in hidden:
            return self.error("unknown_tool", f"The tools not yet shown are: {', '.join(hidden) or 'none'}.")
        self.want(name)
        self.episode.gateway.note(ROLE, "tools", text=name)
        return {"added": name}

    def _hidden(self) -> list[str]:
        shown = {spec.name for spec in self.offered}
        return [name for name in self.episode.gateway.tools if name not in shown]

    def _more_tools(self) -> list[ToolSpec]:
        # A small model asks for tool after tool, so it must first try those that it has.
        trace = self.episode.gateway.trace
        must_try = self.episode.model.context_tokens < SMALL_BELOW_TOKENS and (not trace or trace[-1].phase == "tools")
        if must_try or not (hidden := self._hidden()):
            return []
        schema = object_of({"tool": {"type": "string", "enum": hidden}}, "tool")
        return [ToolSpec(name=_MORE_TOOLS, description="Show one more tool, if those shown cannot do.", schema_=schema)]


def object_of(properties: Mapping[str, Any], *required: str) -> dict[str, Any]:
    return {"type": "object", "properties": dict(properties), "required": list(required), "additionalProperties": False}


def answer_fields(schema: Mapping[str, Any] | None) -> dict[str, Any]:
    """The schema of an answer's names and handles. Where the user's schema is flat, the names are its own."""
    described = {"description": "Name to handle, the headline first."}
    named = (schema or {}).get("properties") or {}
    if named and all(isinstance(each, dict) and each.get("type", "object") != "object" for each in named.values()):
        required = [name for name in (schema or {}).get("required", ()) if name in named]
        return object_of(dict.fromkeys(named, HANDLE), *required) | described
    return {"type": "object", "additionalProperties": HANDLE, "minProperties": 1} | described


def decoded(value: Any) -> Any:
    """Small models often write an object or a list as a string of JSON."""
    try:
        return json.loads(value) if isinstance(value, str) and value.lstrip()[:1] in ("{", "[") else value
    except (ValueError, RecursionError):
        return value


def _written_calls(text: str, known: Collection[str]) -> list[ToolCall]:
    """The first call that plain text spells out as JSON, as models do whose server does not parse their calls."""
    for brace in list(re.finditer(r"\{", text))[:_MOST_BRACES]:
        try:
            found, _ = json.JSONDecoder().raw_decode(text, brace.start())
        except (ValueError, RecursionError):
            continue
        if "steps" in found:
            # The steps inside look like calls, but are not.
            return [ToolCall(id="", name="submit_plan", arguments=found)] if "submit_plan" in known else []
        name = found.get("name", found.get("tool"))
        arguments = decoded(next((found[key] for key in ("arguments", "parameters", "args") if key in found), None))
        if isinstance(name, str) and name in known and isinstance(arguments, dict):
            return [ToolCall(id="", name=name, arguments=arguments)]
    return []
