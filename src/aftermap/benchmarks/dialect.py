"""A published toolset: tools that take JSON and give JSON, and may keep state for one episode."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from aftermap.core.errors import InputError


class CallError(InputError):
    """A call that gives no observation. Over MCP it is a tool error."""


@dataclass(frozen=True)
class Signature:
    name: str
    description: str
    input_schema: Mapping[str, Any]
    # DORA's server, or GeoDisaster's owner.
    group: str
    # The keys that a successful result may have.
    returns: tuple[str, ...] = ()


class Dialect(Protocol):
    """The tools of one episode."""

    @property
    def name(self) -> str: ...

    @property
    def signatures(self) -> Mapping[str, Signature]: ...

    def call(self, name: str, arguments: Mapping[str, Any]) -> Any:
        """The observation, in plain JSON types. A failure is one too, where it was published so; else CallError."""

    def failure_in(self, observation: Any) -> str | None:
        """Why the call that gave this observation failed, if it did."""
