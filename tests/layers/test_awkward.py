"""Expected values are those of awkward/SOURCE.md, or come from reading the file with rasterio or geopandas alone."""

import json

import geopandas
import numpy as np
import pytest
import rasterio
from pytest import approx
from typer.testing import CliRunner

import aftermap
from aftermap.apps.cli.main import app
from aftermap.layers.loading import read_event
from tests.layers.reading_helpers import read, said
from tests.layers.test_real_data import km2

KMZ = "EMSR332_08PORDENONE_DEL_v1_observed_event_a.kmz"


@pytest.fixture
def folder(data):
    return data / "awkward"


def flooded_km2(path, **settings):
    return aftermap.assess(path, settings=settings).figures["affected_area_km2"].value


def inspected(path):
    result = CliRunner().invoke(app, ["inspect", str(path), "--json"])
    assert result.exit_code == 0, result.output
    return {layer["name"]: layer for layer in json.loads(result.stdout)["layers"]}


@pytest.mark.parametrize(
    ("name", "counts"),
    [("blockgroups.zip", [663]), ("olinda1.shp", [470]), (KMZ, [43]), ("jakarta.gpkg", [181, 185])],
)
def test_inspect_counts_and_bounds_features(folder, name, counts):
    layers = inspected(folder / name)
    assert [layer["count"] for layer in layers.values()] == counts
    for label, layer in layers.items():
        theirs = geopandas.read_file(folder / name, layer=label if len(counts) > 1 else None)
        assert layer["bounds"] == approx(theirs.total_bounds, abs=1e-6)


def test_olinda_without_its_encoding(folder):
    tracts = read(folder / "olinda1.shp")
    assert (sum(map(km2, tracts.geometries)), tracts.rows["V014"].sum()) == (approx(41.68, abs=0.005), 377_779)
    assert {"Alto da Nação", "Águas Compridas"} <= set(tracts.texts("NM_BAIR"))


@pytest.mark.slow
def test_attributes_of_a_kmz(folder):
    flood = read(folder / KMZ)
    assert (flood.role, len(flood), set(flood.texts("event_type"))) == ("flood", 43, {"5-Flood"})
    assert not geopandas.GeoSeries(flood.geometries).has_z.any()
    assert flooded_km2(folder / KMZ) == approx(5.2651, abs=1e-4)


def test_a_rotated_grid(folder):
    (layer,) = inspected(folder / "geomatrix.tif").values()
    assert (layer["crs"], layer["count"], layer["min"], layer["max"]) == ("EPSG:32611", 400, 74, 255)
    grid = read(folder / "geomatrix.tif").grid
    assert (abs(grid.affine.determinant), grid.affine @ (0.5, 0.5)) == (27.25, (1841000, 1144000))
    corners = np.array([grid.affine @ corner for corner in ((0, 0), (20, 0), (0, 20), (20, 20))])
    assert layer["bounds"] == approx(geopandas.GeoSeries.from_xy(*corners.T, crs=32611).to_crs(4326).total_bounds)


@pytest.mark.slow
@pytest.mark.parametrize(("suffix", "count", "wet_km2"), [("utm56s", 2485, 0.993), ("4326", 12308, 0.991)])
def test_nan_beside_nodata(folder, suffix, count, wet_km2):
    path = folder / f"tsunami_max_inundation_depth_{suffix}.tif"
    (layer,) = inspected(path).values()
    assert (layer["role"], layer["count"], layer["max"]) == ("flood_depth", count, approx(1.571, abs=5e-4))
    assert layer["min"] >= 0 and layer["bounds"] == approx([150.151, -35.718, 150.196, -35.697], abs=1e-3)
    assert flooded_km2(path, min_depth_m=0) == approx(wet_km2, abs=1e-3)


def test_netcdf_from_0_to_360(folder):
    layers = inspected(folder / "reduced.nc")
    sst = layers["sst"]
    assert list(layers) == ["sst", "anom", "err", "ice"] and sst["bounds"] == [-180, -90, 180, 90]
    assert (sst["count"], sst["min"], sst["max"]) == (11_752, approx(-1.80), approx(32.97))
    raster = read_event([folder / "reduced.nc"]).find("sst")
    assert raster.sample(np.array([-70.0]), np.array([21.0])) == approx([25.97])


@pytest.mark.slow
def test_across_the_antimeridian(folder):
    (layer,) = inspected(folder / "cog_dateline.tif").values()
    assert layer["bounds"] == approx([178, 50.58, -178.51, 52.77], abs=0.005)
    with rasterio.open(folder / "cog_dateline.tif") as dataset:
        cells = dataset.read(1, masked=True)
    assert (layer["count"], layer["min"], layer["max"]) == (cells.count(), cells.min(), cells.max())


@pytest.mark.slow
def test_control_points(folder):
    (layer,) = inspected(folder / "cog_gcps.tif").values()
    assert (layer["role"], layer["unit"], layer["crs"]) == ("sar", "uncalibrated", "EPSG:4326")
    assert layer["bounds"] == approx([75.61, 9.23, 78.20, 11.19], abs=0.006)
    # The warped cells are about as large as the stored ones, of which 21,506 are zeros.
    assert (layer["count"], layer["min"]) == (approx(1280 * 837 - 21_506, rel=0.005), 1) and 700 < layer["max"] <= 730
    assert "210 control points" in said(read(folder / "cog_gcps.tif"))


def test_a_raster_without_data_is_not_zero(folder):
    with pytest.raises(aftermap.InputError, match=r"inverted_lat\.tif: has no valid cell: every one is no data"):
        aftermap.load(folder / "inverted_lat.tif")


def test_a_nodata_value_outside_the_type(data):
    (layer,) = inspected(data / "kampen-flood" / "flood_depth.tif").values()
    assert (layer["count"], layer["min"], layer["max"]) == (np.prod(layer["shape"]), 0, 15)
