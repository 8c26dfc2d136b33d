"""A question as data: a measure of a subject, under filters, in groups; or a trip between two places."""

import math
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from aftermap.agents.builtin.hazards import FLOOD, Hazard

Measure: TypeAlias = Literal[
    "amount", "share", "any", "all", "exceeds", "list", "mean", "max", "min", "rank", "groups", "group_count",
    "group_share", "group_any", "difference", "gap", "greater", "ratio", "group_mean",
]  # fmt: skip
Wanted: TypeAlias = Literal["km", "minutes", "reachable", "cut_off", "destination", "extra_km", "extra_minutes"]
# The filters that say what the disaster did, rather than which things are meant.
IMPACT_FACETS = ("state", "depth", "class", "access", "minutes", "passage", "intensity", "years", "year", "grade")


class Refusal(Exception):
    """The question cannot be answered as it was put. The message says why."""


class Unclear(Refusal):
    """The layers might tell, but the planner does not follow the wording or cannot combine its parts."""


@dataclass(frozen=True)
class Span:
    """A range of numbers. An end that is `closed` belongs to it."""

    low: float = -math.inf
    high: float = math.inf
    low_closed: bool = False
    high_closed: bool = False
    unit: str | None = None

    def tests(self) -> list[tuple[str, float]]:
        ends = [(">=" if self.low_closed else ">", self.low), ("<=" if self.high_closed else "<", self.high)]
        return [(op, end) for op, end in ends if math.isfinite(end)]


@dataclass(frozen=True)
class Filter:
    """One condition: a facet, such as state or zone, has one of `values` or lies in `span`."""

    facet: str
    values: tuple[str, ...] = ()
    span: Span | None = None
    negated: bool = False
    # What a distance is measured from, if that is one feature or position.
    spot: "Spot | None" = None


@dataclass(frozen=True)
class Spot:
    """One named feature, told apart by `column` = `key`, or a position."""

    label: str
    role: str | None = None
    column: str = "name"
    key: str = ""
    position: tuple[float, float] | None = None


@dataclass(frozen=True, kw_only=True)
class Query:
    measure: Measure
    # A key of `subjects.SUBJECTS`.
    subject: str
    # Which things are meant. For a share, this is the whole, and `part` picks from it.
    filters: tuple[Filter, ...] = ()
    part: tuple[Filter, ...] = ()
    # One named feature, instead of the whole layer.
    spot: Spot | None = None
    # A key of `subjects.GROUPINGS`.
    group: str | None = None
    # What the figure, or that of each group, is held against.
    threshold: Span | None = None
    lowest: bool = False
    top: int | None = None
    # Groups whose figure is zero take no part.
    above_zero: bool = False
    # Of a ranking: 2 for the second highest.
    place: int = 1
    # Of a ranking: the leader's figure is wanted rather than its name.
    figure_first: bool = False
    # A column other than the subject's own measure, such as capacity.
    column: str | None = None
    unit: str | None = None
    # Kinds of facility to be reached; none for the default.
    destinations: tuple[str, ...] = ()
    before: bool = False
    # All of a named zone is meant, and not only its assessed part.
    entire: bool = False
    hazard: Hazard = FLOOD
    # Interpretations that the reading must own up to.
    notes: tuple[str, ...] = ()

    @property
    def conditions(self) -> tuple[Filter, ...]:
        return (*self.filters, *self.part)

    def find(self, *facets: str) -> Filter | None:
        return next((each for each in self.conditions if each.facet in facets), None)

    def beside(self, one: Filter) -> "Query":
        """The same without one condition."""
        filters, part = (tuple(each for each in given if each != one) for given in (self.filters, self.part))
        return replace(self, filters=filters, part=part)

    @property
    def needs_hazard(self) -> bool:
        judged = any(
            (each.facet in IMPACT_FACETS and each.facet != "grade") or each.values == ("hazard",)
            for each in self.conditions
        )
        return judged or self.travels or self.subject == "patches" or self.group in ("band", "class", "year")

    @property
    def graded(self) -> bool:
        return bool(self.find("grade")) or self.group == "grade"

    @property
    def travels(self) -> bool:
        return bool(self.find("access", "minutes")) or self.column in ("minutes", "minutes_before")


@dataclass(frozen=True, kw_only=True)
class Trip:
    wanted: Wanted
    start: Spot
    # Without one, the nearest of `destinations`.
    end: Spot | None = None
    destinations: tuple[str, ...] = ()
    preference: str = "fastest"
    before: bool = False
    unit: str | None = None
    hazard: Hazard = FLOOD
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Task:
    """A question of one of the topics, whose steps are already in the draft."""

    reading: str
    # `{field}` stands for a field of the answer. A sentence is left out if one of its fields is missing,
    # or if one that is written `{field!s}` is zero.
    sentences: tuple[str, ...] = ("{value}.",)
    # The question within it that says who or what is meant.
    about: Query | None = None
    yes_no: bool = False
