"""Tools that find a flood."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from aftermap.core.errors import InputError, NotApplicableError
from aftermap.impact.flood import flood_footprint, flood_legend, with_estimated_depth
from aftermap.layers.cards import Card
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.layers.vocabulary import WATER_MASK_LEGEND
from aftermap.plans.tool import Setting, Takes, tool
from aftermap.plans.workspace import Workspace
from aftermap.spatial.bands import Bands
from aftermap.spatial.footprint import Footprint
from aftermap.tools.parameters import Area, NotObserved

_WATER_CLASSES = tuple(WATER_MASK_LEGEND.values())
_PermanentWater = Annotated[
    Raster | Features | None, Takes("Water that is always there.", ("permanent_water",), "polygon")
]


def _foresee_water(image: Card, before: Card | None, likelihood: bool, **_: Any) -> Card:
    if before is not None and before.role != image.role:
        raise InputError(f"{before.name}: is {before.role} but {image.name} is {image.role}. Give two of one kind.")
    if image.role == "optical":
        from aftermap.perception.optical_water import water_index

        for scene in filter(None, (image, before)):
            water_index(scene)
    if not likelihood:
        return replace(image, role="flood", unit=None, bands=(), legend=_WATER_CLASSES)
    if image.role == "optical":
        raise InputError(f"{image.name}: is an optical image, and a likelihood is made only from radar.")
    return replace(image, role=None, unit="%", bands=(), legend=())


@tool(foresee=_foresee_water)
def map_water(
    workspace: Workspace,
    image: Annotated[Raster, Takes("A radar or optical scene.", ("sar", "optical"))],
    before: Annotated[Raster | None, Takes("An earlier scene: water in both is permanent.", ("sar", "optical"))] = None,
    dem: Annotated[Raster | None, Takes("Heights, to rule out radar shadow on hills.", ("dem",))] = None,
    permanent_water: _PermanentWater = None,
    clouds: NotObserved = None,
    clouds_before: NotObserved = None,
    likelihood: Annotated[bool, Field(description="Give a score of 0 to 100 for water instead of a mask.")] = False,
    threshold_db: Annotated[
        float | None,
        Field(ge=-50, le=0, description="Water is darker than this. By default it is found from the scene."),
        Setting("Automatic, capped as in the Alaska Satellite Facility's method."),
    ] = None,
    speckle_window: Annotated[
        int,
        Field(ge=1, le=31, description="Width of the speckle filter in pixels, an odd number; 1 turns it off."),
        Setting("The usual window of a Lee filter."),
    ] = 7,
    min_patch_pixels: Annotated[
        int,
        Field(ge=1, le=200, description="Smaller specks of water are dropped."),
        Setting("UN-SPIDER's recommended practice for Sentinel-1."),
    ] = 8,
) -> Raster:
    """A water mask from a radar or optical scene: dry, flood, permanent water, not observed. For flood_extent."""
    from aftermap.perception import optical_water, radar_water, water_mask

    path, runner = workspace.file("water.tif"), workspace.runner
    if image.role == "optical":
        mask = optical_water.map_water(
            image, path, before=before, clouds=clouds, clouds_before=clouds_before, runner=runner
        )
    else:
        mask = radar_water.map_water(
            image,
            path,
            before=before,
            dem=dem,
            likelihood=likelihood,
            threshold_db=threshold_db,
            speckle_window=speckle_window,
            min_patch_pixels=min_patch_pixels,
            runner=runner,
        )
    if permanent_water is None or likelihood:
        return mask
    return water_mask.with_permanent_water(mask, permanent_water, workspace.file("flood.tif"), runner)


def _bands(min_depth_m: float, depth_bands_m: list[float], band_edges: str) -> Bands:
    return Bands.above(min_depth_m, depth_bands_m, "m", from_break=band_edges == "from")


def _foresee_flood(
    flood: Card | None,
    depth: Card | None,
    dem: Card | None,
    estimate_depth: bool,
    min_depth_m: float,
    depth_bands_m: list[float],
    band_edges: str,
    **_: Any,
) -> Card:
    source = flood or depth
    if source is None:
        raise NotApplicableError(
            "There is no flood to measure. It needs `flood` (polygons, a mask, or map_water's result) or `depth`: "
            "give one with --layer flood=PATH, flood_depth=PATH or sar=PATH. An optical image serves only if it has "
            "infrared bands: by colour alone, muddy water cannot be told from soil."
        )
    if estimate_depth and depth is None and dem is None:
        raise InputError("estimate_depth needs heights. Give a DEM with --layer dem=PATH.")
    graded, classes = depth is not None or estimate_depth, None
    if flood is not None:
        classes = (flood.columns["class"].levels or ()) if "class" in flood.columns else flood.legend
    legend = flood_legend(classes, _bands(min_depth_m, depth_bands_m, band_edges) if graded else None)
    return Card(
        kind="footprint",
        role="flood",
        frame=source.frame,
        date=source.date,
        unit="m" if graded else None,
        legend=legend,
    )


@tool(foresee=_foresee_flood)
def flood_extent(
    workspace: Workspace,
    flood: Annotated[Raster | Features | None, Takes("Flood polygons or a water mask.", ("flood",), "polygon")] = None,
    depth: Annotated[Raster | Features | None, Takes("Water depth.", ("flood_depth",), "polygon")] = None,
    area: Area = None,
    not_observed: NotObserved = None,
    permanent_water: _PermanentWater = None,
    dem: Annotated[Raster | None, Takes("Heights, for estimate_depth.", ("dem",))] = None,
    estimate_depth: Annotated[
        bool,
        Field(description="Without `depth`, estimate it from the flood's outline and `dem`."),
        Setting("Off: an estimate can be a metre out, and would open roads."),
    ] = False,
    min_depth_m: Annotated[
        float,
        Field(ge=0, le=100, description="Flooded means deeper than this, in metres."),
        Setting("Aftermap's choice: shallower water is within the error of most depth grids."),
    ] = 0.1,
    depth_bands_m: Annotated[
        list[Annotated[float, Field(gt=0, le=100)]],
        Field(max_length=50, description="Depths at which one band ends and the next begins, in metres."),
        Setting("Aftermap's choice: knee, waist and overhead."),
    ] = [0.5, 1, 2],
    band_edges: Annotated[
        Literal["up_to", "from"],
        Field(description="Whether a depth equal to a break ends the band below it (up_to) or begins the next (from)."),
    ] = "up_to",
) -> Footprint:
    """The footprint of a flood: flooded ground (in depth bands, if depth is known), dry ground, and ground that was
    not observed. Every exposure and access figure starts from it."""
    bands = _bands(min_depth_m, depth_bands_m, band_edges)
    footprint = flood_footprint(
        flood=flood,
        depth=depth,
        bands=bands,
        area=area,
        not_observed=not_observed,
        permanent_water=permanent_water,
        runner=workspace.runner,
    )
    if not estimate_depth or depth is not None or dem is None:
        return footprint
    from aftermap.perception import depth as estimation

    estimate = estimation.estimate_depth(footprint, dem, workspace.file("depth.tif"), min_depth_m=min_depth_m)
    return with_estimated_depth(footprint, estimate, bands, workspace.runner)
