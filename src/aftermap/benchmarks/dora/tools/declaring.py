"""A DORA tool is one annotated function, whose first parameter is the question's `Space`."""

import inspect
import typing
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, create_model

from aftermap.benchmarks.dialect import Signature

# In the order in which they are listed to a model.
SERVERS = ("analysis", "calculate", "perception", "vis", "model", "poi")
# The default of a parameter that may be left out, but may not be given as null.
OMITTED: Any = None

Result = dict[str, Any]


class SoftStub(Exception):
    """Nothing to compute, published as a stub without an `error`. `inputs` are shown beside the note."""

    def __init__(self, note: str, **inputs: Any) -> None:
        super().__init__(note)
        self.note, self.inputs = note, inputs


@dataclass(frozen=True, eq=False)
class DoraTool:
    name: str
    server: str
    function: Callable[..., Any]
    # Without `tool`, which is added to every result that is an object.
    returns: tuple[str, ...]
    description: str
    # A failure is an error of the protocol, rather than an observation.
    raises: bool = False

    @cached_property
    def arguments(self) -> type[BaseModel]:
        hints = typing.get_type_hints(self.function, include_extras=True)
        _space, *parameters = inspect.signature(self.function).parameters.values()
        fields: dict[str, Any] = {
            each.name: (hints[each.name], ... if each.default is each.empty else each.default) for each in parameters
        }
        return create_model(self.name, __config__=ConfigDict(extra="forbid"), **fields)

    @cached_property
    def signature(self) -> Signature:
        return Signature(self.name, self.description, self.arguments.model_json_schema(), self.server, self.returns)


def dora_tool(
    name: str, server: str, returns: str, *, raises: bool = False
) -> Callable[[Callable[..., Any]], DoraTool]:
    """`returns` lists the result's keys, separated by spaces. The docstring is what a model is told."""

    def declare(function: Callable[..., Any]) -> DoraTool:
        description = " ".join((function.__doc__ or "").split())
        return DoraTool(name, server, function, tuple(returns.split()), description, raises)

    return declare
