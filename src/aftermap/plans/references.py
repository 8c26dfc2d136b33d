"""References in a plan.

    @roads            the layer with this role, or else this name
    @flood@before     the same, at a date
    @flood@all        every date of it in order, for `for_each` or an argument that takes a list
    @area@$item       the one at the date of the current item
    $step             an earlier step's result, or a parameter
    $step.field       one field of a record, or one column of a table
    @shelters|$other  the first of several that is there
    @zones?           left out if it is not there

Text that really begins with `$` or `@` doubles that sign.
"""

import re
from dataclasses import dataclass
from typing import Any

NAME = r"[A-Za-z_][A-Za-z0-9_]*"
# Stands in, while a plan is checked, for a figure that an earlier step has yet to compute.
NOT_YET_KNOWN = "<not yet known>"


@dataclass(frozen=True)
class LayerTarget:
    key: str
    date: str | None = None

    def __str__(self) -> str:
        return f"@{self.key}" + (f"@{self.date}" if self.date else "")


@dataclass(frozen=True)
class StepTarget:
    name: str
    path: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "$" + ".".join((self.name, *self.path))


@dataclass(frozen=True)
class Reference:
    targets: tuple[LayerTarget | StepTarget, ...]
    optional: bool = False


def is_reference(value: Any) -> bool:
    return isinstance(value, str) and value[:1] in ("$", "@") and value[1:2] != value[0]


def parse_reference(text: str) -> Reference:
    options = re.split(r"\s*\|\s*(?=[$@])", text.removesuffix("?"))
    return Reference(tuple(_target(option) for option in options), text.endswith("?"))


def literal(text: str) -> str:
    """How a plan writes `text` so that it stays text."""
    return text[0] + text if text[:1] in ("$", "@") else text


def unescape(text: str) -> str:
    return text[1:] if text[:2] in ("$$", "@@") else text


def _target(text: str) -> LayerTarget | StepTarget:
    if text.startswith("$"):
        name, *path = text[1:].split(".")
        return StepTarget(name, tuple(path))
    dated = re.fullmatch(r"(.+)@(before|after|all|--\d\d|\$item|\d{4}[\dT:Z-]*)", text[1:])
    return LayerTarget(*dated.groups()) if dated else LayerTarget(text[1:])
