"""A tool is one annotated function: its signature gives its validation, its schema and its reference page."""

import inspect
import types
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, get_args, get_origin

from pydantic import Field, TypeAdapter
from pydantic.fields import FieldInfo

from aftermap.layers.cards import Card
from aftermap.layers.values import Value
from aftermap.plans.workspace import Workspace

_REFERENCE_SHAPES: dict[type | None, Any] = {None: str, list: list[str], dict: dict[str, str]}


class Mistake(Exception):
    """Arguments that cannot work together. The message says how to mend them."""


@dataclass(frozen=True)
class Takes:
    """In `Annotated`, on a parameter that takes a layer or an earlier result: what it is and must be."""

    description: str
    roles: tuple[str, ...] = ()
    # "point", "line" or "polygon"; a raster is not held to it.
    geometry: str | None = None


@dataclass(frozen=True)
class Setting:
    """In `Annotated`: the parameter's default is a named one, which `--set` overrides. `basis` is its source."""

    basis: str


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: Any
    # `inspect.Parameter.empty` if there is none.
    default: Any
    description: str
    # The classes of value it takes; none for a plain argument.
    accepts: tuple[type[Value], ...]
    # A list or dict of such values, rather than one.
    container: type | None
    takes: Takes | None
    setting: Setting | None
    # The plain type that may be given instead of a value, such as a position for a feature.
    or_plain: Any = None

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.or_plain or self.annotation)


@dataclass(frozen=True, eq=False)
class Tool:
    name: str
    description: str
    function: Callable[..., Value]
    parameters: Mapping[str, Parameter]
    # Called with the tool's arguments, cards in place of values. Gives the result's card, or raises Mistake.
    foresee: Callable[..., Card]
    # A tool that is not pure is never answered from the cache.
    pure: bool = True
    # The name of the parameter that is given the workspace.
    workspace_parameter: str | None = None
    # Its result also depends on the workspace's imprint.
    imprinted: bool = False

    @cached_property
    def returns(self) -> type[Value]:
        return typing.get_type_hints(self.function)["return"]

    def call(self, arguments: Mapping[str, Any], workspace: Workspace) -> Value:
        given = {self.workspace_parameter: workspace} if self.workspace_parameter else {}
        return self.function(**arguments, **given)

    def input_schema(self) -> dict[str, Any]:
        """JSON Schema of the arguments, in which layers and earlier results are references."""
        from pydantic import ConfigDict, create_model

        fields: dict[str, Any] = {}
        for name, parameter in self.parameters.items():
            default = ... if parameter.required else parameter.default
            if parameter.accepts:
                shape: Any = _REFERENCE_SHAPES[parameter.container]
                shape = shape | parameter.or_plain if parameter.or_plain else shape
                described = Field(description=f"{parameter.description} {_reference_note(parameter)}")
                fields[name] = (Annotated[shape if parameter.required else shape | None, described], default)
            else:
                fields[name] = (parameter.annotation, default)
        return create_model(self.name, __config__=ConfigDict(extra="forbid"), **fields).model_json_schema()


def tool(
    *, foresee: Callable[..., Card], pure: bool = True, imprinted: bool = False
) -> Callable[[Callable[..., Value]], Tool]:
    """Declare a tool. Its name is the function's, and its description the docstring."""

    def declare(function: Callable[..., Value]) -> Tool:
        hints = typing.get_type_hints(function, include_extras=True)
        workspace = next((name for name, hint in hints.items() if hint is Workspace), None)
        parameters = {
            name: _parameter(name, hints[name], declared.default)
            for name, declared in inspect.signature(function).parameters.items()
            if name != workspace
        }
        description = " ".join((function.__doc__ or "").split())
        return Tool(function.__name__, description, function, parameters, foresee, pure, workspace, imprinted)

    return declare


@dataclass(frozen=True, eq=False)
class Toolset:
    name: str
    tools: Mapping[str, Tool]
    # The rest is by tool name. The specialist that may call it, for a team.
    owners: Mapping[str, str] = field(default_factory=dict)
    # Roles of which the event must have one for it to be worth offering, where its signature cannot say so.
    needs: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Roles that its result may have.
    makes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Plain arguments whose numbers are data rather than choices, so that a model may not make them up.
    data_arguments: tuple[str, ...] = ()
    # The layers it is given when a model names none of these arguments.
    usual: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    # Numbers that `data_arguments` may hold all the same, such as the factors between units.
    free_numbers: tuple[float, ...] = ()

    @cached_property
    def settings(self) -> Mapping[str, Parameter]:
        """The named defaults, sorted by name."""
        named = [p for each in self.tools.values() for p in each.parameters.values() if p.setting]
        return {parameter.name: parameter for parameter in sorted(named, key=lambda parameter: parameter.name)}


def _parameter(name: str, annotation: Any, default: Any) -> Parameter:
    notes: list[Any] = []
    options = _options(annotation, notes)
    accepts: list[type[Value]] = []
    container, plain = None, []
    for option in options:
        bare = get_args(option)[0] if get_origin(option) is Annotated else option
        inside = get_origin(bare) in (list, dict)
        classes = _options(get_args(bare)[-1], []) if inside else [bare]
        if values := [each for each in classes if isinstance(each, type) and issubclass(each, Value)]:
            accepts += values
            container = get_origin(bare) if inside else container
        elif bare is not types.NoneType:
            plain.append(option)
    described = [note.description for note in notes if isinstance(note, Takes | FieldInfo) and note.description]
    return Parameter(
        name=name,
        annotation=annotation,
        default=default,
        description=next(iter(described), ""),
        accepts=tuple(accepts),
        container=container,
        takes=next((note for note in notes if isinstance(note, Takes)), None),
        setting=next((note for note in notes if isinstance(note, Setting)), None),
        or_plain=plain[0] if accepts and plain else None,
    )


def _options(annotation: Any, notes: list[Any]) -> list[Any]:
    """The members of a union, or the type itself. The outer metadata is added to `notes`."""
    if get_origin(annotation) is Annotated:
        annotation, *metadata = get_args(annotation)
        notes.extend(metadata)
    return list(get_args(annotation)) if get_origin(annotation) in (typing.Union, types.UnionType) else [annotation]


def _reference_note(parameter: Parameter) -> str:
    kinds = " or ".join(each.kind for each in parameter.accepts)
    roles = f", with the role {' or '.join(parameter.takes.roles)}" if parameter.takes and parameter.takes.roles else ""
    return f"A reference (@layer or $step) to {kinds}{roles}."
