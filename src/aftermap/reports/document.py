"""The situation report as plain data. The HTML and the PDF only lay it out.

Every string is plain text, already worded and rounded, and may hold anything that a user's file held.
"""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, TypeAlias

from aftermap.reports.display import MISSING

if TYPE_CHECKING:
    from aftermap.reports.atlas import Illustration

NOT_OBSERVED = "not observed"


@dataclass(frozen=True)
class Span:
    """A run of words. With `step`, it is a figure, and links to the step of that id."""

    text: str
    step: str | None = None
    strong: bool = False


Text: TypeAlias = tuple[Span, ...]


@dataclass(frozen=True)
class Cell:
    text: str
    numeric: bool = False
    # The id of the step behind it, where it is a figure.
    step: str | None = None
    # Smaller print beside it: a unit or a code.
    aside: str = ""
    # Its share of the column's largest value, where that is drawn as a bar.
    share: float | None = None

    @property
    def faint(self) -> bool:
        return self.text in ("0", MISSING, NOT_OBSERVED)


@dataclass(frozen=True)
class KeyFigure:
    name: str
    label: str
    value: Cell
    details: tuple["KeyFigure", ...] = ()


@dataclass(frozen=True)
class Paragraph:
    text: Text
    # A note is small print.
    style: Literal["body", "note", "warning"] = "body"


@dataclass(frozen=True)
class Bullets:
    items: tuple[Text, ...]
    style: Literal["body", "highlight", "warning"] = "body"
    # A subheading, if there is one.
    title: str = ""


@dataclass(frozen=True)
class KeyFigures:
    figures: tuple[KeyFigure, ...]


@dataclass(frozen=True)
class Sheet:
    """A table under a subheading. The first cell of a row names it. Without a header, there is only the note."""

    title: str
    header: list[Cell]
    rows: list[list[Cell]]
    remainders: list[list[Cell]] = field(default_factory=list)
    total: list[Cell] | None = None
    note: str = ""
    # How many rows there are, where `rows` may hold only the first.
    count: int = 0

    def first(self, most: int) -> "Sheet":
        """With at most this many rows, and a note that says so."""
        count, most = max(self.count, len(self.rows)), min(most, len(self.rows))
        if count == most:
            return self
        cut = "The first {} of {:,} rows are shown; summary.json has them all."
        note = f"{self.note.removesuffix(cut.format(len(self.rows), count)).strip()} {cut.format(most, count)}"
        return replace(self, rows=self.rows[:most], note=note.strip(), count=count)


@dataclass(frozen=True)
class Picture:
    illustration: "Illustration"


@dataclass(frozen=True)
class NoData:
    """Stands for a section's content, and says why there is none."""

    reason: str
    title: str = "No information"


@dataclass(frozen=True)
class MethodStep:
    number: int
    id: str
    tool: str
    # Each as "name=value". Empty for a step that did not run.
    arguments: tuple[str, ...]
    # Why it did not run. Empty if it did.
    outcome: str = ""


@dataclass(frozen=True)
class Method:
    """Where links to steps lead."""

    steps: tuple[MethodStep, ...]
    title: str = "Steps"
    note: str = ""


Block: TypeAlias = Paragraph | Bullets | KeyFigures | Sheet | Picture | NoData | Method


@dataclass(frozen=True)
class Section:
    # highlights, figures, situation, zones, access, needs, changes, limits or method
    id: str
    title: str
    blocks: tuple[Block, ...]


@dataclass(frozen=True)
class Header:
    # Such as "Flood situation report".
    kicker: str
    title: str
    as_of: str
    produced: str
    # That it is preliminary, and what qualifies that.
    status: str
    caution: str = ""
    # Words for a banner. Empty unless the event is synthetic.
    synthetic: str = ""


@dataclass(frozen=True)
class Document:
    header: Header
    sections: tuple[Section, ...]
    footer: str
    # The id of each step to its number in the method.
    step_numbers: dict[str, int]

    def step_number(self, step: str | None) -> int | None:
        return self.step_numbers.get((step or "").split(".")[0])
