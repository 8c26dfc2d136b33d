import numpy as np
import pytest
import shapely

import aftermap
from aftermap.api.mapping import map_water
from aftermap.api.optical_mapping import map_change
from aftermap.core.errors import InputError
from aftermap.perception.traced import trace_mask
from tests.builders import raster, write_features, write_raster

ACROSS = np.abs(np.indices((40, 40))[1] - 19.5)


def radar(path, half_width):
    wet = half_width > ACROSS
    return write_raster(path, [np.where(wet, -22, -8), np.where(wet, -29, -15)], cell=10, bands=("VV", "VH"))


def optical(path, half_width):
    pairs = ((0.05, 0.04), (0.06, 0.07), (0.04, 0.05), (0.02, 0.3), (0.01, 0.2))
    bands = [np.where(half_width > ACROSS, *pair) for pair in pairs]
    return write_raster(path, bands, cell=10, bands=("B2", "B3", "B4", "B8", "B11"))


def says(warnings, text):
    return any(text in warning for warning in warnings)


@pytest.mark.parametrize(("earlier", "later"), [("before", "after"), ("2024-01-05", "2024-02-10")])
def test_a_swapped_pair_is_refused(tmp_path, earlier, later):
    first, second = optical(tmp_path / f"s2_{earlier}.tif", 4), optical(tmp_path / f"s2_{later}.tif", 12)
    with pytest.raises(InputError, match="swapped"):
        map_water(first, tmp_path / "m.tif", before=second)
    with pytest.raises(InputError, match="swapped"):
        map_change("vegetation_loss", first, tmp_path / "m.tif", before=second)
    with pytest.raises(InputError, match="both images"):
        map_water(first, tmp_path / "m.tif", before=first)


@pytest.mark.parametrize("scene", [radar, optical])
def test_an_undated_swapped_pair_is_doubted(tmp_path, scene):
    low, high = scene(tmp_path / "a.tif", 4), scene(tmp_path / "b.tif", 12)
    assert says(map_water(low, tmp_path / "m.tif", before=high)["warnings"], "already shows")
    assert not says(map_water(high, tmp_path / "m.tif", before=low)["warnings"], "already shows")


def test_a_mask_or_a_grey_photograph_does_not_pass_for_radar(tmp_path):
    with pytest.raises(InputError, match="mask of classes"):
        map_water(write_raster(tmp_path / "flood.tif", ACROSS < 9, dtype="uint8"), tmp_path / "m.tif")
    grey = write_raster(tmp_path / "image.tif", 200 + 40 * ACROSS, cell=1, dtype="uint16")
    assert "grey photograph" in map_water(grey, tmp_path / "m.tif")["warnings"][0]
    assert not says(map_water(grey, tmp_path / "m.tif", sensor="radar")["warnings"], "grey photograph")


def test_a_saved_depth_is_still_an_estimate(tmp_path):
    dem, depth = write_raster(tmp_path / "dem.tif", 50 + ACROSS / 5, cell=10), tmp_path / "depth.tif"
    map_water(radar(tmp_path / "s1.tif", 12), tmp_path / "m.tif", dem=dem, depth=depth)
    assert says(aftermap.assess(depth).warnings, "not a measurement")


def test_a_terrace_without_a_neck_carries_the_warning(tmp_path):
    terrace = raster(tmp_path / "b.tif", np.pad(np.ones((8, 40)), 4), cell=1, dtype="uint8")
    assert says(trace_mask(terrace, "buildings").warnings, "too low")


def test_a_refusal_names_only_layers_that_would_help(tmp_path):
    with pytest.raises(InputError, match="cannot show the landslide") as refusal:
        aftermap.assess(optical(tmp_path / "s2.tif", 4), settings={"hazard": "landslide"})
    assert "optical@before" in str(refusal.value)
    assert not any(word in str(refusal.value) for word in ("lava", "tsunami", "roads", "dem"))


def test_polygons_are_scored_against_polygons(tmp_path):
    from aftermap.api import scoring

    mapped = write_features(tmp_path / "map.gpkg", [shapely.box(0, 0, 2000, 100)])
    labels = write_features(tmp_path / "labels.gpkg", [shapely.box(1000, 0, 3000, 100)])
    assert scoring.score([mapped], [labels], scoring.Choices())["pooled"]["iou"] == pytest.approx(1 / 3, abs=0.01)


def test_an_undated_pair_that_grew_greener_is_doubted(tmp_path):
    def scene(name, bare):
        pairs = ((0.08, 0.04), (0.1, 0.07), (0.18, 0.05), (0.22, 0.4), (0.3, 0.2))
        bands = [np.where(bare > ACROSS, *pair) for pair in pairs]
        return write_raster(tmp_path / name, bands, cell=10, bands=("B2", "B3", "B4", "B8", "B11"))

    green, cleared, out = scene("a.tif", 0), scene("b.tif", 8), tmp_path / "m.tif"
    assert says(map_change("vegetation_loss", green, out, before=cleared)["warnings"], "swapped")
    assert not says(map_change("vegetation_loss", cleared, out, before=green)["warnings"], "swapped")
