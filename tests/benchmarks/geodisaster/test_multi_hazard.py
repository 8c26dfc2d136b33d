import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import rasterio
from pyproj import Geod

from aftermap.benchmarks.geodisaster.families.multi_hazard.chains import chain_for
from aftermap.benchmarks.geodisaster.miniature.multi_hazard import write_samples
from aftermap.benchmarks.geodisaster.records import task_of
from aftermap.benchmarks.geodisaster.replaying import run_chain


@pytest.fixture(scope="module")
def release(data, tmp_path_factory):
    root = tmp_path_factory.mktemp("hazard")
    return root, {sample.id: sample for sample in write_samples(root, data, 0)}


def task_for(sample):
    question = {"text": sample.question, "answer_schema": sample.answer_schema}
    return task_of({"id": sample.id, "question": question, "initial_artifacts": sample.cards})


def copied(release, tmp_path, kind):
    domain, letter = kind.split("/")
    folder = f"source_assets/multi_hazard/{domain}/sample_000002"
    shutil.copytree(release[0] / folder, tmp_path / folder)
    return release[1][f"multi_hazard/{domain}/sample_000002/{letter}"], tmp_path / folder


def flat(value, path=()):
    if not isinstance(value, dict):
        return {path: value}
    return {at: leaf for key, member in value.items() for at, leaf in flat(member, (*path, key)).items()}


def overwrite(path, value):
    with rasterio.open(path, "r+") as raster:
        raster.write(np.full(raster.shape, value, "float32"), 1)


def test_every_published_chain_gives_the_answer_worked_out_apart(release, data, tmp_path):
    root, samples = release
    entries = json.loads((data.parent / "spec" / "geodisaster-questions.json").read_text(encoding="utf-8"))
    published = {entry["id"]: entry for entry in entries if entry["family"] == "multi_hazard"}
    assert sorted(task_for(sample).logical_type for sample in samples.values()) == sorted([*published] * 2)
    for sample in samples.values():
        task = task_for(sample)
        entry = published[task.logical_type]
        run = run_chain(task, entry["chain"], root, tmp_path)
        assert run.failure is None, sample.id
        assert flat(run.answer) == pytest.approx(flat(sample.expected), abs=1e-6), sample.id
        assert {".".join(at[:2]) for at in flat(run.answer)} == {field["path"] for field in entry["answer_fields"]}
        blind = replace(task, id="", domain=None, question_type="")
        assert chain_for(blind) == entry["chain"]
        bare = {name: {} for name in ("hazard_stack_1", "agreement_sources_1", "exposure_layers_1")}
        assert chain_for(replace(blind, cards=bare)) == entry["chain"]


def test_people_in_the_buffer_are_those_within_5_km_on_the_ellipsoid(release, tmp_path):
    sample, folder = copied(release, tmp_path, "wildfire/D")
    with rasterio.open(folder / "rasters/mcd64a1__event.tif") as burn:
        burnt = burn.read(1).ravel() == 1
        lon, lat = np.array(burn.xy(*np.indices(burn.shape).reshape(2, -1)))
    with rasterio.open(folder / "tabular/worldpop.tif") as population:
        people = population.read(1, masked=True).filled(0).astype(float).ravel()
    ends = np.broadcast_arrays(lon[:, None], lat[:, None], lon[burnt], lat[burnt])
    near = Geod(ellps="WGS84").inv(*map(np.ravel, ends))[2].reshape(len(lon), -1).min(axis=1) <= 5000
    sample.answer_schema["properties"]["evidence"]["properties"]["population_within_buffer"] = {"type": "number"}
    answer = run_chain(task_for(sample), sample.chain, tmp_path, tmp_path / "out").answer
    del sample.answer_schema["properties"]["evidence"]["properties"]["population_within_buffer"]
    assert answer["evidence"]["population_within_buffer"] == round(people[near].sum(), 3)


def test_empty_maps_agree_fully(release, tmp_path):
    sample, folder = copied(release, tmp_path, "urban_expansion/C")
    for path in folder.glob("rasters/*gain.tif"):
        overwrite(path, 0)
    answer = run_chain(task_for(sample), sample.chain, tmp_path, tmp_path / "out").answer
    assert answer["answer"]["agreement_score_0_100"] == 100
    assert set(answer["evidence"]["pairwise_iou"].values()) == {1.0}


@pytest.mark.parametrize(
    ("kind", "file", "value", "reason"),
    [
        ("wildfire/A", "rasters/mcd64a1__event.tif", 2, "only the values"),
        ("wildfire/A", "rasters/mcd64a1__event.tif", -9999, "no valid cell"),
        ("wildfire/A", "rasters/mcd64a1__event.tif", "text", "GeoTIFF"),
        ("wildfire/A", "available_handles.json", '{"handles": []}', "not listed"),
        ("wildfire/B", "rasters/dnbr.tif", 10, "hold 0 of"),
        ("wildfire/D", "rasters/mcd64a1__event.tif", 0, "is empty"),
        ("drought/A", "baselines/modis_ndvi_anomaly.csv", "date,value,is_target\n", "one target row"),
        ("drought/C", "drought_normalization.json", '{"fit_split": "test"}', "train split"),
        ("drought/D", "tabular/worldpop.tif", -1, "negative"),
    ],
)
def test_bad_files_are_refused(release, tmp_path, kind, file, value, reason):
    sample, folder = copied(release, tmp_path, kind)
    if isinstance(value, str):
        (folder / file).write_text(value, encoding="utf-8")
    else:
        overwrite(folder / file, value)
    assert reason in run_chain(task_for(sample), sample.chain, tmp_path, tmp_path / "out").failure


@pytest.mark.parametrize(
    ("letter", "change", "category"),
    [
        ("A", {"metrics": {"hazard_area": True}}, "invalid_enum"),
        ("B", {"work": "scene_1"}, "missing_dependency"),
        ("C", {"compare": {"sources": "all"}}, "missing_required_argument"),
        ("C", {"compare": {"sources": "all", "maximum_median_pct_delta": 21}}, "invalid_enum"),
        ("D", {"work": "work_1"}, "missing_dependency"),
    ],
)
def test_other_arguments_are_refused(release, tmp_path, letter, change, category):
    sample = release[1][f"multi_hazard/wildfire/sample_000001/{letter}"]
    *first, last = sample.chain
    chain = [*first, {**last, "args": {**last["args"], **change}}]
    assert run_chain(task_for(sample), chain, release[0], tmp_path).failure_category == category
