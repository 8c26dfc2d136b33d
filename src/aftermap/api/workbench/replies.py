"""What the page is told. Programs rely on these: fields may be added, never renamed or removed."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from aftermap.api.workbench.requests import Grade, Position, Work

_BOUNDS = "West, south, east, north (east may pass 180); in a pixel frame least column and row, then greatest."


class _Reply(BaseModel):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)


class Problem(_Reply):
    error: str


class LayerInfo(_Reply):
    id: str
    name: str
    file: str
    role: str | None = None
    date: str | None = None
    corrected: bool = False
    kind: str = Field(description="raster, features, table or model; `unread` if ignored or unreadable as corrected.")
    count: int | None = Field(default=None, description="Of features or rows.")
    credit: str | None = None
    map: str | None = Field(default=None, description="Its id under /maps, if it can be drawn.")
    assumptions: list[str] = []
    warnings: list[str] = []


class FileInfo(_Reply):
    name: str
    bytes: int
    uploaded: bool = Field(description="Only an upload can be removed.")
    problem: str | None = Field(default=None, description="Why it gave no layer.")


class Mark(_Reply):
    """A stretch of road that the user closed or reopened."""

    id: str
    state: Literal["closed", "open"]
    name: str | None = None
    note: str = ""
    created: str
    line: list[Position]


class PlaceName(_Reply):
    name: str
    at: Position


class State(_Reply):
    name: str = ""
    synthetic: bool = False
    revision: str = Field(default="", description="Changes with the files, roles and marks.")
    frame: Literal["earth", "pixels"] = "earth"
    bounds: list[float] | None = Field(default=None, description=_BOUNDS)
    layers: list[LayerInfo] = []
    files: list[FileInfo] = []
    marks: list[Mark] = []
    names: list[PlaceName] = Field(
        default=[], description="Of places, or else zones, on the earth: the first 500 by people."
    )
    warnings: list[str] = []
    problem: str | None = Field(
        default=None, description="Why the files cannot be used together; runs fail until mended."
    )
    roles: list[str] = []
    examples: list[str] = Field(default=[], description="Questions that these layers can answer.")
    model: str | None = None
    max_upload_bytes: int = 0


class LegendEntry(_Reply):
    label: str
    colour: str
    shape: Literal["area", "line", "point", "hatch"] = "area"


class MapInfo(_Reply):
    id: str
    title: str
    frame: Literal["earth", "pixels"]
    bounds: list[float] | None = Field(description=_BOUNDS)
    legend: list[LegendEntry] = []
    order: int = Field(description="Draw lower numbers first: 0 imagery, 1 ground, 2 hazard, 3 lines, 4 points.")
    credit: str | None = None


class Found(_Reply):
    """A feature or a cell at a point."""

    properties: dict[str, str] = Field(description="Formatted for display.")
    geometry: dict[str, Any] | None = Field(default=None, description="GeoJSON, in the map's frame.")


class ShownFigure(_Reply):
    name: str
    label: str
    value: Any
    unit: str | None = None
    text: str = Field(description="The value and unit as the report shows them.")
    step: str = Field(description="The id of one of the run's `steps`.")
    map: str | None = None


class ResultMap(_Reply):
    id: str
    title: str


class ShownStep(_Reply):
    id: str
    tool: str
    description: str = ""
    status: str
    reason: str | None = None
    arguments: dict[str, Any] = {}
    uses: list[str] = Field(default=[], description="The ids of the steps that it rests on directly.")
    inputs: list[str] = Field(default=[], description="The files that it rests on, directly or not.")
    output: dict[str, Any] = {}
    assumptions: list[str] = []
    warnings: list[str] = []
    cached: bool = False
    seconds: float = 0
    maps: list[ResultMap] = []


class Proposal(_Reply):
    uid: str
    at: Position | None = None
    before: str | None = Field(default=None, description="A picture, as a name under the run's /files.")
    after: str
    grade: str | None = Field(default=None, description="The present guess.")


class Grading(_Reply):
    buildings: int
    labels: dict[str, Grade] = Field(default={}, description="Those given so far.")
    proposals: list[Proposal] = []
    counts: dict[str, int] = Field(default={}, description="Buildings by grade; empty until the labels are enough.")
    ranges: dict[str, list[int]] = Field(
        default={}, description="The least and greatest likely true count of each grade."
    )
    used: bool = False


class Outcome(_Reply):
    text: str = ""
    reading: str | None = None
    figures: list[ShownFigure] = []
    steps: list[ShownStep] = []
    map: str | None = Field(default=None, description="The map to show first.")
    route: dict[str, Any] | None = Field(default=None, description="A route's line, as a GeoJSON geometry.")
    grading: Grading | None = None
    files: list[str] = Field(default=[], description="Names under the run's /files.")
    assumptions: list[str] = []
    warnings: list[str] = []


class RunInfo(_Reply):
    id: str
    request: Work
    title: str
    created: str
    status: Literal["queued", "running", "done", "refused", "failed", "cancelled"]
    revision: str = Field(default="", description="The state's, when it began: if they differ, the run is out of date.")
    error: str | None = None
    progress: list[str] = Field(default=[], description="A line for each step so far. Empty in the list of runs.")
    outcome: Outcome | None = Field(default=None, description="Once done or refused. Null in the list of runs.")
