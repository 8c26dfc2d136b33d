import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import rasterio
import shapely
from affine import Affine

import aftermap
from aftermap.core.limits import LIMITS, JsonDepth, OverLimitError
from tests.builders import write_features, write_raster

POINT = '{"type": "Point", "coordinates": [7, 50]}'
STEP = {"id": "a", "tool": "flood_extent"}
# Each case may use five CPU-seconds, and all of them 2 GB.
CAPPED = """
import json, resource, sys, time
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
import aftermap
aftermap.load, aftermap.run
for path in sys.argv[2:]:
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 6, resource.getrlimit(resource.RLIMIT_CPU)[1]))
    try:
        aftermap.run(path, sys.argv[1]) if "plan" in path.rsplit("/")[-1] else aftermap.load(path)
    except aftermap.InputError as refusal:
        print(json.dumps([path, str(refusal)]), flush=True)
"""


def vrt(*members, size=2):
    source = '<SimpleSource><SourceFilename relativeToVRT="1">{}</SourceFilename></SimpleSource>'
    band = f'<VRTRasterBand dataType="Byte" band="1">{"".join(map(source.format, members))}</VRTRasterBand>'
    return f'<VRTDataset rasterXSize="{size}" rasterYSize="{size}">{band}</VRTDataset>'


def write_oversized(folder):
    """Each path, and the limit that it is over. All are small on disk."""
    cases = {}

    def text(name, content, over=None):
        (folder / name).write_text(content)
        cases.update({folder / name: over} if over else {})

    def empty_tiff(name, size, over, **layout):
        place = {"crs": "EPSG:3857", "transform": Affine.scale(1, -1), "sparse_ok": True, "compress": "deflate"}
        rasterio.open(
            folder / name, "w", "GTiff", size, size, 1, dtype="float32", bigtiff="yes", **place, **layout
        ).close()
        cases[folder / name] = over

    empty_tiff("wide.tif", 400_000, "pixels", tiled=True, blockxsize=4096, blockysize=4096)
    text(
        "block.vrt",
        vrt("0.tif", size=10**5).replace(
            'dataType="Byte"', 'dataType="CFloat64" blockXSize="16384" blockYSize="16384"'
        ),
        "block_bytes",
    )
    write_raster(folder / "0.tif", [[0, 1], [1, 0]])
    text("wide.vrt", vrt("0.tif", size=2 * 10**9), "pixels")
    text("itself.vrt", vrt("itself.vrt"), "vrt_depth")
    for level in range(1, 8):
        text(f"{level}.vrt", vrt(*[f"{level - 1}.{'vrt' if level > 1 else 'tif'}"] * 30))
    cases[folder / "7.vrt"] = "vrt_sources"
    text("long.geojson", "{", "text_bytes")
    os.truncate(folder / "long.geojson", 2**36)
    text("lines.csv", "lon,lat" + "\n" * 50_000_002, "features")
    text("deep.geojson", '{"type": "Feature", "properties": ' + "[" * 10**6, "nesting")
    text(
        "nested.geojson", '{"type": "GeometryCollection", "geometries": [' * 12 + POINT + "]}" * 12, "collection_depth"
    )
    text("deep.toml", "name = " + "[" * 10**5, "nesting")
    text("dotted.toml", "a." * 10**5 + "a = 1", "nesting")
    text("deep_plan.json", '{"steps": ' + "[" * 10**5, "nesting")
    text("long_plan.json", json.dumps({"steps": [STEP] * 100_000, "answer": {"a": "$a"}}), "plan_steps")
    for level in range(20):
        text(f"chain{level}.json", json.dumps({"steps": [{"include": f"chain{level + 1}"}]}))
        text(f"fan{level}.json", json.dumps({"steps": [{"include": f"fan{level + 1}"}] * 20 * (level < 10)}))
    text("chain_plan.json", json.dumps({"steps": [{"include": "chain0"}]}), "include_depth")
    text("fan_plan.json", json.dumps({"steps": [{"include": "fan0"}]}), "plan_steps")
    with zipfile.ZipFile(folder / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("flood.geojson", b" " * 70_000_000)
    with zipfile.ZipFile(folder / "many.zip", "w") as archive:
        for number in range(20_001):
            archive.writestr(f"{number}.geojson", "")
    with zipfile.ZipFile(folder / "vast.kmz", "w") as archive:
        archive.writestr("doc.kml", "<kml/>")
        archive.filelist[0].file_size = 2**40
    folder.joinpath(*["deep"] * 50).mkdir(parents=True)
    others = {
        "bomb.zip": "archive_ratio",
        "many.zip": "archive_members",
        "vast.kmz": "archive_bytes",
        "deep": "folder_depth",
    }
    return cases | {folder / name: over for name, over in others.items()}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_oversized_inputs_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    cases = write_oversized(tmp_path)
    settings = {"AFTERMAP_WORKFLOWS": str(tmp_path), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", CAPPED, tmp_path / "0.tif", *cases]
    child = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert child.returncode == 0, child.stdout + child.stderr
    refusals = dict(map(json.loads, child.stdout.splitlines()))
    for path, over in cases.items():
        assert refusals[str(path)].startswith(str(tmp_path))
        assert f"AFTERMAP_LIMITS={over}=" in refusals[str(path)]


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson", "fgb"])
@pytest.mark.parametrize(("name", "amount"), [("features", 3), ("vertices", 195), ("shape_vertices", 65)])
def test_a_limit_admits_its_own_number_and_no_more(tmp_path, monkeypatch, suffix, name, amount):
    circles = [shapely.Point(300 * n, 0).buffer(100, quad_segs=16) for n in range(3)]
    path = write_features(tmp_path / f"flood.{suffix}", circles, to_crs=4326, name=list("abc"))
    monkeypatch.setenv("AFTERMAP_LIMITS", f"{name}={amount - 1}")
    with pytest.raises(OverLimitError, match=f"flood.{suffix}: has {amount} "):
        aftermap.load(path)
    monkeypatch.setenv("AFTERMAP_LIMITS", f"pixels=1e12, {name}={amount}")
    assert len(aftermap.load(path).find("flood")) == 3


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_vertices_are_bounded_before_shapes_are_read(tmp_path, monkeypatch, suffix):
    path = write_features(tmp_path / f"flood.{suffix}", [shapely.Point(0, 0).buffer(100, quad_segs=500)], name=["a"])
    monkeypatch.setenv("AFTERMAP_LIMITS", "vertices=500")
    with pytest.raises(OverLimitError, match="has at least"):
        aftermap.load(path)


@pytest.mark.parametrize("size", [1, 2, 3, 1000])
def test_brackets_in_text_are_not_nesting(monkeypatch, size):
    text = json.dumps([{"a\\": '[[[["[[[\\', "b": ["]]]]]]", [1]]}]).encode()

    def scan(most):
        monkeypatch.setenv("AFTERMAP_LIMITS", f"nesting={most}")
        depth = JsonDepth("x")
        for start in range(0, len(text), size):
            depth.feed(text[start : start + size])

    scan(4)
    with pytest.raises(OverLimitError):
        scan(3)


def test_a_plan_that_holds_itself_is_refused():
    plan = {"steps": [], "answer": {}}
    plan["steps"] += [plan, plan]
    with pytest.raises(OverLimitError, match="levels of nesting"):
        aftermap.run(plan)


@pytest.mark.parametrize(
    ("stated", "message"), [("pixel=5", "pixels"), ("files=many", "files=NUMBER"), ("files=1", "2 files")]
)
def test_limits_are_stated_by_name(village, monkeypatch, stated, message):
    monkeypatch.setenv("AFTERMAP_LIMITS", stated)
    with pytest.raises(aftermap.InputError, match=message):
        aftermap.load(village)


def test_the_manual_gives_every_limit():
    manual = (Path(__file__).parents[2] / "docs" / "limits.md").read_text(encoding="utf-8")
    assert [name for name, each in LIMITS.items() if f"| `{name}` | {each.default:,} |" not in manual] == []
