"""The hazards that can be asked about: the workflow of each, the layers that show it, and how it is spoken of."""

from dataclasses import dataclass

from aftermap.core.text import listing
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
        Hazard("wildfire", "wildfire", ("burn",), "fire", "in the burnt area", "outside the burnt area"),
        Hazard("earthquake", "earthquake", ("shaking",), "earthquake", "shaken"),
        Hazard("forest_loss", "forest_loss", ("forest_loss",), "forest loss", "within the forest loss"),
        Hazard("drought", "drought", ("drought", "vegetation_normal"), "drought", "in drought"),
        Hazard("air_pollution", "air_pollution", ("no2",), "air pollution", "in air polluted with NO2"),
        Hazard("urban_growth", "urban_growth", ("built_up",), "urban growth", "in the area built up"),
        Hazard("landslide", "hazard", ("landslide",), "landslide", "hit by the landslide"),
        Hazard("lava", "hazard", ("lava",), "lava", "covered by lava"),
        Hazard("tsunami", "hazard", ("tsunami",), "tsunami", "hit by the tsunami", "dry"),
        Hazard("hazard", "hazard", ("hazard",), "hazard", "affected by the hazard"),
    )
}


# Hazards that can also be found by comparing dates of these roles.
_BY_COMPARISON = {
    "wildfire": ("optical",),
    "forest_loss": ("optical", "vegetation", "sar"),
    "drought": ("vegetation", "optical"),
}


def shows(event: Event, hazard: Hazard) -> bool:
    compared = (event.has(role) and event.has(role, "before") for role in _BY_COMPARISON.get(hazard.key, ()))
    return any(map(event.has, hazard.roles)) or any(compared) or _in_infrared(event, hazard)


def why_not_shown(event: Event, hazard: Hazard) -> str:
    flags = listing((f"{role}=PATH" for role in hazard.roles), joiner="or")
    compared = _BY_COMPARISON.get(hazard.key, ("optical",) if hazard.key == "landslide" else ())
    role = next(filter(event.has, compared), None)
    if role is None or hazards_of(event):
        return f"There is no {hazard.noun} layer. Give one with --layer {flags}."
    images = [layer.card() for layer in event.layers if layer.role == role]
    needed = ("nir", "swir2") if hazard.key == "wildfire" else ("nir",)
    if role == "optical" and not any(set(needed) <= set(image.bands) for image in images):
        return (
            f"The optical image lacks the infrared that shows {hazard.noun} ({listing(needed)}). "
            f"Give images with it from before and after, or a map with --layer {flags}."
        )
    return (
        f"{hazard.noun.capitalize()} is mapped by comparing two dates, and there is no {role} image from before. "
        f"Add one with --layer {role}@before=PATH, or give a map with --layer {flags}."
    )


def _in_infrared(event: Event, hazard: Hazard) -> bool:
    """Images beside a map are that map's background, and show no other hazard."""
    if hazard.key not in ("flood", "landslide") or hazards_of(event):
        return False
    images = [layer.card() for layer in event.layers if layer.role == "optical"]
    return sum("nir" in image.bands for image in images) >= (1 if hazard is FLOOD else 2)


def hazards_of(event: Event) -> list[Hazard]:
    """Those that are mapped. What a change between images means is for the question to say."""
    mapped = [hazard for hazard in HAZARDS.values() if any(map(event.has, hazard.roles))]
    # Radar beside another hazard's map is no sign of a flood.
    return [each for each in mapped if each is not FLOOD or len(mapped) == 1 or any(map(event.has, FLOOD.roles[:2]))]
