"""What a session gives back. These models are the server's output schemas."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, Field

from aftermap.layers.table import Table
from aftermap.plans.evidence import Figure

_LONGEST_LIST, _LONGEST_TEXT = 20, 200


class BriefFigure(BaseModel):
    value: Any
    unit: str | None
    step: str
    # Of a list that is cut short here. The evidence holds all of it.
    full_length: int | None = None


class Opened(BaseModel):
    event: str | None = None
    layers: dict[str, dict[str, Any]] = Field(default={}, description="The card of each layer, by its handle.")
    usable_tools: list[str] = Field(default=[], description="The tools that these layers can feed.")
    readable: list[str] = Field(description="The only paths that can be read.")
    entries: list[str] = Field(description="The first files and folders in them.")
    warnings: list[str] = []


class Computed(BaseModel):
    handle: str
    card: dict[str, Any]
    figures: dict[str, BriefFigure]
    assumptions: list[str]
    warnings: list[str]
    evidence: str = Field(description="A folder for `aftermap verify`.")


class Answered(BaseModel):
    status: Literal["answered", "refused", "failed"]
    reading: str | None = Field(description="The question as it was understood.")
    text: str | None
    figures: dict[str, BriefFigure]
    omitted: dict[str, str] = Field(description="Figures that cannot be told, and why.")
    to_show: list[str] = Field(description="The result of each step, for `show` only.")
    assumptions: list[str]
    warnings: list[str]
    evidence: str | None = Field(description="A folder for `aftermap verify`.")
    report: str | None


class Shown(BaseModel):
    handle: str
    card: dict[str, Any]
    rows: list[dict[str, Any]]
    has_map: bool
    warnings: list[str]


def brief_figures(figures: Mapping[str, Figure]) -> dict[str, BriefFigure]:
    return {
        name: BriefFigure(
            value=_brief(figure.value),
            unit=figure.unit,
            step=figure.evidence,
            full_length=len(figure.value) if _is_long(figure.value) else None,
        )
        for name, figure in figures.items()
    }


def first_rows(table: Table, count: int) -> list[dict[str, Any]]:
    return [_brief(row) for row in Table(rows=table.rows.head(count)).records()]


def _is_long(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) > _LONGEST_LIST


def _brief(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_brief(item) for item in value[:_LONGEST_LIST]]
    if isinstance(value, dict):
        return {key: _brief(item) for key, item in value.items()}
    return value[:_LONGEST_TEXT] + "..." if isinstance(value, str) and len(value) > _LONGEST_TEXT else value
