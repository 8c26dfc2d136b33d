"""Which tools the layers at hand can feed."""

from collections.abc import Iterable

from aftermap.layers.event import Event
from aftermap.layers.table import Features, Table
from aftermap.layers.values import Quantity, Record, Value
from aftermap.plans.tool import Parameter, Tool, Toolset
from aftermap.spatial.footprint import Footprint

# What the fields of a record may be.
_IN_A_RECORD = (Quantity, Table, Features, Footprint)


def offered_tools(toolset: Toolset, event: Event) -> list[Tool]:
    """Those that a layer feeds, or the result of another such tool. In the toolset's order."""
    # An empty role stands for any: a result's role is not known until its step is written.
    supply: set[tuple[type[Value], str | None]] = {(type(layer), layer.role) for layer in event.layers}
    roles = {layer.role for layer in event.layers}
    offered: set[str] = set()
    while fed := [t for t in toolset.tools.values() if t.name not in offered and _is_fed(t, toolset, supply, roles)]:
        for each in fed:
            offered.add(each.name)
            result = each.returns
            supply |= {(kind, None) for kind in (_IN_A_RECORD if result is Record else (result,))}
            roles |= set(toolset.makes.get(each.name, ()))
            supply |= {(result, role) for role in toolset.makes.get(each.name, ())}
    return [each for each in toolset.tools.values() if each.name in offered]


def _is_fed(
    tool: Tool, toolset: Toolset, supply: set[tuple[type[Value], str | None]], roles: Iterable[str | None]
) -> bool:
    def fed(parameter: Parameter) -> bool:
        wanted = parameter.takes.roles if parameter.takes else ()
        return any(issubclass(kind, parameter.accepts) and (not wanted or role in wanted) for kind, role in supply)

    if (needed := toolset.needs.get(tool.name)) and not set(needed) & set(roles):
        return False
    return all(fed(p) for p in tool.parameters.values() if p.accepts and p.required and p.or_plain is None)
