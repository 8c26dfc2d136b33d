"""Damage from graded features and from masks."""

import csv
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
from shapely import Point, box

import aftermap
from aftermap.core.errors import InputError, NotApplicableError
from aftermap.layers.vocabulary import EMS_GRADES, XBD_GRADES
from aftermap.plans.tool import Mistake
from aftermap.tools.damage import damage
from aftermap.tools.places import make_zones
from tests.builders import features, raster, write_features, write_raster
from tests.foreseen import call, figures
from tests.village import about, plan, step

LEGEND = dict(enumerate(("background", *XBD_GRADES)))
MASK = [[4, 4, 0, 1, 0, 0], [4, 3, 0, 1, 0, np.nan], [0, 0, 4, 0, 0, np.nan]]


def graded(shapes, codes, scale=XBD_GRADES, date=None, **columns):
    grade = pd.Categorical.from_codes(codes, scale, ordered=True)
    return replace(features(shapes, role="buildings", grade=grade, **columns), date=date)


def houses(count):
    """House n stands at 100 n m, and covers 100 (n + 1) m2."""
    return [box(100 * n, 0, 100 * n + 10, 10 * (n + 1)) for n in range(count)]


def test_the_inventory_leaves_ungraded_buildings_out_of_its_shares():
    zones = features([box(-50, -50, 150, 99), box(150, -50, 350, 99), box(350, -50, 450, 99)], name=list("abc"))
    found = call(damage, layer=graded(houses(5), [0, 1, 2, 3, -1]), zones=zones)
    assert figures(found, "total", "graded", "intact", "damaged", "severe", "destroyed") == (5, 4, 1, 3, 2, 1)
    assert figures(found, "severe_pct", "severity", "area_m2", "severe_area_m2") == about((50, 0.5, 1500, 700))
    assert [row["severe"] for row in found.fields["by_zone"].records()[:3]] == [0, 2, None]
    assert found.fields["by_grade"].rows["area_m2"].tolist() == about([100, 200, 300, 400, 500])
    assert "no grade for 1 of 5" in found.warnings[0]


def test_points_have_no_area_and_a_list_of_damage_has_no_intact_count():
    found = call(damage, layer=graded([Point(n, 0) for n in range(3)], [1, 2, 3], EMS_GRADES))
    assert figures(found, "possibly_damaged", "damaged", "severe") == (1, 2, 1)
    assert figures(found, "intact", "area_m2", "severe_area_m2") == (None, None, None)


def test_a_mask_gives_areas_and_buildings_and_its_gaps_are_not_zero(tmp_path):
    mask = raster(tmp_path / "m.tif", MASK, role="damage", legend=LEGEND, cell=10, nodata=np.nan)
    zones = features([box(0, -30, 50, 0), box(50, -30, 60, -10)], name=["seen", "cloud"])
    found = call(damage, layer=mask, zones=zones)
    assert found.fields["by_grade"].rows["count"].tolist() == [1, 0, 1, 2, 0]
    assert found.fields["by_grade"].rows["area_m2"].tolist() == about([200, 0, 100, 400, 0])
    assert [row["destroyed"] for row in found.fields["by_zone"].records()[:2]] == [2, None]
    assert "11.1 % of the mapped ground was not observed" in found.warnings[0]


def test_a_mask_without_buildings_or_without_a_scale(tmp_path):
    empty = call(damage, layer=raster(tmp_path / "e.tif", [[0, 0]], role="damage", legend=LEGEND))
    assert figures(empty, "total", "destroyed", "severe_pct") == (0, 0, None)
    image = raster(tmp_path / "p.tif", MASK, role="damage", legend=LEGEND, crs=None)
    assert figures(call(damage, layer=image), "destroyed", "area_m2") == (2, None)


def test_footprints_take_the_grade_that_covers_most_of_them(tmp_path):
    mask = raster(tmp_path / "m.tif", MASK, role="damage", legend=LEGEND, cell=10)
    shapes = [box(0, -20, 20, 0), box(5, -20, 20, -10), Point(35, -5), box(41, -9, 49, -1)]
    found = call(damage, layer=features(shapes, role="buildings"), graded_by=mask)
    assert found.fields["rows"].texts("grade") == ["destroyed", "major-damage", "no-damage", None]


def test_a_facility_takes_the_grade_of_its_building_and_ungraded_is_not_intact():
    sites = [Point(5, 5), Point(115, 5), Point(150, 5), box(195, -5, 320, 50), Point(405, 5)]
    found = call(damage, layer=features(sites, role="facilities"), graded_by=graded(houses(5), [0, 1, 0, 3, -1]))
    assert found.fields["rows"].texts("condition") == ["intact", "damaged", "ungraded", "damaged", "ungraded"]


def test_transitions_on_the_ground_mapped_at_both_dates():
    before = graded([Point(x, 0) for x in (0, 0, 100, 200, 300)], [1, 1, 3, 2, 1], EMS_GRADES, "before")
    after = graded([Point(x, 2) for x in (200, 100, 0, 0, 400, 900)], [2, 2, 3, 3, 2, 3], EMS_GRADES, "after")
    found = call(damage, layer=after, before=before, before_area=features([box(-50, -50, 500, 50)]))
    assert figures(found, "worsened", "improved", "unchanged", "newly_listed", "no_longer_listed") == (2, 1, 1, 1, 1)
    assert {"before": "Possibly damaged", "after": "Destroyed", "count": 2} in found.fields["transitions"].records()


def test_ids_match_buildings_unless_they_are_row_numbers():
    before = graded([Point(0, 0), Point(15, 0)], [0, 3], date="before", code=["a", "b"])
    shifted = graded([Point(15, 0), Point(30, 0)], [0, 3], code=["a", "b"])
    assert figures(call(damage, layer=shifted, before=before), "unchanged") == (2,)
    before = graded([Point(0, 0), Point(500, 0)], [0, 3], date="before", code=["1", "2"])
    reordered = graded([Point(500, 0), Point(0, 0)], [3, 0], code=["1", "2"])
    assert figures(call(damage, layer=reordered, before=before), "unchanged") == (2,)


def test_what_cannot_be_told_is_refused():
    xbd = graded(houses(1), [3])
    with pytest.raises(Mistake, match="cannot be compared"):
        call(damage, layer=xbd, before=graded(houses(1), [3], EMS_GRADES, "before"))
    with pytest.raises(Mistake, match="no grade of the xBD scale"):
        call(damage, layer=xbd, severe_grades=["Destroyed"])
    with pytest.raises(NotApplicableError, match="no damage grades"):
        call(damage, layer=features(houses(1), role="buildings"))
    with pytest.raises(InputError, match="none of it lies in"):
        call(damage, layer=xbd, area=features([box(900, 0, 999, 9)]))


@pytest.mark.parametrize("footprints", [False, True])
def test_the_workflow_runs_on_a_mask_and_verifies(tmp_path, footprints):
    layers = {"damage": write_raster(tmp_path / "damage.tif", np.nan_to_num([*MASK, [2] + [0] * 5]), dtype="uint8")}
    if footprints:
        layers["buildings"] = write_features(tmp_path / "b.gpkg", [box(0, -200, 200, 0)])
    result = aftermap.run("damage", layers=layers, out=tmp_path / "out")
    assert (result.figures["buildings_destroyed"].value, result.figures["worst_quadrant"].value) == (
        1 if footprints else 2,
        "north-west",
    )
    assert aftermap.verify(tmp_path / "out").ok


def test_the_workflow_compares_two_masks(tmp_path):
    masks = {"before": [[1, 0, 2, 0, 3, 0, 4]], "after": [[1, 0, 4, 0, 2, 0, 4]]}
    layers = {f"damage@{d}": write_raster(tmp_path / f"{d}.tif", cells, dtype="uint8") for d, cells in masks.items()}
    found = aftermap.run("damage", layers=layers).figures
    assert (found["buildings_worsened"].value, found["buildings_improved"].value) == (1, 1)


def test_ahr_agrees_with_its_reference(data):
    reference = json.loads((data / "ahr-flood-2021" / "reference.json").read_text())
    result = aftermap.run("damage", data / "ahr-flood-2021")
    destroyed = {row["name"]: row["destroyed"] for row in result.table("damage.by_zone").to_dict("records")}
    for name, expected in reference["by_municipality"].items():
        assert destroyed[name] == expected["buildings_destroyed"]
    counts = {row["grade"]: row["count"] for row in result.table("damage.by_grade").to_dict("records") if row["count"]}
    assert (counts, result.figures["worst_zone"].value) == (reference["buildings_by_grade"], "Altenahr")


def labels_of(data, scene):
    return next((data / "xbd" / scene["folder"]).rglob(f"{scene['scene']}_post_disaster.json"))


def test_xbd_scenes_agree_with_their_index_and_their_image_grid(data):
    for scene in list(csv.DictReader((data / "xbd" / "index.csv").open()))[::14]:
        path = labels_of(data, scene)
        layer = aftermap.load(layers={"buildings": path}).find("buildings")
        found = call(damage, layer=layer, zones=call(make_zones, over=layer))
        counts = found.fields["by_grade"].rows["count"].tolist()
        assert counts == [int(scene[grade]) for grade in (*XBD_GRADES, "un-classified")]
        drawn = shapely.from_wkt([each["wkt"] for each in json.loads(path.read_text())["features"]["xy"]])
        column, row = (shapely.get_coordinates(shapely.centroid(drawn)) // 256).astype(int).T
        in_cells = found.fields["by_zone"].rows["total"].to_numpy(dtype=int)[:16]
        assert in_cells.tolist() == np.bincount(4 * row + column, minlength=16).tolist()


def test_one_scene_against_another(data):
    scenes = list(csv.DictReader((data / "xbd" / "index.csv").open()))[:2]
    event = aftermap.load(*(labels_of(data, scene) for scene in scenes))
    each = step("each", "damage", layer="$item") | {"for_each": [f"@{layer.name}" for layer in event.layers]}
    result = aftermap.run(plan(each, step("worst", "rank", table="$each", by="severe_pct"), pct="$worst.values"), event)
    assert result.figures["pct"].value == about([100 * 129 / 178, 100 * 96 / 190])
