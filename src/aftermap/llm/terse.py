"""How a trained team writes: a call is `name{"arg":value}`, and no tool is listed in the prompt."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from aftermap.llm.model import Message, ToolCall


def call_text(call: ToolCall) -> str:
    if isinstance(call.arguments, str):
        return call.name + call.arguments
    return call.name + json.dumps(call.arguments, ensure_ascii=False, separators=(",", ":"))


def terse_turns(messages: Sequence[Message | Mapping[str, Any]]) -> list[dict[str, Any]]:
    """As a training row has them. A tool speaks as the user, and what the user says in a row is one turn."""
    turns: list[dict[str, Any]] = []
    for message in messages:
        if isinstance(message, Message):
            text = "\n".join(map(call_text, message.calls)) or message.text
            turn: dict[str, Any] = {"role": message.role, "content": text}
        else:
            turn = dict(message)
        turn["role"] = "user" if turn["role"] == "tool" else turn["role"]
        if turns and turns[-1]["role"] == turn["role"] != "assistant":
            turns[-1]["content"] += f"\n{turn['content']}"
        else:
            turns.append(turn)
    return turns
