"""Results are `$1`, `$2` and so on to a terse model, and keep their usual names everywhere else."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from aftermap.agents.gateway import Gateway
from aftermap.core.errors import AftermapError
from aftermap.plans.nested import Nested
from aftermap.plans.scope import Handle
from aftermap.plans.tool import Mistake

ANSWERABLE = ("figure", "table", "features")


def renamed(value: Any, rename: Callable[[str], str | None]) -> Any:
    """With another name for each result that the value refers to, where `rename` gives one."""
    if isinstance(value, dict):
        return {key: renamed(item, rename) for key, item in value.items()}
    if isinstance(value, list):
        return [renamed(item, rename) for item in value]
    if isinstance(value, str) and (found := re.match(r"\$(\w+)", value)) and (name := rename(found[1])):
        return f"${name}{value[found.end() :]}"
    return value


def short(value: Any, gateway: Gateway) -> Any:
    return renamed(value, {name: str(number) for number, name in enumerate(gateway.steps, start=1)}.get)


def long(value: Any, gateway: Gateway) -> Any:
    return renamed(value, {str(number): name for number, name in enumerate(gateway.steps, start=1)}.get)


def results_at_hand(gateway: Gateway) -> dict[str, Handle]:
    """By short handle: every result and its fields, but no columns."""
    results = (gateway.scope.results.get(name) for name in gateway.steps)
    return {short(x.reference, gateway): x for result in results if result for x in _with_fields(result)}


def figures_among(results: dict[str, Handle]) -> list[str]:
    """With the columns of tables, each of which is a list."""
    columns = [f"{name}.{column}" for name, each in results.items() for column in each.card.columns]
    return list(dict.fromkeys([*(name for name, each in results.items() if each.card.kind == "figure"), *columns]))


def _with_fields(handle: Handle) -> Iterator[Handle]:
    if handle.value is None:
        return
    yield handle
    inner = handle.members[0][1] if handle.members else handle
    for name in inner.value.fields if isinstance(inner.value, Nested) else inner.card.fields:
        # The members of a series need not all have it.
        with suppress(Mistake, AftermapError):
            yield from _with_fields(handle.field(name))
