import json

import pytest

import aftermap


@pytest.mark.slow
def test_kampen_from_the_raw_extract(data):
    reference = json.loads((data / "kampen-flood" / "reference.json").read_text(encoding="utf-8"))["value_ge_1"]
    classes = "motorway,trunk,primary,secondary,tertiary,unclassified,residential,living_street,service"
    flood = {"include": "flood_footprint"}
    steps = [
        {"id": role, "tool": "exposure", "args": {"hazard": "$hazard", "layer": f"@{role}"}}
        for role in ("buildings", "roads", "facilities")
    ]
    answer = {"buildings": "$buildings.exposed", "km": "$roads.exposed", "kinds": "$facilities.by_kind"}
    settings = {"road_classes": classes, "building_rule": "centroid"}
    figures = aftermap.run(
        {"steps": [flood, *steps], "answer": answer}, data / "kampen-flood", settings=settings
    ).figures
    assert figures["buildings"].value == pytest.approx(reference["buildings_centroid"], rel=0.01)
    assert figures["km"].value == pytest.approx(reference["road_km_in_flood"], rel=0.01)
    exposed = {row["kind"]: row["exposed"] for row in figures["kinds"].value}
    assert {kind: exposed[kind] for kind in reference["facilities"]} == reference["facilities"]


@pytest.mark.parametrize("kept", [0, 0.02, 0.5, 0.9])
def test_an_extract_that_is_cut_short_is_an_error(data, tmp_path, kept):
    whole = (data / "kampen-flood" / "kampen.osm.pbf").read_bytes()
    (path := tmp_path / "cut.osm.pbf").write_bytes(whole[: int(len(whole) * kept)])
    with pytest.raises(aftermap.InputError, match=r"cut\.osm\.pbf"):
        aftermap.load(path)
