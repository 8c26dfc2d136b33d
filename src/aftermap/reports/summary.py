"""What an assessment found, saved as `summary.json`. Fields may be added, but never renamed or removed."""

from typing import Any, Literal

from pydantic import BaseModel

from aftermap.plans.evidence import Figure


class ZoneRow(BaseModel):
    name: str
    code: str | None = None
    figures: dict[str, Figure]


class ResultTable(BaseModel):
    evidence: str
    # Column name to unit.
    units: dict[str, str] = {}
    rows: list[dict[str, Any]]


class Credit(BaseModel):
    name: str
    role: str | None
    files: list[str]
    date: str | None = None
    credit: str | None = None


class Summary(BaseModel):
    format: Literal[1] = 1
    event: str
    # What happened, such as "flood".
    hazard: str
    synthetic: bool = False
    figures: dict[str, Figure]
    # Empty without a zones layer. The last two rows are the remainders.
    zones: list[ZoneRow] = []
    tables: dict[str, ResultTable] = {}
    # What could not be told, with the reason.
    omitted: dict[str, str] = {}
    assumptions: list[str] = []
    warnings: list[str] = []
    sources: list[Credit] = []
