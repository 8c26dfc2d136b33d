"""Tools that derive, compare and describe rasters."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from aftermap.impact.raster_figures import foresee_figures, raster_figures
from aftermap.layers.cards import Card
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.layers.values import Record
from aftermap.perception.comparison import Comparison, How, compare, comparison_of
from aftermap.perception.derived import derive, recipe_for
from aftermap.plans.tool import Setting, Takes, tool
from aftermap.plans.workspace import Workspace
from aftermap.spatial.footprint import Footprint
from aftermap.tools.parameters import Area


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


@tool(foresee=lambda **arguments: _comparison(**arguments).card)
def compare_rasters(
    workspace: Workspace,
    raster: Annotated[Raster, Takes("The later, or the current, state.")],
    baseline: Annotated[
        list[Raster], Takes("An earlier raster, a series (less the raster's own date), or a monthly normal.")
    ],
    how: Annotated[
        How, Field(description="difference is raster - baseline, and drop is baseline - raster. A drop in nbr is dNBR.")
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
) -> Raster:
    """A raster against the mean of a baseline, cell by cell: burn severity, a loss of vegetation, or an anomaly. A
    cell that is missing on either side stays missing."""
    cards = [layer.card() for layer in baseline]
    comparison = _comparison(raster.card(), cards, how, same_season, season_days, min_baseline_dates)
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
