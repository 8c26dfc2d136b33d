"""The workbench as a responder uses it, in Chromium."""

import json
import re
import shutil
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect
from shapely import Point

from tests.api.test_damage_mapping import CORNERS, RUINS, TRUTH, on_map, picture, write_image
from tests.apps.browsing import ask, click_map, download, open_tab, serving, visiting
from tests.builders import line, write_features, write_raster

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"
TOKEN = "made-up-for-this-test"
EXPOSED = "How many people are exposed?"
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def test_from_upload_to_report_and_back_after_a_restart(chromium, village, tmp_path):
    files = shutil.copytree(village, tmp_path / "files")
    (files / "population.tif").rename(files / "grid7.tif")
    with serving(tmp_path / "bench") as address, visiting(chromium, address) as page:
        expect(page.get_by_text("No map yet")).to_be_visible()
        page.locator("#folder-picker").set_input_files(files)
        expect(page.get_by_role("heading", name="5 layers")).to_be_visible()
        expect(page.get_by_label("Role of flood_depth")).to_have_value("flood_depth")
        expect(page.locator(".leaflet-tile-loaded").first).to_be_attached()

        panel = ask(page, EXPOSED)
        expect(panel.locator(".refusal")).to_contain_text("population")
        expect(panel.locator(".figure")).to_have_count(0)

        open_tab(page, "Data").get_by_label("Role of grid7").select_option("population")
        expect(page.get_by_text("Set by you")).to_be_visible()
        open_tab(page, "Ask").get_by_role("button", name="Update").click()
        # 10 + 20 people live in the two wet cells.
        expect(panel.locator(".figure .value").first).to_have_text("30 people")
        panel.locator(".figure").first.press("Enter")
        evidence = page.get_by_role("complementary", name="Evidence")
        for text in ("Flood extent", "Exposure", "flood_depth.tif", "grid7.tif"):
            expect(evidence).to_contain_text(text)
        expect(page.locator("#legend .result")).to_be_visible()
        page.keyboard.press("Escape")
        expect(panel.locator(".figure").first).to_be_focused()

        report = open_tab(page, "Report")
        report.get_by_role("button", name="Make the report").click()
        report.get_by_role("button", name="Cancel").click()
        expect(report.get_by_text("Cancelled.")).to_be_visible()
        report.get_by_role("button", name="Run again").click()
        expect(report.get_by_role("log").get_by_role("listitem").first).to_be_visible()
        expect(report.locator("[data-name=people_exposed] .value")).to_have_text("30")
        assert download(page, report.get_by_role("link", name="Report (PDF)")).startswith(b"%PDF")

    phone = {"width": 360, "height": 740, "refusals": [401]}
    with serving(tmp_path / "bench", "--token", TOKEN) as address, visiting(chromium, address, **phone) as page:
        page.get_by_label("Token", exact=True).fill("a guess")
        page.keyboard.press("Enter")
        expect(page.get_by_text("That is not the token.")).to_be_visible()
        page.get_by_label("Token", exact=True).fill(TOKEN)
        page.keyboard.press("Enter")
        expect(page.locator(".leaflet-tile-loaded").first).to_be_attached()
        expect(page.get_by_label("Role of grid7")).to_have_value("population")
        history = open_tab(page, "History")
        expect(history.locator(".badge")).to_have_text(["Done", "Cancelled", "Done", "Not answered"])
        history.locator(".earlier", has_text=EXPOSED).first.click()
        expect(page.get_by_label("Question")).to_have_value(EXPOSED)
        page.reload()
        expect(page.locator("#ask .figure .value").first).to_have_text("30 people")
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_closed_road_lengthens_the_route_and_names_stay_text(chromium, tmp_path):
    (files := tmp_path / "files").mkdir()
    write_raster(files / "flood_depth.tif", [[0, 0, 0, 1]], cell=500, west=-200, north=100)
    straight, around = line((0, 0), (1000, 0)), line((0, 0), (0, -300), (1000, -300), (1000, 0))
    ends = [line((-150, 0), (0, 0)), line((1000, 0), (1150, 0))]
    write_features(files / "roads.gpkg", [straight, around, *ends], highway=["residential"] * 4, name=[MARKUP] * 4)
    place = write_features(tmp_path / "places.geojson", [Point(500, -150)], name=[MARKUP], place=["village"])
    with serving(tmp_path / "bench", files) as address, visiting(chromium, address, refusals=[400]) as page:
        expect(page.get_by_role("heading", name="2 layers")).to_be_visible()
        page.evaluate(DROP, [f"{MARKUP}.geojson", place.read_text()])
        expect(page.locator("#uploads")).to_contain_text(f"{MARKUP}.geojson was not added")
        page.evaluate(DROP, ["places &lt; 100% #1.geojson", place.read_text()])
        expect(page.locator("#layers")).to_contain_text("places &lt; 100% #1.geojson")
        expect(page.locator(".place")).to_have_text(MARKUP)
        expect(page.locator("#legend input")).to_have_count(3)
        click_map(page, Point(500, -150))
        expect(page.locator(".leaflet-popup")).to_contain_text(MARKUP)

        panel = open_tab(page, "Route")
        click_map(page, Point(-150, 0))
        click_map(page, Point(1150, 0))
        distance = panel.locator(".figure", has_text=re.compile(r"\d km")).first
        expect(distance.locator(".value")).to_have_text("1.3 km")
        panel.get_by_label("Close a road").check()
        click_map(page, Point(500, 0))
        expect(distance.locator(".value")).to_have_text("1.9 km")
        expect(distance).to_contain_text("was 1.3 km")
        expect(page.locator("#marks")).to_contain_text(MARKUP)
        track = ElementTree.fromstring(download(page, panel.get_by_role("link", name="Download GPX")))
        # The detour runs 300 m south of latitude 45, where a degree is 111.13 km.
        southmost = min(float(point.get("lat")) for point in track.findall(".//{*}trkpt"))
        assert southmost == pytest.approx(45 - 0.3 / 111.13, abs=2e-5)
        page.locator("#marks").get_by_role("button", name="Undo").click()
        expect(distance.locator(".value")).to_have_text("1.3 km")

        expect(ask(page, MARKUP).locator(".refusal")).to_be_visible()
        expect(open_tab(page, "History")).to_contain_text(MARKUP)
        expect(page.locator("img[src=x]")).to_have_count(0)


def test_buildings_are_labelled_by_key_and_graded(chromium, tmp_path):
    image = write_image(tmp_path / "after.tif", picture(RUINS))
    outlines = [on_map(*corner) for corner in CORNERS]
    buildings = write_features(tmp_path / "buildings.geojson", outlines, crs=4326, uid=list(TRUTH))
    arguments = (tmp_path / "bench", image, buildings, "--set", "features=plain")
    with serving(*arguments) as address, visiting(chromium, address) as page:
        panel = open_tab(page, "Grade")
        panel.get_by_role("button", name="Start labelling").click()
        expect(panel.get_by_role("heading", name="Building 1 of 12")).to_be_visible()
        [run] = page.request.get(f"{address}/api/v1/runs").json()
        proposals = page.request.get(f"{address}/api/v1/runs/{run['id']}").json()["outcome"]["grading"]["proposals"]
        for proposal in proposals:
            page.keyboard.press("4" if proposal["uid"] in RUINS else "1")
        panel.get_by_role("button", name="Grade from 12 labels").click()
        graded = json.loads(download(page, panel.get_by_role("link", name="Buildings (GeoJSON)")))
        assert {row["properties"]["uid"]: row["properties"]["grade"] for row in graded["features"]} == TRUTH
