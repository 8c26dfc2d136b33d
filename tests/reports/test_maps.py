import io
from itertools import combinations

import matplotlib
import numpy as np
import pytest
import shapely
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from PIL import Image, ImageColor

from aftermap.grid.frames import Frame
from aftermap.impact.flood import flood_footprint
from aftermap.reports.maps.description import Backdrop, Detail, Fill, Map, Markers, Names
from aftermap.reports.maps.layout import lay_out
from aftermap.reports.maps.render import compose, render
from aftermap.reports.maps.themes import access_map, exposure_map
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Summary
from aftermap.spatial.bands import Bands
from tests.builders import features, line, raster

RED, GREEN = "#ff0000", "#00ff00"
SUMMARY = Summary(event="Valley", hazard="flood", figures={})


def placed(*shapes):
    return features(shapes).geometries


def dots(image, colour):
    """Rows and columns of the dots of one colour."""
    return np.nonzero((np.asarray(image) == ImageColor.getrgb(colour)).all(axis=2))


def lettering(description):
    page, _ = compose(description, dpi=72)
    FigureCanvasAgg(page.figure).draw()
    return [artist for artist in page.figure.artists if isinstance(artist, Text)]


def words(description):
    return [text.get_text() for text in lettering(description)]


def test_north_is_up_holes_stay_open_and_no_global_state_changes():
    before = dict(matplotlib.rcParams.copy().find_all("^(?!backend)"))
    ring = placed(shapely.box(0, 1000, 1000, 2000) - shapely.box(250, 1250, 750, 1750))
    square = placed(shapely.box(1000, 0, 2000, 1000))
    layers = (Fill(ring, colour=RED), Fill(square, colour=GREEN))
    picture = render(Map(title="", focus=np.r_[ring, square], layers=layers), dpi=100)
    (red_rows, red_cols), (green_rows, green_cols) = dots(picture.image, RED), dots(picture.image, GREEN)
    assert red_rows.mean() < green_rows.mean()
    assert red_cols.mean() < green_cols.mean()
    assert len(red_rows) / len(green_rows) == pytest.approx(0.75, abs=0.02)
    assert dict(matplotlib.rcParams.copy().find_all("^(?!backend)")) == before


def test_a_square_across_the_antimeridian_is_drawn_as_one_square():
    halves = np.array([shapely.box(179.9, -0.1, 180, 0.1), shapely.box(-180, -0.1, -179.9, 0.1)])
    rows, cols = dots(render(Map(title="", focus=halves, layers=(Fill(halves, colour=RED),)), dpi=72).image, RED)
    assert np.ptp(cols) == pytest.approx(np.ptp(rows), rel=0.02)
    assert len(rows) > 0.95 * np.ptp(rows) * np.ptp(cols) > 100_000


@pytest.mark.filterwarnings("ignore:Dataset has no geotransform")
def test_an_image_keeps_its_rows_downwards_and_has_no_north(tmp_path):
    image = raster(tmp_path / "image.tif", np.repeat([[0] * 100, [9] * 100], 50, axis=0), crs=None)
    top, bottom = np.array([shapely.box(40, 10, 60, 20)]), np.array([shapely.box(40, 80, 60, 90)])
    layers = (Backdrop(image, "image"), Fill(top, colour=RED), Fill(bottom, colour=GREEN))
    description = Map(title="", frame=Frame(True), focus=np.array([shapely.box(0, 0, 100, 100)]), layers=layers)
    picture = render(description, dpi=72).image
    (red_rows, cols), (green_rows, _) = dots(picture, RED), dots(picture, GREEN)
    assert red_rows.max() < green_rows.min()
    dark, bright = (np.asarray(picture)[int(rows.mean()), cols.min() - 20, 0] for rows in (red_rows, green_rows))
    assert dark < 120 < 240 < bright
    assert "N" not in words(description)
    assert "20 pixels" in words(description)


def test_the_scale_bar_is_true():
    square = placed(shapely.box(0, 0, 5000, 5000))
    description = Map(title="", focus=square, layers=(Fill(square, colour=RED),))
    page, _ = compose(description, dpi=100)
    halves = [x for x in page.figure.artists if hasattr(x, "get_height") and x.get_height() == 0.05]
    _, cols = dots(render(description, dpi=100).image, RED)
    assert "1 km" in words(description)
    assert sum(half.get_width() for half in halves) * 100 == pytest.approx(np.ptp(cols) / 5, rel=0.02)


def test_names_do_not_collide_and_the_first_is_kept():
    points = placed(*shapely.points(np.random.default_rng(0).normal(2500, 300, (80, 2))))
    names = Names(geometries=points, texts=[f"${number}$ Town" for number in range(80)])
    description = Map(title="", focus=placed(shapely.box(0, 0, 5000, 5000)), layers=(names,))
    written = [text for text in lettering(description) if text.get_text().endswith("Town")]
    assert written[0].get_text() == "$0$ Town"
    assert not written[0].get_parse_math()
    assert len(written) > 10
    assert not any(a.get_window_extent().overlaps(b.get_window_extent()) for a, b in combinations(written, 2))


def test_a_thin_valley_gets_an_inset_on_its_worst_part_that_hides_none_of_it():
    valley = placed(line((0, 0), (2000, 15_000), (18_000, 20_000)).buffer(800))
    houses = placed(*[shapely.Point(1000, 7500)] * 50, shapely.Point(18_000, 20_000))
    layout = lay_out(Map(title="", focus=valley, detail=Detail(houses)), 0, 0, 8.5)
    (inset,) = layout.details
    assert layout.main.box.holds(inset.box)
    assert not inset.outline.intersects(layout.main.place(valley)[0])
    assert inset.shows(inset.place_points(shapely.get_coordinates(houses))).sum() == 50


def test_thinning_a_large_layer_loses_no_lone_feature():
    x, y = np.r_[np.random.default_rng(0).uniform(0, 0.1, (30_000, 2)), [[0.9, 0.5]]].T
    specks, focus = shapely.box(x, y, x + 1e-5, y + 1e-5), np.array([shapely.box(0, 0, 1, 1)])
    for layer in (Fill(specks, colour=RED), Markers(specks, colour=RED, true_shapes=True)):
        pixels = np.asarray(render(Map(title="", focus=focus, layers=(layer,)), dpi=100).image).astype(int)
        assert (pixels[:, 500:, 0] - pixels[:, 500:, 1] > 100).any()


def test_a_palette_keeps_pale_colours_apart():
    left, right = placed(shapely.box(0, 0, 500, 500)), placed(shapely.box(500, 0, 1000, 500))
    layers = (Fill(left, colour="#fbfbfb"), Fill(right, colour="#f8f8f8"))
    picture = render(Map(title="", focus=np.r_[left, right], layers=layers), dpi=72)
    reduced = Image.open(io.BytesIO(picture.png(palette=True))).convert("RGB")
    assert all(len(dots(reduced, colour)[0]) > 50_000 for colour in ("#fbfbfb", "#f8f8f8"))


def test_legends_list_only_what_is_on_the_map(tmp_path):
    depth = raster(tmp_path / "depth.tif", [[0, 0.5], [0, np.nan]])
    scene = Scene(
        footprint=flood_footprint(depth=depth, bands=Bands((0.1, 1), "m")),
        dem=raster(tmp_path / "dem.tif", [[9, 1], [9, np.nan]]),
        facilities=features([shapely.Point(150, -50), None], kind=["hospital", "school"], state=["affected"] * 2),
        access=features([shapely.Point(50, -50)], people=[12.0], access=["cut_off"]),
        route=features([line((0, -20), (90, -20))]),
    )
    exposure, access = set(words(exposure_map(scene, SUMMARY))), set(words(access_map(scene, SUMMARY)))
    assert {"Flooded, 0.1 to 1 m", "Not observed", "Hospital", "Exposed", "N"} <= exposure
    assert not {"Flooded, over 1 m", "School", "Cut off"} & exposure
    assert {"Cut off", "Route", "Flooded"} <= access
    assert "Still connected" not in access


def test_a_dry_scene_with_empty_layers_is_still_drawn(tmp_path):
    dry = flood_footprint(depth=raster(tmp_path / "depth.tif", [[0, 0]]), bands=Bands((0.1,), "m"))
    names = ("zones", "places", "shelters", "roads", "buildings", "facilities", "access", "closed_roads")
    scene = Scene(footprint=dry, **dict.fromkeys(names, features([])))
    for theme in (exposure_map, access_map):
        assert "Not flooded" in words(theme(scene, SUMMARY))
        assert theme(Scene(), SUMMARY) is None


def test_a_backdrop_that_cannot_be_read_is_a_warning(tmp_path):
    dem = raster(tmp_path / "dem.tif", [[1, 2], [3, 4]])
    (tmp_path / "dem.tif").write_bytes(b"")
    description = Map(title="", focus=placed(shapely.box(0, -200, 200, 0)), layers=(Backdrop(dem, "hillshade"),))
    (warning,) = render(description, dpi=50).warnings
    assert "no backdrop: dem" in warning
