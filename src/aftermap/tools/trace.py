"""The tool that turns a mask into roads or buildings."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from aftermap.layers.cards import Card, Column
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.perception.traced import MAX_GAP_M, MIN_BUILDING_M2, MIN_SPUR_M, trace_mask
from aftermap.plans.tool import Setting, Takes, tool
from aftermap.plans.workspace import Workspace


def _as_names(given: Any) -> Any:
    return given if given is None else [str(each) for each in (given if isinstance(given, list) else [given])]


def _foresee(mask: Card, what: str, **_: Any) -> Card:
    flag = Column("boolean")
    if what == "roads":
        columns = {"road_class": Column("text", levels=("unclassed",)), "bridge": flag, "tunnel": flag}
        columns |= {"one_way": Column("number"), "gap": flag}
        sizes = dict.fromkeys(("width_m", "traced_length_m"), Column("number", "m"))
    else:
        columns = {"uid": Column("text"), "split": flag, "at_edge": flag}
        sizes = {"traced_area_m2": Column("number", "m2")}
    if not (mask.frame and mask.frame.pixels and not mask.frame.pixel_size_m):
        columns |= sizes
    geometry = "line" if what == "roads" else "polygon"
    return Card(kind="features", role=what, frame=mask.frame, date=mask.date, geometry=geometry, columns=columns)


@tool(foresee=_foresee)
def trace(
    workspace: Workspace,
    mask: Annotated[Raster, Takes("A mask, such as one from segment.")],
    what: Annotated[Literal["roads", "buildings"], Field(description="What the mask marks.")],
    classes: Annotated[
        list[str] | None, BeforeValidator(_as_names), Field(description="The marked classes, if it has several.")
    ] = None,
    min_spur_m: Annotated[
        float,
        Field(ge=0, le=1000, description="Shorter dead ends are dropped."),
        Setting("Aftermap's choice: the length of a parked car."),
    ] = MIN_SPUR_M,
    max_gap_m: Annotated[
        float,
        Field(ge=0, le=1000, description="Gaps in a road up to this long are closed."),
        Setting("Aftermap's choice: the crown of one tree."),
    ] = MAX_GAP_M,
    min_building_m2: Annotated[
        float,
        Field(ge=0, description="Smaller patches are dropped."),
        Setting("Aftermap's choice: smaller than any dwelling."),
    ] = MIN_BUILDING_M2,
) -> Features:
    """A road mask as routable centrelines, or a building mask as footprints, to pass on as roads or buildings."""
    limits = {"min_spur_m": min_spur_m, "max_gap_m": max_gap_m, "min_building_m2": min_building_m2}
    return trace_mask(mask, what, classes=classes or (), runner=workspace.runner, **limits)
