"""Against a real MinIO server."""

import json
import os
from pathlib import Path

import geopandas
import numpy as np
import pytest
import rasterio.shutil
import shapely
from typer.testing import CliRunner

import aftermap
from aftermap.api.storage.mirror import Mirror
from aftermap.api.storage.store import Store, partial_file
from aftermap.apps.cli.main import app
from aftermap.core.addresses import parse_address
from tests.builders import METRES, write_features, write_raster

pytestmark = pytest.mark.slow
QUESTION = "How many people are exposed?"


def cli(*words):
    return CliRunner().invoke(app, [str(word) for word in words])


@pytest.fixture
def event(tmp_path):
    """Two flooded hectares, with 10 + 20 of 100 people."""
    (folder := tmp_path / "event").mkdir()
    write_raster(folder / "flood.tif", [[1, 1], [0, 0]], dtype="uint8")
    write_raster(folder / "population.tif", [[10, 20], [30, 40]])
    write_features(folder / "zones.shp", [shapely.box(0, -200, 200, 0)], to_crs=4326, name=["All"])
    return folder


def test_a_prefix_is_assessed_into_a_prefix_and_verified_from_an_empty_cache(bucket, event, tmp_path, monkeypatch):
    done = cli("assess", bucket.put_folder("event", event), "-o", bucket / "event/out")
    assert done.exit_code == 0, done.output
    assert bucket / "event/out/report.html" in done.output
    assert json.loads(bucket.get("event/out/summary.json"))["figures"]["people_exposed"]["value"] == pytest.approx(30)
    evidence = json.loads(bucket.get("event/out/evidence.json"))
    assert evidence["folder"] == bucket / "event/out"
    assert {bucket / "event/flood.tif", bucket / "event/zones.dbf"} <= {
        file["path"] for layer in evidence["inputs"] for file in layer["files"]
    }
    assert set(bucket.listing("event/out/")) == {f"event/out/{x}" for x in (*evidence["outputs"], "evidence.json")}
    for key in bucket.listing("event/out/"):
        for private in (os.environ["AWS_SECRET_ACCESS_KEY"], os.environ["AWS_ACCESS_KEY_ID"], str(tmp_path)):
            assert private.encode() not in bucket.get(key), key
    layers = json.loads(cli("inspect", bucket / "event/", "--json").stdout)["layers"]
    assert {layer["file"] for layer in layers} == {
        bucket / f"event/{x}" for x in ("flood.tif", "population.tif", "zones.shp")
    }
    assert aftermap.assess(bucket / "event", since=bucket / "event/out").to_dict()["since"]
    monkeypatch.setenv("AFTERMAP_CACHE", str(tmp_path / "another"))
    assert cli("verify", bucket / "event/out").exit_code == 0


def test_verify_sees_changed_and_missing_objects(bucket, event, tmp_path):
    aftermap.ask(QUESTION, bucket.put_folder("event", event), out=tmp_path / "out")
    assert aftermap.verify(tmp_path / "out").ok
    (tmp_path / "moved").mkdir()
    out = (tmp_path / "out").rename(tmp_path / "moved" / "out")
    assert aftermap.verify(out).ok
    bucket.put("event/population.tif", write_raster(tmp_path / "new.tif", [[11, 20], [30, 40]]).read_bytes())
    assert f"Input 'population': {bucket / 'event/population.tif'} has changed." in aftermap.verify(out).differences
    assert aftermap.ask(QUESTION, bucket / "event").value == pytest.approx(31)
    bucket.delete("event/population.tif")
    assert f"Input 'population': {bucket / 'event/population.tif'} is missing." in aftermap.verify(out).differences
    assert not aftermap.load(bucket / "event").has("population")


def test_keys_bring_their_sidecars_members_and_listed_files(bucket, event, tmp_path):
    write_features(event / "both.gpkg", [shapely.box(0, -100, 100, 0)], name=["a"])
    with rasterio.open(event / "flood.tif") as dataset:
        rasterio.shutil.copy(dataset, event / "water.vrt", driver="VRT")
    bucket.put_folder("a b/ü", event)
    assert aftermap.load(bucket / "a b/ü/zones.shp").find("zones").labels() == ["All"]
    assert len(aftermap.load(layers={"area": bucket / "a b/ü/both.gpkg#both"}).find("area")) == 1
    (tmp_path / "event.toml").write_text(f'[layers]\npopulation = "{bucket / "a b/ü/population.tif"}"', "utf-8")
    listed = bucket.put("plans/event.toml", '[layers]\nflood = "../a b/ü/water.vrt"'.encode())
    assert aftermap.ask(QUESTION, tmp_path / "event.toml", Path(listed)).value == pytest.approx(30)


def test_a_run_with_a_geodataframe_is_verified_from_the_store(bucket, event):
    flood = geopandas.GeoDataFrame(geometry=[shapely.box(0, -100, 100, 0)], crs=METRES)
    answer = aftermap.ask(QUESTION, event / "population.tif", layers={"flood": flood}, out=bucket / "out")
    assert answer.value == pytest.approx(10)
    assert bucket.listing("out/inputs/")
    assert aftermap.verify(bucket / "out/evidence.json").differences == ()


def test_run_saves_to_the_store_and_sets_edited_results_aside(bucket, event, tmp_path):
    steps = [
        {"id": "flood", "tool": "flood_extent", "args": {"flood": "@flood"}},
        {"id": "area", "tool": "hazard_area", "args": {"hazard": "$flood"}},
    ]
    (plan := tmp_path / "plan.json").write_text(json.dumps({"steps": steps, "answer": {"area": "$area.exposed"}}))
    words = ("run", plan, "--layer", f"flood={bucket.put_folder('e', event)}/flood.tif", "-o", bucket / "out")
    assert cli(*words).exit_code == 0
    bucket.put("out/answer.json", b'{"mine": 1}')
    assert "answer.json: has been changed since it was written." in aftermap.verify(bucket / "out").differences
    assert "moved to set-aside/" in cli(*words).stderr
    assert bucket.get("out/set-aside/1/answer.json") == b'{"mine": 1}'
    assert json.loads(bucket.get("out/answer.json"))["figures"]["area"]["value"] == pytest.approx(0.02, rel=1e-5)


def test_an_interrupted_upload_leaves_no_evidence(bucket, event, monkeypatch):
    aftermap.ask(QUESTION, event, out=bucket / "out")
    upload = Store.upload

    def failing(store, file, address):
        assert "out/evidence.json" not in bucket.listing()
        if address.key == "out/evidence.json":
            assert "out/answer.json" in bucket.listing()
            raise KeyboardInterrupt
        upload(store, file, address)

    monkeypatch.setattr(Store, "upload", failing)
    with pytest.raises(KeyboardInterrupt):
        aftermap.ask("How large is the flood?", event, out=bucket / "out")
    with pytest.raises(aftermap.InputError, match=f"{bucket / 'out'}: holds no evidence.json"):
        aftermap.verify(bucket / "out")


def test_a_download_resumes_and_is_not_repeated(bucket):
    address = parse_address(bucket.put("scene.tif", b"0123456789"))
    path = Mirror().path_of(str(address))
    (stored,) = Store(address).listing(address)
    path.parent.mkdir(parents=True)
    # Other bytes than the object's, to show that they are not fetched again.
    partial_file(stored, path).write_bytes(b"abcd")
    assert Path(Mirror().local(str(address))).read_bytes() == b"abcd456789"
    assert Path(Mirror().local(str(address))).read_bytes() == b"abcd456789"
    path.write_bytes(b"edited")
    assert Path(Mirror().local(str(address))).read_bytes() == b"0123456789"
    partial_file(stored, path).write_bytes(b"abcd")
    bucket.put("scene.tif", b"9876543210")
    assert Path(Mirror().local(str(address))).read_bytes() == b"9876543210"


def test_map_water_reads_and_writes_the_store(bucket, tmp_path):
    decibels = np.random.default_rng(0).normal(-8, 1, (200, 200)) - 14 * (np.arange(200) < 80)
    scene = bucket.put("s1_vv.tif", write_raster(tmp_path / "s1_vv.tif", decibels, cell=10).read_bytes())
    done = cli("map", "water", scene, "-o", bucket / "maps/water.tif", "--json")
    assert json.loads(done.stdout)["mask"] == bucket / "maps/water.tif"
    with rasterio.MemoryFile(bucket.get("maps/water.tif")) as file, file.open() as mask:
        assert (mask.read(1) == 1).mean() == pytest.approx(0.4, abs=0.01)
    assert f"{scene}: is an input" in cli("map", "water", scene, "-o", scene).stderr


def test_errors_name_the_address_and_no_credential(bucket, event, monkeypatch):
    def refusal(*words):
        done = cli(*words)
        assert done.exit_code == 2, done.output
        assert "aftermap-test" not in done.output
        return done.stderr

    assert "s3://absent/x.tif: cannot be listed: there is no such bucket" in refusal("inspect", "s3://absent/x.tif")
    assert f"{bucket / 'x.tif'}: there is no such object" in refusal("inspect", bucket / "x.tif")
    assert f"{bucket / 'flood.tif'}: cannot be read" in refusal("inspect", bucket.put("flood.tif", b"II*\0cut"))
    prefix = bucket.put_folder("event", event)
    assert f"-o {prefix}/out" in refusal("assess", prefix, "-o", prefix)
    assert "cannot be written: there is no such bucket" in refusal("assess", event, "-o", "s3://absent/out")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "aftermap-test-wrong")
    assert "the secret key is wrong" in refusal("inspect", prefix)
    monkeypatch.setenv("AWS_NO_SIGN_REQUEST", "YES")
    assert "access is denied" in refusal("inspect", prefix)
