"""The state that agents share in an episode: tool results, the fields they leave, and the published answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from aftermap.benchmarks.geodisaster.digests import digest_of
from aftermap.benchmarks.geodisaster.payloads import payload_of
from aftermap.benchmarks.geodisaster.registry import NoAnswerError, Published, publish
from aftermap.benchmarks.geodisaster.signatures import OWNERS
from aftermap.benchmarks.geodisaster.toolset import GeoDisasterDialect

# The categories of a call that reached its tool.
_REFUSALS = ("wrong_handle_type", "missing_required_argument", "invalid_enum", "missing_dependency", "worker_rejection")
_DIAGNOSTICS = ("argument_errors", "original_tool_args", "normalized_tool_args", "argument_normalization")
_PAYLOAD_KEYS = 24


@dataclass(frozen=True)
class ToolResult:
    ok: bool
    # On success it names the new handle, and gives no values.
    text: str
    fields: Mapping[str, Any]
    # The dialect's own.
    reply: Mapping[str, Any]

    @property
    def handle(self) -> str | None:
        return self.fields.get("latest_handle")

    @property
    def failure_category(self) -> str | None:
        return self.fields.get("failure_category")

    def to_dict(self) -> dict[str, Any]:
        produced = {"artifacts": [], "layers": [], "fields": dict(self.fields)}
        return {"ok": self.ok, "text": self.text, "produced": produced}


class Episode:
    def __init__(self, dialect: GeoDisasterDialect) -> None:
        self.dialect = dialect
        # What all calls have left, in the order of its last writing.
        self.fields: dict[str, Any] = {}
        # Newest first.
        self.payloads: list[Mapping[str, Any]] = []
        self.published: Published | None = None
        # Why the latest evidence gave no answer. It quotes the schema, so it is not for a model.
        self.why_no_answer: str | None = "no analysis has run"
        self._calls = 0

    def call(
        self, name: str, arguments: Mapping[str, Any], *, role: str | None = None, step: int | str | None = None
    ) -> ToolResult:
        """A `role` may call only its own tools. `step` is noted with an answer; by default, the call's number."""
        self._calls += 1
        if role is not None and OWNERS.get(name) != role:
            text = f"{name} failed: it is not one of {role}'s tools"
            reply = {"error_code": 1, "text": text, "failure_category": "forbidden_tool"}
        else:
            reply = self.dialect.call(name, arguments)
        result = _result_of(name, reply)
        for key in (*result.fields, *_DIAGNOSTICS, "failure_category", "latest_error"):
            self.fields.pop(key, None)
        self.fields.update(result.fields)
        if "result" in reply and self.dialect.task:
            self.payloads.insert(0, result.fields[f"{result.handle}_payload"])
            try:
                self.published = publish(self.dialect.task, self.payloads, self._calls if step is None else step, name)
                self.why_no_answer = None
            except NoAnswerError as error:
                self.why_no_answer = str(error)
        return result


def _result_of(name: str, reply: Mapping[str, Any]) -> ToolResult:
    ok = not reply["error_code"]
    fields: dict[str, Any] = {"latest_tool": name, "latest_tool_ok": ok}
    if ok:
        handle = reply["handle"]
        text = f"{name} made `{handle}`" + ("." if reply["status"] == "OK" else ", but declared files are missing.")
        fields |= {"latest_summary": text, "latest_handle": handle, f"{handle}_summary": text}
        if "result" in reply:
            payload = payload_of(reply["result"])
            if digest := digest_of(name, payload):
                fields[f"{handle}_evidence"] = digest
            fields |= {f"{handle}_payload_keys": list(payload)[:_PAYLOAD_KEYS], f"{handle}_payload": payload}
    else:
        text, fields["failure_category"] = reply["text"], reply["failure_category"]
        if reply["failure_category"] in _REFUSALS:
            fields |= {"latest_summary": text, "latest_error": text}
    return ToolResult(ok, text, fields | {key: reply[key] for key in _DIAGNOSTICS if key in reply}, reply)
