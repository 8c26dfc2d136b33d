import hashlib
import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
from rasterio.io import MemoryFile
from typer.testing import CliRunner

from aftermap.apps.cli.bench import geodisaster
from aftermap.benchmarks import downloading
from aftermap.benchmarks.geodisaster.installing import sen1floods
from aftermap.benchmarks.geodisaster.release import find_release
from aftermap.core.errors import InputError
from tests.benchmarks.mock_hosts import Site, Storage, serving

INPUTS, TEST = "data/core/geodisaster_2921_test_inputs.jsonl", "data/core/geodisaster_2921_test_source.jsonl"
CHIP, NOTE = "source_assets/sen1_flood/Ghana_1/Ghana_1", "source_assets/routing/1/note.json"
HAND = "v1.1/data/flood_events/HandLabeled"
RADAR, WATER = f"{HAND}/S1Hand/Ghana_1_S1Hand.tif", f"{HAND}/JRCWaterHand/Ghana_1_JRCWaterHand.tif"
CHIPS = [f"{CHIP}_{kind}.tif" for kind in ("S1Hand", "S1Portable", "JRCWaterHand")]


def tiff(bands):
    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(1e-4, 0, 1, 0, -1e-4, 9)}
    with MemoryFile() as file:
        with file.open(driver="GTiff", width=2, height=1, count=len(bands), dtype="float32", **place) as raster:
            raster.write(np.array(bands, "float32")[:, None])
        return file.read()


BUCKET = {RADAR: tiff([[-9, np.nan], [-20, np.nan]]), WATER: tiff([[0, 1]])}


def release(paths=(NOTE,), **more):
    entries = [{"path": path, "label": "input", "exists": True, "optional": False} for path in paths]
    task = {
        "id": "sen1_flood/Ghana_1/A",
        "question": {"text": "How much?", "answer_schema": {"type": "number"}},
        "initial_artifacts": {"sar_chip_1": {"type": "sar", "paths": {"files": entries}}},
    }
    files = {
        INPUTS: json.dumps(task | more).encode(),
        TEST: json.dumps(task | {"gt_chain": [], "expected_final_answer": 7}).encode(),
        TEST.replace("test", "train"): b"",
        NOTE: b"{}",
    }
    sums = "".join(f"{hashlib.sha256(body).hexdigest()}  ./{name}\n" for name, body in files.items())
    return files | {"SHA256SUMS": sums.encode()}


def written(folder, files):
    for name, body in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(body)
    return folder


def held(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def hosts(monkeypatch):
    with (
        serving(Storage(release(CHIPS))) as store,
        serving(Site(store)) as site,
        serving(Storage({**BUCKET})) as bucket,
    ):
        monkeypatch.setenv("HF_ENDPOINT", site.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(sen1floods, "BUCKET", bucket.url)
        monkeypatch.setattr("huggingface_hub.get_token", lambda: "accepted")
        monkeypatch.setattr(downloading, "time", SimpleNamespace(sleep=lambda _: None))
        yield SimpleNamespace(site=site, bucket=bucket)


@pytest.fixture
def root(tmp_path):
    return tmp_path / "release"


@pytest.fixture
def prepare(root):
    def run(*flags, status=0, data=root):
        result = CliRunner().invoke(geodisaster, ["prepare", "--data", str(data), "--json", *map(str, flags)])
        assert result.exit_code == status, result.output
        return json.loads(result.stdout)

    return run


def test_a_download_installs_the_chips_and_a_second_run_asks_for_nothing(prepare, root, hosts):
    hosts.bucket.troubles[RADAR] = [100, "busy"]
    found = prepare("--repo", "some/dora", "--revision", "v1.1")
    assert (found["fetched"], found["verified"]) == (4, 4)
    assert found["sen1floods11"] == {"declared": 3, "installed": 3, "faults": {}}
    assert (root / CHIPS[0]).read_bytes() == BUCKET[RADAR]
    with rasterio.open(root / CHIPS[1]) as portable:
        assert (portable.read().ravel().tolist(), portable.nodata) == ([-9, -9999, -20, -9999], -9999)
    assert all(token is None for *_, token in hosts.bucket.requests)
    asked = len(hosts.site.requests), len(hosts.bucket.requests)
    assert prepare()["fetched"] == 0
    assert (len(hosts.site.requests), len(hosts.bucket.requests)) == asked


def test_verify_only_names_what_is_missing_or_changed_and_writes_nothing(prepare, root, hosts):
    before = held(written(root, release(CHIPS)))
    assert prepare("--verify-only", status=1)["sen1floods11"]["faults"] == dict.fromkeys(CHIPS, "is missing")
    assert "cannot be run" in prepare("--sen1floods11", "none")["warnings"][0]
    assert (held(root), hosts.bucket.requests) == (before, [])
    prepare()
    written(root, {CHIPS[2]: tiff([[1, 1]])})
    assert prepare("--verify-only", status=1)["sen1floods11"]["faults"] == {CHIPS[2]: "has another SHA-256"}
    assert prepare()["sen1floods11"]["installed"] == 1
    written(root, {NOTE: b"[]"})
    assert prepare("--verify-only", status=1)["faults"] == {NOTE: "has another SHA-256"}


def test_chips_from_a_folder_are_checked_one_by_one(prepare, root, tmp_path, hosts):
    written(root, release(CHIPS[1:]))
    folder = written(tmp_path / "chips", BUCKET | {WATER: b"<html>"})
    chips = prepare("--sen1floods11", folder, status=1)["sen1floods11"]
    assert (chips["installed"], list(chips["faults"])) == (1, [CHIPS[2]])
    assert "not a readable GeoTIFF" in chips["faults"][CHIPS[2]]
    assert not (root / CHIPS[2]).exists()
    assert not hosts.bucket.requests


@pytest.mark.parametrize("moved", [("data/", "source_assets/", "SHA256SUMS"), ("data/", "source_assets/"), ("data/",)])
def test_a_copy_with_the_doubled_prefix_is_found(prepare, root, tmp_path, moved):
    files = {("data/" if name.startswith(moved) else "") + name: body for name, body in release().items()}
    archive = shutil.make_archive(tmp_path / "packed", "zip", written(tmp_path / "outer/wrapped", files).parent)
    assert prepare("--source", archive)["verified"] == 4
    assert (find_release(root).root / NOTE).is_file()


def test_a_bad_record_is_named_by_file_and_line(root):
    files = release()
    written(root, files | {INPUTS: files[INPUTS] + b"\n\n{oops", TEST: files[INPUTS]})
    with pytest.raises(InputError, match=r"test_inputs\.jsonl, line 3: is not JSON"):
        find_release(root).evaluation_inputs()
    with pytest.raises(InputError, match=r"test_source\.jsonl, line 1: `gt_chain`"):
        find_release(root).core_records("test")


def test_sums_and_chips_cannot_name_a_path_outside(prepare, root, tmp_path):
    source = written(tmp_path / "source", release() | {"SHA256SUMS": b"0" * 64 + b"  ../out"})
    assert "line 1: lists '../out'" in prepare("--source", source, status=2)["error"]
    written(root, release(["source_assets/sen1_flood/../../../Ghana_1_S1Hand.tif"]))
    assert "not a path inside" in prepare(status=2)["error"]


def test_the_bundle_holds_only_what_is_declared_and_public(prepare, root, tmp_path):
    folder, bundle = "source_assets/routing/1", tmp_path / "bundle"
    private = ["gt/a.json", "deep/Hidden/a.json", "selected_routes.json", "trajectory_1.json", "../2/other.json"]
    written(root, release([folder], source_replay="history") | {f"{folder}/{name}": b"7" for name in private})
    assert prepare("--bundle", bundle)["bundle"]["files"] == 1
    assert held(bundle) == {INPUTS, NOTE, "manifest.json"}
    assert "history" not in (bundle / INPUTS).read_text()
    listed = json.loads((bundle / "manifest.json").read_text())["files"]
    assert listed[NOTE]["sha256"] == hashlib.sha256(b"{}").hexdigest()
    assert prepare("--verify-only", data=bundle)["verified"] == 2
    shutil.copy(root / TEST, bundle / TEST)
    assert prepare("--verify-only", data=bundle, status=1)["faults"] == {TEST: "is not in the manifest"}
    assert "not an empty folder" in prepare("--bundle", bundle, status=2)["error"]
    assert "inside the release" in prepare("--bundle", root / "b", status=2)["error"]


@pytest.mark.parametrize(
    ("declared", "link"),
    [
        ("source_assets/gt/a.json", None),
        (f"source_assets/../{TEST}", None),
        (TEST, None),
        ("source_assets/routing/1/link", TEST),
        ("source_assets/routing/1", TEST),
        ("source_assets/routing/1", "data"),
        ("source_assets/routing/1", "source_assets/gt/a.json"),
        ("source_assets/routing/1", "../outside.txt"),
    ],
)
def test_no_bundle_is_made_of_a_path_that_leads_to_gold_or_outside(root, tmp_path, declared, link):
    from aftermap.benchmarks.geodisaster.installing.bundle import write_bundle

    written(root, release([declared]) | {"source_assets/gt/a.json": b"7", "../outside.txt": b"mine"})
    if link:
        (root / "source_assets/routing/1/link").symlink_to(root / link)
    with pytest.raises(InputError, match=r"line 1: .*(private path|not a path inside|a link leads)"):
        write_bundle(find_release(root), tmp_path / "bundle")
    assert not (tmp_path / "bundle").exists()


def test_the_miniature_does_not_replace_other_data(prepare, root):
    before = held(written(root, release()))
    assert "holds other data" in prepare("--miniature", status=2)["error"]
    assert held(root) == before
