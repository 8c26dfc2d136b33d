"""`aftermap fetch` against services that misbehave."""

from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import geopandas as gpd
import pytest
import rasterio

import aftermap
from tests.sources.services import population_file, population_path, reply

GERMANS = ("--only", "population", "--country", "DEU")
FILE = population_path("DEU")


def people(event):
    with rasterio.open(event / "population.tif") as file:
        return file.read(1, window=file.window(9, 50, 9.04, 50.02).round(), masked=True).sum()


def cut_after(count):
    return lambda answer: setattr(answer, "cut", count)


def sound(answer):
    return answer


def test_only_the_window_is_read(services, fetch, event):
    fetch(*GERMANS)
    assert people(event) == 24 * 18 * 2
    assert sum(x.sent for x in services.requests) < len(population_file("DEU")) / 3


@pytest.mark.parametrize("sized", [True, False])
def test_a_server_may_ignore_ranges(services, fetch, event, sized):
    services.ranges = False
    if not sized:
        services.always = [(FILE, lambda answer: answer.headers.update({"Content-Length": None}))]
    services.faults = [(FILE, sound)] * 3 + [(FILE, cut_after(200_000))] * sized
    result = fetch(*GERMANS, "--yes")
    assert result.document["layers"][0]["bytes"] == (len(population_file("DEU")) if sized else None)
    assert people(event) == 24 * 18 * 2


def test_rate_limits_are_honoured(services, fetch):
    later = format_datetime(datetime.now(UTC) + timedelta(seconds=100), usegmt=True)
    busy = [reply("", 429, Retry_After=7), reply("", 429, Retry_After=later), reply("", 504)]
    services.faults = [("overpass", lambda _, x=x: x) for x in busy] + [("overpass", cut_after(9))]
    fetch("--only", "places")
    assert services.waits == [7, pytest.approx(95, abs=5), 8, 16]
    services.always = [("overpass", lambda _: reply("", 429, Retry_After=7200))]
    assert "a wait of 120 min" in fetch("--only", "roads", status=1).document["error"]


@pytest.mark.parametrize("paging", ["GET", "POST", "merge"])
def test_every_page_is_read(services, fetch, paging):
    services.paging, services.page_size = paging, 1
    services.add_radar("2022-07-22T05:40:00Z", 37)
    services.add_radar("2022-07-15T05:40:00Z", 37)
    assert fetch("--only", "sar", "--dry-run").document["layers"][0]["date"] == "2022-07-15"


def test_pages_that_loop_and_strange_answers_are_errors(services, fetch):
    services.paging = "loop"
    assert "pages never end" in fetch("--only", "sar", status=1).document["error"]
    services.always = [("", lambda _: reply({"message": "moved"}))]
    for role in ("sar", "dem", "roads"):
        assert "the answer is not" in fetch("--only", role, status=1).document["error"]
    assert "the answer is not" in fetch(where=("--place", "Ahr"), status=1).document["error"]


def test_tokens_are_renewed_and_the_key_goes_only_to_their_issuer(services, fetch, monkeypatch):
    monkeypatch.setenv("PC_SDK_SUBSCRIPTION_KEY", "SECRETKEY")
    services.faults = [("/blobs/", lambda _: services.valid.clear())]
    fetch("--only", "sar", "--dry-run")
    assert len(services.tokens) == 2
    assert {x.path for x in services.requests if "SECRETKEY" in str(x.headers)} == {"/pc/sas/v1/token/127/blobs"}
    services.tokens, services.token_minutes = [], 1
    fetch("--only", "sar", "--dry-run")
    assert len(services.tokens) == 4
    services.always = [("/blobs/", lambda _: reply("", 403))]
    assert "HTTP 403" in fetch("--only", "sar", status=1).document["error"]


@pytest.mark.slow
def test_an_interrupted_fetch_is_no_event_and_goes_on(services, fetch, event):
    def down_after_a_while(answer):
        if len(answer.body) > 2**16 and len(services.asked("20220704")) > 2 and services.requests[-1] in big():
            answer.cut = 150_000 if len(big()) == 1 else 0

    def big():
        return [x for x in services.asked("20220704") if not x.headers["Range"].startswith("bytes=0-")]

    whole = fetch("--only", "sar", "--dry-run").document["layers"][1]["bytes"]
    services.always = [("/blobs/", down_after_a_while)]
    assert "Run the same command again" in fetch("--only", "sar", status=1).document["error"]
    with pytest.raises(aftermap.InputError, match="FETCH IS UNFINISHED"):
        aftermap.load(event)
    assert not any(b"SECRET" in file.read_bytes() for file in event.rglob("*") if file.is_file())
    services.always, services.requests = [], []
    after, before = fetch("--only", "sar").document["layers"]
    assert after["held"] and not services.asked("20220716")
    assert sum(x.sent for x in big()) == before["bytes"] == whole - 2 * 2**16
    with rasterio.open(event / "sar_2022-07-04.tif") as file:
        assert file.descriptions == ("VV", "VH") and file.read(1)[:, :100].mean() == pytest.approx(0.15, rel=0.01)
    assert not (event / ".fetching").exists()


def test_two_versions_of_a_file_are_never_mixed(services, fetch, event):
    services.faults = [(FILE, sound)] * 3 + [(FILE, lambda answer: answer.headers.update(ETag="new"))]
    assert "changed on the server" in fetch(*GERMANS, status=1).document["error"]
    fetch(*GERMANS)
    assert people(event) == 24 * 18 * 2


@pytest.mark.parametrize(("content", "message"), [(b"<html>", "not a sound GeoTIFF"), (None, "cut short")])
def test_a_broken_file_is_an_error(services, fetch, content, message):
    services.files[FILE] = lambda: content or population_file("DEU")[:100_000]
    assert message in fetch(*GERMANS, status=1).document["error"]


def test_an_asset_that_bills_its_reader_is_refused(services, fetch):
    for item in services.items[-2:]:
        item["assets"]["data"]["href"] = "s3://paid/tile.tif"
    assert "may bill" in fetch("--only", "dem", status=1).document["error"]


def test_an_overpass_reply_that_timed_out_is_not_complete(services, fetch, event):
    services.most_elements = 0
    assert "gave up even on a small piece" in fetch("--only", "buildings", status=1).document["error"]
    services.most_elements = 3
    fetch("--only", "buildings")
    assert len(gpd.read_file(event / "buildings.gpkg")) == 4
