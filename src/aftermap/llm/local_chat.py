"""A conversation as a local model's tokens, through its own chat template."""

import functools
import json
import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from aftermap.llm.model import Message, ToolCall, ToolSpec
from aftermap.llm.terse import terse_turns

_ENFORCED = ("pattern", "maxItems", "maxLength", "minProperties")
_CLOSED = ("additionalProperties", False)


@dataclass(frozen=True)
class CallFormat:
    """A call is `opening`, the tool's name, `middle`, the arguments as JSON, and `closing`."""

    opening: str = '{"name": "'
    middle: str = '", "arguments": '
    closing: str = "}"


class Chat:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        control = [token for token in tokenizer.get_added_vocab() if len(token.strip()) > 1]
        # Matches the first character of each control token, overlapping ones too.
        self._control = re.compile(f"(?=(?:{'|'.join(map(re.escape, control)) or '(?!)'})).", re.DOTALL)
        self._cut = f"cut{secrets.token_hex(8)}"
        native = self._native_format()
        self._native = native is not None
        self.call_format = native or CallFormat()

    def tokens(self, messages: Sequence[Message], tools: Sequence[ToolSpec]) -> list[int]:
        """Up to where the reply starts. Only the template writes control tokens: any in the text are spelt out."""
        turns, offered = _native_turns(messages, tools) if self._native else (_plain_turns(messages, tools), [])
        text = self._render(self._with_cuts(turns), self._with_cuts(offered), add_generation_prompt=True)
        return self._encode_cut(text)

    def terse_prompt(self, messages: Sequence[Message]) -> list[int]:
        turns = [*terse_turns(messages), {"role": "assistant", "content": ""}]
        tokens, spans = self.terse_tokens(turns)
        return tokens[: spans[-1].start]

    def terse_tokens(self, turns: Sequence[Mapping[str, Any]]) -> tuple[list[int], list[range]]:
        """With the span of each reply. Turns are only ever appended, even where the template rewrites earlier ones."""
        tokens: list[int] = []
        spans: list[range] = []
        heard: list[dict[str, Any]] = []
        for turn in turns:
            if turn["role"] != "assistant":
                heard.append({"role": turn["role"], "content": self._with_cuts(turn["content"])})
                continue
            tokens += self._encode_cut(self._between(heard) if spans else self._opening(heard))
            reply = self._encode_cut(self._with_cuts(turn["content"]))
            spans.append(range(len(tokens), len(tokens) + len(reply)))
            tokens += reply
            heard = []
        return tokens, spans

    def end_of_turn(self) -> list[int]:
        return self._encode_cut(self._between([{"role": "user", "content": "?"}]))[:1]

    def _opening(self, heard: list[dict[str, Any]]) -> str:
        from jinja2 import TemplateError

        try:
            return self._render(heard, [], add_generation_prompt=True)
        except TemplateError:
            # It knows no system role.
            merged = {"role": "user", "content": "\n\n".join(turn["content"] for turn in heard)}
            return self._render([merged], [], add_generation_prompt=True)

    def _between(self, heard: list[dict[str, Any]]) -> str:
        """From the end of one reply to the start of the next."""
        mark = self._cut.upper()
        before = [{"role": "user", "content": "?"}, {"role": "assistant", "content": mark}]
        after = heard or [{"role": "user", "content": ""}]
        return self._render([*before, *after], [], add_generation_prompt=True).partition(mark)[2]

    def _encode_cut(self, text: str) -> list[int]:
        return [token for piece in text.split(self._cut) for token in self.encode(piece)]

    def encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False)

    def _with_cuts(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._control.sub(lambda first: first[0] + self._cut, value)
        if isinstance(value, dict):
            return {self._with_cuts(key): self._with_cuts(each) for key, each in value.items()}
        return [self._with_cuts(each) for each in value] if isinstance(value, list | tuple) else value

    def _render(self, turns: list[dict[str, Any]], tools: list[dict[str, Any]], **options: Any) -> str:
        return self._tokenizer.apply_chat_template(
            turns, tools=tools or None, tokenize=False, enable_thinking=False, **options
        )

    def _native_format(self) -> CallFormat | None:
        """Has the template write a known call, and reads off what it puts round the name and the arguments."""
        from jinja2 import TemplateError

        call = ToolCall(id="probe0000", name="probe_tool", arguments={"key": "value"})
        tool = ToolSpec(name=call.name, description="probe_description", schema_={"type": "object", "properties": {}})
        turns, tools = _native_turns([Message(role="user", text="?"), Message(role="assistant", calls=(call,))], [tool])
        try:
            asked = self._render(turns[:1], tools, add_generation_prompt=True)
            answered = self._render(turns, tools)
        except (TemplateError, TypeError):
            return None
        if tool.description not in asked or not answered.startswith(asked):
            return None
        pattern = f"(.*?){call.name}(.*?){re.escape(json.dumps(call.arguments))}(.*)"
        found = re.fullmatch(pattern, answered.removeprefix(asked), re.DOTALL)
        if not found or call.id in found[1] + found[2]:
            return None
        # Once the arguments are whole, the rest need not be generated.
        return CallFormat(found[1], found[2], re.split(self._control, found[3])[0])


def tokens_and_mask(tokenizer: Any, messages: Sequence[Message | Mapping[str, Any]]) -> tuple[list[int], list[bool]]:
    """The tokens that a terse model reads. The mask is true on its replies, but for those with `"train": false`."""
    chat, turns = _chat(tokenizer), terse_turns(messages)
    tokens, spans = chat.terse_tokens(turns)
    tokens += chat.end_of_turn()
    mask = [False] * len(tokens)
    for turn, span in zip((turn for turn in turns if turn["role"] == "assistant"), spans, strict=True):
        # With the token that ends the turn, without which free text would never stop.
        mask[span.start : span.stop + 1] = [turn.get("train", True)] * (len(span) + 1)
    return tokens, mask


@functools.lru_cache(maxsize=1)
def _chat(tokenizer: Any) -> Chat:
    return Chat(tokenizer)


def _native_turns(
    messages: Sequence[Message], tools: Sequence[ToolSpec]
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    turns: list[dict[str, Any]] = []
    for message in messages:
        turns.append({"role": message.role, "content": message.text})
        if message.calls:
            turns[-1]["tool_calls"] = [
                {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": _arguments(call)}}
                for call in message.calls
            ]
        if message.call:
            turns[-1] |= {"tool_call_id": message.call.id, "name": message.call.name}
    return turns, [{"type": "function", "function": _described(tool)} for tool in tools]


def _plain_turns(messages: Sequence[Message], tools: Sequence[ToolSpec]) -> list[dict[str, Any]]:
    """For a template that knows no tools, and perhaps no system role: user and assistant strictly by turns."""
    turns: list[dict[str, Any]] = []
    if tools:
        listed = "\n".join(json.dumps(_described(tool), ensure_ascii=False) for tool in tools)
        rule = 'Reply with one call to one of them, as {"name": ..., "arguments": {...}}.'
        turns.append({"role": "user", "content": f"Your tools:\n{listed}\n{rule}"})
    for message in messages:
        role = "assistant" if message.role == "assistant" else "user"
        calls = [json.dumps({"name": c.name, "arguments": _arguments(c)}, ensure_ascii=False) for c in message.calls]
        text = "\n".join(filter(None, [message.text, *calls]))
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += f"\n\n{text}"
        else:
            turns.append({"role": role, "content": text})
    return turns


def _described(tool: ToolSpec) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, "parameters": _outline(tool.schema_)}


def _outline(schema: Any) -> Any:
    """Without what the grammar enforces anyway. The prompt is shorter, and stays cached when only that changes."""
    if not isinstance(schema, dict):
        return schema
    outline = {key: value for key, value in schema.items() if key not in _ENFORCED and (key, value) != _CLOSED}
    if "properties" in outline:
        outline["properties"] = {name: _outline(each) for name, each in outline["properties"].items()}
    if "anyOf" in outline:
        outline["anyOf"] = [_outline(each) for each in outline["anyOf"]]
    return outline | {key: _outline(outline[key]) for key in ("items", "additionalProperties") if key in outline}


def _arguments(call: ToolCall) -> dict[str, Any]:
    return call.arguments if isinstance(call.arguments, dict) else {}
