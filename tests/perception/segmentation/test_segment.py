import hashlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import huggingface_hub
import numpy as np
import onnxruntime
import pytest
import rasterio
from huggingface_hub.errors import EntryNotFoundError
from typer.testing import CliRunner

import aftermap
from aftermap.apps.cli.main import app
from aftermap.core.errors import InputError, PlanError
from aftermap.grid.tiles import Runner
from aftermap.layers.confinement.discovery import discover_within
from aftermap.layers.confinement.fence import Fence
from aftermap.perception.segmentation import mapping
from aftermap.perception.segmentation.architectures import renamed
from aftermap.perception.segmentation.card import Architecture
from aftermap.perception.segmentation.hub import model_path
from aftermap.perception.segmentation.networks import load_network
from tests.builders import write_raster
from tests.perception.segmentation.models import WATER, card, write_model

PLAN = {
    "format": 1,
    "steps": [
        {"id": "mask", "tool": "segment", "args": {"image": "@sar", "model": "@model"}},
        {"id": "flood", "tool": "flood_extent", "args": {"flood": "$mask"}},
        {"id": "area", "tool": "hazard_area", "args": {"hazard": "$flood"}},
    ],
    "answer": {"flooded": "$area.exposed"},
}
# Of 50 x 70 cells of 10 m, 20 columns are water and 5 have no data.
EXPECTED = np.tile([1] * 20 + [0] * 45 + [255] * 5, (50, 1))


def write_scene(path, expected=EXPECTED, *, cell=10, linear=False, **placed):
    vh = np.choose(np.minimum(expected, 2), [-14.5, -26.5, np.nan])
    bands = np.stack([vh + 7, vh])
    return write_raster(path, 10 ** (bands / 10) if linear else bands, cell=cell, bands=("VV", "VH"), **placed)


def segment(*arguments, status=0):
    result = CliRunner().invoke(app, ["map", "segment", *map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return json.loads(result.stdout)


def cells(path):
    with rasterio.open(path) as dataset:
        return dataset.read(1)


@pytest.fixture
def event(tmp_path):
    write_model(tmp_path / "event" / "net")
    write_scene(tmp_path / "event" / "s1.tif")
    (tmp_path / "plan.json").write_text(json.dumps(PLAN), encoding="utf-8")
    return tmp_path / "event"


@pytest.mark.parametrize("linear", [False, True])
def test_the_mask_keeps_the_grid_and_gaps_and_is_assessed(tmp_path, linear):
    scene, out = write_scene(tmp_path / "s1.tif", linear=linear, west=300), tmp_path / "x.tif"
    printed = segment(scene, "--model", write_model(tmp_path / "net"), "-o", out)
    with rasterio.open(scene) as image, rasterio.open(out) as mask:
        assert (mask.crs, mask.transform, mask.nodata) == (image.crs, image.transform, 255)
    assert (cells(out) == EXPECTED).all()
    assessed = aftermap.assess(out).figures
    for name, km2 in {"affected_area_km2": 0.1, "unobserved_area_km2": 0.025}.items():
        assert (printed["figures"][name]["value"], assessed[name].value) == pytest.approx((km2, km2), rel=1e-4)


@pytest.mark.parametrize(
    ("role", "names", "legend"),
    [
        ("flood", ("water", "land"), {0: "dry", 1: "flood", 2: "permanent water", 255: "not observed"}),
        ("flood", ("dry", "deep"), {0: "dry", 1: "deep"}),
        ("permanent_water", ("land", "water"), {0: "dry", 1: "permanent water"}),
        ("burn", ("scar", "background"), {0: "scar", 1: "unaffected"}),
        ("landslide", ("non-landslide", "landslide"), {0: "unaffected", 1: "landslide"}),
        ("forest_loss", ("intact", "felled"), {0: "unaffected", 1: "felled"}),
        ("damage", ("no building", "major damage"), {0: "background", 1: "major-damage"}),
        ("land_cover", ("crops", "forêt"), {0: "crops", 1: "forêt"}),
        (None, ("sea", "ship"), {0: "sea", 1: "ship"}),
    ],
)
def test_a_mask_reads_back_with_its_role_and_legend_whatever_its_name(tmp_path, role, names, legend):
    model, out = write_model(tmp_path / "net", role=role, legend=dict(enumerate(names))), tmp_path / "flood.tif"
    printed = segment(write_scene(tmp_path / "s1.tif"), "--model", model, "-o", out)
    (layer,) = aftermap.load(out).layers
    assert (layer.role, layer.legend) == (role, legend)
    assert printed["legend"] == {str(value): name for value, name in legend.items()}
    assert cells(out)[0, 0] == (names[0] != "water")


def test_two_dates_come_earliest_first_and_on_one_grid(tmp_path):
    # The second class wins where the scene has darkened.
    model = write_model(tmp_path / "net", [[0, 0], [1, -1]], dates=2)
    before = write_scene(tmp_path / "b.tif", np.tile([1] * 5 + [0] * 30, (20, 1)), cell=20)
    flags = [write_scene(tmp_path / "a.tif"), "--model", model, "-o", tmp_path / "x.tif"]
    assert "two dates" in segment(*flags, status=2)["error"]
    segment(*flags, "--before", before)
    expected = EXPECTED.copy()
    expected[:, :10], expected[40:] = 0, 255
    assert (cells(tmp_path / "x.tif") == expected).all()


def test_a_model_in_the_event_is_a_layer_whose_weights_are_evidence(event, tmp_path):
    write_scene(event / "net" / "sample.tif")
    aftermap.run(tmp_path / "plan.json", event, out=tmp_path / "out")
    digest = hashlib.sha256((event / "net" / "model.onnx").read_bytes()).hexdigest()
    assert digest in (tmp_path / "out" / "evidence.json").read_text(encoding="utf-8")
    assert aftermap.verify(tmp_path / "out").ok
    assert "takes VH" in CliRunner().invoke(app, ["inspect", str(event)]).stdout
    write_model(event / "net", [[-1], [1]])
    assert "model.onnx" in aftermap.verify(tmp_path / "out").differences[0]
    stated = aftermap.run(tmp_path / "plan.json", event / "s1.tif", layers={"model": event / "net" / "model.onnx"})
    assert stated.figures["flooded"].value == pytest.approx(0.225, rel=1e-4)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sensor": "optical", "unit": "reflectance"}, "is radar imagery, and the model dark-water takes optical"),
        ({"bands": ["HH"]}, "lacks the model's HH; it has VV and VH"),
        ({"unit": "uncalibrated"}, "its values are dB"),
        ({"resolution_m": [0.3, 1]}, "pixels of 10 m"),
        ({"resolution_m": [20, 30]}, "pixels of 10 m"),
        ({"legend": {0: "other", 1: "water"}}, "would count as flood"),
        ({"role": "flod"}, "Did you mean 'flood'"),
        ({"format": 2}, "Upgrade"),
        ({"overlap": 32}, "less than the window"),
        ({"architecture": {"name": "os.system"}}, "no architecture"),
    ],
)
def test_the_checker_refuses_before_the_weights_are_opened(event, tmp_path, changes, message):
    (event / "net" / "model.onnx").write_text("never read")
    (event / "net" / "model-card.json").write_text(json.dumps(WATER | changes))
    with pytest.raises(PlanError, match=message):
        aftermap.run(tmp_path / "plan.json", event)


def test_the_command_does_not_hide_a_wrong_sensor(event, tmp_path):
    picture = write_raster(tmp_path / "x.tif", np.ones((3, 9, 9)), dtype="uint8", cell=10)
    assert "takes radar" in segment(picture, "--model", event / "net", "-o", tmp_path / "y.tif", status=2)["error"]
    assert (
        "is an input" in segment(event / "s1.tif", "--model", event / "net", "-o", event / "s1.tif", status=2)["error"]
    )


def test_sixteen_bits_given_to_a_model_of_eight_are_warned_of(tmp_path):
    colour = {"sensor": "optical", "unit": "display", "bands": ["red"], "scaling": {"mean": [124], "std": [58]}}
    model = write_model(tmp_path / "net", **colour)
    for dtype, value, warned in (("uint8", 250, False), ("uint16", 2500, True)):
        picture = write_raster(tmp_path / f"{dtype}.tif", np.full((3, 9, 9), value), dtype=dtype, cell=10)
        assert ("different scales" in str(segment(picture, "--model", model, "-o", tmp_path / "y.tif"))) is warned


def test_the_model_is_loaded_once_for_all_tiles_and_runs(event, tmp_path, monkeypatch):
    sessions, real = [], onnxruntime.InferenceSession
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *a, **k: sessions.append(1) or real(*a, **k))
    image = aftermap.load(event).find("sar")
    with ThreadPoolExecutor(2) as pool:
        for runner in (Runner(6, pool), Runner()):
            mapping.segment(event / "net", card(), image, tmp_path / "x.tif", runner=runner)
            assert (cells(tmp_path / "x.tif") == EXPECTED).all()
    assert len(sessions) == 1


def test_onnx_tensors_are_read_only_from_the_file_that_is_hashed(tmp_path, monkeypatch):
    network = load_network(write_model(tmp_path / "a", tensors_in="model.onnx.data"), card())
    assert network(np.ones((1, 2, 2), dtype=np.float32))[:, 0, 0].tolist() == [1, -1]
    assert len(*aftermap.load(tmp_path / "a").hashes.values()) == 3
    monkeypatch.chdir(write_model(tmp_path / "b", tensors_in="other.bin"))
    with pytest.raises(InputError, match="cannot be loaded"):
        load_network(tmp_path / "b", card())


def test_unusable_weights_are_named(event):
    with pytest.raises(InputError, match=r"model\.onnx: takes .*64.* by its card"):
        load_network(write_model(event / "net", size=64), card())
    (event / "net" / "net.pt").write_text("a program")
    with pytest.raises(InputError, match="--trust-model"):
        load_network(event / "net", card(weights="net.pt"))
    (event / "net" / "model-card.json").write_text(json.dumps(WATER | {"weights": "../s1.tif"}))
    with pytest.raises(InputError, match="beside the card"):
        aftermap.load(event)


def test_a_server_refuses_weights_that_lead_outside(event, tmp_path):
    assert len(discover_within(Fence.around([event]), [event], [])[0].sources) == 2
    weights = event / "net" / "model.onnx"
    weights.symlink_to(weights.rename(tmp_path / "outside.onnx"))
    discovery, refusals = discover_within(Fence.around([event]), [event], [])
    assert len(discovery.sources) == 1 and "model.onnx" in refusals[0]


def test_the_hub_is_asked_only_by_name_and_for_one_commit(event, tmp_path, monkeypatch):
    asked, snapshot = [], tmp_path / "abc123"
    snapshot.mkdir()

    def download(repository, name, *, revision):
        asked.append((repository, name, revision))
        if not (event / "net" / name).exists():
            raise EntryNotFoundError(name)
        return shutil.copy(event / "net" / name, snapshot)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.chdir(tmp_path)
    for typo in ("event/nett", "net", "./a/b", ""):
        with pytest.raises(InputError, match="no such folder"):
            model_path(typo)
    assert model_path("event/net") == event / "net" and not asked
    segment(event / "s1.tif", "--model", "relief/water@v2", "-o", "x.tif")
    assert asked[:2] == [("relief/water", "model-card.json", "v2"), ("relief/water", "model.onnx", "abc123")]
    assert (cells("x.tif") == EXPECTED).all()


def test_tensors_are_dropped_renamed_and_split():
    rules = {"drop": ["^head"], "rename": {r"^block(\d)": r"layers.\1"}, "split": {r"\.kv$": [".k", ".v"]}}
    tensors = {"head.w": [0], "block1.kv": [1, 2, 3, 4], "norm": [5]}
    assert renamed(tensors, Architecture(name="x", **rules)) == {
        "layers.1.k": [1, 2],
        "layers.1.v": [3, 4],
        "norm": [5],
    }
