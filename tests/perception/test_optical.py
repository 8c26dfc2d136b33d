import json

import numpy as np
import pytest
import rasterio
from scipy import ndimage
from typer.testing import CliRunner

import aftermap
from aftermap.api.optical_mapping import map_change
from aftermap.apps.cli.main import app
from aftermap.core.errors import AftermapError
from aftermap.grid.tiles import Runner
from aftermap.perception import optical_change
from aftermap.perception.optical_water import map_water
from aftermap.perception.registration import shift_between
from tests.hazards.scenes import figures
from tests.perception import optical_scenes as s
from tests.perception.optical_scenes import read, scene, write

# 400, 600 and 200 cells.
A, B, C = np.s_[10:30, 10:30], np.s_[50:70, 10:40], np.s_[90:100, 80:100]
SKY, SHADE = np.s_[10:30, 80:100], np.s_[45:65, 85:105]
KM2 = 1e-4 / 0.9996**2


def pair(folder, *patches, then=()):
    return write(folder / "s2_after.tif", scene(*patches)), write(folder / "s2_before.tif", scene(*then))


def layer(path):
    return aftermap.load(layers={"optical": path}).layers[0]


def expected(*parts):
    mask = np.zeros((s.SIZE, s.SIZE), dtype="uint8")
    for value, where in parts:
        mask[where] = value
    return mask


def said(result):
    return " ".join([*result["assumptions"], *result["warnings"]])


def slopes(folder):
    """Flat in the north, and 30 degrees from row 40."""
    rise = np.maximum(np.arange(s.SIZE) - 40, 0) * 10 * np.tan(np.radians(30))
    return write(folder / "dem.tif", 100 + rise[:, None] * np.ones(s.SIZE), bands=None)


@pytest.mark.parametrize("true", [(0, 0), (0.3, -0.6), (-2.5, 7.25)])
def test_a_shift_is_found_to_a_tenth_of_a_cell_despite_a_gap(true):
    before = s.texture(160)
    after = ndimage.shift(before, true, mode="wrap") * 1.4 + np.random.default_rng(1).normal(0, 0.01, before.shape)
    after[20:60, 30:70] = np.nan
    shift = shift_between(before, after)
    assert shift.reliable
    assert (shift.rows, shift.cols) == pytest.approx(true, abs=0.1)


def test_unrelated_or_blank_images_give_no_shift():
    assert not any(shift_between(s.texture(), s.texture(seed=seed)).reliable for seed in range(1, 20))
    assert not shift_between(np.ones((64, 64)), np.ones((64, 64))).reliable


def test_burn_is_graded_and_reads_back(tmp_path):
    after, before = pair(tmp_path, (s.CHAR, A), (s.SINGED, B), (s.WATER, C))
    ran = CliRunner().invoke(app, f"map burn {after} --before {before} -o {tmp_path}/m.tif --json".split())
    assert (read(tmp_path / "m.tif") == expected((4, A), (1, B), (255, C))).all()
    assert json.loads(ran.stdout)["figures"]["affected_area_km2"]["value"] == pytest.approx(1000 * KM2, rel=1e-3)
    found = figures(aftermap.assess(tmp_path / "m.tif"))
    assert found["commonest_severity"] == "low"
    assert found["unobserved_area_km2"] == pytest.approx(200 * KM2, rel=1e-3)


def test_cloud_and_shadow_in_either_image_are_not_observed(tmp_path):
    after, before = pair(tmp_path, (s.CHAR, A), (s.CLOUD, SKY), (s.SHADOW, SHADE), then=[(s.CLOUD, C)])
    result = map_change("burn", after, tmp_path / "m.tif", before=before)
    mask = read(tmp_path / "m.tif")
    assert all((mask[where] == 255).all() for where in (SKY, SHADE, C))
    assert ((mask == 4) == expected((1, A))).all()
    assert (mask == 255).sum() <= 900 + 900 + 600
    assert "told from its bands" in said(result)


def test_scene_classes_and_cloud_masks_are_preferred(tmp_path):
    classes = 4 + expected((5, SKY))
    after = write(tmp_path / "a.tif", [*scene((s.CHAR, A)), classes], bands=(*s.BANDS, "SCL"))
    before, clouds = write(tmp_path / "b.tif", scene()), write(tmp_path / "c.tif", expected((1, C)), None, "uint8")
    result = map_change("burn", after, tmp_path / "m.tif", before=before, clouds_before=clouds)
    assert (read(tmp_path / "m.tif") == expected((4, A), (255, SKY), (255, C))).all()
    assert "from its scene classification band" in said(result)
    assert "taken from c.tif" in said(result)


def test_misplaced_images_are_lined_up_warned_of_or_refused(tmp_path):
    ground = scene((s.SOIL, A), (s.SOIL, B))
    before, out = write(tmp_path / "b.tif", ground), tmp_path / "m.tif"
    after = write(tmp_path / "a.tif", np.roll(ground, (2, -3), (1, 2)))
    assert "+2.00 rows and -3.00 columns" in said(map_change("vegetation_loss", after, out, before=before))
    assert not (read(out) == 1).any()
    other = write(tmp_path / "o.tif", scene(seed=5))
    assert "as they lie" in said(map_change("vegetation_loss", other, out, before=before))
    far = write(tmp_path / "f.tif", np.roll(scene(), 22, 2))
    with pytest.raises(AftermapError, match="22 cells apart"):
        map_change("vegetation_loss", far, out, before=write(tmp_path / "n.tif", scene()))


def test_landslides_are_bared_slopes(tmp_path):
    after, before = pair(tmp_path, (s.SOIL, A), (s.SOIL, B), (s.CHAR, C))
    out = tmp_path / "m.tif"
    assert "no DEM" in said(map_change("landslides", after, out, before=before))
    assert (read(out) == expected((1, A), (1, B))).all()
    map_change("landslides", after, out, before=before, dem=slopes(tmp_path))
    assert (read(out) == expected((1, B))).all()
    mask = aftermap.load(out).find("landslide")
    assert mask.legend[1] == "landslide candidate"
    assert "Check each" in " ".join(mask.warnings)
    map_change("vegetation_loss", after, out, before=before, settings={"clearing_ndvi_drop": "0.6"})
    assert (read(out) == expected((1, A), (1, B))).all()
    assert aftermap.load(out).find("forest_loss").legend[1] == "vegetation loss"


def test_water_is_told_from_lakes_and_snow(tmp_path):
    after, before = pair(tmp_path, (s.MUDDY, A), (s.WATER, B), (s.SNOW, C), then=[(s.WATER, B)])
    mask = map_water(layer(after), tmp_path / "m.tif", before=layer(before))
    assert (read(mask.path) == expected((1, A), (2, B), (255, C))).all()


def test_map_water_takes_an_optical_image_and_its_cloud_mask(tmp_path):
    after, _ = pair(tmp_path, (s.WATER, A), (s.SHADOW, C))
    clouds = write(tmp_path / "c.tif", expected((1, C)), None, "uint8")
    CliRunner().invoke(app, f"map water {after} --clouds {clouds} -o {tmp_path}/m.tif".split())
    assert (read(tmp_path / "m.tif") == expected((1, A), (255, C))).all()


@pytest.mark.parametrize("change", ["burn", "landslides"])
def test_tiles_leave_no_seam(tmp_path, change):
    cells = ndimage.shift(scene((s.SOIL, B), (s.CLOUD, SKY), (s.SHADOW, SHADE)), (0, 1.4, -0.5), mode="nearest")
    after, before = layer(write(tmp_path / "a.tif", cells)), layer(write(tmp_path / "b.tif", scene()))
    whole, tiled = (
        optical_change.map_change(after, before, change, tmp_path / f"{size}.tif", runner=Runner(size)).read()
        for size in (512, 55)
    )
    np.testing.assert_array_equal(whole, tiled)


def test_pictures_radar_and_lone_images_are_refused(tmp_path):
    after, before = pair(tmp_path)
    picture = write(tmp_path / "p.tif", scene()[:3] * 900, None, "uint8")
    radar = write(tmp_path / "r.tif", -12 * scene()[:2] - 9, ("VV", "VH"))
    for image, earlier, why in ((picture, before, "true-colour"), (after, radar, "radar"), (after, None, "--before")):
        with pytest.raises(AftermapError, match=why):
            map_change("burn", image, tmp_path / "m.tif", before=earlier)
    with pytest.raises(AftermapError, match="true-colour"):
        map_water(layer(picture), tmp_path / "m.tif")
    assert not (tmp_path / "m.tif").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spectrum", "word"), [(s.CHAR, "wildfire"), (s.MUDDY, "flood"), (s.SOIL, "landslides")], ids=["a", "b", "c"]
)
def test_a_folder_of_imagery_and_people_is_assessed_and_asked(tmp_path, spectrum, word):
    pair(tmp_path, (spectrum, B), (s.CLOUD, SKY))
    slopes(tmp_path)
    write(tmp_path / "population.tif", np.full((12, 12), 10), None, cell=100)
    result = aftermap.assess(tmp_path)
    assert figures(result)["people_exposed"] == pytest.approx(60, rel=1e-3)
    assert figures(result)["people_unobserved"] >= 40
    assert any(word in note for note in result.warnings if "No layer says" in note)
    answer = aftermap.ask(f"How many people are affected by the {word}?", tmp_path)
    assert pytest.approx(60, rel=1e-3) in list(figures(answer).values())


@pytest.mark.slow
def test_cems_wildfire_by_grade(data):
    """Against cells counted row by row, each with its area on the ellipsoid."""
    from pyproj import Geod

    folder = data / "cems-wildfire"
    grades, cloud = (read(folder / f"EMSR382_AOI01_01_{name}.tif") for name in ("GRA", "CM"))
    with rasterio.open(folder / "EMSR382_AOI01_01_GRA.tif") as dataset:
        width, height, top = dataset.transform.a, dataset.transform.e, dataset.transform.f
    rows = top + height * np.arange(len(grades))
    rings = (([0, width, width, 0], [y, y, y + height, y + height]) for y in rows)
    km2 = np.array([abs(Geod(ellps="WGS84").polygon_area_perimeter(*ring)[0]) for ring in rings])[:, None] / 1e6
    found = figures(aftermap.run("wildfire", folder))
    by_grade = [row["exposed"] for row in found["area_by_band"]][-3:]
    assert by_grade == pytest.approx([(km2 * (grades == grade)).sum() for grade in (2, 3, 4)], rel=1e-4)
    assert found["unobserved_area_km2"] == pytest.approx((km2 * ((cloud > 0) & (grades == 0))).sum(), rel=1e-4)
