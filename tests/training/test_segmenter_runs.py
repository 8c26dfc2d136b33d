import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from aftermap.api.context import watching
from aftermap.apps.cli.main import app
from aftermap.core.errors import InputError
from aftermap.grid.gdal import open_raster
from aftermap.perception.segmentation.card import ModelCard
from aftermap.training.segmenter.request import Request
from aftermap.training.segmenter.settings import Settings
from tests.training.folders import radar_pairs

pytestmark = pytest.mark.slow


def command(*words):
    result = CliRunner().invoke(app, [*map(str, words), "--json"])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def weights(folder):
    import torch

    return torch.load(folder / "checkpoint.pt")["network"]


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return radar_pairs(tmp_path_factory.mktemp("scenes"), 12)


@pytest.fixture(scope="module")
def trained(scenes, tmp_path_factory):
    model = tmp_path_factory.mktemp("model")
    flags = "--role flood --licence CC0-1.0 --set steps=80 --set crop=64 --set batch_size=4 --set learning_rate=0.01"
    return model, command("train", "segmenter", scenes, "-o", model, *flags.split())


@pytest.fixture
def train(monkeypatch):
    """Without the export, which takes longer than these runs."""
    from aftermap.training.segmenter import training

    monkeypatch.setattr(training, "export", lambda *_: 0.0)
    return training.train


def test_the_exported_model_maps_a_scene_it_has_not_seen(scenes, trained, tmp_path):
    model, record = trained
    labels = scenes / record["validation_scenes"][0]
    after, before = (scenes / date / labels.name for date in ("after", "before"))
    command("map", "segment", after, "--before", before, "--model", model, "-o", tmp_path / "map.tif")
    with open_raster(tmp_path / "map.tif") as mapped, open_raster(labels) as labelled:
        flood, truth = mapped.read(1) == 1, labelled.read(1) == 1
    assert (flood & truth).sum() / (flood | truth).sum() > 0.8
    assert not set(record["training_scenes"]) & set(record["validation_scenes"])
    assert ModelCard.read(model).licence == "CC0-1.0"
    assert b"network.py" not in (model / "model.onnx").read_bytes()


def test_a_resumed_run_equals_an_unbroken_one(scenes, train, tmp_path):
    def stop(work, done, _):
        if (work, done) == ("Training", 7):
            raise KeyboardInterrupt

    unbroken = Request(folder=scenes, out=tmp_path / "a", settings=Settings(steps=20, crop=64, batch_size=2))
    broken = replace(unbroken, out=tmp_path / "b")
    with watching(stop), pytest.raises(KeyboardInterrupt):
        train(broken)
    with pytest.raises(InputError, match="differs in: steps"):
        train(replace(broken, settings=Settings(steps=21, crop=64, batch_size=2)))
    resumed = train(broken)
    assert (resumed["resumed_after"], resumed["history"]) == (6, train(unbroken)["history"])
    expected = weights(unbroken.out)
    assert all(tensor.equal(expected[name]) for name, tensor in weights(broken.out).items())


def test_fine_tuning_starts_from_the_earlier_model_and_keeps_its_licence(scenes, trained, train, tmp_path):
    settings = Settings(steps=1, crop=64, learning_rate=1e-6)
    record = train(Request(folder=scenes, out=tmp_path, start=str(trained[0]), licence="mine", settings=settings))
    assert record["validation"]["flood"]["iou"] > 0.8
    assert "mine" in record["licence"] and "CC0-1.0" in record["licence"]


def test_a_timm_encoder_starts_from_its_published_weights(scenes, train, tmp_path):
    import timm

    settings = Settings(steps=1, crop=64, batch_size=2, learning_rate=1e-6)
    train(Request(folder=scenes, out=tmp_path, start="timm/resnet18.a1_in1k", settings=settings))
    published = timm.create_model("resnet18.a1_in1k", pretrained=True).layer3[0].conv1.weight
    assert weights(tmp_path)["encoder.layer3.0.conv1.weight"].allclose(published, atol=1e-5)


def test_another_model_is_not_overwritten(scenes, train, tmp_path):
    (tmp_path / "model.onnx").write_text("precious")
    with pytest.raises(InputError, match=r"already holds model\.onnx"):
        train(Request(folder=scenes, out=tmp_path))
