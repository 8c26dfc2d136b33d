"""The published agent: plain ReAct with native tool calls, whose answer is whatever the model writes between tags."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from aftermap.benchmarks.adapting import alias
from aftermap.benchmarks.dialect import Dialect
from aftermap.benchmarks.dora.running.records import Attempt, step_of
from aftermap.benchmarks.speakers import AgentSettings
from aftermap.llm.model import Message, Model, ToolSpec

OUT_OF_STEPS = "Sorry: the limit on steps was reached before an answer."
NO_ANSWER = "No answer found"
_OPENING, _CLOSING = "<Answer>", "</Answer>"
# For a model that takes no `generate_args`.
_REPLY_TOKENS = 4096


def solve(prompt: str, dialect: Dialect, tools: Sequence[str], model: Model, settings: AgentSettings) -> Attempt:
    """Raises CallError for a call that breaks its tool's schema: as published, that ends the question."""
    deadline = time.monotonic() + settings.question_timeout_s
    signatures = {alias(name): dialect.signatures[name] for name in tools}
    specs = [
        ToolSpec(name=name, description=x.description, schema_=dict(x.input_schema)) for name, x in signatures.items()
    ]
    messages, trajectory = [Message(role="user", text=prompt)], []
    for turns_left in reversed(range((settings.recursion_limit + 1) // 2)):
        left_s = deadline - time.monotonic()
        reply = model.complete(messages, tools=specs, max_tokens=_REPLY_TOKENS, timeout_s=left_s).message
        if reply.calls and not turns_left:
            reply = Message(role="assistant", text=OUT_OF_STEPS)
        messages.append(reply)
        if not reply.calls:
            break
        for call in reply.calls:
            if call.name in signatures and isinstance(call.arguments, dict):
                observation = dialect.call(signatures[call.name].name, call.arguments)
                text = json.dumps(observation, ensure_ascii=False)
            else:
                known = f"{call.name} is not one of your tools, which are {', '.join(signatures)}"
                text = f"Error: {'the arguments must be one JSON object' if call.name in signatures else known}."
                observation = {"raw_output": text}
            messages.append(Message(role="tool", text=text, call=call))
            trajectory.append(step_of(call.name, call.arguments, observation))
    return Attempt(answer_in([message.text for message in messages if message.role == "assistant"]), trajectory)


def answer_in(said: Sequence[str]) -> Any:
    """From the model's messages, oldest first."""
    for text in reversed(said):
        if _OPENING in text and _CLOSING in text:
            return _object_or_text(text[text.index(_OPENING) + len(_OPENING) : text.index(_CLOSING)].strip())
    return next((_object_or_text(text.strip()) for text in reversed(said) if text.strip()), NO_ANSWER)


def _object_or_text(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text[text.index("{") : text.rindex("}") + 1])
    return text
