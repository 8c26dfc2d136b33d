import hashlib
import json
import math
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from PIL import Image
from pyproj import Geod

from aftermap.benchmarks.dora.tools import raster_files
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.benchmarks.dora.toolset import DoraDialect

UTM = {"crs": "EPSG:32636", "transform": Affine(10, 0, 500_000, 0, -10, 4_000_000)}
MASK = np.array([[1, 0, 2, 2], [1, 0, 0, 1], [1, 0, 1, 0], [0, 0, 0, 0]], dtype=np.uint8)
DEPTH = np.array([[0.9, 2, -9], [np.nan, 4, 5.1]], dtype=np.float32)
RAMP = np.tile(np.arange(4, dtype=np.float32) * 10, (3, 1))


class Desk:
    def __init__(self, root):
        self.inputs = root / "in"
        self.inputs.mkdir()
        self.dora = DoraDialect(Space(root / "out", [self.inputs]))

    def __call__(self, name, **arguments):
        result = self.dora.call(name, arguments)
        if "status" not in result and "note" not in result:
            assert set(result) <= {"tool", *self.dora.signatures[name].returns}
        return result

    def png(self, cells, name="mask.png"):
        Image.fromarray(cells).save(self.inputs / name)
        return str(self.inputs / name)

    def tif(self, cells, name="dem.tif", **profile):
        bands = cells.reshape(-1, *cells.shape[-2:])
        size = dict(zip(("count", "height", "width"), bands.shape, strict=True))
        with rasterio.open(self.inputs / name, "w", "GTiff", dtype=cells.dtype, **size, **UTM | profile) as raster:
            raster.write(bands)
        return str(self.inputs / name)

    def layer(self, shapes, **members):
        features = [
            {"type": "Feature", "properties": {"name": f"f{i}" if i else None}, "geometry": shape.__geo_interface__}
            for i, shape in enumerate(shapes)
        ]
        path = self.inputs / "zones.geojson"
        path.write_text(json.dumps({"type": "FeatureCollection", "features": features, **members}), encoding="utf-8")
        return str(path)


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def cells(path):
    with rasterio.open(path) as raster:
        return raster.read().squeeze().tolist()


def profile(path):
    with rasterio.open(path) as raster:
        return raster.profile


def document(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def h6(text):
    return hashlib.md5(text.encode()).hexdigest()[:6]


def pick(result, keys):
    return [result[key] for key in keys.split()]


def test_pixels_are_counted_over_all_channels(desk):
    assert desk("ras.area", mask_path=desk.png(MASK), pixel_size_m=0.5)["area_m2"] == 7 * 0.25
    coloured = desk.png(np.dstack([MASK] * 3), "rgb.png")
    assert desk("ras.area", mask_path=coloured, pixel_size_m=2, classes=[2, 2, 300])["area_m2"] == 6 * 4
    counted = desk("ras.count_pixels", mask_path=desk.tif(MASK.astype(float)), classes=[1, 3, 1])
    assert pick(counted, "counts total classes") == [{"1": 5, "3": 0}, 5, [1, 3, 1]]


def test_statistics_leave_out_gaps(desk):
    path = desk.tif(DEPTH, nodata=-9)
    found = pick(desk("ras.stats", image_path=path), "nodata min max mean std valid_pixels")
    assert found == pytest.approx([-9, 0.9, 5.1, 3, math.sqrt(2.705), 4])
    assert pick(desk("ras.stats", image_path=path, ignore_nodata=False), "min valid_pixels") == [-9, 5]


@pytest.mark.parametrize("kept_bytes", [0, 2**20])
def test_samples_are_truncated(desk, monkeypatch, kept_bytes):
    monkeypatch.setattr(raster_files, "_KEPT_BYTES", kept_bytes)
    path = desk.tif(np.array([DEPTH, -2 * DEPTH]), nodata=-9)
    assert desk("ras.sample_point", image_path=path, row=0, col=0)["pixel_values"] == {"1": 0, "2": -1}
    assert "error" in desk("ras.sample_point", image_path=path, row=1, col=0)
    outside = desk("ras.sample_point", image_path=path, row=-1, col=0)
    assert "error" not in outside and outside["inputs"]["image_bounds"] == "0-2, 0-3"
    results = desk("ras.sample_points", image_path=path, points=[{"row": 0, "col": 2}, {"row": 2, "col": 0}])["results"]
    assert [pick(each, "pixel_values is_inside") for each in results] == [[{"1": -9, "2": 18}, True], [None, False]]


def test_threshold(desk):
    path = desk.tif(DEPTH, nodata=-9)
    assert Path(desk("ras.threshold", image_path=path, threshold=10)["mask_path"]).name == "dem_thr_ge_10.0_6ea923.tif"
    assert desk("ras.threshold", image_path=path, threshold=0.9, op="==")["selected_pixels"] == 1
    made = desk("ras.threshold", image_path=path, threshold=4, op="<", true_value=1, false_value=7)["mask_path"]
    assert cells(made) == [[1, 1, 7], [7, 7, 7]]
    assert pick(profile(made), "nodata crs transform") == [7, *UTM.values()]


def test_difference(desk):
    a, b = desk.tif(DEPTH, "a.tif", nodata=-9), desk.tif(np.full((2, 3), 2, dtype=np.uint8), "b.tif")
    result = desk("ras.diff", image_a_path=a, image_b_path=b)
    assert pick(result, "min max mean valid_pixels") == pytest.approx([-1.1, 3.1, 1, 4])
    assert cells(result["output_path"])[0][1:] == [0, -9999]
    assert Path(result["output_path"]).name == f"a_minus_b_{h6('a_minus_b')}.tif"
    assert "crs differs" in desk("ras.diff", image_a_path=a, image_b_path=desk.tif(DEPTH, crs="EPSG:32635"))["error"]


def test_later_masks_win(desk):
    masks = [desk.png(MASK, "a.png"), desk.png(np.eye(4, dtype=np.uint8), "b.png")]
    result = desk("mask.compose_multiclass", mask_paths=masks, class_values=[11, 40])
    assert cells(result["mask_path"])[0] == [40, 0, 11, 11]
    assert result["classes"] == {"0": "background", "11": "water", "40": "class_40"}
    assert Path(result["mask_path"]).name == f"compose_multiclass_a_b_11_40_{h6('compose_multiclass_a_b_11_40')}.tif"


def test_windows_clips_and_stacks(desk):
    path = desk.tif(RAMP)
    windows = desk("ras.grid_windows", image_path=path, n=2)
    assert pick(windows, "windows base_tile_px") == [[[0, 1, 0, 2], [0, 1, 2, 4], [1, 3, 0, 2], [1, 3, 2, 4]], [1, 2]]
    clip = desk("ras.clip", image_path=path, x1=9, x2=1, y1=2, y2=4)
    assert pick(clip, "window clamped crs") == [{"x1": 1, "x2": 3, "y1": 2, "y2": 4}, True, "EPSG:32636"]
    assert clip["transform"] == [10, 0, 500_020, 0, -10, 3_999_990, 0, 0, 1]
    assert Path(clip["output_path"]).name == f"clip_dem_{h6(f'{path}|1|2|9|4')}.tif"
    assert cells(clip["output_path"]) == [[20, 30], [20, 30]]
    pair = desk.tif(np.ones((2, 3, 4), dtype=np.uint8), "pair.tif", nodata=1)
    stack = desk("ras.concat", image_path_list=[pair, path], dim="Channels")
    assert [pick(each, "out_start_band out_end_band") for each in stack["band_map"]] == [[1, 2], [3, 3]]
    assert cells(stack["output_path"])[2] == RAMP.tolist()
    assert pick(profile(stack["output_path"]), "dtype nodata") == ["float32", None]


def test_slope_and_shading(desk):
    path = desk.tif(RAMP, nodata=-9999)
    assert desk("ras.slope", dem_path=path)["stats"] == pytest.approx({"min": 45, "max": 45, "mean": 45})
    assert cells(desk("ras.slope", dem_path=path, units="percent", out_path="s.tif")["slope_path"])[0][0] == 100
    heights = np.random.default_rng(0).uniform(0, 30, (5, 6)).astype(np.float32)
    down, across = np.gradient(2 * heights, 10)
    steep, facing, sun = np.arctan(np.hypot(across, down)), np.arctan2(-across, down), math.radians(30)
    lit = math.sin(sun) * np.cos(steep) + math.cos(sun) * np.sin(steep) * np.cos(math.radians(450 - 300) - facing)
    shaded = desk("ras.hillshade", dem_path=desk.tif(heights), azimuth=300, altitude=30, z_factor=2)
    assert cells(shaded["hillshade_path"]) == (255 * lit).clip(0, 255).astype(int).tolist()


@pytest.mark.parametrize(
    ("statistic", "expected"),
    [("MEAN", 5), ("sum", 40), ("min", 0), ("max", 9), ("std", math.sqrt(260 / 9 - 1600 / 81))],
)
def test_focal_statistics_count_gaps_as_zero(desk, statistic, expected):
    path = desk.tif(np.array([[5, 1, 2], [3, 4, 6], [7, 8, 9]], dtype=np.int16), nodata=5)
    result = desk("ras.focal_stats", raster_path=path, statistic=statistic, window_size=2)
    assert Path(result["output_path"]).name == f"dem_focal_{statistic.lower()}_3.tif"
    made = cells(result["output_path"])
    assert [made[0][0], made[1][1]] == pytest.approx([5, expected], rel=1e-5)


def test_new_grids(desk):
    path = desk.tif(MASK, nodata=9)
    finer = desk("ras.resample", raster_path=path, target_pixel_size_m=4.9, resampling="nearest")
    assert pick(finer, "src_pixel_size_m dst_pixel_size_m shape") == [10, 4.9, [8, 8]]
    assert cells(finer["output_path"]) == MASK.repeat(2, 0).repeat(2, 1).tolist()
    assert profile(finer["output_path"])["transform"].a == 5
    warped = desk("ras.reproject", raster_path=path, dst_crs="EPSG:32736", resampling="nearest")["output_path"]
    assert cells(warped) == MASK.tolist()
    assert [profile(warped)["transform"].f, profile(warped)["nodata"]] == pytest.approx([14_000_000, 9])
    turned = desk("ras.reproject", raster_path=desk.tif(np.ones((20, 20), "u1"), nodata=9), dst_crs="EPSG:32634")
    assert set(np.ravel(cells(turned["output_path"]))) == {1, 9}


def test_regions_in_pixels(desk):
    result = desk("ras.vectorize", mask_path=desk.png(MASK), classes=[1, 2], pixel_size_m=0.33)
    assert pick(result, "count total_pixels total_area_m2") == pytest.approx([4, 7, 0.22 + 0.11 + 0.33 + 0.11])
    signature = "4|id|class|pixel_count|area_m2|pixel_size_m|geometry"
    assert Path(result["vector_path"]).name == f"mask_class_1_2_{h6(signature)}.geojson"
    written = document(result["vector_path"])
    assert "crs" not in written
    assert [pick(f["properties"], "id class pixel_count") for f in written["features"]][:3] == [
        [1, 2, 2],
        [2, 1, 1],
        [3, 1, 3],
    ]
    assert shapely.geometry.shape(written["features"][0]["geometry"]).equals(shapely.box(2, 0, 4, 1))
    assert desk("vec.connected_components", vector_path=result["vector_path"])["count"] == 4
    assert pick(desk("vec.connected_components", vector_path=desk.png(MASK)), "count mode") == [3, "raster"]
    assert desk("ras.vectorize", mask_path=desk.png(MASK), classes=[0])["total_area_m2"] == 0
    nothing = desk("ras.vectorize", mask_path=desk.tif(MASK), classes=[5])
    assert pick(nothing, "count total_area_m2") == [0, None] and document(nothing["vector_path"])["features"] == []


def test_regions_on_the_map(desk):
    result = desk("ras.vectorize", mask_path=desk.tif(MASK), classes=[2], pixel_size_m=1)
    written = document(result["vector_path"])
    assert result["total_area_m2"] == 200 and written["crs"]["properties"]["name"].endswith("32636")
    assert shapely.geometry.shape(written["features"][0]["geometry"]).bounds == (500_020, 3_999_990, 500_040, 4_000_000)
    path = desk.tif(MASK, crs="EPSG:4326", transform=Affine(0.001, 0, 33, 0, -0.001, 40))
    ground = Geod(ellps="WGS84").geometry_area_perimeter(shapely.box(33.002, 39.999, 33.004, 40))[0]
    assert desk("ras.vectorize", mask_path=path, classes=[2])["total_area_m2"] == pytest.approx(
        ground * 0.9996**2, 1e-5
    )


def test_statistics_under_features(desk):
    path = desk.tif(np.arange(16, dtype=np.float32).reshape(4, 4), nodata=5, crs=None, transform=None)
    shapes = [shapely.box(0, 0, 2, 2), shapely.box(1, 0, 3, 1), shapely.box(3.1, 3.1, 3.2, 3.2)]
    zones = desk.layer([*shapes, shapely.Point(0.5, 2.9), shapely.Point(-0.5, 0), shapely.Point(1, 1)])
    result = desk("vec.raster_stats", vector_path=zones, raster_path=path)
    rows = [pick(row, "feature_idx name pixel_count max") for row in result["feature_stats"]]
    assert rows == [[0, None, 3, 4], [1, "f1", 2, 2], [3, "f3", 1, 8]]
    assert pick(result["feature_stats"][2], "geometry_type pixel_row pixel_col") == ["Point", 2, 0]
    assert pick(result, "mean min max") == [(0 + 1 + 2 + 4 + 8) / 5, 0, 8] and "std" not in result
    written = document(result["output_vector_path"])["features"]
    assert [pick(each["properties"], "name mean pixel_row") for each in written][1:] == [
        ["f1", 1.5, None],
        ["f3", 8, 2],
    ]
    touched = desk("vec.raster_stats", vector_path=zones, raster_path=path, all_touched=True, return_features=False)
    assert touched["max"] == 15 and "feature_stats" not in touched
    none = desk("vec.raster_stats", vector_path=zones, raster_path=path, min_pixels=9, stats=["std"])
    assert pick(none, "feature_count std") == [0, None]
    assert desk("vec.raster_stats", vector_path=desk.layer([]), raster_path=path)["count"] == 0


def test_a_map_layer_is_moved_to_the_rasters_crs(desk):
    crs = {"type": "name", "properties": {"name": "EPSG:32736"}}
    zones = desk.layer([shapely.box(500_010, 13_999_980, 500_030, 14_000_000)], crs=crs)
    row = desk("vec.raster_stats", vector_path=zones, raster_path=desk.tif(RAMP))["feature_stats"][0]
    assert pick(row, "mean sampled_area_m2") == [15, 400]


def test_evidence_of_a_mask(desk):
    found = {"tool": "seg.flood", "mask_path": desk.png(MASK), "classes": {"1": "water"}}
    empty, lost = desk.png(MASK * 0, "empty.png"), str(desk.inputs / "lost.png")
    steps = [{"obs": found}, {"call": "x", "obs": {"deep": [{"output_mask_path": lost}, {"mask_path": empty}]}}]
    result = desk("report.extract_evidence", trajectory=steps, pixel_size_m=2)
    (item,) = result["evidence_items"]
    assert pick(item, "nonzero_area_m2 connected_components dominant_region") == [28, 3, "northwest"]
    assert item["bbox"] == {"row_min": 0, "row_max": 2, "col_min": 0, "col_max": 3}
    assert item["centroid"] == pytest.approx({"row": 6 / 7, "col": 10 / 7})
    assert item["class_statistics"] == {
        "1": {"pixel_count": 5, "label": "water", "area_m2": 20},
        "2": {"pixel_count": 2, "label": "2", "area_m2": 8},
    }
    assert list(result["tool_rollup"]["seg.flood"].values()) == [1, 7, 28, ["northwest"]]
    assert [list(each.values()) for each in result["errors"]] == [
        ["1", "deep[0].output_mask_path", lost, "file_not_found"]
    ]
    assert pick(result, "timeline peak_timestamp trend") == [None] * 3
    chosen = desk("report.extract_evidence", trajectory=steps, target_classes=[2, 0], include_empty_masks=True)
    keys = "source_tool target_classes nonzero_pixel_count dominant_region"
    assert [pick(each, keys) for each in chosen["evidence_items"]] == [
        ["seg.flood", [2], 2, "northeast"],
        ["x", [2], 0, None],
    ]


@pytest.mark.parametrize(
    ("counts", "peak", "trend"),
    [
        ([2], "t9", "single_timestamp"),
        ([2, 2], "t9", "expanding_or_non_decreasing"),
        ([3, 1], "t9", "shrinking_or_non_increasing"),
        ([1, 3, 2], "t10", "expand_then_recede"),
        ([2, 1, 3], "t11", "mixed"),
    ],
)
def test_evidence_over_time(desk, counts, peak, trend):
    masks = {f"t{time}": desk.png(np.ones((1, n), dtype=np.uint8), f"{time}.png") for time, n in enumerate(counts, 9)}
    records = [
        {"item": {"image_path": f"a_{time}_b.tif"}, "last_obs": {"mask_path": masks[time]}} for time in sorted(masks)
    ]
    for trajectory in ([{"obs": {"mask_paths": masks}}], records):
        result = desk("report.extract_evidence", trajectory=trajectory)
        assert [each["nonzero_pixel_count"] for each in result["timeline"]] == counts
        assert pick(result, "peak_timestamp trend") == [peak, trend]


@pytest.mark.parametrize(
    ("name", "key", "arguments", "cause"),
    [
        ("ras.resample", "raster_path", {"target_pixel_size_m": 1e-6}, "larger pixels"),
        ("ras.resample", "raster_path", {"target_pixel_size_m": 5e-324}, "larger pixels"),
        ("ras.resample", "raster_path", {"target_pixel_size_m": 0}, "above 0"),
        ("ras.focal_stats", "raster_path", {"window_size": 10**9}, "from 1 to 4095"),
        ("ras.grid_windows", "image_path", {"n": 5}, "from 1 to 4"),
        ("ras.clip", "image_path", {"x1": 4, "x2": 9, "y1": 0, "y2": 2}, "holds none"),
        ("ras.stats", "image_path", {"band": 0}, "no band 0"),
        ("ras.threshold", "image_path", {"threshold": 1, "true_value": 256}, "0 to 255"),
        ("ras.reproject", "raster_path", {"dst_crs": "in/frame.prj"}, "must be a code"),
        ("ras.slope", "dem_path", {"out_path": "../in/dem.tif"}, "written only under"),
    ],
)
def test_bad_arguments_are_explained(desk, name, key, arguments, cause):
    assert cause in desk(name, **{key: desk.tif(MASK)}, **arguments)["error"]


def test_a_missing_or_broken_mask_is_not_zero_damage(desk):
    cut = Path(desk.png(np.random.default_rng(0).integers(0, 3, (99, 99), dtype=np.uint8)))
    cut.write_bytes(cut.read_bytes()[:999])
    for path in (str(cut), str(desk.inputs / "lost.png")):
        assert path in desk("ras.count_pixels", mask_path=path, classes=[1])["error"]
        assert path in desk("ras.vectorize", mask_path=path, classes=[1])["error"]
        assert path in desk("vec.connected_components", vector_path=path)["error"]


def test_a_file_that_was_read_is_judged_again_when_it_changes(desk, tmp_path):
    path = Path(desk.png(MASK))
    assert desk("ras.count_pixels", mask_path=str(path), classes=[2])["total"] == 2
    path.unlink()
    assert "no such file" in desk("ras.count_pixels", mask_path=str(path), classes=[2])["error"]
    Image.fromarray(MASK).save(tmp_path / "elsewhere.png")
    path.symlink_to(tmp_path / "elsewhere.png")
    assert "Refused" in desk("ras.count_pixels", mask_path=str(path), classes=[2])["error"]
