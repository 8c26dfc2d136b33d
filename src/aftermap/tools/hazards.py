"""The tool that makes a footprint of any raster or polygons."""

from dataclasses import fields, replace
from typing import Annotated, Any, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field

from aftermap.core.errors import NotApplicableError
from aftermap.core.units import split_amount
from aftermap.impact.hazard import limit
from aftermap.impact.marking import keep_classes, mark, under_canopy, unit_of, without_small_patches
from aftermap.impact.selection import Asked, ByClass, ByValue, ByYear, select
from aftermap.impact.severity import URBAN_GROWTH, Defaults, blocks_roads, hazard_name
from aftermap.layers.cards import Card
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.perception.computed import require_one_measure
from aftermap.plans.tool import Mistake, Setting, Takes, tool
from aftermap.plans.workspace import Workspace
from aftermap.spatial.footprint import Footprint
from aftermap.tools.parameters import Area, NotObserved


def _amount(value: float | str) -> float | str:
    if isinstance(value, str) and split_amount(value) is None:
        raise ValueError("should be a number, or a number with its unit")
    return value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


_Amount: TypeAlias = Annotated[Annotated[float, Field(allow_inf_nan=False)] | str, AfterValidator(_amount)]
_Breaks: TypeAlias = Annotated[
    list[Annotated[float, Field(allow_inf_nan=False)]], BeforeValidator(_listed), Field(min_length=1, max_length=50)
]
_Threshold: TypeAlias = Annotated[
    _Amount | None, Field(description="A threshold in the layer's unit, or with its own, such as '30 degrees'.")
]


def _selection(layer: Card, arguments: dict[str, Any]) -> tuple[str, ByValue | ByYear | ByClass]:
    require_one_measure(layer)
    own = str(layer.role) if layer.kind == "footprint" else hazard_name(layer)
    hazard = (arguments["hazard"] or own).replace("_", " ")
    if arguments["min_canopy_pct"] and not arguments["tree_cover"] and hazard == "forest loss" != layer.role:
        raise Mistake("`min_canopy_pct` needs `tree_cover`. Give it with --layer tree_cover=PATH.")
    if hazard == URBAN_GROWTH != own and layer.role == "built_up":
        raise NotApplicableError(f"{layer.name}: shows what is built at one date, and growth needs years or two dates.")
    asked = Asked(**{field.name: arguments[field.name] for field in fields(Asked)})
    defaults = Defaults(**{field.name: arguments[field.name] for field in fields(Defaults)})
    return hazard, select(layer, asked, defaults)


def _foresee(layer: Card, **arguments: Any) -> Card:
    hazard, selection = _selection(layer, arguments)
    unit = layer.unit if layer.kind == "footprint" else unit_of(selection)
    return Card(kind="footprint", role=hazard, frame=layer.frame, date=layer.date, unit=unit, legend=selection.legend)


@tool(foresee=_foresee)
def footprint(
    workspace: Workspace,
    layer: Annotated[
        Raster | Features | Footprint, Takes("Any raster or polygons, or a footprint to narrow.", geometry="polygon")
    ],
    hazard: Annotated[
        str | None, Field(min_length=1, max_length=60, description="What to call it; by default, from the role.")
    ] = None,
    above: _Threshold = None,
    at_least: _Threshold = None,
    below: _Threshold = None,
    at_most: _Threshold = None,
    breaks: Annotated[
        Annotated[list[_Amount], Field(min_length=1, max_length=50)] | None,
        Field(description="The values at which classes begin, from least to worst."),
    ] = None,
    class_names: Annotated[
        list[str] | None, BeforeValidator(_listed), Field(description="A name for each class, from least to worst.")
    ] = None,
    classes: Annotated[
        Annotated[list[str | int], Field(min_length=1, max_length=250)] | None,
        BeforeValidator(_listed),
        Field(description="Only these classes count: names from the legend, or cell values."),
    ] = None,
    years: Annotated[
        Annotated[list[int], Field(max_length=2)] | None,
        BeforeValidator(_listed),
        Field(description="The first and last year that count. Growth since 2000 begins with 2001."),
    ] = None,
    column: Annotated[str | None, Field(description="Of polygons: the column of amounts or classes.")] = None,
    area: Area = None,
    not_observed: NotObserved = None,
    tree_cover: Annotated[Raster | None, Takes("Canopy before the loss, for min_canopy_pct.", ("tree_cover",))] = None,
    min_canopy_pct: Annotated[
        float,
        Field(ge=0, le=100, description="Loss counts only where `tree_cover` was at least this."),
        Setting("Aftermap's choice: all mapped loss. Many published totals count from 30."),
    ] = 0,
    min_patch_ha: Annotated[
        float,
        Field(ge=0, description="Only patches larger than this count, in hectares."),
        Setting("Aftermap's choice: every patch. Many definitions of forest count from 0.5."),
    ] = 0,
    closes_roads: Annotated[
        bool | None,
        Field(description="Whether the hazard closes the roads, and the facilities, that it covers."),
        Setting("Aftermap's choice: a landslide, lava, tsunami or unnamed hazard does; no other does."),
    ] = None,
    dnbr_breaks: Annotated[
        _Breaks,
        Field(description="The dNBR at which each class of burn severity begins."),
        Setting("The customary dNBR classes of the USGS: low, moderate-low, moderate-high and high."),
    ] = [0.1, 0.27, 0.44, 0.66],
    min_mmi: Annotated[
        float,
        Field(ge=1, le=12, description="Ground is affected by an earthquake from this intensity."),
        Setting("USGS PAGER estimates losses from MMI 5."),
    ] = 5,
    no2_daily_limits: Annotated[
        _Breaks,
        Field(description="Limits in ug/m3, for ground-level NO2 that is not dated by a year alone."),
        Setting("WHO (2021): the 24-hour guideline and its interim targets."),
    ] = [25, 50, 120],
    no2_annual_limits: Annotated[
        _Breaks,
        Field(description="Limits in ug/m3, for ground-level NO2 that is dated by a year alone."),
        Setting("WHO (2021): the annual guideline and its interim targets."),
    ] = [10, 20, 30, 40],
    no2_ratio_breaks: Annotated[
        _Breaks,
        Field(description="The multiples of its baseline at which classes of raised NO2 begin."),
        Setting("Aftermap's choice; not a health limit."),
    ] = [1.25, 1.5, 2],
    drought_ndvi_drops: Annotated[
        _Breaks,
        Field(description="How far NDVI lies below its baseline in moderate, severe and extreme drought."),
        Setting("Aftermap's choice."),
    ] = [0.1, 0.2, 0.3],
    anomaly_z_breaks: Annotated[
        _Breaks,
        Field(description="The standard deviations at which an anomaly is moderate, severe and extreme."),
        Setting("Aftermap's choice, after the customary classes of the Standardised Precipitation Index."),
    ] = [1, 1.5, 2],
    clearing_ndvi_drop: Annotated[
        float,
        Field(gt=0, le=2, description="Vegetation is lost where NDVI drops by more than this."),
        Setting("Aftermap's choice, after the rule that GeoDisaster applies to a scene's mean."),
    ] = 0.25,
    clearing_drop_db: Annotated[
        float,
        Field(gt=0, le=30, description="Forest is taken as cleared where backscatter drops by more than this."),
        Setting("Aftermap's choice: clear of the speckle left after smoothing."),
    ] = 2,
    forest_canopy_pct: Annotated[
        float,
        Field(ge=0, le=100, description="In a footprint of tree cover, forest begins at this canopy."),
        Setting("Aftermap's choice: the threshold most often used with Hansen's layers."),
    ] = 30,
    tsunami_depths_m: Annotated[
        _Breaks,
        Field(description="The depths above which each band of a tsunami begins, in metres."),
        Setting("Aftermap's choice: any water, then knee, waist and overhead."),
    ] = [0, 0.5, 1, 2],
    projected_from_year: Annotated[
        int,
        Field(description="Built-up epochs from this year on are projections, left out unless `years` names them."),
        Setting("The Global Human Settlement Layer (R2023A) is observed up to 2020."),
    ] = 2025,
) -> Footprint:
    """The footprint of any hazard but a flood, or of any range of a raster, such as slope above 30 degrees. Without
    thresholds the layer's role decides: burn severity, whole MMI, a band for each year of loss or growth, NO2 limits,
    drought classes, or polygons and masks as they are. Exposure and access start from it."""
    arguments = locals().copy()
    card, runner = layer.card(), workspace.runner
    name, selection = _selection(card, arguments)
    if isinstance(layer, Footprint):
        found = replace(keep_classes(layer, selection.legend), hazard=name, assumptions=(), warnings=())
        closes = layer.closes_roads
    else:
        found = mark(layer, selection, name, projected_from=projected_from_year, runner=runner)
        closes = blocks_roads(card, name)
    found = replace(found, closes_roads=closes if closes_roads is None else closes_roads)
    if tree_cover is not None and min_canopy_pct:
        found = under_canopy(found, tree_cover, min_canopy_pct, runner=runner)
    elif tree_cover is not None:
        found = found.noting(assumptions=["Loss counts whatever the canopy was before it (min_canopy_pct)."])
    if not isinstance(layer, Footprint) or area is not None or not_observed is not None:
        # Cloud in an index can pass any threshold, whereas a mapped hazard is known whatever hid the rest.
        measured = isinstance(layer, Raster) and isinstance(selection, ByValue)
        found = limit(found, area=area, not_observed=not_observed, hides_affected=measured, runner=runner)
    return without_small_patches(found, min_patch_ha, runner=runner) if min_patch_ha else found
