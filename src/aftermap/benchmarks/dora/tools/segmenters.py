"""The table of the 31 `seg.*` tools."""

from collections.abc import Mapping
from dataclasses import dataclass

from aftermap.benchmarks.dora.checkpoints.catalogue import published_card

PRE, POST, IMAGE = "pre_image_path", "post_image_path", "image_path"
MARKED = 255


@dataclass(frozen=True)
class Segmenter:
    name: str
    model: str
    parameters: tuple[str, ...]
    description: str
    # The labels that become MARKED; none where the mask holds the labels themselves.
    marked: tuple[int, ...] = (1,)
    classes: Mapping[int, str] | None = None
    # Whether the mask has the first image's georeferencing. Most were published without.
    georeferenced: bool = False
    states_value: bool = False
    # The labels are hashed into the mask's name.
    of_objects: bool = False
    stem: str | None = None
    note: str | None = None


def _classes(
    name: str, what: str, metres: str, classes: Mapping[int, str], parameters: tuple[str, ...] = (PRE, POST)
) -> Segmenter:
    radar = name == "building_damage_opt_sar"
    values = ", ".join(f"{value} {meaning}" for value, meaning in classes.items())
    return Segmenter(
        name,
        name,
        parameters,
        f"Segment {what}, at about {metres} m per pixel. The mask holds {values}.",
        marked=(1,) if MARKED in classes else (),
        classes=classes,
        georeferenced=not radar,
        stem="seg_building_damage_optsar_mask" if radar else None,
    )


def _objects(name: str, what: str, *labels: int) -> Segmenter:
    description = f"Segment {what} in an optical image of 0.5-1 m per pixel. The mask is a PNG, 255 on them, else 0."
    note = f"Several classes are merged into 255: {what}." if len(labels) > 1 else None
    return Segmenter(name, "isaid", (POST,), description, labels, states_value=True, of_objects=True, note=note)


def _from_drone(name: str, what: str, label: int) -> Segmenter:
    description = f"Segment {what} in a drone image of about 0.03 m per pixel. The mask is a PNG, 255 there, else 0."
    classes = {label: published_card("aerial").legend[label]}
    return Segmenter(
        f"{name}_aerial", "aerial", (POST,), description, (label,), classes, states_value=True, of_objects=True
    )


_GRADES = {1: "intact", 2: "partially damaged", 3: "totally destroyed"}
_LANDSLIDE = {0: "non-landslide", MARKED: "landslide"}
_PAIR = "in optical images of one size from before and after"
_STACK = "in a stack of 14 bands (12 of Sentinel-2, slope, DEM; see ras.concat)"

SEGMENTERS = (
    _classes("building_damage", f"buildings by damage {_PAIR}", "0.8", _GRADES),
    _classes(
        "building_damage_opt_sar", "buildings by damage, from optical imagery before and SAR after", "0.8", _GRADES
    ),
    _classes("road_damage", f"roads by condition {_PAIR}", "0.5-1", {1: "intact", 2: "flooded", 3: "debris blocked"}),
    _classes("lava", f"lava {_PAIR}", "0.8", {0: "non-lava", MARKED: "lava"}),
    _classes(
        "reconstruction_building",
        "buildings being rebuilt, from an earlier optical image and one of the recovery",
        "0.8",
        {0: "not_under_reconstruction", MARKED: "building_under_reconstruction"},
    ),
    _classes("landslide_bitemporal", f"landslides {_PAIR}", "0.59", _LANDSLIDE),
    _classes("landslide_ms", f"landslides {_STACK}", "10", _LANDSLIDE, (POST,)),
    _classes("reservoir", f"reservoirs {_STACK}", "10", {0: "background", MARKED: "reservoir"}, (POST,)),
    Segmenter(
        "flood",
        "water",
        (PRE, POST),
        f"Segment flooding {_PAIR}, at 0.5-1 m per pixel; not for SAR. The mask is 255 on new water, else 0.",
        georeferenced=True,
        states_value=True,
        stem="flooding_map",
    ),
    Segmenter(
        "vegetation",
        "landcover",
        (IMAGE,),
        "Segment vegetation in an optical image of 0.5-1 m per pixel. The mask is 255 on forest and crops, else 0.",
        marked=(5, 6),
        classes={5: "forest", 6: "agriculture"},
        georeferenced=True,
        states_value=True,
        stem="vegetation_map",
    ),
    Segmenter(
        "building_lowres",
        "building_lowres",
        (IMAGE,),
        "Segment buildings in a colour image of about 3.46 m per pixel. The mask is a PNG, 255 on them, else 0.",
        marked=(0,),
        classes={0: "non-building", MARKED: "building"},
        states_value=True,
        stem="building_planet",
    ),
    _objects("ship", "ships", 1),
    _objects("roundabout", "roundabouts", 2),
    _objects("playground", "baseball, tennis, basketball, track and soccer grounds", 3, 4, 5, 6, 13),
    _objects("bridge", "bridges", 7),
    _objects("vehicle", "large and small vehicles", 8, 9),
    _objects("swimming_pool", "swimming pools", 11),
    _objects("storage_tank", "storage tanks", 12),
    _objects("plane", "planes", 14),
    _objects("harbor", "harbors", 15),
    _from_drone("building_intact", "undamaged buildings", 1),
    _from_drone("building_damage", "buildings with major damage", 2),
    _from_drone("building_destroyed", "destroyed buildings", 3),
    _from_drone("pool", "pools", 4),
    _from_drone("road_intact", "clear roads", 5),
    _from_drone("road_debris", "roads covered by debris", 6),
    _from_drone("tree_fallen", "fallen trees", 7),
    _from_drone("tree_standing", "standing trees", 8),
    _from_drone("vehicle_free", "vehicles that are not trapped", 9),
    _from_drone("vehicle_trapped", "trapped vehicles", 10),
    _from_drone("water", "water", 11),
)
