import io
import json
import shutil
import zipfile

import geopandas
import numpy as np
import pytest
from shapely import Point, box

import aftermap
from aftermap.core.errors import InputError
from aftermap.layers.confinement.fence import Fence, RefusedError
from aftermap.layers.confinement.vetting import Vetting
from aftermap.layers.loading import read_event, read_source
from aftermap.layers.source import Source
from tests.builders import write_features, write_raster
from tests.layers.reading_helpers import read

SQUARES = [box(0, 0, 1000, 1000), box(2000, 0, 3000, 1000)]
EMS = "EMSR999_AOI01_GRA_PRODUCT_{}_r1_v1"


def packed(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, each in files.items():
            archive.writestr(name, each if isinstance(each, bytes | str) else each.read_bytes())
    return content.getvalue()


def zipped(path, files):
    path.write_bytes(packed(files))
    return path


def shapefile(folder, inside=""):
    write_features(folder / "flood.shp", SQUARES, to_crs=4326)
    return {f"{inside}{part.name}": part for part in folder.glob("flood.*")}


def test_a_shapefile_in_a_zip_in_a_zip(tmp_path):
    inner = packed(shapefile(tmp_path, "süd/shp/") | {"__MACOSX/süd/shp/._flood.shp": b"\0\5"})
    layer = read(zipped(tmp_path / "download.zip", {"a/inner.zip": inner, "readme.json": "{}", ".DS_Store": "x"}))
    assert (layer.role, len(layer)) == ("flood", 2)


@pytest.mark.parametrize(
    ("part", "kept", "cause"),
    [(".shx", None, "lacks its .shx"), (".shp", None, "flood.shp is missing"), (".shp", 150, "flood.shp is cut short")],
)
def test_a_zipped_shapefile_must_be_whole(tmp_path, part, kept, cause):
    files = shapefile(tmp_path)
    content = files.pop(f"flood{part}").read_bytes()
    with pytest.raises(InputError, match=cause):
        read(zipped(tmp_path / "a.zip", files | ({f"flood{part}": content[:kept]} if kept else {})))


def test_archives_nest_only_so_deep(tmp_path):
    content = packed(shapefile(tmp_path))
    for _ in range(3):
        content = packed({"a.zip": content})
    with pytest.raises(InputError, match="archive_depth"):
        read(zipped(tmp_path / "deep.zip", {"a.zip": content}))


@pytest.mark.slow
def test_rasters_are_read_inside_an_archive_and_verify(tmp_path):
    flood, people = write_raster(tmp_path / "f.tif", [[1, 1, 0]]), write_raster(tmp_path / "p.tif", [[5, 7, 100]])
    path = zipped(tmp_path / "event.zip", {"maps/flood.tif": flood, "more.zip": packed({"population.tif": people})})
    assert aftermap.assess(path, out=tmp_path / "out").figures["people_exposed"].value == pytest.approx(12)
    assert aftermap.verify(tmp_path / "out").differences == ()
    own = aftermap.load(tmp_path / "out" / "layers.gpkg")
    assert own.layers and all(len(layer) for layer in own.layers)
    assert read(path, role="population").read().tolist() == read(path, layer="population").read().tolist()
    with pytest.raises(InputError, match="Pick one"):
        read(path, role="dem")


def test_a_stated_role_goes_to_the_raster_that_has_it(tmp_path):
    outline = write_features(tmp_path / "outline.geojson", SQUARES)
    path = zipped(
        tmp_path / "a.zip", {"outline.geojson": outline, "flood.tif": write_raster(tmp_path / "f.tif", [1, 0])}
    )
    assert read(path, role="flood").kind == "raster" and read(path, role="area").kind == "features"


def test_zipped_bands_form_a_scene_and_folders_give_dates(tmp_path):
    bands = {
        f"{date}/s2_{band}.tif": write_raster(tmp_path / f"{band}.tif", [[value] * 2], dtype="uint16")
        for date in ("before", "after")
        for band, value in (("B04", 500), ("B08", 3000))
    }
    event = read_event([zipped(tmp_path / "scenes.zip", bands)])
    scene = event.find("optical", "before")
    assert event.dates("optical") == ["before", "after"]
    assert [scene.read(band=band)[0, 0] for band in (0, 1)] == pytest.approx([0.05, 0.3])


@pytest.mark.parametrize("name", ["flood.tif", "flood.tif.ovr", "places.geojson"])
def test_confinement_looks_into_every_level(tmp_path, name):
    files = {"flood.tif": write_raster(tmp_path / "f.tif", [1, 0])}
    vetting = Vetting(Fence.around([tmp_path]))
    vetting.check(Source(path=str(zipped(tmp_path / "plain.zip", {"in.zip": packed(files)}))))
    path = zipped(tmp_path / "a.zip", {"in.zip": packed(files | {name: "<VRTDataset></VRTDataset>"})})
    with pytest.raises(RefusedError):
        vetting.check(Source(path=str(path)))


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """Laid out as Copernicus EMS does: each layer in several formats, among styles, tables and printed maps."""
    folder = tmp_path_factory.mktemp("package")
    graded = {"obj_type": "11-Residential Buildings", "damage_gra": "Destroyed"}
    layers = {
        "areaOfInterestA": ([box(0, 0, 4000, 2000)], {"emsr_id": "EMSR999", "map_type": "Grading"}),
        "observedEventA": (SQUARES, {"event_type": "5-Flood", "notation": "Flooded area"}),
        "builtUpP": ([Point(100, 100), Point(200, 200), Point(1500, 100)], graded),
        "builtUpA": ([box(500, 500, 510, 510)], graded),
        "facilitiesA": ([box(300, 300, 320, 320)], {"obj_type": "23-Complex Constructions on Industrial Sites"}),
    }
    for name, (shapes, columns) in layers.items():
        columns = {key: [value] * len(shapes) for key, value in columns.items()}
        frame = geopandas.read_file(write_features(folder / f"{EMS.format(name)}.shp", shapes, to_crs=4326, **columns))
        frame.to_file(folder / f"{EMS.format(name)}.json", driver="GeoJSON", COORDINATE_PRECISION=6)
        frame.to_file(folder / "EMSR999_AOI01_GRA_PRODUCT_v1.gpkg", layer=f"{name}_v1")
        frame[["geometry"]].to_file(folder / f"{EMS.format(name)}.kmz", driver="LIBKML")
        for style in ("sld", "lyr", "xml"):
            (folder / f"{EMS.format(name)}.{style}").write_text("<style/>")
    shutil.copy(folder / f"{EMS.format('builtUpP')}.dbf", folder / f"{EMS.format('source')}.dbf")
    (folder / "Maps").mkdir()
    (folder / "Maps" / f"{EMS.format('RTP01')}.pdf").write_text("%PDF")
    (folder / f"{EMS.format('summaryTable')}.xlsx").write_text("not read")
    write_raster(folder / "Maps" / f"{EMS.format('RTP01')}.tif", np.ones((3, 2, 2)), dtype="uint8")
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("as_zip", [False, True])
def test_a_copernicus_package_counts_each_layer_once(package, tmp_path, as_zip):
    given = package
    if as_zip:
        files = {str(x.relative_to(package)): x for x in package.rglob("*") if x.is_file()}
        given = zipped(tmp_path / "EMSR999_products.zip", {f"{EMS.format('vector')}.zip": packed(files)})
    event = read_event([given])
    counts = {role: len(event.find(role)) for role in ("area", "flood", "buildings", "facilities")}
    assert counts == {"area": 1, "flood": 2, "buildings": 4, "facilities": 1}
    assert set(event.find("buildings").texts("grade")) == {"Destroyed"} and not event.has("optical")


@pytest.mark.parametrize("other", [box(2000, 0, 3100, 1000), SQUARES[1] - box(2100, 100, 2300, 300)])
def test_files_of_one_name_that_differ_are_no_copies(tmp_path, other):
    write_features(tmp_path / "flood.shp", SQUARES)
    write_features(tmp_path / "flood.geojson", [SQUARES[0], other])
    with pytest.raises(InputError, match="could each be"):
        read_event([tmp_path]).find("flood")


def test_an_empty_layer_spares_the_rest_but_is_not_stood_in_for(tmp_path):
    frame = geopandas.GeoDataFrame({"name": ["a"]}, geometry=[box(0, 0, 1, 1)], crs=4326)
    frame.to_file(path := tmp_path / "city.gpkg", layer="districts")
    frame[:0].to_file(path, layer="flood")
    reading = read_source(Source(path=str(path)))
    assert [x.role for x in reading.layers] == ["zones"] and "no features in flood" in reading.warnings[0]
    for stated, cause in (({"role": "flood"}, "beside empty ones"), ({"layer": "flood"}, "has no features")):
        with pytest.raises(InputError, match=cause):
            read(path, **stated)


def test_a_zipped_geojson_is_checked_like_any_other(tmp_path):
    document = json.loads(write_features(tmp_path / "flood.geojson", SQUARES).read_text())
    document["features"][1]["type"] = "x"
    with pytest.raises(InputError, match="1 of its 2"):
        read(zipped(tmp_path / "a.zip", {"flood.json": json.dumps(document)}))


def test_files_beside_their_own_archive_count_once(tmp_path):
    zipped(tmp_path / "download.zip", {"population.tif": write_raster(tmp_path / "population.tif", [[5, 7]])})
    zipped(tmp_path / "other.zip", shapefile(tmp_path))
    event = read_event([tmp_path])
    assert (np.nansum(event.find("population").read()), len(event.find("flood"))) == (12, 2)
    write_raster(tmp_path / "population.tif", [[5, 8]])
    with pytest.raises(InputError, match="could each be"):
        read_event([tmp_path]).find("population")


def test_zipped_tiles_form_a_mosaic(tmp_path):
    tiles = {f"population_{n}.tif": write_raster(tmp_path / f"{n}.tif", [[n, 1]], west=200 * n) for n in (2, 3)}
    assert read_event([zipped(tmp_path / "a.zip", tiles)]).find("population").read().tolist() == [[2, 1, 3, 1]]
