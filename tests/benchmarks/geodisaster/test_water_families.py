import json
import shutil

import numpy as np
import pytest
import rasterio
from affine import Affine
from PIL import Image

from aftermap.benchmarks.geodisaster.dispatch import family_module
from aftermap.benchmarks.geodisaster.families.sen1_flood.masks import otsu_threshold
from aftermap.benchmarks.geodisaster.miniature import routing, sen1_flood
from aftermap.benchmarks.geodisaster.records import task_of
from aftermap.benchmarks.geodisaster.replaying import run_chain

TYPES = [f"routing/{kind}" for kind in ("nearest_shelter", "fastest_safest", "visual_overlay")]
TYPES += [f"sen1_flood/{letter}" for letter in "ABCDE"]


def task_for(sample):
    question = {"text": sample.question, "answer_schema": sample.answer_schema}
    return task_of({"id": sample.id, "question": question, "initial_artifacts": sample.cards})


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    root = tmp_path_factory.mktemp("water")
    return root, routing.write_samples(root, None, 1) + sen1_flood.write_samples(root, None, 1)


@pytest.fixture
def root(made, tmp_path):
    return shutil.copytree(made[0], tmp_path / "data")


@pytest.fixture
def run(made, root, tmp_path):
    def first_sample(kind, **last_args):
        sample = next(each for each in made[1] if each.id.endswith(kind))
        chain = [*sample.chain[:-1], {**sample.chain[-1], "args": sample.chain[-1]["args"] | last_args}]
        return run_chain(task_for(sample), chain, root, tmp_path / "out")

    return first_sample


def rewrite(root, part, bands, transform=None, crs="EPSG:4326", nodata=None):
    count, height, width = bands.shape
    path, transform = next(root.rglob(f"Generated_1_{part}.tif")), transform or Affine(9e-5, 0, 10, 0, -9e-5, 40)
    with rasterio.open(path, "w", "GTiff", width, height, count, crs, transform, "float32", nodata) as file:
        file.write(bands.astype("float32"))


@pytest.mark.parametrize("kind", TYPES)
def test_published_chain_gives_the_independent_answer(kind, made, data, tmp_path):
    published = json.loads((data.parent / "spec" / "geodisaster-questions.json").read_text(encoding="utf-8"))
    entry = next(each for each in published if each["id"] == kind)
    samples = [each for each in made[1] if task_for(each).logical_type == kind]
    assert len(samples) == 2
    for sample in samples:
        assert family_module(entry["family"], "chains").chain_for(task_for(sample)) == entry["chain"]
        done = run_chain(task_for(sample), entry["chain"], made[0], tmp_path / sample.id)
        assert (done.failure, done.answer) == (None, sample.expected)
        assert set(done.answer) == {field["path"] for field in entry["answer_fields"]}


@pytest.mark.slow
def test_real_chips(data, tmp_path):
    for sample in sen1_flood.write_samples(tmp_path, data, 1):
        assert "Generated" not in sample.id
        assert run_chain(task_for(sample), sample.chain, tmp_path, tmp_path / sample.id).answer == sample.expected


def test_threshold_is_the_centre_of_the_first_best_bin():
    assert otsu_threshold(np.float32([-26, -26, -10])) == -26 + 16 / 512


@pytest.mark.parametrize(("size", "north", "area"), [(0.00025, 0, 769.317), (0.00125, 40, 14815.251)])
def test_check_values_of_a_cell_and_a_finite_nodata(size, north, area, run, root):
    bands = np.full((2, 4, 4), -10.0)
    bands[1, 0, 0], bands[0, 3] = -25, -9999
    rewrite(root, "S1Hand", bands, Affine(size, 0, 10, 0, -size, north), nodata=-9999)
    answer = run("/A").answer
    assert (answer["flood_area_m2"], answer["flood_percentage"]) == (area, 8.333333)


def test_corners_join_and_ties_go_to_the_highest_cell(run, root):
    rewrite(root, "S1Hand", -10 - 15 * np.eye(4)[None], Affine(10, 0, 500, 0, -10, 900), "EPSG:32633")
    answer = run("/B").answer
    assert (answer["polygon_count"], answer["flood_area_m2"]) == (1, 400)
    assert answer["largest_component_bbox"] == [500, 860, 540, 900]
    assert [cell["cell_id"] for cell in answer["top_3_grid_cells"]] == ["R4_C4", "R3_C3", "R2_C2"]


def test_chip_with_no_data(run, root):
    rewrite(root, "S1Hand", np.full((2, 4, 4), np.nan))
    assert run("/C").answer["concentration_score"] == 0
    assert "no components" in run("/A").failure


@pytest.mark.parametrize(("bands", "reason"), [(np.ones((1, 4, 4)), "shape"), (np.full((1, 66, 70), 2), "holds 2")])
def test_unusable_known_water(bands, reason, run, root):
    rewrite(root, "JRCWaterHand", bands)
    assert reason in run("/D").failure


@pytest.mark.parametrize(
    ("kind", "args", "reason"),
    [
        ("/A", {"metrics": {"area": False}}, "is false"),
        ("/A", {"metrics": {"depth": True}}, "depth"),
        ("/C", {"top_k": 17}, "16"),
        ("/E", {"layers": {"sar": False}}, "at least one"),
        ("shelter", {"avoid": {"flood_affected_roads": False}}, "exactly"),
        ("safest", {"prefer": {"fastest": False}}, "at least one"),
        ("overlay", {"work": "work_1"}, "all three"),
        ("overlay", {"layers": {"routes": False}}, "needs"),
    ],
)
def test_refused_arguments(kind, args, reason, run):
    assert reason in run(kind, **args).failure


@pytest.mark.parametrize(
    ("name", "old", "new", "reason"),
    [
        ("roads_with*", '"length_m": ', '"length_m": 1', "stores distance_m"),
        ("roads_with*", '"blocked": false', '"blocked": "Yes"', "stores blocked_edges"),
        ("roads_with*", " 15.", " 16.", "leaves the roads"),
        ("route_scores*", '"B3"', '"B2"', "once"),
        ("route_scores*", "North", "South", "differs"),
        ("route_scores*", "{", "", "route_scores.json"),
        ("metadata*", " 15.", " 16.", "origin lies outside"),
    ],
)
def test_inconsistent_package(name, old, new, reason, run, root):
    path = next((root / "source_assets/routing/sample_000001").rglob(name))
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    assert reason in run("overlay").failure


@pytest.mark.parametrize(
    ("kind", "colours"),
    [("overlay", {(255, 215, 0), (30, 220, 90), (220, 25, 25), (255, 165, 0)}), ("/E", {(255, 0, 255), (255,) * 3})],
)
def test_picture_holds_its_layers(kind, colours, run, tmp_path):
    assert run(kind).failure is None
    with Image.open(next((tmp_path / "out").rglob("*.png"))) as picture:
        assert colours <= {colour for _, colour in picture.crop((0, 0, 512, 512)).getcolors(1 << 18)}
