"""The parts of the miniature's task files, and the gold steps that several tasks share."""

from typing import Any

from aftermap.benchmarks.dora.miniature import scenes
from aftermap.benchmarks.dora.miniature.scenes import CELL_M, Box, Mask, Picture, area_of, cells_of

Object = dict[str, Any]


def step(tool: str, args: Object, **obs: Any) -> Object:
    return {"call": tool, "args": args, "obs": {"tool": tool, **obs}}


def earlier(key: str, index: int) -> str:
    return f"<{key}> from trajectory[{index}].obs"


def written(name: str) -> str:
    return f"/recorded/out/{name}"


def task(question: str, trajectory: list[Object], notes: Object | None = None, **fields: tuple[str, Any]) -> Object:
    """Each field is its type and its gold value."""
    return {
        "question": question,
        "eval_spec": {name: kind for name, (kind, _) in fields.items()},
        **({"answer_format": notes} if notes else {}),
        "final_answer": {name: value for name, (_, value) in fields.items()},
        "tools": [{"call": each["call"], "args": each["args"]} for each in trajectory],
        "trajectory": trajectory,
    }


def segment(tool: str, pair: tuple[Picture, Picture], mask: Mask, **obs: Any) -> Object:
    images = {"pre_image_path": pair[0].recorded, "post_image_path": pair[1].recorded}
    return step(tool, images, mask_path=mask.recorded, **obs)


def measure(mask: str, boxes: tuple[Box, ...], classes: list[int]) -> Object:
    args = {"mask_path": mask, "pixel_size_m": CELL_M, "classes": classes}
    return step("ras.area", args, area_m2=area_of(boxes), pixel_count=cells_of(boxes), pixel_size_m=CELL_M)


def vectorize(mask: str, boxes: tuple[Box, ...], classes: list[int], name: str) -> Object:
    args = {"mask_path": mask, "classes": classes, "pixel_size_m": CELL_M}
    totals = {"count": len(boxes), "total_pixels": cells_of(boxes), "total_area_m2": area_of(boxes)}
    return step("ras.vectorize", args, vector_path=written(f"{name}.geojson"), **totals)


def graded(*labels: int) -> tuple[Box, ...]:
    return tuple(box for box in scenes.BUILDINGS if box.label in labels)


FIRST_MASK = earlier("mask_path", 0)
GRADES = {"1": "intact", "2": "partially damaged", "3": "totally destroyed"}
GRADE = segment("seg.building_damage", scenes.TOWN, scenes.TOWN_MASK, classes=GRADES)
MAP_FLOOD = segment("seg.flood", scenes.VALLEY, scenes.VALLEY_MASK, mask_value=255)
MAP_ROADS = segment("seg.road_damage", scenes.PASS, scenes.PASS_MASK)
FIND_SHIPS = step(
    "seg.ship", {"post_image_path": scenes.HARBOUR.recorded}, mask_path=scenes.HARBOUR_MASK.recorded, mask_value=255
)


def map_lava(phase: str) -> Object:
    return segment("seg.lava", (scenes.BEFORE_ERUPTION, scenes.ERUPTION[phase]), scenes.LAVA_MASKS[phase])


def measure_every_phase() -> list[Object]:
    """A loop, and then its inner calls as steps of their own."""
    items = [{"timestamp": phase, "post_image_path": picture.recorded} for phase, picture in scenes.ERUPTION.items()]
    rounds = [(map_lava(t), measure(mask.recorded, mask.boxes, [255])) for t, mask in scenes.LAVA_MASKS.items()]
    mapping, measuring = rounds[0]
    calls = [
        {"call": "seg.lava", "args": mapping["args"] | {"post_image_path": "<item.post_image_path>"}},
        {"call": "ras.area", "args": measuring["args"] | {"mask_path": "<mask_path> from step[0].obs"}},
    ]
    records = [{"item": item, "last_obs": last["obs"]} for item, (_, last) in zip(items, rounds, strict=True)]
    loop = {"call": "tool.loop", "args": {"calls": calls, "loop_over": items}, "obs": records}
    return [loop, *(each for pair in rounds for each in pair)]
