"""The hazards that can be asked about: the workflow of each, the layers that show it, and how it is spoken of."""

from dataclasses import dataclass

from aftermap.layers.event import Event


@dataclass(frozen=True)
class Hazard:
    key: str
    workflow: str
    # Any one of these shows it.
    roles: tuple[str, ...]
    noun: str
    affected: str
    unaffected: str = "unaffected"


FLOOD = Hazard("flood", "flood", ("flood", "flood_depth", "sar"), "flood", "flooded", "dry")
# Stands in where a question needs none.
NO_HAZARD = Hazard("", "hazard", (), "hazard", "affected")
HAZARDS = {
    each.key: each
    for each in (
        FLOOD,
        Hazard("wildfire", "wildfire", ("burn",), "fire", "burnt", "unburnt"),
        Hazard("earthquake", "earthquake", ("shaking",), "earthquake", "shaken"),
        Hazard("forest_loss", "forest_loss", ("forest_loss",), "forest loss", "on ground that lost its forest"),
        Hazard("drought", "drought", ("drought", "vegetation_normal", "temperature_normal"), "drought", "in drought"),
        Hazard("air_pollution", "air_pollution", ("no2",), "air pollution", "polluted with NO2"),
        Hazard("urban_growth", "urban_growth", ("built_up",), "urban growth", "built up"),
        Hazard("landslide", "hazard", ("landslide",), "landslide", "hit by the landslide"),
        Hazard("lava", "hazard", ("lava",), "lava", "covered by lava"),
        Hazard("tsunami", "hazard", ("tsunami",), "tsunami", "hit by the tsunami", "dry"),
        Hazard("hazard", "hazard", ("hazard",), "hazard", "affected by the hazard"),
    )
}


def shows(event: Event, hazard: Hazard) -> bool:
    if hazard.key == "wildfire" and event.has("optical") and event.has("optical", "before"):
        return len(event.dates("optical")) > 1 or event.has("burn")
    return any(event.has(role) for role in hazard.roles)


def hazards_of(event: Event) -> list[Hazard]:
    """Two optical scenes show a fire only if nothing else was mapped."""
    mapped = [hazard for hazard in HAZARDS.values() if any(event.has(role) for role in hazard.roles)]
    return mapped or [hazard for hazard in HAZARDS.values() if shows(event, hazard)]
