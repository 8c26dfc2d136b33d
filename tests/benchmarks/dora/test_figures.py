import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
import rasterio
from PIL import Image

from aftermap.benchmarks.dialect import CallError
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.benchmarks.dora.toolset import DoraDialect

GREY, AWKWARD = 100, r"$5 to $\frac{ [x] 避難所"


@pytest.fixture
def draw(tmp_path):
    """Gives the observation and the figure's pixels."""
    dialect = DoraDialect(Space(tmp_path / "out", [tmp_path]))

    def draw(name, **arguments):
        result = dialect.call(f"vis.{name}", arguments)
        if result.get("status"):
            return result, None
        assert list(result) == ["tool", *dialect.signatures[f"vis.{name}"].returns]
        return result, np.asarray(Image.open(result.get("output_path") or result["heatmap_path"]))

    return draw


def saved(path, pixels):
    Image.fromarray(pixels).save(path)
    return str(path)


@pytest.fixture
def image(tmp_path):
    return saved(tmp_path / "post.png", np.full((400, 400, 3), GREY, np.uint8))


@pytest.fixture
def mask(tmp_path):
    return saved(tmp_path / "mask.png", np.array([[1, 0], [7, 3]], np.uint8))


def where(pixels, colour):
    return np.argwhere((pixels == colour).all(axis=2))


def points_file(path, points, **members):
    features = [{"type": "Feature", "properties": {}, "geometry": geometry} for geometry in points]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features, **members}), encoding="utf-8")
    return str(path)


def test_an_overlay_blends_the_published_colours_and_is_named_by_its_arguments(draw, image, mask):
    result, pixels = draw("overlay_mask", mask_path=mask, image_path=image)
    assert (result["classes_present"], result["class_labels"]) == ([1, 3, 7], {})
    # 0.55 * 100 + 0.45 * (255, 215, 0), and the same of (220, 20, 60).
    assert pixels[[0, 0, 399], [0, 399, 399]].tolist() == [[169, 151, 55], [100, 100, 100], [154, 64, 82]]
    digest = hashlib.md5(f'["{image}", "{mask}", 0.45, null]'.encode()).hexdigest()[:8]
    assert Path(result["output_path"]).name == f"overlay_mask_{digest}.png"


def test_a_framed_image_is_kept_pixel_for_pixel_and_the_right_way_up(draw, tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (403, 457, 3), np.uint8)
    result, pixels = draw("add_map_elements", image_path=saved(tmp_path / "noise.png", noise), north_arrow=False)
    assert np.array_equal(pixels[20:423, 20:477], noise)
    assert (result["has_legend"], result["scale_bar"], result["north_arrow"]) == (False, False, False)


def test_markers_lie_on_their_pixels_and_those_without_one_are_only_counted(draw, image):
    markers = [{"y": 100, "x": 300, "label": " Clinic ", "color": [1, 2, 3]}, {"label": "nowhere"}]
    legend = [{"label": AWKWARD, "color": [0, 0, 240]}]
    result, pixels = draw(
        "add_map_elements",
        image_path=image,
        point_markers=markers,
        legend_items=legend,
        legend_alpha=0.5,
        pixel_size_m=2,
    )
    assert (result["point_marker_count"], result["point_marker_labels"], result["scale_bar"]) == (2, ["Clinic"], True)
    assert (pixels[116:125, 316:325] == (1, 2, 3)).all()
    assert len(where(pixels, (120, 120, 240))) > 200


def test_a_damage_map_shows_an_intact_class_in_green(draw, image, mask):
    labels = {"1": "no-damage", "3": "destroyed"}
    result, pixels = draw("damage_map", base_image_path=image, overlay_mask_path=mask, class_labels=labels)
    assert (result["layers"], result["legend_alpha"]) == (["base_image", "overlay_mask"], 0.45)
    red, green, blue = pixels[150, 100].tolist()
    assert green > max(red, blue) + 30
    bare, _ = draw("damage_map", base_image_path=image, overlay_mask_path=None, title="[1]")
    assert [bare[key] for key in ("layers", "legend_alpha", "has_legend", "title")] == [
        ["base_image"],
        None,
        False,
        "[1]",
    ]


def test_a_route_is_drawn_by_row_and_column(draw, image, mask):
    path = [[300, 50], [7], [300, 350]]
    result, pixels = draw("route_map", base_image_path=image, path_pixels=path, overlay_mask_path=mask, title="")
    assert (result["path_point_count"], result["start_point"], result["end_point"]) == (2, [300, 50], [300, 350])
    assert result["legend_items"] == ["class_1", "class_3", "class_7", "intact route", "route start", "route end"]
    assert pixels[320, 220].tolist() == [0, 191, 255]
    empty, _ = draw("route_map", base_image_path=image, path_pixels=[])
    assert (empty["start_point"], empty["point_marker_labels"], empty["has_overlay"]) == (None, [], False)


@pytest.mark.parametrize("kind", ["pie", "bar", "line"])
@pytest.mark.parametrize("values", [{}, {"a": 0}, {AWKWARD: 2.5, "long " * 40: -1}])
def test_charts_take_any_values_and_any_text(draw, kind, values):
    result, pixels = draw(f"{kind}_chart", data=values, title=AWKWARD)
    assert (result["chart_type"], result["statistics"], result["title"]) == (kind, values, AWKWARD)
    assert (pixels[:, [0, -1]] == 255).all() and pixels.min() < 100


def test_bars_and_slices_are_in_proportion(draw):
    _, bars = draw("bar_chart", data={"a": 1, "b": 3})
    lengths = np.bincount(where(bars, (59, 117, 175))[:, 0])
    assert lengths[lengths > 0][[5, -5]] / lengths.max() == pytest.approx([1 / 3, 1], abs=0.01)
    _, pie = draw("pie_chart", data={"a": 1, "b": 3})
    first, second = where(pie, (59, 117, 175)), where(pie, (240, 160, 48))
    assert len(second) / len(first) == pytest.approx(3, rel=0.05)
    # Clockwise from three o'clock: below and to the right.
    assert (first.mean(axis=0) > second.mean(axis=0)).all()


def test_panels_show_every_image_in_order(draw, image, tmp_path):
    radar = saved(tmp_path / "radar.tif", np.repeat([[-25.0, -15.0, -5.0]], 3, axis=0).astype(np.float32).repeat(9, 1))
    _, pair = draw("before_after_panel", pre_image_path=image, post_image_path=radar)
    assert pair[120, [370, 800, 1090, 1380], 0].tolist() == [GREY, 0, 127, 255]
    result, grid = draw("temporal_panel", image_paths=[image] * 3, labels=["May"], columns=0)
    assert result["labels"] == ["May"]
    assert len(where(grid, GREY)) == pytest.approx(3 * 420**2, rel=0.001)
    assert draw("temporal_panel", image_paths=[image] * 2)[0]["labels"] == ["t1", "t2"]


def test_a_report_page_grows_to_hold_its_text(draw, image):
    result, pixels = draw("report_page", map_image_path=image, chart_image_path=None, summary_text="$1 $2\n" * 40)
    assert result["components"] == {"map": True, "chart": False, "summary_text": True, "key_statistics": False}
    assert pixels.shape[0] > 1000 and (pixels[-10:] == 255).all()


def test_a_missing_or_foreign_image_is_an_error(draw, tmp_path):
    with pytest.raises(CallError, match="no such file"):
        draw("report_page", map_image_path=str(tmp_path / "none.png"), chart_image_path=None)
    with pytest.raises(CallError, match="outside"):
        draw("add_map_elements", image_path=str(tmp_path.parent / "other.png"))


def test_a_heatmap_has_the_density_of_the_formula_and_lies_on_its_points(draw, image, tmp_path):
    corners = [[20, 20], [60, 20], [20, 60]]
    square = {"type": "Polygon", "coordinates": [[[50, 50], [70, 50], [70, 70], [50, 70], [50, 50]]]}
    path = points_file(tmp_path / "p.geojson", [{"type": "MultiPoint", "coordinates": corners}, square])
    result, pixels = draw("heatmap", points_path=path, base_image_path=image, bandwidth=0.1)
    assert (result["point_count"], result["stats"]["extent"]) == (4, [20, 20, 60, 60])
    # One of four narrow kernels, whose variance is 0.1² of the samples' 1600 / 3.
    assert result["stats"]["kde_max"] == pytest.approx(1 / 4 / (2 * np.pi * 16 / 3))
    assert (where(pixels, (0, 255, 255)).max(axis=0) < 220).all()


def test_a_heatmap_places_degrees_on_a_projected_image(draw, tmp_path):
    grid = {"crs": "EPSG:32631", "transform": rasterio.Affine(10, 0, 499_000, 0, -10, 2000), "dtype": "uint8"}
    with rasterio.open(tmp_path / "utm.tif", "w", width=200, height=200, count=1, **grid) as raster:
        raster.write(np.full((1, 200, 200), GREY, np.uint8))
    # The zone's middle is 3°E, so these lie in the north-east quarter.
    points = {"type": "MultiPoint", "coordinates": [[3.004, 0.014], [3.006, 0.014], [3.005, 0.016]]}
    path = points_file(tmp_path / "p.geojson", [points])
    rows, columns = where(draw("heatmap", points_path=path, base_image_path=str(raster.name))[1], (0, 255, 255)).T
    assert rows.max() < 300 and columns.min() > 600


def test_a_heatmap_of_one_point_fails_in_the_published_shape(draw, tmp_path):
    path = points_file(tmp_path / "p.geojson", [{"type": "Point", "coordinates": [1, 2]}])
    result, _ = draw("heatmap", points_path=path)
    assert list(result) == ["tool", "status", "note", "inputs"]
    assert "at least two" in result["inputs"]["error"]
