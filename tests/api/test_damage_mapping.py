import csv
import json

import numpy as np
import pytest
import rasterio
import shapely
from PIL import Image
from typer.testing import CliRunner

import aftermap
from aftermap.api.damage_mapping import map_damage
from aftermap.apps.cli.main import app
from aftermap.core.errors import InputError
from aftermap.perception.grading import backbone
from aftermap.perception.grading.labels import labels_text, read_labels

PLAIN = {"features": "plain", "propose": 10}
CORNERS = [(16 + 40 * (n % 6), 16 + 40 * (n // 6)) for n in range(36)]
TRUTH = {f"{n:03}": "destroyed" if n % 4 == n // 6 % 4 else "no-damage" for n in range(36)}
RUINS = {uid for uid, grade in TRUTH.items() if grade == "destroyed"}
STEP = 5e-6


def picture(ruins):
    rng = np.random.default_rng(len(ruins))
    pixels = rng.normal((60, 110, 50), 4, (256, 300, 3))
    for uid, (x, y) in zip(TRUTH, CORNERS, strict=True):
        pixels[y : y + 16, x : x + 16] = (190, 180, 170)
        if uid in ruins:
            pixels[y - 4 : y + 20, x - 4 : x + 20] = rng.uniform(20, 200, (24, 24, 1))
    pixels[:, 260:] = 0
    return pixels.astype(np.uint8)


def write_image(path, pixels):
    placed = {"crs": "EPSG:4326", "transform": rasterio.Affine(STEP, 0, 10, 0, -STEP, 5)}
    with rasterio.open(path, "w", height=256, width=300, count=pixels.shape[2], dtype="uint8", **placed) as file:
        file.write(pixels.transpose(2, 0, 1))
    return path


def on_map(x, y):
    return shapely.box(10 + x * STEP, 5 - (y + 16) * STEP, 10 + (x + 16) * STEP, 5 - y * STEP)


def properties(path):
    return {x["properties"]["uid"]: x["properties"] for x in json.loads(path.read_text())["features"]}


@pytest.fixture
def town(tmp_path):
    write_image(tmp_path / "after.tif", picture(RUINS))
    write_image(tmp_path / "before.tif", picture(()))
    corners = dict(zip(TRUTH, CORNERS, strict=True)) | {"on nodata": (275, 50), "outside": (900, 50)}
    own = {"subtype": "major-damage", "confidence": "high"}
    features = [
        {"type": "Feature", "properties": {"uid": uid, **own}, "geometry": on_map(*at).__geo_interface__}
        for uid, at in corners.items()
    ]
    (tmp_path / "outlines.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    (tmp_path / "labels.csv").write_text(labels_text([], dict(list(TRUTH.items())[:15])))
    return tmp_path


def mapped(town, settings=PLAIN, **options):
    return map_damage(
        [town / "after.tif"], [town / "outlines.geojson"], town / "out.geojson", settings=settings, **options
    )


def test_proposed_labels_grade_the_rest_and_feed_questions(town):
    wanted = mapped(town)["to_label"]
    filled = labels_text([], {uid: TRUTH[uid] for uid in wanted["uids"]})
    (table := town / "out-labels-1.csv").write_text(filled)
    result, rows = mapped(town, labels=table), properties(town / "out.geojson")
    assert {uid: row["grade"] for uid, row in rows.items()} == TRUTH | {"on nodata": None, "outside": None}
    assert (rows["000"]["subtype"], rows["000"]["source_confidence"]) == ("major-damage", "high")
    assert result["totals"]["severe"]["low"] <= len(RUINS) <= result["totals"]["severe"]["high"]
    assert not set(result["to_label"]["uids"]) & set(wanted["uids"])
    assert table.read_text() == filled
    assert read_labels(town / "out-labels-2.csv") == read_labels(table)
    answer = aftermap.ask("How many buildings are destroyed?", town / "out.geojson").to_dict()
    assert answer["value"] == len(RUINS)
    assert any("model estimates" in warning for warning in answer["warnings"])


def test_a_change_ranking_has_no_grades_even_when_read_back(town):
    assert mapped(town, before=[town / "before.tif"])["method"] == "change ranking"
    rows = properties(town / "out.geojson")
    assert {uid for uid, row in rows.items() if (row["change_rank"] or 99) <= len(RUINS)} == RUINS
    assert {row["grade"] for row in rows.values()} == {None}
    assert "grade" not in aftermap.load(town / "out.geojson").layers[0].rows


def test_xbd_labels_scale_to_a_plain_image_and_their_subtype_is_not_used(town):
    Image.fromarray(picture(RUINS)).save(town / "scene.png")
    drawn = [
        {
            "properties": {"uid": uid, "subtype": "minor-damage"},
            "wkt": shapely.box(2 * x, 2 * y, 2 * x + 32, 2 * y + 32).wkt,
        }
        for uid, (x, y) in zip(TRUTH, CORNERS, strict=True)
    ]
    (town / "scene.json").write_text(json.dumps({"features": {"xy": drawn}, "metadata": {"width": 600, "height": 512}}))
    line = [town / "scene.png", "--footprints", town / "scene.json", "--labels", town / "labels.csv"]
    run = CliRunner().invoke(
        app, ["map", "damage", *map(str, line), "-o", str(town / "x.geojson"), "--set", "features=plain"]
    )
    assert "Cross-validated accuracy 100%" in run.stdout
    assert {uid: row["grade"] for uid, row in properties(town / "x.geojson").items()} == TRUTH


def test_without_torch_plain_features_are_used_and_named(town, monkeypatch):
    monkeypatch.setattr(backbone, "find_spec", lambda name: None)
    monkeypatch.setattr(backbone, "_model", backbone._model.__wrapped__)
    result = mapped(town, {"propose": 0}, labels=town / "labels.csv")
    assert result["features"] == "plain"
    assert "aftermap[vision]" in result["warnings"][0]


def test_learned_features_are_computed_once(tmp_path, monkeypatch):
    sizes = []
    monkeypatch.setattr(backbone, "_compute", lambda pixels, _: sizes.append(len(pixels)) or pixels[:, :1, :1, 0])
    pixels = np.arange(3, dtype=np.uint8)[:, None, None, None] * np.ones((3, 4, 4, 3), np.uint8)
    backbone.embed(pixels[:2], np.ones((2, 4, 4), bool), tmp_path)
    assert backbone.embed(pixels, np.ones((3, 4, 4), bool), tmp_path)[:, 0, 0].tolist() == [0, 1, 2]
    assert sizes == [2, 1]


@pytest.mark.parametrize("bands", [[0], [0, 0, 0]])
def test_radar_is_refused(town, bands):
    write_image(town / "after.tif", picture(RUINS)[..., bands])
    with pytest.raises(InputError, match="radar"):
        mapped(town, before=[town / "before.tif"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("uid,grade\n000,wrecked\n", "line 2 has the grade 'wrecked'"),
        ("uid,grade\n000,destroyed\n000,no-damage\n", "an earlier line"),
        ("id,class\n000,destroyed\n", "columns uid and grade"),
        ("uid,grade\nx,destroyed\n", "no footprint has any"),
    ],
)
def test_bad_labels_are_named(town, text, cause):
    (town / "labels.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        mapped(town, labels=town / "labels.csv")


def test_ids_stay_text_in_a_spreadsheet(tmp_path):
    labels = {"=1+1": "destroyed", "-5": "no-damage", "007": "no-damage"}
    (path := tmp_path / "labels.csv").write_text(labels_text([], labels))
    assert [row[0] for row in csv.reader(path.read_text().splitlines())] == ["uid", "'=1+1", "'-5", "007"]
    assert read_labels(path) == labels


@pytest.mark.slow
def test_dinov2_tells_rubble_from_roofs(town, tmp_path, monkeypatch):
    pytest.importorskip("transformers")
    monkeypatch.setenv("AFTERMAP_CACHE", str(tmp_path / "cache"))
    assert mapped(town, {"features": "dinov2"}, labels=town / "labels.csv")["features"] == backbone.MODEL
    assert {uid for uid, row in properties(town / "out.geojson").items() if row["grade"] == "destroyed"} == RUINS
