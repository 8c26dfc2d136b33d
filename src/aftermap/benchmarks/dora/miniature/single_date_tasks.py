"""The miniature's tasks of perception, spatial relations and planning, by dimension and scene."""

import math

from aftermap.benchmarks.dora.miniature import scenes, steps
from aftermap.benchmarks.dora.miniature.scenes import BANK, CELL_M, FERRY, POND, RECORDED_ROOT, SCHOOL, area_of
from aftermap.benchmarks.dora.miniature.steps import FIRST_MASK, Object, earlier, graded, step, task, written


def perception() -> dict[str, list[Object]]:
    destroyed, damaged, everything = graded(3), graded(2, 3), graded(1, 2, 3)
    share = area_of(damaged) / area_of(everything)
    count = task(
        "How many buildings are totally destroyed, and what area do they cover in square metres?",
        [steps.GRADE, steps.vectorize(FIRST_MASK, destroyed, [3], "destroyed")],
        destroyed_count=("scalar_count", len(destroyed)),
        destroyed_area_m2=("scalar_continuous", area_of(destroyed)),
    )
    ratio = task(
        "What percentage of the built area is damaged or destroyed?",
        [
            steps.GRADE,
            steps.measure(FIRST_MASK, damaged, [2, 3]),
            steps.measure(FIRST_MASK, everything, [1, 2, 3]),
            step("calc.div", {"a": earlier("area_m2", 1), "b": earlier("area_m2", 2)}, ratio=share),
            step("calc.mul", {"a": earlier("ratio", 3), "b": 100}, product=100 * share),
        ],
        damaged_pct=("ratio_pct", 100 * share),
    )
    flood = task(
        "How large is the newly flooded area in square metres? Give its outline too.",
        [steps.MAP_FLOOD, steps.vectorize(FIRST_MASK, (BANK, POND), [255], "flood")],
        flood_area_m2=("scalar_continuous", area_of((BANK, POND))),
        flood_outline=("polygon_iou", scenes.FLOOD_POLYGON),
    )
    row, col = FERRY.centre
    ships = task(
        "How many ships are there? Give the pixel at the centre of the largest, and the ships' outlines.",
        [
            steps.FIND_SHIPS,
            steps.vectorize(FIRST_MASK, scenes.SHIPS, [255], "ships"),
            step(
                "vec.centroid",
                {"vector_path": earlier("vector_path", 1), "feature_idx": -1},
                geometry_type="Polygon",
                pixel_row=row,
                pixel_col=col,
            ),
        ],
        ship_count=("scalar_numeric", len(scenes.SHIPS)),
        largest_row=("point_pixel", int(row)),
        largest_col=("point_pixel", int(col)),
        ship_outlines=("polygon_iou", scenes.FERRY_POLYGON),
    )
    return {"town": [count, ratio], "valley": [flood], "harbour": [ships]}


def relations() -> dict[str, list[Object]]:
    longitude, latitude = scenes.lon_lat(*SCHOOL.centre)
    largest = task(
        "Where is the centre of the largest destroyed building?",
        [
            steps.GRADE,
            steps.vectorize(FIRST_MASK, graded(3), [3], "destroyed"),
            step(
                "vec.centroid",
                {"vector_path": earlier("vector_path", 1), "feature_idx": -1, "raster_path": None},
                latitude=latitude,
                longitude=longitude,
            ),
        ],
        centre_latitude=("point_haversine", latitude),
        centre_longitude=("point_haversine", longitude),
    )
    # The ground is a plane, so its mean under a box is its height at the box's middle.
    height = (
        sum(x.cells * (x.col + (x.width - 1) / 2) for x in (BANK, POND)) * scenes.RISE_M / (BANK.cells + POND.cells)
    )
    highest = (POND.col + POND.width - 1) * scenes.RISE_M
    ground = task(
        "What are the mean and the greatest height of the newly flooded ground, in metres?",
        [
            steps.MAP_FLOOD,
            steps.vectorize(FIRST_MASK, (BANK, POND), [255], "flood"),
            step(
                "vec.raster_stats",
                {"vector_path": earlier("vector_path", 1), "raster_path": f"{RECORDED_ROOT}/images/{scenes.DEM_FILE}"},
                feature_count=2,
                mean=height,
                min=BANK.col * scenes.RISE_M,
                max=highest,
            ),
        ],
        {"height_m": "An object with the keys mean and max."},
        height_m=("scalar_dict", {"mean": height, "max": highest}),
    )
    return {"town": [largest, _damaged_places()], "valley": [ground]}


def _damaged_places() -> Object:
    places = f"{RECORDED_ROOT}/images/{scenes.PLACES_FILE}"
    samples = [
        step(
            "ras.sample_point",
            {"image_path": scenes.TOWN_MASK.recorded, "row": box.middle_cell[0], "col": box.middle_cell[1]},
            pixel_values={"1": box.label},
            is_inside=True,
        )
        for _, box in scenes.PLACES.values()
    ]
    cell = {"row": "<item.properties.pixel_row>", "col": "<item.properties.pixel_col>"}
    calls = [{"call": "ras.sample_point", "args": {"image_path": FIRST_MASK, **cell}}]
    damaged = [name for name, (_, box) in scenes.PLACES.items() if box.label >= 2]
    return task(
        "Which of the listed places are in damaged or destroyed buildings?",
        [
            steps.GRADE,
            step(
                "poi.world_to_pixel",
                {"geojson_path": places, "raster_path": scenes.TOWN[1].recorded},
                output_path=written("places.geojson"),
                valid_points=len(samples),
                filtered_points=0,
            ),
            {
                "call": "tool.loop",
                "args": {"calls": calls, "loop_over": earlier("output_path", 1)},
                "obs": [{"last_obs": sample["obs"]} for sample in samples],
            },
            *samples,
            step(
                "poi.filter_by_damage",
                {"data": earlier("results", 2), "min_damage_class": 2},
                total_input=len(samples),
                total_damaged=len(damaged),
            ),
        ],
        damaged_places=("set_f1", damaged),
    )


def planning() -> dict[str, list[Object]]:
    rubble = area_of(graded(3))
    volume = rubble * 1.5
    trips = math.ceil(volume / 12)
    clearing = task(
        "Rubble lies 1.5 m deep on every destroyed building. How many trips of a 12 m3 truck clear it?",
        [
            steps.GRADE,
            steps.measure(FIRST_MASK, graded(3), [3]),
            step("calc.volume", {"area_m2": earlier("area_m2", 1), "depth_m": 1.5}, volume_m3=volume),
            step("logi.truck_trips", {"volume_m3": earlier("volume_m3", 2), "capacity_m3": 12}, trips_required=trips),
        ],
        rubble_volume_m3=("scalar_continuous", volume),
        truck_trips=("scalar_count", trips),
    )
    return {"town": [clearing], "pass": [_route(scenes.OPEN_ROAD), _route(scenes.BLOCKED_ROAD)]}


def _route(road: scenes.Box) -> Object:
    start, end = [road.row, road.col], [road.row, road.col + road.width - 1]
    passable = road.label == 1
    distance = (road.width - 1) * CELL_M if passable else None
    return task(
        f"Can one drive from pixel {start} to pixel {end}, given as row and column? If so, how far is it in metres?",
        [
            steps.MAP_ROADS,
            step(
                "vec.road_centerline_extraction",
                {"mask_path": FIRST_MASK},
                centerline_path=written("centrelines.geojson"),
                edge_count=2,
            ),
            step(
                "vec.build_graph",
                {"centerline_path": earlier("centerline_path", 1)},
                graph_path=written("roads.graphml"),
                node_count=4,
                edge_count=2,
            ),
            step(
                "vec.graph_shortest_path",
                {"graph_path": earlier("graph_path", 2), "start": start, "end": end, "pixel_size_m": CELL_M},
                distance_m=distance,
                path_pixels=[[road.row, road.col + at] for at in range(road.width)] if passable else [],
                snapped_on_damaged=not passable,
                snap_failed=False,
            ),
        ],
        {"passable": "yes or no"},
        passable=("exact_match", "yes" if passable else "no"),
        distance_m=("scalar_continuous", distance),
    )
