"""The workbench through its HTTP API, with real worker processes."""

import io
import json
import multiprocessing
import shutil
import socket
import zipfile

import geopandas
import numpy as np
import pytest
import shapely
from PIL import Image

import aftermap
from tests.apps.workbenches import colour_at, figures, finished, opened, place, tile, write_town
from tests.builders import write_features, write_raster

pytestmark = pytest.mark.slow
CUT_OFF = {"kind": "ask", "question": "How many people are cut off?"}


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    return write_town(tmp_path_factory.mktemp("town"))


def upload(client, *paths):
    for path in paths:
        client.put(f"files/{path.name}", content=path.read_bytes()).raise_for_status()
    return client.get("state").json()


def by_name(state):
    return {layer["name"]: layer for layer in state["layers"]}


def test_marks_change_routes_and_answers_and_are_in_the_evidence(town, tmp_path):
    trip = {"kind": "route", "start": place(0, 0), "end": place(1000, 0)}
    with opened(tmp_path, town) as client:
        first = finished(client, **trip)
        assert figures(first)["km"] == pytest.approx(1, rel=1e-3)
        assert figures(finished(client, **CUT_OFF))["value"] == 7
        mark = client.post("marks", json={"at": place(500, 10), "note": "slip"}).json()
        assert np.array(mark["line"])[[0, -1]] == pytest.approx(np.array([place(300, 0), place(700, 0)]), abs=1e-8)
        client.post("marks", json={"at": place(1250, 0), "state": "open"})
        assert client.post("marks", json={"at": place(500, 200)}).status_code == 400
        assert client.get("state").json()["revision"] != first["revision"]
    with opened(tmp_path, town) as client:
        assert client.get(f"runs/{first['id']}").json() == first
        assert colour_at(client, first["outcome"]["map"], place(500, 0), 15)[3] > 0
        detour = finished(client, **trip)
        assert figures(detour)["km"] == pytest.approx(1.8, rel=1e-3)
        assert any("Marked closed by the user" in x and "High St" in x for x in detour["outcome"]["warnings"])
        gpx = next(name for name in detour["outcome"]["files"] if name.endswith(".gpx"))
        assert "<trkpt" in client.get(f"runs/{detour['id']}/files/{gpx}").text
        assert client.get(f"runs/{detour['id']}/files/%2E%2E%2Frun.json").status_code == 404
        answer = finished(client, **CUT_OFF)
        assert figures(answer)["value"] == 0
        steps = {step["id"]: step for step in answer["outcome"]["steps"]}
        assert {"roads.gpkg", "flood.gpkg"} <= set(steps[answer["outcome"]["figures"][0]["step"]]["inputs"])
        archive = zipfile.ZipFile(io.BytesIO(client.get(f"runs/{answer['id']}/archive").content))
        [roads] = [x for x in json.loads(archive.read("evidence.json"))["inputs"] if x["role"] == "roads"]
        assert [each["state"] for each in roads["sources"][0]["marks"]] == ["closed", "open"]
        client.delete(f"marks/{mark['id']}")
        assert figures(finished(client, **trip))["km"] == pytest.approx(1, rel=1e-3)
    assert aftermap.verify(tmp_path / "runs" / detour["id"] / "files").differences == ()


def test_bad_uploads_are_reported_reach_nothing_and_block_nothing(town, tmp_path):
    secret = write_raster(tmp_path / "secret.tif", [[5.0]])
    band = f"<SimpleSource><SourceFilename>{secret}</SourceFilename><SourceBand>1</SourceBand></SimpleSource>"
    bad = {
        "dem.vrt": f'<VRTDataset rasterXSize="1" rasterYSize="1"><VRTRasterBand>{band}</VRTRasterBand></VRTDataset>',
        "event.toml": f"[layers]\ndem = '{secret}'",
        "broken.geojson": '{"type": "Feat',
        "broken.tif": "II*\0",
        "lonely.shx": "1",
    }
    write_features(tmp_path / "thing.shp", [shapely.box(0, 0, 50, 50)])
    with zipfile.ZipFile(tmp_path / "zones.zip", "w") as archive:
        for part in tmp_path.glob("thing.*"):
            archive.write(part, f"zones{part.suffix}")
    with opened(tmp_path / "home") as client:
        for name, text in bad.items():
            client.put(f"files/{name}", content=text)
        state = upload(client, town / "flood.gpkg", tmp_path / "zones.zip", *tmp_path.glob("thing.*"))
        assert {file["name"] for file in state["files"] if file["problem"]} == set(bad)
        assert set(by_name(state)) == {"flood", "zones", "thing"}
        answer = finished(client, kind="ask", question="How much land is flooded?")
        assert figures(answer)["value"] == pytest.approx(0.02, rel=1e-4)
        assert any("Left out: broken.geojson" in warning for warning in answer["outcome"]["warnings"])


def test_one_layer_of_a_file_is_corrected_for_good(tmp_path):
    for name in ("first", "second"):
        frame = geopandas.GeoDataFrame(geometry=[shapely.box(10, 45, 10.1, 45.1)], crs=4326)
        frame.to_file(tmp_path / "both.gpkg", layer=name)
    with opened(tmp_path / "home") as client:
        layers = by_name(upload(client, tmp_path / "both.gpkg"))
        assert "flod" in client.put(f"layers/{layers['first']['id']}", json={"role": "flod"}).json()["error"]
        client.put(f"layers/{layers['first']['id']}", json={"role": "flood", "date": "2021-07-15"})
        client.put(f"layers/{layers['second']['id']}", json={"role": "ignore"})
    with opened(shutil.move(tmp_path / "home", tmp_path / "moved")) as client:
        now = by_name(client.get("state").json())
        assert [(x["role"], x["date"]) for x in now.values()] == [("flood", "2021-07-15"), ("ignore", None)]
        assert by_name(client.put(f"layers/{layers['second']['id']}", json={}).json())["second"]["kind"] == "features"


def test_tiles_show_things_where_they_are(tmp_path):
    ring = shapely.box(0, 0, 300, 300) - shapely.box(100, 100, 200, 200)
    write_features(tmp_path / "flood.gpkg", [ring], name=["<b>0101"])
    depths = np.zeros((4, 4200))
    depths[:, 4001] = 2
    write_raster(tmp_path / "flood_depth.tif", depths, cell=1)
    photo = np.zeros((600, 600, 3), dtype=np.uint8)
    photo[300:, :100] = (255, 0, 0)
    Image.fromarray(photo).save(tmp_path / "photo.png")
    with opened(tmp_path / "home") as client:
        maps = {name: x["map"] for name, x in by_name(upload(client, *tmp_path.glob("*.*"))).items()}
        covered = [colour_at(client, maps["flood"], place(x, 150), 16)[3] > 0 for x in (-50, 50, 150, 250)]
        assert covered == [False, True, False, True]
        # A single column of cells, which the overview misses.
        wet = [colour_at(client, maps["flood_depth"], place(x, -2), 20)[3] > 0 for x in (4000.5, 4001.5, 4002.5)]
        assert wet == [False, True, False]
        assert [tile(client, maps["photo"], -1, 0, 0).getpixel((25, y))[0] for y in (100, 200)] == [0, 255]

        def found(name, x, y):
            at = dict(zip("xy", place(x, y), strict=True), zoom=18)
            return [each["properties"] for each in client.get(f"maps/{maps[name]}/at", params=at).json()]

        assert (found("flood", 50, 50)[0]["Name"], found("flood", 150, 150)) == ("<b>0101", [])
        assert found("flood_depth", 4001.5, -2) == [{"Flood depth": "2.00 m"}]


def test_a_run_is_stopped_in_mid_step_and_one_cut_off_reads_as_failed(town, tmp_path, monkeypatch):
    # A model that never replies holds the run for as long as the test needs.
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(120)
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{silent.getsockname()[1]}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        with opened(tmp_path / "home", town, model="openai:silent") as client:
            run = client.post("runs", json=CUT_OFF).json()["id"]
            with silent.accept()[0]:
                assert client.get(f"runs/{run}").json()["progress"][0] == "Reading layers"
                assert len(client.get("state").json()["layers"]) == 4
                shutil.copytree(tmp_path / "home", tmp_path / "crashed")
                assert client.post(f"runs/{run}/cancel").json()["status"] == "cancelled"
                assert multiprocessing.active_children() == []
    with opened(tmp_path / "crashed") as client:
        assert [(x["status"], "stopped" in x["error"]) for x in client.get("runs").json()] == [("failed", True)]


def test_labels_are_kept_and_grades_are_used(tmp_path):
    random, image, houses = np.random.default_rng(0), np.full((3, 240, 240), 90), []
    for number in range(36):
        row, col = (10 + 40 * each for each in divmod(number, 6))
        rubble = random.integers(1, 255, (3, 20, 20))
        image[:, row : row + 20, col : col + 20] = rubble if number % 3 == 0 else [[[200]], [[60 + number]], [[50]]]
        houses.append(shapely.box(col / 2, -row / 2 - 10, col / 2 + 10, -row / 2))
    (folder := tmp_path / "event").mkdir()
    write_raster(folder / "optical.tif", image, cell=0.5, dtype="uint8", bands=("red", "green", "blue"))
    write_features(folder / "buildings.gpkg", houses, uid=[f"b{number}" for number in range(36)])
    labels = {f"b{number}": "no-damage" if number % 3 else "destroyed" for number in range(18)}
    with opened(tmp_path / "home", folder, settings={"features": "plain"}) as client:
        first = finished(client, kind="grade", proposals=3)
        picture = client.get(f"runs/{first['id']}/files/{first['outcome']['grading']['proposals'][2]['after']}")
        assert Image.open(io.BytesIO(picture.content)).size == (256, 256)
        assert client.patch(f"runs/{first['id']}/labels", json={"labels": labels}).json() == {"labels": labels}
    with opened(tmp_path / "home", folder, settings={"features": "plain"}) as client:
        assert client.get(f"runs/{first['id']}").json()["outcome"]["grading"]["labels"] == labels
        assert finished(client, kind="grade", use=True)["outcome"]["grading"]["counts"]["destroyed"] == 12
        assert figures(finished(client, kind="ask", question="How many buildings are destroyed?"))["value"] == 12
        [graded] = [file["name"] for file in client.get("state").json()["files"] if file["uploaded"]]
        client.delete(f"files/{graded}")
        assert by_name(client.get("state").json())["buildings"]["role"] == "buildings"
