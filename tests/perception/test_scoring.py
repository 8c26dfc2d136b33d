import json
from pathlib import Path

import numpy as np
import pytest
from shapely import box
from sklearn import metrics
from typer.testing import CliRunner

from aftermap.apps.cli.main import app
from aftermap.core.errors import InputError
from aftermap.perception.scene_pairs import pair_scenes
from aftermap.perception.scoring import Confusion, confusion
from tests.builders import write_features, write_raster


def score(*words, status=0):
    done = CliRunner().invoke(app, ["score", *map(str, words), "--json"])
    assert done.exit_code == status, done.output
    return json.loads(done.stdout)


def counts(row):
    return row["tp"], row["fp"], row["fn"]


@pytest.fixture
def mask(tmp_path):
    def write(name, values, **options):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        return write_raster(tmp_path / name, values, **{"dtype": "int16"} | options)

    return write


def test_pooled_scores_agree_with_scikit_learn():
    mapped, labels = np.random.default_rng(0).integers(0, 3, (2, 4, 50))
    pooled = sum(map(confusion, mapped, labels), Confusion()).of(1, 2)
    measures = (metrics.jaccard_score, metrics.precision_score, metrics.recall_score, metrics.f1_score)
    expected = [measure(labels.ravel() > 0, mapped.ravel() > 0) for measure in measures]
    assert [pooled.iou, pooled.precision, pooled.recall, pooled.f1] == pytest.approx(expected)


def test_scenes_are_pooled_and_what_was_not_observed_is_told(mask, tmp_path):
    mask("maps/a_water.tif", [[1, 2, 0, 255, 1]])
    mask("labels/a_label.tif", [[1, 0, 1, 1, -1]])
    mask("maps/b_water.tif", [[0, 255]])
    mask("labels/b_label.tif", [[0, 0]])
    mask("labels/c_label.tif", [[0, 0]])
    found = score(tmp_path / "maps", "--labels", tmp_path / "labels")
    pooled = found["pooled"]
    assert (*counts(pooled), pooled["not_observed"], pooled["unlabelled"]) == (1, 1, 1, 2, 1)
    assert pooled["iou_with_not_observed_missed"] == 1 / 4
    assert [scene["iou"] for scene in found["scenes"]] == [1 / 3, None]
    assert "c_label.tif" in found["warnings"][0]
    assert "did not observe 33.3 %" in found["warnings"][1]


def test_classes_ignored_values_and_thresholds(mask):
    mapped, labels = mask("map.tif", [[1, 2, 2, 0, 2]]), mask("truth.tif", [[1, 2, 1, 2, 9]])
    found = score(mapped, "--labels", labels, "--class", 2, "--ignore", 9)
    assert counts(found["pooled"]) == (1, 1, 1)
    assert [row["iou"] for row in found["classes"]] == [1 / 2, 1 / 3]
    assert counts(score(mapped, "--labels", labels, "--map-class", 1, "--label-class", 1, 9)["pooled"]) == (1, 0, 2)
    likely, white = mask("p.tif", [[0.2, 0.7, 0.9]], dtype="float32"), mask("white.tif", [[255, 255, 0]])
    assert "--threshold" in score(likely, "--labels", white, status=2)["error"]
    assert counts(score(likely, "--labels", white, "--threshold", 0.7)["pooled"]) == (1, 1, 1)


def test_a_map_on_another_grid_is_read_at_the_labels_cells(mask):
    labels = mask("truth.tif", [[1, 1, 1, 0, 1, 1]] * 2, cell=50)
    found = score(mask("map.tif", [[1, 0]]), "--labels", labels)["pooled"]
    assert (*counts(found), found["not_observed"]) == (4, 0, 2, 4)
    assert "do not overlap" in score(mask("far.tif", [[1]], west=9000), "--labels", labels, status=2)["error"]


def test_polygons_as_labels_and_as_maps(mask, tmp_path):
    mapped, shapes = mask("map.tif", [[1, 1, 0, 0]]), [box(100, -100, 300, 0), box(300, -100, 500, 0)]
    labels = write_features(tmp_path / "truth.geojson", shapes, to_crs=4326, state=["wet", "damp"])
    found = score(mapped, "--labels", labels)
    assert counts(found["pooled"]) == (1, 1, 2)
    assert "25 % of the labelled area lies off the map" in found["warnings"][0]
    assert counts(score(mapped, "--labels", labels, "--where", "state=wet")["pooled"]) == (1, 1, 1)
    assert counts(score(labels, "--labels", mapped)["pooled"]) == (1, 2, 1)


@pytest.mark.parametrize(
    ("maps", "labels", "expected"),
    [
        ("Spain_2_S1Hand Ghana_1_S1Hand", "Ghana_1_LabelHand Spain_2_LabelHand Spain_3_LabelHand", [1, 0]),
        ("pred10 pred1", "gt01 gt10", [1, 0]),
        ("0013_s1_after 0018_s1_after", "0018_mask 0013_mask", [1, 0]),
        ("x/map y/map", "y/truth x/truth", [1, 0]),
        ("a_pre b_pre", "a_post b_post", None),
        ("chip_1 chip_2", "chip_1 chip_3", None),
        ("chip_1 chip_2", "chip_3 chip_4", None),
    ],
)
def test_pairing_by_name(maps, labels, expected):
    maps, labels = ([Path(f"{name}.tif") for name in names.split()] for names in (maps, labels))
    if expected:
        assert pair_scenes(maps, labels, None, listed=False).labels == expected
    else:
        with pytest.raises(InputError, match="--pair order"):
            pair_scenes(maps, labels, None, listed=False)


def test_pairing_by_order_is_never_silent(mask):
    maps, labels = ([mask(f"{name}.tif", [[1, 0]]) for name in names] for names in ("ab", "yz"))
    assert "a.tif with y.tif" in score(*maps, "--labels", *labels)["warnings"][0]
    assert not score(*maps, "--labels", *labels, "--pair", "order")["warnings"]


def test_the_fixed_threshold_on_sen1floods11_has_its_reference_score(data, tmp_path):
    import rasterio

    root = data / "sen1floods11"
    for path in (root / "S1Hand").glob("*.tif"):
        with rasterio.open(path) as image:
            bands, profile = image.read(), image.profile | {"count": 1, "dtype": "uint8", "nodata": 255}
        with rasterio.open(tmp_path / path.name, "w", **profile) as out:
            out.write(np.where(np.isfinite(bands).all(axis=0), bands[1] < -22, 255).astype("uint8"), 1)
    assert score(tmp_path, "--labels", root / "LabelHand")["pooled"]["iou"] == pytest.approx(0.646, abs=0.0005)
