import json

import pytest

import aftermap


@pytest.mark.slow
@pytest.mark.parametrize(("deeper_than", "key"), [(0, "value_ge_1"), (1, "value_ge_2")])
def test_kampen_from_the_raw_extract(data, deeper_than, key):
    whole = json.loads((data / "kampen-flood" / "reference.json").read_text(encoding="utf-8"))
    reference = whole[key]
    classes = "motorway,trunk,primary,secondary,tertiary,unclassified,residential,living_street,service"
    flood = {"include": "flood_footprint"}
    steps = [
        {"id": role, "tool": "exposure", "args": {"hazard": "$hazard", "layer": f"@{role}"}}
        for role in ("buildings", "roads", "facilities")
    ]
    answer = {"buildings": "$buildings.exposed", "km": "$roads.exposed", "kinds": "$facilities.by_kind"}
    answer |= {"all_buildings": "$buildings.total", "all_km": "$roads.total"}
    settings = {"road_classes": classes, "building_rule": "centroid", "min_depth_m": deeper_than}
    figures = aftermap.run(
        {"steps": [flood, *steps], "answer": answer}, data / "kampen-flood", settings=settings
    ).figures
    assert figures["buildings"].value == pytest.approx(reference["buildings_centroid"], rel=0.01)
    assert figures["km"].value == pytest.approx(reference["road_km_in_flood"], rel=0.01)
    assert figures["all_buildings"].value == pytest.approx(whole["buildings_total"], rel=0.01)
    assert figures["all_km"].value == pytest.approx(whole["road_km_total"], rel=0.01)
    exposed = {row["kind"]: row["exposed"] for row in figures["kinds"].value}
    assert {kind: exposed[kind] for kind in reference["facilities"]} == reference["facilities"]


@pytest.mark.parametrize("kept", [0, 0.02, 0.5, 0.9])
def test_an_extract_that_is_cut_short_is_an_error(data, tmp_path, kept):
    whole = (data / "kampen-flood" / "kampen.osm.pbf").read_bytes()
    (path := tmp_path / "cut.osm.pbf").write_bytes(whole[: int(len(whole) * kept)])
    with pytest.raises(aftermap.InputError, match=r"cut\.osm\.pbf"):
        aftermap.load(path)
