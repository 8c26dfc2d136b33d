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


class Difference(BaseModel):
    """Each side names the step of its own run."""

    earlier: Figure
    now: Figure
    # Now less earlier. None where the two cannot be compared, and `withheld` says why.
    difference: float | int | None = None
    withheld: str | None = None


class ZoneChange(BaseModel):
    name: str
    code: str | None = None
    figures: dict[str, Difference]


class EarlierRun(BaseModel):
    folder: str
    # As that run's evidence lists it among its outputs.
    summary_hash: str
    event: str
    as_of: str | None = None
    created: str | None = None


class Comparison(BaseModel):
    earlier: EarlierRun
    # Why nothing was compared.
    declined: str | None = None
    cautions: list[str] = []
    figures: dict[str, Difference] = {}
    zones: list[ZoneChange] = []


class ModelProse(BaseModel):
    model: str
    # As the model wrote them, with placeholders for figures.
    highlights: list[str]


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
    # The date of the hazard's footprint or, without one, of the grades.
    observed: str | None = None
    since: Comparison | None = None
    prose: ModelProse | None = None

    def named_zones(self) -> list[ZoneRow]:
        return self.zones[:-2]

    def lists_only_damage(self) -> bool:
        """Whether shares of damage are shares of a list that leaves out undamaged buildings."""
        return "lists only damage" in self.omitted.get("buildings_intact", "")

    def as_of(self) -> str | None:
        """A layer's date may also be "before" or "after", which is no date."""
        return self.observed if self.observed and self.observed[0].isdigit() else None
