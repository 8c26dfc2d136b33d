"""A dialect as a toolset, so that our agents can work with it. Results are handles, and so are answers."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from aftermap.agents.grounding import unsupported
from aftermap.benchmarks.dialect import CallError, Dialect, Signature
from aftermap.core.errors import AftermapError
from aftermap.core.text import listing
from aftermap.plans.nested import Nested, OpenCard
from aftermap.plans.tool import Mistake, Parameter, Tool, Toolset

_WORDS = Signature(
    "words",
    "Makes a handle of a word or a list of names that the results bear out, for an answer. It takes no numbers.",
    {
        "properties": {"text": {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]}},
        "required": ["text"],
    },
    group="",
)


@dataclass(frozen=True)
class Called:
    name: str
    # With every handle replaced by its value.
    arguments: dict[str, Any]
    # None if the dialect refused the call.
    observation: Any


@dataclass(frozen=True, eq=False)
class _DialectTool(Tool):
    schema: Mapping[str, Any] = field(default_factory=dict)

    def input_schema(self) -> dict[str, Any]:
        properties = {name: _or_handle(each) for name, each in self.schema.get("properties", {}).items()}
        return {**self.schema, "type": "object", "properties": properties}


def alias(name: str) -> str:
    """A name that every provider takes."""
    return name.replace(".", "_")


def toolset_of(
    dialect: Dialect, names: Iterable[str], owners: Mapping[str, str], on_call: Callable[[Called], None]
) -> Toolset:
    """The named tools, under their aliases. `owners` gives a team's specialist for each group of signatures."""
    signatures = [dialect.signatures[name] for name in names]
    tools = [*(_tool(each, _calling(dialect, each.name, on_call)) for each in signatures), _tool(_WORDS, _words)]
    roles = {alias(each.name): owners.get(each.group, each.group) for each in signatures} | {_WORDS.name: "PA"}
    return Toolset(dialect.name, {tool.name: tool for tool in tools}, roles)


def _calling(dialect: Dialect, name: str, on_call: Callable[[Called], None]) -> Callable[..., Nested]:
    def call(**arguments: Any) -> Nested:
        given = {key: value for key, value in arguments.items() if value is not None}
        try:
            observation = dialect.call(name, given)
        except CallError:
            on_call(Called(name, given, None))
            raise
        on_call(Called(name, given, observation))
        if (failure := dialect.failure_in(observation)) is not None:
            raise AftermapError(failure)
        return Nested(value=observation)

    return call


def _words(text: Any) -> Nested:
    texts = text if isinstance(text, list) else [text]
    if not all(isinstance(each, str) for each in texts):
        raise Mistake("`text` is a word, or a list of them.")
    if numbers := [number for each in texts for number in unsupported(each, [], "")]:
        raise Mistake(f"`text` holds {listing(numbers)}. Numbers come from tools: answer with a result's handle.")
    return Nested(value=text)


def _tool(signature: Signature, function: Callable[..., Nested]) -> Tool:
    """Arguments pass unchecked, but for their names: the dialect coerces and refuses them as it was published."""
    schema = signature.input_schema
    parameters = {
        name: Parameter(
            name=name,
            annotation=Any,
            default=inspect.Parameter.empty if name in schema.get("required", ()) else None,
            description=each.get("description", ""),
            accepts=(),
            container=None,
            takes=None,
            setting=None,
        )
        for name, each in schema.get("properties", {}).items()
    }
    card = OpenCard.of(signature.returns)
    return _DialectTool(
        alias(signature.name), signature.description, function, parameters, lambda **_: card, pure=False, schema=schema
    )


def _or_handle(schema: Mapping[str, Any]) -> dict[str, Any]:
    """A handle is text, and may stand for any argument or any item of one."""
    beside = {key: schema[key] for key in ("description", "default") if key in schema}
    options = [dict(each) for each in schema.get("anyOf", [{k: v for k, v in schema.items() if k not in beside}])]
    for option in options:
        for key in ("items", "additionalProperties"):
            if isinstance(option.get(key), dict) and option[key]:
                option[key] = _or_handle(option[key])
    text = {"type": "string"}
    is_free = any(option.get("type") == "string" and "enum" not in option for option in options)
    return {"anyOf": options if is_free else [*options, text]} | beside
