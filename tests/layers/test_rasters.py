import numpy as np
import pytest
import rasterio
from numpy.testing import assert_allclose
from PIL import Image

from aftermap.core.errors import InputError
from aftermap.layers.describe import describe_layer
from tests.builders import write_raster
from tests.layers.reading_helpers import read, said, written

NAN = np.nan
pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("Hochwasser_2021", [[0, 1]], "flood"),
        ("s1_flood_mask", [[0, 1]], "flood"),
        ("flood", [[0, 0.4, 2.5]], "flood_depth"),
        ("maxDepth", [[0, 2.5]], "flood_depth"),
        ("flood_scene", [[-21.5, -8.2]], "sar"),
        ("a", [[-21.5, -8.2]], "sar"),
        ("deu_ppp_2020", [[3.5, 0]], "population"),
        ("ahr_flood_population", [[1, 0]], "population"),
        ("flood_dem", [[120.5, 131]], "dem"),
        ("flood_clouds", [[0, 1]], "not_observed"),
        ("permanent_water", [[0, 1]], "permanent_water"),
        ("burnt_area", [[0, 1]], "burn"),
        ("flood_probability", [[0, 0.7]], None),
        ("flood_depth_classes", [[1, 2]], None),
        ("flooded_population", [[3.5, 0]], None),
        ("population_density", [[350.5, 0]], None),
        ("a", [[0, 1]], None),
    ],
)
def test_roles(tmp_path, name, values, role):
    assert read(write_raster(tmp_path / f"{name}.tif", values)).role == role


@pytest.mark.parametrize("fill", [-9999, -99999, -3.4e38, -200])
def test_untagged_fills_are_not_people(tmp_path, fill):
    layer = read(write_raster(tmp_path / "population.tif", [[5, fill, 7, NAN]]))
    assert_allclose(layer.read(), [[5, NAN, 7, NAN]])
    assert layer.unit == "people" and "taken as no data" in said(layer)


def test_a_density_is_converted_or_refused(tmp_path):
    path = write_raster(tmp_path / "pop_density.tif", [[500, 1000]], cell=100)
    assert_allclose(read(path, unit="people/km2").read(), [[5, 10]], rtol=1e-5)
    assert_allclose(read(path, unit="people").read(), [[500, 1000]])
    with pytest.raises(InputError, match="density"):
        read(path, role="population")


@pytest.mark.parametrize(
    ("name", "stated", "metres"), [("depth_cm", {}, 0.2), ("depth_50cm", {}, 20), ("depth", {"unit": "ft"}, 6.096)]
)
def test_depths_are_metres(tmp_path, name, stated, metres):
    layer = read(write_raster(tmp_path / f"{name}.tif", [[0, 20]], dtype="int16"), **stated)
    assert_allclose(layer.read(), [[0, metres]], rtol=1e-6)


def test_scale_and_unit_tags(tmp_path):
    path = write_raster(tmp_path / "depth.tif", [[0, 30]], dtype="int16")
    with rasterio.open(path, "r+") as dataset:
        dataset.scales, dataset.units = (10,), ("mm",)
    assert_allclose(read(path).read(), [[0, 0.3]], rtol=1e-6)


def test_implausible_depths_get_a_warning(tmp_path):
    assert "implausible" in read(write_raster(tmp_path / "depth.tif", [[0, 180]])).warnings[0]


def test_gaps_are_dry_only_without_any_zero(tmp_path):
    values = np.full((2100, 2100), -9999.0)
    values[:50, :50] = 1.5
    assert read(write_raster(tmp_path / "depth.tif", values, nodata=-9999)).gap_value == 0
    values[2050, 140] = 0  # Between the sampled patches.
    assert read(write_raster(tmp_path / "depth.tif", values, nodata=-9999)).gap_value is None


@pytest.mark.parametrize(
    ("values", "nodata", "classes"),
    [
        ([0, 1], None, ["dry", "flood"]),
        ([0, 255], None, ["dry", "flood"]),
        ([0, 255], 0, ["dry", "flood"]),
        ([0, 1], 0, ["dry", "flood"]),
        ([0, 1, 255], None, ["dry", "flood", None]),
        ([0, 1, 255], 0, ["dry", "flood", "not observed"]),
        ([0, 1, 2, 255], 255, ["dry", "flood", "permanent water", None]),
        ([-1, 0, 1], None, [None, "dry", "flood"]),
    ],
)
def test_mask_legends(tmp_path, values, nodata, classes):
    layer = read(write_raster(tmp_path / "flood.tif", [values], dtype="int16", nodata=nodata))
    assert [layer.legend.get(value) for value in layer.read()[0].tolist()] == classes


def test_one_unexplained_cell_needs_a_legend(tmp_path):
    values = np.zeros((2100, 2100))
    values[2050, 140] = 7
    path = write_raster(tmp_path / "flood.tif", values, dtype="uint8")
    with pytest.raises(InputError, match=r"0 and 7.*legend"):
        read(path)
    assert read(path, legend={"0": "Land", "7": "flooded"}).legend == {0: "dry", 7: "flood"}


def test_fractions_are_never_a_mask(tmp_path):
    with pytest.raises(InputError, match="continuous"):
        read(write_raster(tmp_path / "a.tif", [[0, 0.3, 0.9]]), role="flood")


def test_our_own_mask_is_known_by_its_tag(tmp_path):
    path = write_raster(tmp_path / "a.tif", [[0, 255]], dtype="uint8")
    with rasterio.open(path, "r+") as dataset:
        dataset.update_tags(AFTERMAP_ROLE="flood")
    layer = read(path)
    assert (layer.role, layer.legend[255], layer.assumptions) == ("flood", "not observed", ())


@pytest.mark.parametrize(
    ("values", "unit"), [([0.005, 0.1], "linear power"), ([-23.01, -10], "dB"), ([40, 300], "uncalibrated")]
)
def test_radar_scale(tmp_path, values, unit):
    layer = read(write_raster(tmp_path / "scene_VH.tif", [[*values, 0]]))
    assert (layer.role, layer.unit, layer.bands[0].name) == ("sar", unit, "VH")
    assert_allclose(layer.read(), [[*values, NAN]], rtol=1e-6)
    assert unit in said(layer)


def test_the_darker_unnamed_band_is_cross_polarised(tmp_path):
    layer = read(write_raster(tmp_path / "s1_pre.tif", [[[-17.5, -25]], [[-9.5, -18]]]))
    assert ([band.name for band in layer.bands], layer.date) == (["VH", "VV"], "before")


def test_without_georeferencing(tmp_path):
    layer = read(write_raster(tmp_path / "flood.tif", [[0, 1]], crs=None), pixel_size_m=10)
    assert (layer.frame.pixels, layer.frame.pixel_size_m, describe_layer(layer)["bounds"]) == (True, 10, None)


def test_metres_without_a_crs_are_refused(tmp_path):
    path = written(tmp_path / "depth.asc", "ncols 2\nnrows 1\nxllcorner 500000\nyllcorner 0\ncellsize 10\n0 1.5\n")
    with pytest.raises(InputError, match="no CRS"):
        read(path)
    assert describe_layer(read(path, crs="EPSG:32631"))["bounds"][0] == pytest.approx(3)


@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.99])
def test_a_file_cut_short_is_an_error(tmp_path, kept):
    path = write_raster(tmp_path / "dem.tif", np.ones((200, 200)))
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(InputError, match=r"dem\.tif: .*(empty|cut short)"):
        describe_layer(read(path, found=True))


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_a_picture_cut_short_is_an_error(tmp_path, suffix):
    path = tmp_path / f"photo.{suffix}"
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (200, 200, 3), dtype=np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=r"photo\..*cut short"):
        describe_layer(read(path, found=True))
