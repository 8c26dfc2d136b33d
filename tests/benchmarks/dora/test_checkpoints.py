"""Random weights under the published names, at reduced width and depth, against the specification's arithmetic."""

import numpy as np
import pytest
from PIL import Image

from aftermap.api.loading import load
from aftermap.api.segmenting import map_segment
from aftermap.benchmarks.dora.checkpoints.catalogue import CHECKPOINT_FILES, published_card
from aftermap.benchmarks.dora.checkpoints.stand_ins import write_stand_ins
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.benchmarks.dora.toolset import DoraDialect
from aftermap.core.errors import InputError
from aftermap.perception.segmentation.card import Architecture
from aftermap.perception.segmentation.hub import card_at, model_path
from aftermap.perception.segmentation.networks import load_network
from aftermap.perception.segmentation.suitability import card_of
from tests.benchmarks.dora.published_tensors import write_checkpoint
from tests.benchmarks.dora.test_seg_tools import image
from tests.perception.segmentation.models import write_model

REDUCED = {
    "dinov3_dpt": {"width": 128, "depth": 8, "heads": 2, "neck_widths": [4, 8, 12, 16], "decoder_width": 8},
    "mit_segformer": {"widths": [8, 16, 20, 32], "depths": [1, 2, 1, 1], "decoder_width": 8},
    "swin_upernet": {"width": 12, "depths": [2, 2, 2, 2], "decoder_width": 8},
    "hrnet": {"width": 4, "blocks": 1, "enlarge": 3},
}


def reduced(model):
    card = published_card(model)
    name = card.architecture.name
    return card.model_copy(update={"architecture": Architecture(name=name, options=REDUCED[name])})


def noise(card, *shape):
    return np.random.default_rng(0).normal(size=(card.channels, *shape)).astype(np.float32)


def rewrite(path, change):
    from safetensors.torch import load, save

    path.write_bytes(save(change(load(path.read_bytes()))))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "shape"),
    [
        ("isaid", (70, 70)),
        ("building_damage", (86, 86)),
        ("lava", (48, 70)),
        ("reservoir", (70, 90)),
        ("landslide_bitemporal", (70, 90)),
        ("building_lowres", (32, 64)),
    ],
)
def test_published_names_load_strictly_and_give_the_specified_logits(tmp_path, model, shape):
    card = reduced(model)
    expected = write_checkpoint(tmp_path, card, window := noise(card, *shape))
    assert expected.std(axis=(1, 2)).min() > 1e-4
    np.testing.assert_allclose(load_network(tmp_path, card)(window), expected, atol=2e-5)


@pytest.mark.slow
def test_swin_loads_under_its_other_name(tmp_path):
    card = reduced("landslide_bitemporal")
    expected = write_checkpoint(tmp_path, card, window := noise(card, 64, 64))
    other = "feature_extractor.swin_model"
    rewrite(tmp_path / card.weights, lambda old: {k.replace("backbone_model", other): v for k, v in old.items()})
    np.testing.assert_allclose(load_network(tmp_path, card)(window), expected, atol=2e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("encoder.blocks.7.ls1.gamma", None, "Missing: encoder.blocks.7.gamma_1"),
        ("encoder.rope_embed.periods", lambda each: each * 2, "periods are not those of DINOv3"),
        ("encoder.blocks.0.attn.qkv.bias_mask", lambda each: each + 1, "gives the keys a bias"),
    ],
)
def test_a_checkpoint_that_differs_is_refused(tmp_path, name, change, message):
    write_checkpoint(tmp_path, card := reduced("water"), noise(card, 32, 32))
    rewrite(
        tmp_path / card.weights,
        lambda old: {k: change(v) if k == name else v for k, v in old.items() if change or k != name},
    )
    with pytest.raises(InputError, match=message):
        load_network(tmp_path, card)


@pytest.mark.slow
def test_a_published_file_gives_one_mask_in_both_toolsets(tmp_path):
    """SegFormer is small enough to run at full size."""
    card, row = published_card("landslide_ms"), np.random.default_rng(0).normal(0, 30000, 64)
    scene = image(tmp_path / "stack.tif", row, bands=14, rows=64, metres=10)
    stored = np.zeros((14, 64, 64))
    stored[0] = row
    mean, std = (np.array(each)[:, None, None] for each in (card.scaling.mean, card.scaling.std))
    logits = write_checkpoint(tmp_path / "checkpoints", card, ((stored - mean) / std).astype(np.float32))
    dialect = DoraDialect(Space(tmp_path / "out", [tmp_path], tmp_path / "checkpoints"))
    result = dialect.call("seg.landslide_ms", {"post_image_path": scene})
    native = map_segment(tmp_path / "stack.tif", str(tmp_path / "checkpoints" / card.weights), tmp_path / "mask.tif")
    assert logits.argmax(0).std() > 0 and "substitute" not in result["_meta"]
    assert (np.asarray(Image.open(result["mask_path"])) == 255 * logits.argmax(0)).all()
    assert (np.asarray(Image.open(native["mask"])) == logits.argmax(0)).all()
    assert native["role"] == "landslide"


def test_published_files_are_known_by_name(tmp_path):
    for name in CHECKPOINT_FILES:
        (tmp_path / name).write_bytes(b"not opened")
        (layer,) = load(layers={"model": tmp_path / name}).layers
        assert card_of(layer.card()) == card_at(model_path(str(tmp_path / name)))
        assert f"{layer.name}.safetensors" == name
    with pytest.raises(InputError, match="bench dora prepare"):
        model_path("absent/seg_water.safetensors")
    write_model(tmp_path, weights="seg_water.safetensors")
    for name, expected in (("seg_water", "dark-water"), ("seg_lava", "seg_lava")):
        assert load(layers={"model": tmp_path / f"{name}.safetensors"}).layers[0].name == expected


def test_an_image_from_before_can_be_mapped_on_its_own(tmp_path):
    write_stand_ins(tmp_path)
    scene, pixels = tmp_path / "town_pre_disaster.png", np.full((8, 8, 3), 250, dtype=np.uint8)
    pixels[:3] = 20
    Image.fromarray(pixels).save(scene)
    result = map_segment(scene, str(tmp_path / "seg_building_lowres"), tmp_path / "mask.tif")
    assert result["legend"] == {"0": "building", "1": "unaffected"}
    assert np.asarray(Image.open(result["mask"]))[:, 0].tolist() == [0] * 3 + [1] * 5
    water = map_segment(scene, str(tmp_path / "seg_water"), tmp_path / "water.tif")
    assert any("may include rivers" in each for each in water["assumptions"])
