"""What a reader assumes and doubts while it makes one layer."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from aftermap.core.errors import InputError
from aftermap.layers.reading.dates import date_in, date_of_folder, month_in
from aftermap.layers.reading.names import key
from aftermap.layers.source import Source
from aftermap.layers.vocabulary import NORMAL_ROLES

OPENSTREETMAP = "© OpenStreetMap contributors, ODbL"
COPERNICUS_EMS = "Copernicus Emergency Management Service, © European Union"
OVERTURE = "© OpenStreetMap contributors, Overture Maps Foundation, ODbL"
WORLDPOP = "WorldPop, CC BY 4.0"
# These add up or do not change, so a date in their names says nothing about which to use.
_UNDATED_ROLES = (None, "facilities", "shelters", "permanent_water")


@dataclass
class Notes:
    source: Source
    # The layer within a file that holds several.
    part: str | None = None
    assumptions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # Within an archive: the archives inside that lead to its file, then that.
    member: tuple[str, ...] = ()

    @property
    def path(self) -> Path:
        """As if archives were folders. For what names tell, and not to be opened."""
        return Path(self.source.path, *(name.replace("\\", "/").lstrip("/") for name in self.member))

    @property
    def title(self) -> str:
        return Path(self.source.path).name + (f"#{self.part}" if self.part else "")

    def assume(self, text: str) -> None:
        self.assumptions.append(f"{self.title}: {text}")

    def warn(self, text: str) -> None:
        self.warnings.append(f"{self.title}: {text}")

    def error(self, text: str, kind: type[InputError] = InputError) -> InputError:
        return kind(f"{self.source.path}{f'#{self.part}' if self.part else ''}: {text}")

    def copy(self) -> "Notes":
        return Notes(self.source, self.part, [*self.assumptions], [*self.warnings], self.member)

    def recognised(self, role: str | None, evidence: str | None, name: str) -> None:
        """Record a role that was not stated. `evidence` is None where a published convention leaves no doubt."""
        if role is None and self.source.name:
            self.warn(f"has no role, so it is used only by a plan that asks for @{self.source.name}.")
        elif role is None:
            self.warn(
                "its role is unclear, so it is used only where a question or plan names it. "
                f"State one with --layer ROLE={self.title}."
            )
        elif evidence and key(name) != key(role):
            self.assume(f"taken as the {role} layer, from {evidence}.")

    def layer_fields(
        self,
        role: str | None,
        name: str,
        credit: str | None = None,
        *,
        date: str | None = None,
        tagged: str | None = None,
    ) -> dict[str, Any]:
        """The fields that every kind of layer has. `date` is from the data, and `tagged` from its metadata."""
        date, path = self.source.date or date, Path(self.source.path)
        if date is None and name and role in NORMAL_ROLES:
            if date := month_in(path.stem):
                self.assume(f"taken as the usual value of month {date[2:]}, from its name.")
        elif date is None and name and role not in _UNDATED_ROLES:
            named = date_in(name) or date_in(path.stem)
            folder = date_of_folder(self.path) or date_of_folder(path)
            options = {"its name": named, "its tags": tagged, "its folder": folder}
            known = {where: each for where, each in options.items() if each}
            # A bare year is often the event's.
            if where := min(known, key=lambda where: len(known[where]) == 4, default=None):
                date = known[where]
                self.assume(f"dated {date}, from {where}.")
        return {
            "name": self.source.name or self.part or Path(self.source.path).stem,
            "role": role,
            "date": date,
            "credit": self.source.credit or credit,
            "sources": (self.source,),
            "part": self.part,
            "assumptions": tuple(self.assumptions),
            "warnings": tuple(self.warnings),
        }
