"""Finding a family's code. Each family is imported only when a task needs it."""

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache
from types import ModuleType

from aftermap.benchmarks.geodisaster import families
from aftermap.benchmarks.geodisaster.calls import Handler

PROCESSORS = {
    "deforestation": "deforestation_raster_tools",
    "multi_hazard": "multi_hazard_cached_raster_tools",
    "xbd_damage": "xdamage_vector_label_tools",
    "routing": "flood_safe_routing_tools",
    "sen1_flood": "sar_flood_raster_tools",
}


def family_module(family: str, part: str = "") -> ModuleType:
    return importlib.import_module(".".join(filter(None, (families.__name__, family, part))))


@cache
def handlers_of(family: str) -> Mapping[str, Handler]:
    """By tool. A family that is not one of the five has none."""
    if family not in PROCESSORS:
        return {}
    package = family_module(family)
    found = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    modules = [package, *(importlib.import_module(each.name) for each in found)]
    values = [value for module in modules for value in vars(module).values()]
    return {each.tool: each for each in values if isinstance(each, Handler) and each.family == family}
