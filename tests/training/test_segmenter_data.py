from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from aftermap.apps.cli import train_segmenter
from aftermap.apps.cli.main import app
from aftermap.core.errors import InputError
from aftermap.grid.tiles import Tile
from aftermap.training.segmenter.folder import Scene, find_scenes
from aftermap.training.segmenter.masks import named_values, read_mask, settle_classes
from aftermap.training.segmenter.preparing import prepare
from aftermap.training.segmenter.request import Request
from aftermap.training.segmenter.settings import Settings, settings_from
from aftermap.training.segmenter.splitting import held_out
from tests.training.folders import radar_pairs, write

NAMES = ("1", "10", "x_1_2", "x_2_1", "river")


def touch(folder, *forms, names=NAMES):
    for path in (folder / form.replace("*", name) for form in forms for name in names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def prepared(folder, **stated):
    return prepare(Request(folder=folder, out=folder / "model", **stated), None, lambda *_: None)


@pytest.mark.parametrize(
    "forms",
    [
        ("images/*.jpg", "masks/*.png"),
        ("*.tif", "*_mask.tif"),
        ("img/img_*.tif", "gt/gt_*.tif"),
        ("*/image.tif", "*/label.tif"),
        ("*_sat.jpg", "*_mask.png"),
        ("S1Hand/*_S1Hand.tif", "LabelHand/*_LabelHand.tif"),
        ("A/*.png", "B/*.png", "label/*.png"),
        ("BEFORE/S1_before_*.png", "AFTER/S1_after_*.png", "MASK/S1_mask_*.png"),
        ("*_pre_disaster.tif", "*_post_disaster.tif", "*_building_mask.tif"),
        ("*_preEvent.tif", "*_postEvent.tif", "*_floodMask.tif"),
    ],
)
def test_layouts_are_recognised(tmp_path, forms):
    touch(tmp_path, *forms)
    found = {tuple(scene.files) for scene in find_scenes(tmp_path).scenes}
    assert found == {tuple(tmp_path / form.replace("*", name) for form in forms) for name in NAMES}


def test_a_number_may_follow_its_word_at_once(tmp_path):
    touch(tmp_path, "image*.png", "mask*.png", names=("1", "2"))
    assert [file.name for file in find_scenes(tmp_path).scenes[1].files] == ["image2.png", "mask2.png"]


def test_ombria_is_read_as_it_is_and_its_test_tiles_are_left_out(data):
    scenes = find_scenes(data / "ombria").scenes
    assert len(scenes) == 208
    assert [file.name for file in scenes[0].files] == ["0001_s1_before.png", "0001_s1_after.png", "0001_mask.png"]
    assert {scene.image.parent.name for scene in scenes} == {"train"}


def test_a_doubtful_layout_is_refused_until_it_is_stated(tmp_path):
    touch(tmp_path, "*_rgb.tif", "*_radar.tif", "labels/*.tif")
    with pytest.raises(InputError, match=r"several images.*--images"):
        find_scenes(tmp_path)
    (tmp_path / "10_rgb.tif").unlink()
    found = find_scenes(tmp_path, images="*_radar.tif", before="*_rgb.tif", masks="labels")
    assert [file.name for file in found.scenes[0].files] == ["1_rgb.tif", "1_radar.tif", "1.tif"]
    assert len(found.scenes) == 4
    assert "labels/10.tif" in found.warnings[0]


def test_a_validation_folder_is_the_split(tmp_path):
    touch(tmp_path, *(f"{kind}/{split}/*.png" for kind in ("images", "masks") for split in ("train", "val", "test")))
    scenes = find_scenes(tmp_path).scenes
    assert len(scenes) == 10
    assert held_out(scenes, Settings(), None) == {f"masks/val/{name}.png" for name in NAMES}


def test_a_group_is_held_out_whole():
    scenes = [Scene(f"{event}_{tile}", Path(), Path()) for event in "abcde" for tile in range(4)]
    held = held_out(scenes, Settings(validation_share=0.4), "^(.)_")
    assert (len(held), len({name[0] for name in held})) == (8, 2)


@pytest.mark.parametrize(
    ("values", "flags", "ignore", "channels"),
    [
        ([0, 255], [], [], {0: 0, 255: 1}),
        ([-1, 0, 1, 255], [], [], {0: 0, 1: 1}),
        ([0, 1, 2, 9], ["1=water", "2=water"], [9], {0: 0, 1: 1, 2: 1}),
        ([0, 128, 255], ["128=light", "255=heavy"], [], {0: 0, 128: 1, 255: 2}),
        ([0, 1, 2], [], [0], {1: 0, 2: 1}),
    ],
)
def test_mask_values_become_classes(values, flags, ignore, channels):
    assert settle_classes(dict.fromkeys(values, Path("m.png")), named_values(flags), ignore, None).channels == channels


def test_a_value_without_a_class_names_its_file():
    with pytest.raises(InputError, match=r"m\.png: the masks hold 2,"):
        settle_classes(dict.fromkeys([0, 1, 2], Path("m.png")), {1: "flood"}, [], None)


def test_colours_are_classes_and_blue_is_not_white(tmp_path):
    write(tmp_path / "m.png", np.array([[[0, 0, 255]], [[0, 0, 255]], [[0, 255, 255]]], "uint8"))
    mask = read_mask(tmp_path / "m.png", Tile(0, 0, 1, 3))
    classes = settle_classes(
        dict.fromkeys(mask[0].tolist(), Path()), named_values(["#0000ff=water", "#ffffff=snow"]), [], None
    )
    assert [classes.names[channel] for channel in classes.of(mask)[0]] == ["background", "water", "snow"]


def test_the_card_comes_from_the_training_scenes_alone(tmp_path):
    for split, level in (("train", 10), ("val", 200)):
        bands = [np.tile([level + band - 2, level + band + 2], (8, 4)) for band in range(7)]
        write(tmp_path / split / "7.tif", np.array(bands, "uint8"))
        write(tmp_path / split / "7_mask.tif", np.eye(8, dtype="uint8"))
    card = prepared(tmp_path, role="burn").card
    assert (card.scaling.mean, card.scaling.std) == (tuple(range(10, 17)), (2,) * 7)
    assert (card.legend, card.resolution_m) == ({0: "unaffected", 1: "burn"}, (6.67, 15))


def test_crops_keep_image_and_mask_together_and_skip_gaps(tmp_path):
    for number in range(2):
        water = np.random.default_rng(number).random((40, 600)) < 0.5
        image = np.where(water, -22.5, -7.5).astype("float32")
        image[:10] = np.nan
        write(tmp_path / f"vv_{number}.tif", image)
        write(tmp_path / f"mask_{number}.tif", water.astype("uint8"))
    chips = prepared(tmp_path).training
    assert sum((target != 255).sum() for _, target in chips) == 30 * 600
    images, targets = chips.batch(np.random.default_rng(0), Settings(crop=64, batch_size=16))
    assert ((targets != 255).sum(axis=(1, 2)) == 30 * 64).all()
    assert ((images[:, 0] < 0) == targets)[targets != 255].all()


@pytest.mark.parametrize(
    ("cells", "west", "message"),
    [
        (np.ones((9, 9), "uint8"), 500_000, "has 9 x 9 cells"),
        (np.ones((70, 90), "uint8"), 500_030, "does not lie on the cells"),
        (np.full((70, 90), 0.5, "float32"), 500_000, "is no mask"),
    ],
)
def test_a_bad_mask_is_named(tmp_path, cells, west, message):
    write(radar_pairs(tmp_path, 2) / "masks" / "tile_1.tif", cells, west=west)
    with pytest.raises(InputError, match=rf"masks.tile_1\.tif: {message}"):
        prepared(tmp_path)


def test_a_hazard_needs_a_class_that_is_not_affected(tmp_path):
    request = Request(folder=radar_pairs(tmp_path, 2), out=tmp_path, role="flood")
    with pytest.raises(InputError, match="would count as flood"):
        prepare(replace(request, classes={0: "meadow", 1: "flood"}), None, lambda *_: None)


@pytest.mark.parametrize(("stated", "message"), [({"step": "5"}, "mean 'steps'"), ({"crop": "100"}, "multiple of 32")])
def test_a_bad_setting_is_explained(stated, message):
    with pytest.raises(InputError, match=message):
        settings_from(stated)


def test_without_the_extra_the_command_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setattr(train_segmenter, "find_spec", lambda _: None)
    result = CliRunner().invoke(app, ["train", "segmenter", str(tmp_path), "-o", str(tmp_path / "model")])
    assert result.exit_code == 2
    assert 'pip install ".[train]"' in result.stderr
