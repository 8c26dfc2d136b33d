"""The cards of DORA's 13 checkpoints, which were published without any. A file is known by its name."""

from pathlib import Path
from typing import Any

from aftermap.core.errors import InputError
from aftermap.layers.vocabulary import BACKGROUND, DISPLAY, UNCALIBRATED

_Fields = dict[str, Any]

_IMAGENET = {"mean": [123.675, 116.28, 103.53], "std": [58.395, 57.12, 57.375]}
_COLOUR = {"sensor": "optical", "bands": ["red", "green", "blue"], "unit": DISPLAY, "scaling": _IMAGENET}
_RADAR = {"sensor": "sar", "bands": ["1", "1", "1"], "unit": UNCALIBRATED, "scaling": _IMAGENET}
# (x / s - m) / d, as (s, m, d): 12 bands of Sentinel-2, slope, height.
_FOURTEEN = (
    (1111.81236406, -0.4914, 0.9325),
    (824.63171476, -0.3074, 0.8775),
    (663.41636217, -0.1277, 0.8860),
    (445.17289745, -0.0625, 0.8869),
    (645.8582926, 0.0439, 0.8857),
    (1547.73508126, 0.0803, 0.8418),
    (1960.44401001, 0.0644, 0.8354),
    (1941.32229668, 0.0802, 0.8491),
    (674.07572865, 0.3000, 0.9061),
    (9.04787384, 0.4082, 1.6072),
    (1113.98338755, 0.0823, 0.8848),
    (519.90397929, 0.0516, 0.9232),
    (20.29228266, 0.3338, 0.9018),
    (772.83144788, 0.7819, 1.2913),
)

_DINO = _COLOUR | {"architecture": {"name": "dinov3_dpt"}, "window": 518, "overlap": 0}
_ONE_DATE = _DINO | {"padding": "reflect_square"}
_TWO_DATES = _DINO | {"dates": 2, "padding": "none"}
_SWIN = _TWO_DATES | {"architecture": {"name": "swin_upernet"}, "averaging": "logits"}
_SEGFORMER = {
    **{"sensor": "optical", "bands": [str(at + 1) for at in range(len(_FOURTEEN))], "unit": DISPLAY},
    "scaling": {"mean": [s * m for s, m, _ in _FOURTEEN], "std": [s * d for s, _, d in _FOURTEEN]},
    "architecture": {"name": "mit_segformer"},
    **{"window": 512, "overlap": 256, "padding": "none", "averaging": "logits"},
}
_HRNET = _COLOUR | {
    "scaling": {"mean": [127.5], "std": [127.5]},
    "architecture": {"name": "hrnet", "options": {"enlarge": 3}},
    **{"window": 480, "overlap": 240, "padding": "zeros", "averaging": "logits"},
}

# Published as intact, partially damaged and totally destroyed.
_GRADES = (BACKGROUND, "No visible damage", "Damaged", "Destroyed")
_OBJECTS = (
    *(BACKGROUND, "ship", "roundabout", "baseball diamond", "tennis court", "basketball court", "track field"),
    *("bridge", "large vehicle", "small vehicle", "helicopter", "swimming pool", "storage tank", "soccer field"),
    *("plane", "harbor"),
)
_FROM_DRONES = (
    *(BACKGROUND, "building_no_damage", "building_damage", "building_total_damage", "pool", "road_no_damage"),
    *("road_debris_covered", "tree_fallen", "tree_not_fallen", "vehicle_not_trapped", "vehicle_trapped", "water"),
)
# The other classes' meanings were not published.
_COVER = tuple({5: "forest", 6: "agriculture"}.get(at, f"class {at}") for at in range(8))


def _about(metres: float) -> tuple[float, float]:
    return metres / 2, metres * 2


_MODELS: dict[str, tuple[_Fields, tuple[float, float], str | None, tuple[str, ...]]] = {
    "building_damage": (_TWO_DATES, _about(0.8), "damage", _GRADES),
    "building_damage_opt_sar": (_TWO_DATES | _RADAR | {"before": _COLOUR}, _about(0.8), "damage", _GRADES),
    "road_damage": (_TWO_DATES, (0.5, 1), None, (BACKGROUND, "intact", "flooded", "debris blocked")),
    "lava": (_TWO_DATES, _about(0.8), "lava", (BACKGROUND, "lava")),
    "reconstruction_building": (_TWO_DATES, _about(0.8), None, (BACKGROUND, "building under reconstruction")),
    "isaid": (_ONE_DATE, (0.5, 1), None, _OBJECTS),
    "aerial": (_ONE_DATE, _about(0.03), None, _FROM_DRONES),
    "landcover": (_ONE_DATE, (0.5, 1), None, _COVER),
    "water": (_ONE_DATE, (0.5, 1), "flood", ("land", "water")),
    "landslide_bitemporal": (_SWIN, _about(0.59), "landslide", (BACKGROUND, "landslide")),
    "landslide_ms": (_SEGFORMER, _about(10), "landslide", (BACKGROUND, "landslide")),
    "reservoir": (_SEGFORMER, _about(10), None, (BACKGROUND, "reservoir")),
    "building_lowres": (_HRNET, _about(3.46), "built_up", ("building", BACKGROUND)),
}

# By the name of the file.
PUBLISHED_CARDS: dict[str, _Fields] = {
    f"seg_{model}.safetensors": {
        **{"format": 1, "name": f"seg_{model}", "weights": f"seg_{model}.safetensors"},
        **{"licence": "as in LICENSE.md of the DORA release", "blending": "equal", **fields},
        **{"resolution_m": resolution, "role": role, "legend": {str(at): name for at, name in enumerate(classes)}},
    }
    for model, (fields, resolution, role, classes) in _MODELS.items()
}


def missing_checkpoint(path: Path) -> InputError:
    return InputError(
        f"{path}: there is no such checkpoint. `aftermap bench dora prepare --data FOLDER` downloads DORA's 13 "
        "checkpoints (12.7 GB) into FOLDER/checkpoints, once you have accepted the data set's terms on Hugging Face."
    )
