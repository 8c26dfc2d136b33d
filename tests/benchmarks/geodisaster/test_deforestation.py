import json
from dataclasses import replace

import numpy as np
import pytest
import rasterio
from affine import Affine
from pyproj import Geod
from rasterio.crs import CRS

from aftermap.benchmarks.geodisaster.families.area import cell_areas_m2, mask_area_m2
from aftermap.benchmarks.geodisaster.families.deforestation import rules
from aftermap.benchmarks.geodisaster.families.deforestation.chains import CHAINS, chain_for
from aftermap.benchmarks.geodisaster.families.deforestation.sources import float32_mean
from aftermap.benchmarks.geodisaster.miniature.deforestation import write_sample, write_samples
from aftermap.benchmarks.geodisaster.miniature.forest_plots import plots
from aftermap.benchmarks.geodisaster.records import task_of
from aftermap.benchmarks.geodisaster.replaying import run_chain

WGS84 = CRS.from_epsg(4326)


def task(sample):
    question = {"text": sample.question, "answer_schema": sample.answer_schema}
    return task_of({"id": sample.id, "question": question, "initial_artifacts": sample.cards})


def near(value):
    if isinstance(value, dict):
        return {key: near(member) for key, member in value.items()}
    return pytest.approx(value, rel=0, abs=1e-6) if isinstance(value, float) else value


class Clearing:
    def __init__(self, root):
        self.root, self.folder = root, root / "source_assets/deforestation/000001"
        self.samples = {sample.id.split("/")[-1]: sample for sample in write_sample(root, plots(None, 0)[0])}

    def run(self, name, step=-1, **args):
        sample = self.samples[name]
        sample.chain[step]["args"].update(args)
        return run_chain(task(sample), sample.chain, self.root, self.root / "episode")

    def rewrite(self, pattern, change):
        for path in self.folder.rglob(pattern):
            with rasterio.open(path) as file:
                values, profile = change(file.read()), file.profile
            with rasterio.open(path, "w", **profile | {"height": values.shape[1], "width": values.shape[2]}) as file:
                file.write(values)


@pytest.fixture
def clearing(tmp_path):
    return Clearing(tmp_path)


def test_every_published_chain_gives_the_planted_answer(data, tmp_path):
    listed = json.loads((data.parent / "spec" / "geodisaster-questions.json").read_text(encoding="utf-8"))
    published = {entry["id"]: entry["chain"] for entry in listed if entry["family"] == "deforestation"}
    assert published == CHAINS
    real = plots(data, 0)[2]
    for plot in (*plots(None, 0), replace(real, name="000004")):
        for sample in write_sample(tmp_path, plot):
            chain = json.loads(json.dumps(published[task(sample).logical_type]).replace("2019", str(plot.year)))
            run = run_chain(task(sample), chain, tmp_path, tmp_path / "episode")
            assert (run.failure, run.answer) == (None, near(sample.expected)), sample.id
            assert chain_for(replace(task(sample), id="", question_type="")) == chain


def test_real_hansen_loss_matches_the_reference(data, tmp_path):
    reference = json.loads((data / "neiba-forest/reference.json").read_text())["whole_clip"]["loss_ha_by_year"]
    sample = next(each for each in write_samples(tmp_path, data, 0) if "000003/multi_year" in each.id)
    run = run_chain(task(sample), sample.chain, tmp_path, tmp_path / "episode")
    assert run.answer == {"year": 2003, "loss_ha": pytest.approx(reference["2003"], abs=1e-4)}
    stored = json.loads((tmp_path / "episode/stats_1.json").read_text())["result"]
    assert stored["loss_year_histogram_ha"] == pytest.approx(reference, abs=1e-4)


@pytest.mark.parametrize(
    ("size", "north", "m2"),
    [(0.00025, 0, 769.317005), (0.000269494585235856, -3, 892.782529), (0.00125, 40, 14815.251485)],
)
def test_cell_area_check_values(size, north, m2):
    grid = Affine(size, 0, 10, 0, -size, north)
    assert mask_area_m2(np.ones((1, 1), bool), grid, WGS84) == near(m2)
    assert cell_areas_m2(WGS84, grid, (1, 1))[0, 0] == near(m2)


@pytest.mark.parametrize("shear", [0, 0.0001])
def test_cell_areas_equal_measuring_each_cell(shear):
    grid, areas = Affine(0.00125, shear, -120.37, shear, -0.00125, 39.1), np.empty((3, 128))
    for row, column in np.ndindex(areas.shape):
        corners = [(column + x, row + y) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))]
        grid.itransform(corners)
        areas[row, column] = abs(Geod(ellps="WGS84").polygon_area_perimeter(*zip(*corners, strict=True))[0])
    assert np.array_equal(cell_areas_m2(WGS84, grid, areas.shape), areas)


def test_only_multi_hazard_converts_feet():
    grid, feet = Affine.scale(100, -100), CRS.from_epsg(2263)
    assert mask_area_m2(np.ones((1, 2), bool), grid, feet) == 20_000
    assert cell_areas_m2(feet, grid, (1, 1))[0, 0] == pytest.approx((100 * 1200 / 3937) ** 2)


def test_float32_mean_is_that_of_numpy_1_26():
    # NumPy 1.26.4 gives this; 2.4 gives 80.00672912597656.
    cover = np.random.RandomState(512).randint(60, 101, (512, 512)).astype(np.float32)
    assert float32_mean(cover) == 80.00672149658203


@pytest.mark.parametrize(
    ("signals", "cause", "fired"),
    [
        ((0, 0, 0.5, 0, -8, 50), "deforestation", "hansen_loss>=0.5ha(0.5) treecover2000>=50%(50.0)"),
        ((0.3, -2, 0.4, 0, -17, 80), "deforestation", "ndvi_drop>0.25(0.30) vh_delta<-1.5dB(-2.00) "
         "no_hansen_loss_but_strong_optical_sar"),
        ((0.25, -2, 0, 0.5, -17, 80), "water_flood_edge", "vv_post<-16dB(-17.00)"),
        ((0.3, -1.5, 0, 0.3, -16, 80), "agriculture", "ndvi_drop>0.10(0.30) no_hansen_loss"),
        ((0.1, 0, 0, 0.2, -8, 80), "no_change", "no_strong_signal"),
    ],
)  # fmt: skip
def test_causes_at_their_limits(signals, cause, fired):
    found = rules.classify_cause(rules.Signals(*signals))
    assert (found["predicted_class"], found["rules_fired"]) == (cause, fired.split())


def test_classes_at_their_limits():
    assert [rules.severity(db) for db in (-3.01, -3, -1, 0)] == ["severe", "moderate", "mild", "none"]
    assert [rules.canopy_class(pct) for pct in (29.9, 30, 60, 60.1)] == ["sparse", *["open_canopy"] * 2, "dense_forest"]
    assert rules.concordance(0.1, -1.0) == "no_change"


def test_an_empty_event_mask_falls_back_for_area_but_not_for_the_optical_scope(clearing):
    clearing.rewrite("loss_year_2019.tif", lambda mask: np.full_like(mask, 255))
    answer = clearing.run("area_estimation").answer
    assert answer["loss_area_ha"] == near(clearing.samples["area_estimation"].expected["loss_area_ha"])
    assert answer["evidence"]["ndvi_drop"] == near(5 / 8 * 320 / 1024)


def test_finer_imagery_a_missing_epoch_and_linear_radar_change_nothing(clearing):
    (clearing.folder / "cache/s2/pre_2.tif").unlink()
    clearing.rewrite("p*_?.tif", lambda bands: bands.repeat(3, 1).repeat(3, 2))
    clearing.rewrite("s1_*.tif", lambda db: np.where(db == 0, 0, 10 ** (db.astype(float) / 10)))
    for name in ("false_positive_rejection", "change_window_estimation"):
        assert clearing.run(name).answer == near(clearing.samples[name].expected)


@pytest.mark.parametrize(
    ("name", "step", "args", "category"),
    [
        ("area_estimation", 3, {"filters": {"event_year": 2020}}, "worker_rejection"),
        ("area_estimation", 3, {"filters": {}}, "missing_required_argument"),
        ("baseline_canopy_assessment", 2, {"metrics": {"canopy_cover": True}}, "invalid_enum"),
        ("baseline_canopy_assessment", 2, {"metrics": {"vh_delta_db": True}}, "missing_dependency"),
        ("baseline_canopy_assessment", 3, {"labels": {"dense_forest": ">50"}}, "invalid_enum"),
        ("forest_loss_detection", 5, {"work": "work_1"}, "missing_dependency"),
        ("multi_year_loss_attribution", 3, {"window": None}, "missing_required_argument"),
        # The file lies beside the declared one.
        ("multi_year_loss_attribution", 2, {"metrics": {"treecover_mean_pct": True}}, "missing_dependency"),
    ],
)
def test_refused_arguments(clearing, name, step, args, category):
    run = clearing.run(name, step, **args)
    assert (len(run.results), run.failure_category) == (step + 1, category)


def test_refused_files(clearing):
    clearing.rewrite("treecover2000.tif", lambda cover: cover + 100)
    clearing.rewrite("lossyear.tif", lambda codes: codes + 10)
    clearing.rewrite("post_?.tif", np.zeros_like)
    assert "treecover2000.tif has values outside" in clearing.run("baseline_canopy_assessment").failure
    assert "lossyear.tif may hold only" in clearing.run("multi_year_loss_attribution").failure
    assert "no data before or after the event for ndvi_drop" in clearing.run("cross_modal_concordance").failure
    radar = clearing.folder / "cache/s1_grd/s1_2019-02-15.tif"
    radar.write_bytes(radar.read_bytes()[:2000])
    assert "s1_2019-02-15.tif cannot be read" in clearing.run("severity_proxy_numeric").failure


def test_the_baseline_goes_by_the_words_when_a_record_has_spare_cards(clearing):
    cards = {handle: card for sample in clearing.samples.values() for handle, card in sample.cards.items()}
    for sample in clearing.samples.values():
        assert chain_for(replace(task(sample), cards=cards)) == sample.chain
        assert chain_for(replace(task(sample), cards={})) is None
