"""What a caller states about a hosted model's requests, in place of our own choices."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Overrides:
    # pydantic-ai's model settings. They replace our temperature and limit on a reply, even where they name neither.
    sampling: Mapping[str, Any] | None = None
    # How long one request may go unanswered before it is sent again.
    silence_s: float | None = None
    # Whether the model may reply without a tool call.
    free_text: bool = False

    def applied_to(self, ours: dict[str, Any], *, takes_temperature: bool) -> dict[str, Any]:
        if self.sampling is None:
            return ours
        settings = {key: value for key, value in ours.items() if key not in ("max_tokens", "temperature")}
        settings |= self.sampling
        if body := self.sampling.get("extra_body", {}) | ours.get("extra_body", {}):
            settings["extra_body"] = body
        if not takes_temperature:
            settings.pop("temperature", None)
        return settings
