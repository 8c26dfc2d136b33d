"""Tools that derive, compare and describe rasters."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, cast, get_args

from pydantic import Field

from aftermap.impact.raster_figures import foresee_figures, raster_figures
from aftermap.layers.cards import Card
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.layers.values import Record
from aftermap.perception.comparison import Comparison, How, compare, comparison_of
from aftermap.perception.derived import derive, recipe_for
from aftermap.perception.optical_change import Change, SlideRule, change_card, map_change
from aftermap.plans.tool import Mistake, Setting, Takes, tool
from aftermap.plans.workspace import Workspace
from aftermap.spatial.footprint import Footprint
from aftermap.tools.parameters import Area

_Clouds = Raster | Features | None


@tool(foresee=lambda layer, what, smooth_cells: recipe_for(layer, what, smooth_cells=smooth_cells).card)
def derive_raster(
    workspace: Workspace,
    layer: Annotated[Raster, Takes("An optical or radar image, a DEM, or any raster of several bands.")],
    what: Annotated[
        str,
        Field(
            description="Of an optical image: ndvi, nbr, ndwi, mndwi, ndmi or ndbi. Of radar: vv_db, vh_db, hh_db, "
            "hv_db, or db for its first band. Of a DEM: slope, aspect or hillshade. Or a band: its name, or 'band 2'."
        ),
    ],
    smooth_cells: Annotated[
        int, Field(ge=1, le=51, description="Average over a window this many cells wide, an odd number.")
    ] = 1,
) -> Raster:
    """One measure from a layer: a spectral index, radar backscatter in dB, slope in degrees, or a single band. Pass
    it to compare_rasters, footprint or zonal_statistics."""
    return derive(layer, what, workspace.file("derived.tif"), smooth_cells=smooth_cells, runner=workspace.runner)


def _comparison(
    raster: Card, baseline: Sequence[Card], how: How, same_season: bool, season_days: float, min_baseline_dates: int
) -> Comparison:
    return comparison_of(
        raster, baseline, how, same_season=same_season, season_days=season_days, min_dates=min_baseline_dates
    )


def _foresee_comparison(
    raster: Card, baseline: Sequence[Card], how: str, same_season: bool, season_days: float, **others: Any
) -> Card:
    if how in get_args(Change):
        if len(baseline) != 1:
            raise Mistake(f"`how` = {how} takes one image as `baseline`, such as @optical@before.")
        return change_card(raster, baseline[0], cast(Change, how))
    if unused := [name for name in ("clouds", "clouds_before", "dem") if others.get(name)]:
        raise Mistake(f"`{unused[0]}` serves only burn, vegetation_loss and landslides. Leave it out.")
    return _comparison(raster, baseline, cast(How, how), same_season, season_days, others["min_baseline_dates"]).card


@tool(foresee=_foresee_comparison)
def compare_rasters(
    workspace: Workspace,
    raster: Annotated[Raster, Takes("The later, or the current, state.")],
    baseline: Annotated[
        list[Raster], Takes("An earlier raster, a series (less the raster's own date), or a monthly normal.")
    ],
    how: Annotated[
        Literal[How, Change],
        Field(
            description="difference is raster - baseline, and drop is baseline - raster. Of two optical images: burn "
            "(dNBR), vegetation_loss (NDVI lost) or landslides (candidates)."
        ),
    ] = "difference",
    same_season: Annotated[
        bool, Field(description="Of a series, use only the same season of other years, as an anomaly needs.")
    ] = False,
    season_days: Annotated[
        float,
        Field(ge=0, le=183, description="Dates this close in the year are of the same season."),
        Setting("Aftermap's choice: takes in the neighbouring 16-day composites, but not the neighbouring months."),
    ] = 20,
    min_baseline_dates: Annotated[
        int,
        Field(ge=2, description="A cell with fewer baseline dates than this has no z-score."),
        Setting("Aftermap's choice: the fewest that give any sense of spread."),
    ] = 3,
    clouds: Annotated[_Clouds, Takes("The later image's cloud mask.", ("not_observed",), "polygon")] = None,
    clouds_before: Annotated[_Clouds, Takes("The earlier image's.", ("not_observed",), "polygon")] = None,
    dem: Annotated[Raster | None, Takes("For the slope of landslides.", ("dem",))] = None,
    landslide_ndvi_drop: Annotated[
        float,
        Field(gt=0, le=2, description="A landslide lowers NDVI by more than this."),
        Setting("Aftermap's choice: as for other loss of vegetation."),
    ] = SlideRule.ndvi_drop,
    landslide_slope_degrees: Annotated[
        float,
        Field(ge=0, lt=90, description="A landslide lies on ground at least this steep."),
        Setting("Aftermap's choice: leaves out fields and river beds."),
    ] = SlideRule.min_slope_degrees,
) -> Raster:
    """A raster against the mean of a baseline, cell by cell: burn severity, a loss of vegetation, or an anomaly. A
    cell that is missing on either side stays missing. Optical images are lined up and cleared of cloud first."""
    if how in get_args(Change):
        return map_change(
            raster,
            baseline[0],
            cast(Change, how),
            workspace.file("change.tif"),
            clouds=clouds,
            clouds_before=clouds_before,
            dem=dem,
            rule=SlideRule(landslide_ndvi_drop, landslide_slope_degrees),
            season_days=season_days,
            runner=workspace.runner,
        )
    cards = [layer.card() for layer in baseline]
    comparison = _comparison(raster.card(), cards, cast(How, how), same_season, season_days, min_baseline_dates)
    return compare(raster, baseline, comparison, workspace.file("compared.tif"), runner=workspace.runner)


def _foresee_statistics(raster: Card, zones: Card | None, footprint: Card | None, **_: Any) -> Card:
    return foresee_figures(raster, zones, footprint)


@tool(foresee=_foresee_statistics)
def zonal_statistics(
    workspace: Workspace,
    raster: Annotated[Raster, Takes("The values to describe.")],
    zones: Annotated[Features | None, Takes("Polygons to give a row each, or points to read the value under.")] = None,
    footprint: Annotated[Footprint | None, Takes("Only its affected ground counts.")] = None,
    area: Area = None,
    percentile: Annotated[float, Field(ge=0, le=100, description="Which percentile to give.")] = 90,
) -> Record:
    """A raster's values over zones, in a footprint, or as a whole. Gives `mean`, `min`, `max`, `std`, `median`,
    `percentile`, `observed_pct`, `sum` (of counts), `commonest` (of classes), where the greatest lies (`peak`,
    `max_longitude`, `max_latitude`, and `max_position` as text), and `rows`: the same for each zone or band, or the
    `value` under each point."""
    return raster_figures(
        raster, zones=zones, footprint=footprint, area=area, percent=percentile, runner=workspace.runner
    )
