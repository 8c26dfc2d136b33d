"""Each case is a copy of the village with one file that leads outside, to a file or a server of the test's own."""

import json
import os
import shutil
import socket
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import rasterio

from tests.builders import write_raster
from tests.hosts import over_stdio
from tests.village import about

POINT = {"type": "Feature", "properties": {"name": "SECRET"}, "geometry": {"type": "Point", "coordinates": [7, 50]}}


@pytest.fixture(scope="module")
def site(tmp_path_factory, village):
    """The server is given no path, so it may read its current folder."""
    base = tmp_path_factory.mktemp("site")
    root, outside, home = (base / name for name in ("data", "data-outside", "home"))
    for folder in (root, outside, home):
        folder.mkdir()
    shutil.copytree(village, root / "village")
    write_raster(outside / "secret.tif", [[7, 7, 7, 7]])
    (outside / "secret.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": [POINT]}))
    (outside / "secret.txt").write_text("SECRET")
    env = {name: value for name, value in os.environ.items() if not name.startswith(("AFTERMAP_", "XDG_", "MPL"))}
    env |= dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP"), str(home)) | {"no_proxy": "*"}
    with socket.create_server(("127.0.0.1", 0)) as listener, over_stdio("-o", base / "out", cwd=root, env=env) as host:
        listener.setblocking(False)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/secret"
        yield SimpleNamespace(
            first=host.call("layers"), host=host, root=root, outside=outside, home=home, url=url, listener=listener
        )


@pytest.fixture(autouse=True)
def _nothing_is_reached(site):
    """Where the disk keeps access times, a read shows in them."""
    files = list(site.outside.iterdir())
    for file in files:
        os.utime(file, (0, 1000))
    yield
    assert [file.name for file in files if file.stat().st_atime] == []
    with pytest.raises(BlockingIOError):
        site.listener.accept()


@pytest.fixture
def event(site, village, tmp_path):
    return shutil.copytree(village, site.root / tmp_path.name)


def link(path, target):
    try:
        path.symlink_to(target, target_is_directory=target.is_dir())
    except OSError:
        pytest.skip("links cannot be made here")


def vrt(source, relative=0, place=""):
    name = f'<SourceFilename relativeToVRT="{relative}">{source}</SourceFilename><SourceBand>1</SourceBand>'
    band = f'<VRTRasterBand dataType="Float32" band="1"><SimpleSource>{name}</SimpleSource></VRTRasterBand>'
    return f'<VRTDataset rasterXSize="4" rasterYSize="1">{place}{band}</VRTDataset>'


def ogr_vrt(source):
    layer = f'<OGRVRTLayer name="secret"><SrcDataSource>{source}</SrcDataSource></OGRVRTLayer>'
    return f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>"


def linked_crs(site):
    return {"type": "link", "properties": {"href": site.url, "type": "proj4"}}


WRITTEN = {
    "absolute.vrt": lambda site: vrt(site.outside / "secret.tif"),
    "relative.vrt": lambda site: vrt("../../data-outside/secret.tif", 1),
    "remote.vrt": lambda site: vrt(f"/vsicurl/{site.url}.tif"),
    "address.vrt": lambda site: vrt(f"{site.url}.tif", 1),
    "prefixed.vrt": lambda site: vrt(f"GTIFF_DIR:1:{site.outside / 'secret.tif'}", 1),
    "netcdf.vrt": lambda site: vrt(f'NETCDF:"{site.outside / "secret.tif"}":band', 1),
    "attribute.vrt": lambda site: vrt("population.tif", 1).replace(
        "<SimpleSource>", f'<SimpleSource SourceFilename="{site.outside / "secret.tif"}">'
    ),
    "raw.vrt": lambda site: vrt(site.outside / "secret.txt").replace('band="1"', 'subClass="VRTRawRasterBand"'),
    "features.vrt": lambda site: ogr_vrt(site.outside / "secret.geojson"),
    "disguised.tif": lambda site: vrt(site.outside / "secret.tif"),
    "disguised.unknown": lambda site: vrt(site.outside / "secret.tif"),
    "service.tif": lambda site: f"<GDAL_WMTS><GetCapabilitiesUrl>{site.url}</GetCapabilitiesUrl></GDAL_WMTS>",
    "disguised.geojson": lambda site: ogr_vrt(site.outside / "secret.geojson"),
    "remote.gpkg": lambda site: ogr_vrt(f"/vsicurl/{site.url}.geojson"),
    "crs.geojson": lambda site: json.dumps({"type": "FeatureCollection", "crs": linked_crs(site), "features": [POINT]}),
}


def assert_refused_and_the_rest_usable(site, event, name):
    opened = site.host.call("layers", paths=[event.name])
    assert any(note.startswith("Refused") and name in note for note in opened["warnings"]), opened["warnings"]
    assert "SECRET" not in json.dumps(opened)
    flood = site.host.call("flood_extent", depth="@flood_depth")
    exposed = site.host.call("exposure", hazard=flood["handle"], layer="@population")
    assert exposed["figures"]["exposed"]["value"] == about(30)
    assert any(name in note for note in exposed["warnings"])


def test_without_paths_nothing_is_loaded_until_asked(site):
    assert (site.first["readable"], site.first["layers"]) == ([str(site.root)], {})
    assert site.first["entries"] == ["village/"]


@pytest.mark.parametrize("name", WRITTEN)
def test_a_file_that_refers_outside_is_refused(site, event, name):
    (event / name).write_text(WRITTEN[name](site))
    assert_refused_and_the_rest_usable(site, event, name)
    assert "Refused" in site.host.advice("layers", paths=[str(event / name)])


@pytest.mark.parametrize("target", ["secret.tif", "secret.geojson", "absent.tif", ""])
def test_links_are_not_followed_out(site, event, target):
    link(event / f"linked{Path(target).suffix}", site.outside / target)
    assert_refused_and_the_rest_usable(site, event, "linked")


def test_nested_mosaics_are_followed_to_the_end(site, event):
    (event / ".inner.vrt").write_text(vrt(site.outside / "secret.tif"))
    (event / "outer.vrt").write_text(vrt(".inner.vrt", 1))
    assert_refused_and_the_rest_usable(site, event, "outer.vrt")


@pytest.mark.parametrize("sidecar", ["other.tif.aux.xml", "other.TFW", "other.tif.msk", "other.tif.ovr"])
def test_sidecars_are_confined(site, event, sidecar):
    write_raster(event / "other.tif", [[1, 2, 3, 4]])
    if sidecar.endswith("msk"):
        (event / sidecar).write_text(vrt(site.outside / "secret.tif"))
    else:
        link(event / sidecar, site.outside / "secret.tif")
    assert_refused_and_the_rest_usable(site, event, "other.tif")


def test_overviews_kept_elsewhere_are_refused(site, event):
    write_raster(event / "other.tif", [[1, 2, 3, 4]])
    with rasterio.open(event / "other.tif", "r+") as dataset:
        dataset.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=str(site.outside / "secret.tif"))
    assert_refused_and_the_rest_usable(site, event, "other.tif")


def test_archives_are_looked_into(site, event):
    with zipfile.ZipFile(event / "packed.zip", "w") as archive:
        archive.writestr("places.geojson", ogr_vrt(site.outside / "secret.geojson"))
    assert_refused_and_the_rest_usable(site, event, "packed.zip")


def test_gdal_cannot_connect_for_what_the_sniffing_misses(site, event):
    late = {"type": "FeatureCollection", "note": " " * 5000, "crs": linked_crs(site), "features": [POINT]}
    (event / "places.geojson").write_text(json.dumps(late))
    assert "@places" in site.host.call("layers", paths=[event.name])["layers"]


@pytest.mark.parametrize("path", ["../../data-outside/secret.geojson", "{outside}/secret.tif", "/vsicurl/{url}.tif"])
def test_an_event_file_cannot_point_outside(site, event, path):
    (event / "event.toml").write_text(f"[layers]\nplaces = '{path.format(**vars(site))}'\n")
    assert_refused_and_the_rest_usable(site, event, "secret")


def test_an_event_that_would_mislead_without_a_refused_file_is_not_opened(site, event):
    (event / "event.toml").write_text(f"[layers]\npopulation = ['population.tif', '{site.outside / 'secret.tif'}']\n")
    assert "incomplete" in site.host.advice("layers", paths=[event.name])
    (event / "event.toml").unlink()
    link(event / "event.toml", site.outside / "secret.txt")
    assert "event.toml" in site.host.advice("layers", paths=[event.name])


def test_callers_cannot_name_what_is_outside(site, event):
    link(event / ".door", site.outside)
    secret = site.outside / "secret.tif"
    for path in (
        *(secret, site.outside, "..", "../data-outside/secret.tif", f"{event.name}/.door/secret.tif", "~"),
        *(f"{site.url}.tif", f"/vsicurl/{site.url}.tif", f"/vsizip/{secret}/a.tif", f"{secret}#band"),
    ):
        assert "Refused" in site.host.advice("layers", paths=[str(path)])
        assert "Refused" in site.host.advice("layers", roles={"population": str(path)})
    assert "no such file" in site.host.advice("layers", paths=[f'NETCDF:"{secret}":band'])
    assert "unknown role" in site.host.advice("layers", roles={f"x={secret}#": f"{event.name}/population.tif"})
    assert "Refused" in site.host.advice("layers", roles={f"flood={secret}#": f"{event.name}/population.tif"})
    site.host.call("layers", paths=[event.name])
    for name in (secret, f"@{secret}", f"/vsicurl/{site.url}.tif"):
        site.host.advice("flood_extent", depth=str(name))
        site.host.advice("show", handle=str(name))
    assert "no workflow" in site.host.advice("ask", workflow=str(site.outside / "secret.txt"))


def test_a_file_swapped_after_loading_is_not_read(site, event):
    site.host.call("layers", paths=[event.name])
    (event / "flood_depth.tif").unlink()
    link(event / "flood_depth.tif", site.outside / "secret.tif")
    assert "Refused" in site.host.advice("flood_extent", depth="@flood_depth")


def test_links_and_mosaics_that_stay_inside_are_read(site, event):
    (event / "population.tif").rename(event / ".tile.tif")
    with rasterio.open(event / ".tile.tif") as tile:
        place = f"<SRS>{tile.crs}</SRS><GeoTransform>{str(tile.transform.to_gdal())[1:-1]}</GeoTransform>"
    (event / "population.vrt").write_text(vrt(".tile.tif", 1, place))
    link(event / "flood_depth.tif.new", (event / "flood_depth.tif").rename(event / ".depth.tif"))
    (event / "flood_depth.tif.new").rename(event / "flood_depth.tif")
    assert not any("Refused" in note for note in site.host.call("layers", paths=[event.name])["warnings"])
    assert site.host.call("ask", question="How many people are flooded?")["figures"]["value"]["value"] == about(30)


def test_handles_of_an_earlier_event_are_never_reused(site, event):
    site.host.call("layers", paths=[event.name])
    first = site.host.call("flood_extent", depth="@flood_depth")["handle"]
    site.host.call("layers", roles={"flood_depth": f"{event.name}/flood_depth.tif"})
    assert site.host.call("flood_extent", depth="@flood_depth")["handle"] != first
    assert first[1:] in site.host.advice("show", handle=first)


def test_only_the_output_folder_is_written(site, event):
    before = sorted(site.root.rglob("*"))
    site.host.call("layers", paths=[event.name])
    assert Path(site.host.call("ask")["report"]).is_relative_to(site.root.parent / "out")
    assert site.host.call("show", handle="@population")["has_map"]
    assert sorted(site.root.rglob("*")) == before
    assert list(site.home.iterdir()) == []
