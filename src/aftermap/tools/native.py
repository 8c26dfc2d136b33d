"""The native toolset: every tool declared in this folder."""

import importlib
import pkgutil
from functools import cache

import aftermap.tools
from aftermap.plans.tool import Tool, Toolset

# The geospatial specialist owns every other tool.
_VISUAL = ("trace", "segment", "map_water", "derive_raster", "compare_rasters", "compare_footprints", "damage")
_PLANNING = (
    *("road_network", "road_closures", "find_destinations", "access", "route", "assign_shelters", "plan_repairs"),
    *("site_facilities", "prioritise", "allocate", "needs", "debris", "clear_ground", "rank", "trend"),
    *("calculate", "add_column"),
)
_NEEDS = {
    "flood_extent": ("flood", "flood_depth"),
    "find_facilities": ("facilities", "buildings", "shelters"),
    "find_destinations": ("facilities", "buildings", "shelters"),
    "derive_raster": ("optical", "sar", "dem", "temperature"),
    "compare_rasters": ("optical", "sar", "vegetation", "temperature", "no2", "dem", "flood_depth", "tree_cover"),
    "damage": ("buildings", "damage"),
    "debris": ("buildings", "damage"),
    "assign_shelters": ("shelters", "facilities"),
    # A mask among the layers is traced as it is loaded.
    "trace": ("model",),
}
_SITES: dict[str, object] = {role: f"@{role}?" for role in ("facilities", "buildings", "shelters")}
_USUAL: dict[str, dict[str, object]] = {
    "find_place": {"layers": ["@places?", "@facilities?", "@shelters?", "@zones?"]},
    "draw": {"around": ["@places?", "@zones?", "@roads?", "@optical|@sar|@dem?"]},
    "find_facilities": _SITES,
    "find_destinations": _SITES,
    "flood_extent": {"flood": "@flood?", "depth": "@flood_depth?"},
}
_DATA_ARGUMENTS = ("expression", "constants", "supply", "footprint_m2", "heading")
_MAKES = {"map_water": ("flood",), "segment": ("flood",)}


@cache
def native_toolset() -> Toolset:
    modules = [
        importlib.import_module(f"aftermap.tools.{m.name}") for m in pkgutil.iter_modules(aftermap.tools.__path__)
    ]
    tools = [each for module in modules for each in vars(module).values() if isinstance(each, Tool)]
    named = {each.name: each for each in sorted(tools, key=lambda each: each.name)}
    owners = {name: "VRA" if name in _VISUAL else "PA" if name in _PLANNING else "GA" for name in named}
    return Toolset("native", named, owners, _NEEDS, _MAKES, _DATA_ARGUMENTS, _USUAL)
