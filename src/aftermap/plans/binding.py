"""A step's arguments made ready for its tool: references followed, defaults filled in, everything checked."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from aftermap.core.errors import InputError, NotApplicableError
from aftermap.core.text import listing, suggest
from aftermap.core.units import conversion
from aftermap.layers.cards import Card
from aftermap.layers.values import Quantity, Value
from aftermap.plans.plan import Step
from aftermap.plans.references import NOT_YET_KNOWN, is_reference, unescape
from aftermap.plans.scope import Handle, Scope
from aftermap.plans.stored import explain
from aftermap.plans.tool import Mistake, Parameter, Tool, Toolset

# A plain parameter's name ends in its unit, so that a figure passed to it can be converted.
_UNIT_OF_SUFFIX = {
    "m": "m",
    "km": "km",
    "m2": "m2",
    "km2": "km2",
    "ha": "ha",
    "m3": "m3",
    "t": "t",
    "minutes": "min",
    "days": "day",
    "pct": "%",
}
_OMITTED = object()


class _WrongKind(Mistake):
    """With no field of the given value that would do instead."""


class Mistakes(Exception):
    """All that is wrong with one step."""

    def __init__(self, messages: list[str]) -> None:
        super().__init__(*messages)
        self.messages = messages


@dataclass(eq=False)
class Call:
    tool: Tool
    # Plain values, and handles alone or in a list or dict.
    arguments: dict[str, Any] = field(default_factory=dict)
    # Every handle that was followed.
    handles: list[Handle] = field(default_factory=list)

    def with_handles(self, take: Callable[[Handle], Any]) -> dict[str, Any]:
        def replaced(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: replaced(each) for key, each in value.items()}
            if isinstance(value, list):
                return [replaced(each) for each in value]
            return take(value) if isinstance(value, Handle) else value

        return replaced(self.arguments)

    def as_json(self, take: Callable[[Handle], str]) -> dict[str, Any]:
        return to_jsonable_python(self.with_handles(take))

    def foresee(self) -> Card:
        try:
            return self.tool.foresee(**self.with_handles(lambda handle: handle.card))
        except NotApplicableError:
            raise
        except (Mistake, InputError) as mistake:
            raise Mistakes([str(mistake)]) from mistake


def bind(step: Step, toolset: Toolset, scope: Scope, settings: Mapping[str, Any]) -> Call:
    """Raises Mistakes, or NotApplicableError if a layer or result that the step needs is not there."""
    if step.tool not in toolset.tools:
        raise Mistakes([f"there is no tool '{step.tool}'. {suggest(step.tool, toolset.tools)}"])
    call = Call(toolset.tools[step.tool])
    parameters = call.tool.parameters
    mistakes = [
        f"there is no argument '{name}'. {suggest(name, parameters)}" for name in step.args if name not in parameters
    ]
    absent: NotApplicableError | None = None
    for name, parameter in parameters.items():
        try:
            call.arguments[name] = _argument(parameter, step.args, _Follower(scope, call.handles), settings)
        except Mistake as mistake:
            mistakes.append(
                f"`{name}`: {mistake}{_makers(parameter, toolset) if isinstance(mistake, _WrongKind) else ''}"
            )
        except NotApplicableError as error:
            absent = absent or error
    framed = [(handle.reference, handle.card.frame) for handle in call.handles if handle.card.frame]
    mistakes += [
        f"{reference} is in {frame}, but {framed[0][0]} is in {framed[0][1]}: they cannot be laid over each other."
        for reference, frame in framed[1:]
        if not frame.matches(framed[0][1])
    ]
    if mistakes:
        raise Mistakes(mistakes)
    if absent:
        raise absent
    return call


@dataclass(frozen=True)
class _Follower:
    scope: Scope
    followed: list[Handle]

    def handle(self, text: str) -> Handle | None:
        if (handle := self.scope.follow(text)) is not None:
            self.followed.append(handle)
        return handle

    def plain(self, given: Any, unit: str | None) -> Any:
        """`given` with each reference replaced by its parameter or figure."""
        if isinstance(given, dict):
            return {key: v for key, item in given.items() if (v := self.plain(item, None)) is not _OMITTED}
        if isinstance(given, list):
            return [v for item in given if (v := self.plain(item, unit)) is not _OMITTED]
        if not is_reference(given):
            return unescape(given) if isinstance(given, str) else given
        if given[0] == "$" and given[1:] in self.scope.parameters:
            return self.scope.parameters[given[1:]]
        if (handle := self.handle(given)) is None:
            return _OMITTED
        if handle.card.kind != "figure":
            raise Mistake(f"takes a plain value or a figure, but {_what(handle)}.{_fields_hint(handle, ('figure',))}")
        try:
            factor = conversion(handle.card.unit, unit) if unit and handle.card.unit else 1
        except InputError as error:
            raise Mistake(str(error)) from error
        if not isinstance(handle.value, Quantity):
            return NOT_YET_KNOWN
        if handle.value.value is None:
            raise NotApplicableError(handle.value.reason or f"{handle.reference} is unknown.")
        return _in_unit(handle.value.value, factor, None if unit else handle.value.unit)


class _Amount(str):
    """A figure as text with its unit, such as '2.5 km', for arguments that take one."""

    number: float


def _in_unit(value: Any, factor: float, keep_unit: str | None) -> Any:
    if isinstance(value, list):
        return [_in_unit(item, factor, keep_unit) for item in value]
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    if not keep_unit:
        return value * factor
    amount = _Amount(f"{value!r} {keep_unit}")
    amount.number = value
    return amount


def _argument(parameter: Parameter, given: Mapping[str, Any], follower: _Follower, settings: Mapping[str, Any]) -> Any:
    value = given.get(parameter.name, _OMITTED)
    if value is not _OMITTED:
        unit = _unit_of(parameter.name)
        value = _handles(parameter, value, follower) if parameter.accepts else follower.plain(value, unit)
    if value is _OMITTED or (value is None and (parameter.accepts or not parameter.required)):
        if parameter.required:
            raise Mistake(f"is required. {parameter.description}")
        value = settings.get(parameter.name, parameter.default) if parameter.setting else parameter.default
    return value if parameter.accepts else _validated(parameter, value)


def _unit_of(name: str) -> str | None:
    """`distance_m` is in m, and `debris_t_per_m3` in t/m3."""
    units = [_UNIT_OF_SUFFIX.get(part.rpartition("_")[2]) for part in name.split("_per_")]
    return None if None in units else "/".join(map(str, units))


def _validated(parameter: Parameter, value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        raise Mistake("must be a finite number.")
    readings = [value, value.number] if isinstance(value, _Amount) else [value]
    if NOT_YET_KNOWN in (value if isinstance(value, list) else [value]):
        # Stand-ins, so that the rest of the step can be checked. The real figure is validated when it is known.
        readings += [1, [1], [1, 1], *([] if parameter.required else [parameter.default])]
    errors = []
    for reading in readings:
        try:
            return parameter.adapter.validate_python(reading)
        except ValidationError as error:
            errors.append(error)
    raise Mistake(f"{explain(errors[0])}. {parameter.description}")


def _handles(parameter: Parameter, given: Any, follower: _Follower) -> Any:
    if given is None:
        return None
    if parameter.or_plain is not None:
        stated = follower.scope.parameters.get(given[1:], given) if is_reference(given) else given
        if not isinstance(stated, str):
            return _validated(parameter, follower.plain(stated, None))
    if parameter.container is dict:
        if not isinstance(given, dict):
            raise Mistake('takes names with references, such as {"a": "$step"}.')
        return {key: handle for key, item in given.items() if (handle := _handle(parameter, item, follower))}
    if parameter.container is list:
        items = given if isinstance(given, list) else [given]
        return [handle for item in items for handle in _each_handle(parameter, item, follower)]
    return _handle(parameter, given, follower)


def _each_handle(parameter: Parameter, given: Any, follower: _Follower) -> list[Handle]:
    """A series stands for its members."""
    named = is_reference(given) and given[1:] not in follower.scope.parameters
    if named and (found := follower.scope.follow(given)) and found.members is not None:
        follower.followed.extend(member for _, member in found.members)
        return [_fitting(parameter, member) for _, member in found.members]
    return [handle] if (handle := _handle(parameter, given, follower)) else []


def _handle(parameter: Parameter, given: Any, follower: _Follower) -> Handle | None:
    kinds = _accepted_kinds(parameter)
    if not is_reference(given):
        mark = "$" if str(given) in follower.scope.step_ids else "@" if follower.scope.event.has(str(given)) else None
        remedy = f"Write {mark}{given}." if mark else "Write @role for a layer, or $id for an earlier step."
        raise Mistake(f"takes a reference to {listing(kinds, joiner='or')}, not {given!r}. {remedy}")
    if given[1:] in follower.scope.parameters and given[0] == "$":
        return _handle(parameter, follower.scope.parameters[given[1:]], _without_parameters(follower))
    handle = follower.handle(given)
    return handle and _fitting(parameter, handle)


def _fitting(parameter: Parameter, handle: Handle) -> Handle:
    card, takes, kinds = handle.card, parameter.takes, _accepted_kinds(parameter)
    if card.kind not in kinds and handle.members is not None:
        raise Mistake(f"takes one value, but {handle.reference} is a series. Go through it with `for_each` and $item.")
    if card.kind not in kinds:
        hint = _fields_hint(handle, kinds)
        raise (Mistake if hint else _WrongKind)(f"takes {listing(kinds, joiner='or')}, but {_what(handle)}.{hint}")
    if takes and takes.roles and card.role not in takes.roles:
        raise Mistake(
            f"takes a layer with the role {listing(takes.roles, joiner='or')}, but {handle.reference} has "
            f"{f'the role {card.role}' if card.role else 'none'}. "
            f"If it is one, say so with --layer {takes.roles[0]}=PATH."
        )
    if takes and takes.geometry and card.geometry not in (None, "mixed", takes.geometry):
        raise Mistake(f"takes {takes.geometry}s, but {handle.reference} holds {card.geometry}s.")
    return handle


def _without_parameters(follower: _Follower) -> _Follower:
    """So that a parameter can hold a reference, but not one to another parameter."""
    scope = follower.scope
    return _Follower(
        Scope(scope.event, {}, scope.step_ids, scope.results, scope.skipped, scope.layers), follower.followed
    )


def _accepted_kinds(parameter: Parameter) -> tuple[str, ...]:
    return tuple(dict.fromkeys(kind for accepted in parameter.accepts for kind in _kinds(accepted)))


def _kinds(accepted: type[Value]) -> list[str]:
    below = [kind for subclass in accepted.__subclasses__() for kind in _kinds(subclass)]
    return list(dict.fromkeys([*([accepted.kind] if hasattr(accepted, "kind") else []), *below]))


def _makers(parameter: Parameter, toolset: Toolset) -> str:
    names = [name for name, tool in toolset.tools.items() if tool.returns in parameter.accepts]
    return f" One comes from {listing(names, joiner='or')}." if 0 < len(names) <= 5 else ""


def _what(handle: Handle) -> str:
    kind = handle.card.kind
    return f"{handle.reference} is {kind if kind == 'features' else 'a ' + kind}"


def _fields_hint(handle: Handle, kinds: tuple[str, ...]) -> str:
    fitting = [f"{handle.reference}.{name}" for name, card in handle.card.fields.items() if card.kind in kinds]
    return f" Use {listing(fitting, joiner='or')}." if fitting else ""
