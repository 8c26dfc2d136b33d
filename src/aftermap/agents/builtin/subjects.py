"""What can be measured, and by what it can be filtered and grouped."""

from dataclasses import dataclass

_EVERYWHERE = ("state", "depth", "class", "intensity", "years", "year", "zone", "quadrant", "layer", "near")
_TRAVEL = ("access", "minutes")


@dataclass(frozen=True)
class Subject:
    noun: str
    # The step of the impact workflow whose `rows` hold it.
    step: str
    # The role of the layer that it needs besides the hazard.
    role: str | None
    facets: tuple[str, ...]
    # "area" or "length"; None for what is counted.
    dimension: str | None = None
    # Whether its rows have names to list.
    named: bool = False


SUBJECTS = {
    "area": Subject("ground", "area", None, _EVERYWHERE, "area"),
    "patches": Subject("separate patches", "patches", None, ("size", "intensity", "years")),
    "people": Subject("people", "people", "population", (*_EVERYWHERE, *_TRAVEL)),
    "buildings": Subject("buildings", "buildings", "buildings", (*_EVERYWHERE, *_TRAVEL, "grade", "use"), named=True),
    "facilities": Subject(
        "facilities", "facilities", "facilities", (*_EVERYWHERE, *_TRAVEL, "kind", "grade"), named=True
    ),
    "shelters": Subject("shelters", "shelters", "shelters", (*_EVERYWHERE, *_TRAVEL, "grade"), named=True),
    "places": Subject("places", "places", "places", (*_EVERYWHERE, *_TRAVEL, "place_kind"), named=True),
    "roads": Subject(
        "roads", "roads", "roads", (*_EVERYWHERE, "road_class", "road_name", "passage", "grade"), "length", True
    ),
    "bridges": Subject(
        "bridges", "closures", "roads", ("passage", "state", "road_class", "grade", "zone", "quadrant"), named=True
    ),
}


@dataclass(frozen=True)
class Grouping:
    noun: str
    plural: str
    column: str
    # The subject must have one of these.
    facets: tuple[str, ...]


GROUPINGS = {
    "zone": Grouping("zone", "zones", "zone", ("zone",)),
    "band": Grouping("depth band", "depth bands", "band", ("depth",)),
    "class": Grouping("class", "classes", "band", ("class",)),
    "year": Grouping("year", "years", "band", ("years",)),
    "grade": Grouping("damage grade", "damage grades", "grade", ("grade",)),
    "quadrant": Grouping("quadrant", "quadrants", "zone", ("quadrant",)),
    "kind": Grouping("kind", "kinds", "kind", ("kind", "place_kind")),
    "road_class": Grouping("road class", "road classes", "road_class", ("road_class",)),
}
