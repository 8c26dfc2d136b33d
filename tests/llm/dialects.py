"""The providers' rules for a request, and the shape of their replies. `check` asserts as they would refuse."""

import base64
import json
import re
from dataclasses import dataclass, field

NAME = r"[A-Za-z0-9_-]{1,64}"
PLACEHOLDER = "skip_thought_signature_validator"
THINKING = [
    {"type": "thinking", "thinking": " Water first.\n", "signature": "abc"},
    {"type": "redacted_thinking", "data": "opaque"},
]
SUBSET = {"type", "description", "nullable", "enum", "properties", "required", "items", "anyOf", "pattern"}
SUBSET |= {"minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength"}


@dataclass
class Say:
    """`calls` are (name, or place among the offered tools; arguments). If `signed`, the first is, with abc."""

    text: str = ""
    calls: list = field(default_factory=list)
    ids: list | None = None
    signed: bool = False
    read: int = 1000
    cut: bool = False

    def named(self, offered, turn):
        ids = self.ids or [f"id{turn}x{index}" for index in range(len(self.calls))]
        return [
            (id_, offered[name] if isinstance(name, int) else name, arguments)
            for id_, (name, arguments) in zip(ids, self.calls, strict=True)
        ]


def check_subset(node, *, openapi):
    assert set(node) <= SUBSET | (set() if openapi else {"additionalProperties"}), f"unknown field in {sorted(node)}"
    assert ("type" in node) != ("anyOf" in node), "a field has no type"
    kinds = ("string", "number", "integer", "boolean", "array", "object", *(() if openapi else ("null",)))
    assert node.get("type", "string") in kinds, "bad type"
    assert node.get("type") != "array" or "items" in node, "items: missing field"
    assert all(isinstance(value, str) for value in node.get("enum", ())), "enum: only strings"
    properties = node.get("properties", {})
    assert set(node.get("required", ())) <= set(properties), "required property is not defined"
    assert all(re.fullmatch(r"[A-Za-z_]\w{0,63}", name, re.ASCII) for name in properties), "bad parameter name"
    for child in (*properties.values(), *node.get("anyOf", ()), node.get("items"), node.get("additionalProperties")):
        if isinstance(child, dict):
            check_subset(child, openapi=openapi)


def check_names(offered, called, pattern, limit):
    assert len(offered) <= limit, "too many tools"
    assert len(set(offered)) == len(offered), "tool names must be unique"
    assert all(re.fullmatch(pattern, name) for name in (*offered, *called)), "bad tool name"


class Chat:
    @staticmethod
    def offered(body):
        return [tool["function"]["name"] for tool in body.get("tools", ())]

    @classmethod
    def check(cls, body):
        gemini = body["model"].startswith("gemini-3")
        calls = [call for message in body["messages"] for call in message.get("tool_calls", ())]
        check_names(cls.offered(body), [call["function"]["name"] for call in calls], NAME, 128)
        assert len({call["id"] for call in calls}) == len(calls), "duplicate call id"
        assert all(isinstance(json.loads(call["function"]["arguments"]), dict) for call in calls)
        assert "tools" in body or "tool_choice" not in body
        for tool in body.get("tools", ()):
            assert not tool["function"].get("strict"), "the schema is not strict"
            assert tool["function"]["parameters"]["type"] == "object"
            if "gemini" in body["model"]:
                check_subset(tool["function"]["parameters"], openapi=True)
        waiting = set()
        for message in body["messages"]:
            if message["role"] == "tool":
                assert message["tool_call_id"] in waiting, "a result answers no call"
                waiting.remove(message["tool_call_id"])
                continue
            assert not waiting, "a call has no result"
            waiting = {call["id"] for call in message.get("tool_calls", ())}
            if gemini and waiting:
                signature = message["tool_calls"][0].get("extra_content", {}).get("google", {}).get("thought_signature")
                assert signature in ("abc", PLACEHOLDER), "missing thought_signature"
        assert not waiting, "a call has no result"

    @classmethod
    def reply(cls, body, say, turn):
        calls = [
            {"type": "function", "function": {"name": name, "arguments": x if isinstance(x, str) else json.dumps(x)}}
            | ({} if id_ is None else {"id": id_})
            for id_, name, x in say.named(cls.offered(body), turn)
        ]
        message = {"role": "assistant", "content": say.text or None, "tool_calls": calls or None}
        if say.signed and "/" in body["model"]:
            detail = {"type": "reasoning.encrypted", "data": "abc", "id": calls[0]["id"], "format": "google-gemini-v1"}
            message["reasoning_details"] = [detail | {"index": 0}]
        elif say.signed:
            calls[0]["extra_content"] = {"google": {"thought_signature": "abc"}}
        finish = "length" if say.cut else "tool_calls" if calls else "stop"
        return {
            **{"id": f"r{turn}", "object": "chat.completion", "created": 1, "model": body["model"], "provider": "P"},
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {"prompt_tokens": say.read, "completion_tokens": 100, "total_tokens": say.read + 100},
        }


class Responses:
    @staticmethod
    def check(body):
        calls = [item for item in body["input"] if item.get("type") == "function_call"]
        results = [item["call_id"] for item in body["input"] if item.get("type") == "function_call_output"]
        assert [call["call_id"] for call in calls] == results, "results do not match calls"
        check_names([tool["name"] for tool in body.get("tools", ())], [call["name"] for call in calls], NAME, 128)
        assert all(tool.get("strict") is False for tool in body.get("tools", ())), "the schema is not strict"
        assert "temperature" not in body, "Unsupported parameter"

    @staticmethod
    def reply(body, say, turn):
        thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "abc"}
        text = {"type": "message", "id": f"msg_{turn}", "role": "assistant", "status": "completed"}
        text["content"] = [{"type": "output_text", "text": say.text, "annotations": []}]
        calls = [
            {"type": "function_call", "id": f"fc_{id_}", "call_id": id_, "name": name, "arguments": json.dumps(x)}
            for id_, name, x in say.named([tool["name"] for tool in body.get("tools", ())], turn)
        ]
        return {
            **{"id": f"r{turn}", "object": "response", "created_at": 1, "model": body["model"]},
            "status": "incomplete" if say.cut else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if say.cut else None,
            "output": [thought] * say.signed + [text] * bool(say.text) + calls,
            "usage": {"input_tokens": say.read, "output_tokens": 100, "total_tokens": say.read + 100},
        }


class Gemini:
    @staticmethod
    def declared(body):
        return [each for tool in body.get("tools", ()) for each in tool["functionDeclarations"]]

    @classmethod
    def check(cls, body):
        waiting, called = [], []
        for content in body["contents"]:
            answered = [part["functionResponse"]["name"] for part in content["parts"] if "functionResponse" in part]
            assert sorted(answered) == sorted(waiting), "results do not match calls"
            calls = [part for part in content["parts"] if "functionCall" in part]
            waiting = [part["functionCall"]["name"] for part in calls]
            called += waiting
            if calls:
                signature = base64.urlsafe_b64decode(calls[0].get("thoughtSignature", "")).decode()
                assert signature in ("abc", PLACEHOLDER), "missing thought_signature"
        check_names([each["name"] for each in cls.declared(body)], called, r"[A-Za-z_][A-Za-z0-9_.:-]{0,127}", 512)
        for each in cls.declared(body):
            (key,) = set(each) & {"parameters", "parametersJsonSchema", "parameters_json_schema"}
            check_subset(each[key], openapi=key == "parameters")

    @classmethod
    def reply(cls, body, say, turn):
        named = say.named([each["name"] for each in cls.declared(body)], turn)
        parts = [{"functionCall": {"name": name, "args": arguments}} for _, name, arguments in named]
        if say.signed:
            parts[0]["thoughtSignature"] = base64.b64encode(b"abc").decode()
        content = {"role": "model", "parts": [{"text": say.text}] * bool(say.text) + parts}
        return {
            "candidates": [{"content": content, "finishReason": "MAX_TOKENS" if say.cut else "STOP"}],
            "usageMetadata": {"promptTokenCount": say.read, "candidatesTokenCount": 100},
        }


class Anthropic:
    @staticmethod
    def check(body):
        waiting, called = set(), []
        for message in body["messages"]:
            blocks = message["content"]
            assert blocks and all(x["text"].strip() for x in blocks if x["type"] == "text"), "empty content"
            assert {x["tool_use_id"] for x in blocks if x["type"] == "tool_result"} == waiting, "unmatched tool_result"
            assert all(x in THINKING for x in blocks if "thinking" in x["type"]), "a thinking block was modified"
            waiting = {x["id"] for x in blocks if x["type"] == "tool_use"}
            called += [x["name"] for x in blocks if x["type"] == "tool_use"]
        check_names([tool["name"] for tool in body.get("tools", ())], called, NAME, 10_000)
        for tool in body.get("tools", ()):
            assert not tool.get("strict"), "too many strict tools"
            assert tool["input_schema"]["type"] == "object"
            assert all(re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", x) for x in tool["input_schema"]["properties"])

    @staticmethod
    def reply(body, say, turn):
        named = say.named([tool["name"] for tool in body.get("tools", ())], turn)
        calls = [{"type": "tool_use", "id": id_, "name": name, "input": arguments} for id_, name, arguments in named]
        return {
            **{"id": f"r{turn}", "type": "message", "role": "assistant", "model": body["model"]},
            "content": THINKING * say.signed + [{"type": "text", "text": say.text}] * bool(say.text) + calls,
            "stop_reason": "max_tokens" if say.cut else "tool_use" if calls else "end_turn",
            "usage": {"input_tokens": say.read, "output_tokens": 100},
        }
