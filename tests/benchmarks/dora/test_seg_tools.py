"""The seg tools on stand-in models, which label a pixel by the shade of its first band."""

import hashlib
import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
from PIL import Image

from aftermap.benchmarks.dora.checkpoints.catalogue import MODELS, missing_checkpoints, published_card
from aftermap.benchmarks.dora.checkpoints.stand_ins import write_stand_ins
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.benchmarks.dora.toolset import DoraDialect
from aftermap.perception.segmentation import networks
from aftermap.perception.segmentation.preprocessing import normalise
from aftermap.perception.segmentation.windows import axes

TRANSFORM = rasterio.Affine(1, 0, 500000, 0, -1, 4000000)
OBJECTS = {"ship": [1], "roundabout": [2], "playground": [3, 4, 5, 6, 13], "bridge": [7], "vehicle": [8, 9]}
OBJECTS |= {"swimming_pool": [11], "storage_tank": [12], "plane": [14], "harbor": [15]}
AERIAL = {"building_intact": "building_no_damage", "building_damage": "building_damage"}
AERIAL |= {"building_destroyed": "building_total_damage", "pool": "pool", "road_intact": "road_no_damage"}
AERIAL |= {"road_debris": "road_debris_covered", "tree_fallen": "tree_fallen", "tree_standing": "tree_not_fallen"}
AERIAL |= {"vehicle_free": "vehicle_not_trapped", "vehicle_trapped": "vehicle_trapped", "water": "water"}


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    write_stand_ins(folder := tmp_path_factory.mktemp("release") / "checkpoints")
    return folder


@pytest.fixture
def call(tmp_path, checkpoints):
    def call(name, *paths, checkpoints=checkpoints):
        dialect = DoraDialect(Space(tmp_path / "out", [tmp_path], checkpoints))
        signature = dialect.signatures[f"seg.{name}"]
        result = dialect.call(f"seg.{name}", dict(zip(signature.input_schema["required"], paths, strict=True)))
        assert "error" in result or set(result) == {"tool", *signature.returns}
        return result

    return call


def image(path, row, bands=3, crs="EPSG:32633", rows=2, metres=1):
    cells = np.zeros((bands, rows, len(row)), dtype=np.float32)
    cells[0] = row
    path.parent.mkdir(parents=True, exist_ok=True)
    with rasterio.open(
        path, "w", "GTiff", len(row), rows, bands, crs, TRANSFORM @ TRANSFORM.scale(metres), "float32"
    ) as raster:
        raster.write(cells)
    return str(path)


def ramp(classes):
    return np.linspace(0, 255, classes)


def mask(result):
    with rasterio.open(result["mask_path"]) as raster:
        assert (raster.count, raster.dtypes[0], raster.height) == (1, "uint8", 2)
        assert (raster.transform == TRANSFORM) == result["mask_path"].endswith(".tif")
        return raster.read(1)[0].tolist()


def md5(*parts):
    return hashlib.md5("|".join(map(str, parts)).encode()).hexdigest()[:6]


@pytest.mark.parametrize(
    ("name", "dates", "expected", "file", "last_class"),
    [
        ("building_damage", 2, [0, 1, 2, 3], "seg_building_damage_mask_{}.tif", "totally destroyed"),
        ("building_damage_opt_sar", 2, [0, 1, 2, 3], "seg_building_damage_optsar_mask_{}.png", "totally destroyed"),
        ("road_damage", 2, [0, 1, 2, 3], "seg_road_damage_mask_{}.tif", "debris blocked"),
        ("lava", 2, [0, 255], "seg_lava_mask_{}.tif", "lava"),
        ("reconstruction_building", 2, [0, 255], "b_reconstruction_building_mask.tif", "building_under_reconstruction"),
        ("landslide_bitemporal", 2, [0, 255], "seg_landslide_bitemporal_mask_{}.tif", "landslide"),
        ("landslide_ms", 1, [0, 255], "seg_landslide_ms_mask_{}.tif", "landslide"),
        ("reservoir", 1, [0, 255], "seg_reservoir_mask_{}.tif", "reservoir"),
        ("vegetation", 1, [0, 0, 0, 0, 0, 255, 255, 0], "vegetation_map_{}.tif", "agriculture"),
        ("building_lowres", 1, [255, 0], "building_planet_{}.png", "building"),
    ],
)
def test_masks_and_their_names(call, tmp_path, name, dates, expected, file, last_class):
    bands = {"landslide_ms": 14, "reservoir": 14, "building_damage_opt_sar": 1}.get(name, 4)
    row = ramp(len(expected))
    paths = [image(tmp_path / "a.tif", row[::-1]), image(tmp_path / "b.tif", row, bands)][-dates:]
    result = call(name, *paths)
    assert mask(result) == expected
    assert result["mask_path"] == str(tmp_path / "out" / file.format(md5(*paths)))
    assert list(result["classes"].values())[-1] == last_class
    assert "in place of the published checkpoint" in result["_meta"]["substitute"]


def test_object_tools_mark_their_labels(call, tmp_path):
    drones = {f"{name}_aerial": [at + 1] for at, name in enumerate(AERIAL)}
    for tools, classes in ((OBJECTS, 16), (drones, 12)):
        path = image(tmp_path / f"{classes}.tif", ramp(classes))
        for name, labels in tools.items():
            result = call(name, path)
            assert mask(result) == [255 * (at in labels) for at in range(classes)]
            assert Path(result["mask_path"]).name == f"seg_{name}_mask_{md5(path, labels)}.png"
            meaning = AERIAL.get(name.removesuffix("_aerial"))
            assert result.get("classes") == (meaning and {str(labels[0]): meaning})
            assert (result["mask_value"], "note" in result) == (255, len(labels) > 1)


def test_a_flood_is_new_water_and_has_no_grid_without_a_crs(call, tmp_path):
    pre = image(tmp_path / "a.tif", [0, 0, 255, 255, np.nan], crs=None)
    post = image(tmp_path / "b.tif", [0, 255, 0, 255, 255])
    result = call("flood", pre, post)
    assert mask(result) == [0, 255, 0, 0, 0]
    assert Path(result["mask_path"]).name == f"flooding_map_{md5(pre, post)}.png"


def test_a_palette_is_read_as_its_colours(call, tmp_path):
    picture = Image.fromarray(np.array([[0, 1], [0, 1]], dtype=np.uint8))
    picture.putpalette([255, 0, 0, 0, 0, 0])
    picture.save(tmp_path / "p.png")
    assert mask(call("building_lowres", str(tmp_path / "p.png"))) == [0, 255]


def test_only_the_rebuilding_tool_looks_under_images(call, tmp_path, checkpoints):
    own = shutil.copytree(checkpoints, tmp_path / "checkpoints")
    image(tmp_path / "images/a.tif", [0, 0]), image(tmp_path / "images/multi_temp/b.tif", [0, 255])
    assert mask(call("reconstruction_building", "a.tif", "b.tif", checkpoints=own)) == [0, 255]
    assert call("lava", "a.tif", "b.tif", checkpoints=own)["status"] == "stub"


def test_bad_input_and_missing_checkpoints_are_errors(call, tmp_path, checkpoints):
    narrow, wide = image(tmp_path / "a.tif", [0, 0], bands=1), image(tmp_path / "b.tif", [0, 0, 0])
    assert "ras.concat" in call("reservoir", wide)["error"]
    assert "one size" in call("flood", narrow, wide)["error"]
    assert "red, green and blue" in call("building_lowres", narrow)["error"]
    failed = call("ship", wide, checkpoints=tmp_path)
    assert "seg_isaid.safetensors" in failed["error"] and "bench dora prepare" in failed["error"]
    assert "mask_path" not in failed
    shutil.copytree(checkpoints / "seg_water", tmp_path / "seg_isaid")
    assert "classes, in this order" in call("ship", wide, checkpoints=tmp_path)["error"]
    assert (len(missing_checkpoints(tmp_path)), missing_checkpoints(checkpoints)) == (12, [])


def test_each_of_the_13_models_is_loaded_once(checkpoints):
    def load_all():
        folders = [checkpoints / f"seg_{model}" for model in MODELS]
        return [networks.load_network(folder, networks.ModelCard.read(folder)) for folder in folders]

    assert len(set(load_all() + load_all())) == 13


def test_cards_hold_the_published_windows_and_scaling():
    def origins(model, *shape):
        return [axis.origins for axis in axes(published_card(model), shape)]

    assert origins("water", 512, 512) == [(0, 6)] * 2
    assert origins("aerial", 672, 896) == [(0, 518)] * 2
    assert origins("lava", 1024, 300) == [(0, 506), (0,)]
    assert origins("reservoir", 128, 800) == [(0,), (0, 256, 288)]
    assert origins("building_lowres", 100, 1024) == [(0,), (0, 240, 480, 544)]

    def scaled(model):
        card = published_card(model)
        return normalise(card, np.full((card.channels, 1, 1), 100, dtype=np.float32))[0].ravel()

    assert scaled("reservoir")[12] == pytest.approx((100 / 20.29228266 - 0.3338) / 0.9018)
    assert scaled("lava")[[2, 5]] == pytest.approx((100 - 103.53) / 57.375)
    assert scaled("building_lowres") == pytest.approx((100 / 255 - 0.5) / 0.5)
