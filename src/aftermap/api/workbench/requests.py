"""What the page sends. Programs rely on these: fields may be added, never renamed or removed."""

from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

Position: TypeAlias = Annotated[
    list[Annotated[float, Field(allow_inf_nan=False)]],
    Field(min_length=2, max_length=2, description="[longitude, latitude], or [column, row] in a pixel frame."),
]
Grade: TypeAlias = Literal["no-damage", "minor-damage", "major-damage", "destroyed", "un-classified"]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Correction(_Request):
    """What a layer is. With both null, it is recognised afresh."""

    role: str | None = Field(default=None, description="One of the state's `roles`; `ignore` leaves the layer out.")
    date: str | None = Field(default=None, description="An ISO year, month or day, `before` or `after`.")


class NewMark(_Request):
    """Close or reopen the stretch of road nearest to a point."""

    at: Position
    state: Literal["closed", "open"] = "closed"
    zoom: float | None = Field(
        default=None, ge=-16, le=30, description="The map's zoom, which widens the search for a road."
    )
    note: str = Field(default="", max_length=200)


class Ask(_Request):
    kind: Literal["ask"]
    question: str = Field(min_length=1, max_length=2000)


class Assess(_Request):
    kind: Literal["assess"]
    since: str | None = Field(default=None, description="The id of an earlier assessment, to report what changed.")


class Route(_Request):
    kind: Literal["route"]
    start: Position
    end: Position
    preference: Literal["fastest", "shortest", "safest", "balanced"] = "fastest"


class GradeBuildings(_Request):
    """Propose buildings to label and, once the labels are enough, grade the rest. Layers are given by id."""

    kind: Literal["grade"]
    image: str | None = Field(default=None, description="The image after the disaster; null if there is only one.")
    before: str | None = None
    buildings: str | None = None
    proposals: int = Field(default=12, ge=0, le=60)
    use: bool = Field(default=False, description="Let the graded buildings stand in for the footprints in later runs.")


Work: TypeAlias = Annotated[Ask | Assess | Route | GradeBuildings, Field(discriminator="kind")]


class Labels(_Request):
    labels: dict[str, Grade | None] = Field(
        max_length=10_000, description="By uid. `un-classified` is for one that cannot be told; null removes a label."
    )
