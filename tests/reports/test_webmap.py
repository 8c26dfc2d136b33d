"""The report's interactive map: its data, and the saved page in a browser."""

import io

import numpy as np
import pandas as pd
import pytest
import shapely
from PIL import Image

import aftermap
from aftermap.grid.frames import EARTH, Frame
from aftermap.layers.table import Features
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Summary
from aftermap.reports.webmap import packing
from aftermap.spatial.footprint import Footprint
from tests.builders import features, raster, write_features
from tests.village import write_village

SUMMARY = Summary(event="Valley", hazard="flood", figures={})
HOSTILE = '</script><img src=x onerror="window.broken=1">{people_exposed}'


def flood(*pieces, frame=EARTH):
    classes = np.zeros(len(pieces), dtype=int)
    return Footprint(hazard="flood", pieces=np.array(pieces), classes=classes, legend=("flooded",), frame=frame)


def points_of(layer):
    steps = [number for shape in layer["shapes"] for path in shape for number in path]
    return np.cumsum(np.reshape(steps, (-1, 2)), axis=0)


def test_a_flood_across_the_antimeridian_keeps_its_size():
    halves = flood(shapely.box(179.9, 0, 180, 0.1), shapely.box(-180, 0, -179.9, 0.1))
    data = packing.web_map(Scene(footprint=halves), SUMMARY).data
    metres = np.ptp(points_of(data["layers"][0]), axis=0) * data["metresPerUnit"]
    assert metres == pytest.approx([0.2 * 111_319, 0.1 * 110_574], rel=0.001)


def test_an_image_without_a_scale_has_no_scale_bar_and_its_rows_run_down():
    rows = pd.DataFrame({"geometry": [shapely.Point(10, 90), None], "state": "affected"})
    buildings = Features(rows=rows, frame=Frame(pixels=True, shape=(100, 200)))
    data = packing.web_map(Scene(buildings=buildings), SUMMARY).data
    assert (data["metresPerUnit"], data["north"]) == (None, False)
    assert points_of(data["layers"][0])[0] / data["size"] == pytest.approx([0.05, 0.9])


def test_too_many_shapes_are_capped_and_the_page_is_told(monkeypatch):
    monkeypatch.setattr(packing, "_MOST_FEATURES", 10)
    buildings = features(shapely.points(np.arange(50.0), 0), state=["affected"] * 50)
    drawn = packing.web_map(Scene(buildings=buildings), SUMMARY)
    assert len(drawn.data["layers"][0]["shapes"]) == 10
    assert drawn.notes == ["Buildings, exposed: 10 of 50 shapes are drawn."]


def test_the_backdrop_lies_under_its_ground(tmp_path):
    image = raster(tmp_path / "image.tif", [[1, 9], [9, 9]], role="optical")
    buildings = features([shapely.Point(0, 0), shapely.Point(200, -200)], state=["affected"] * 2)
    picture = Image.open(io.BytesIO(packing.web_map(Scene(buildings=buildings, imagery=image), SUMMARY).backdrop))
    top_left, bottom_left = (
        picture.convert("L").getpixel((picture.width * 0.3, picture.height * y)) for y in (0.3, 0.7)
    )
    assert top_left < bottom_left - 50


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    root = tmp_path_factory.mktemp("saved")
    village = write_village(root / "in")
    (village / "zones.gpkg").unlink()
    halves = [shapely.box(0, -100, 200, 0), shapely.box(200, -100, 400, 0)]
    write_features(village / "zones.gpkg", halves, name=[HOSTILE, "=East"], code=["0101", "NA"])
    aftermap.assess(village, out=root / "out")
    return (root / "out" / "report.html").as_uri()


@pytest.mark.slow
def test_the_saved_report_works_with_the_network_off(chromium, saved):
    with chromium.new_context(offline=True) as context:
        page, errors, requests = context.new_page(), [], []
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", errors.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(saved)
        assert f"with the most in {HOSTILE} (30)" in page.inner_text("#highlights")
        assert page.inner_text(".leaflet-control-scale").endswith(" m")

        def painted():
            page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
            return page.evaluate("document.querySelector('#map canvas').toDataURL()")

        before = painted()
        for box in page.locator("#legend fieldset:not(:has-text('Zone')) input:checked").element_handles():
            box.uncheck()
        assert painted() != before
        size = page.locator("#map").bounding_box()
        page.locator("#map").click(position={"x": size["width"] * 0.4, "y": size["height"] / 2})
        assert f"{HOSTILE}\nPeople exposed: 30" in page.inner_text(".leaflet-popup-content")

        page.click("[data-figure=people_exposed] a")
        assert "exposure" in page.inner_text("tr:target")
        assert page.evaluate("window.broken") is None
        assert page.locator("img[src=x]").count() == 0
        assert errors == []
        assert [url for url in requests if not url.startswith("data:")] == [saved]


@pytest.mark.slow
@pytest.mark.parametrize("scripts", [True, False])
def test_the_report_fits_a_phone_and_reads_without_scripts(chromium, saved, scripts):
    phone = {"width": 360, "height": 700}
    with chromium.new_context(offline=True, viewport=phone, java_script_enabled=scripts) as context:
        page = context.new_page()
        page.goto(saved)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.is_visible("#map") == scripts
        assert page.locator("figure.map img").first.is_visible()
        page.emulate_media(media="print")
        assert not page.is_visible("#map")
        assert page.is_visible("#needs table")
