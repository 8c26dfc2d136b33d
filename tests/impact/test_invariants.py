"""Figures must not depend on zones, tiles, processes or the CRS of the inputs."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import shapely
from pytest import approx
from scipy import ndimage

import aftermap
from aftermap.grid.tiles import Runner
from aftermap.layers.values import Quantity
from aftermap.plans.cache import Cache
from aftermap.plans.executor import Executor
from aftermap.tools.native import native_toolset
from aftermap.workflows.loader import load_plan
from tests.acceptance.scenes import assess, by_zone, values
from tests.builders import write_features, write_raster

SPLIT = ["affected_area_km2", "unobserved_area_km2", "road_km_exposed", "road_km_unobserved"] + [
    f"{noun}_{state}" for noun in ("people", "buildings") for state in ("exposed", "unexposed", "unobserved")
]


def random_event(folder, seed, *, to_crs=None, people_as="grid"):
    """A depth grid of 50 m cells with gaps under 100 m cells of people that reach past it; and its true figures."""
    rng = np.random.default_rng(seed)
    depth = np.maximum(ndimage.gaussian_filter(rng.normal(size=(20, 20)), 1.5) * 10, 0).astype("float32")
    depth[rng.random(depth.shape) < 0.05] = np.nan
    people = rng.integers(0, 90, (12, 12))
    spots = rng.uniform([0, -1200], [1200, 0], (60, 2))
    cells = [shapely.box(100 * x, -100 * y - 100, 100 * x + 100, -100 * y) for y, x in np.ndindex(12, 12)]
    roads = shapely.linestrings(rng.uniform([0, -1200], [1200, 0], (6, 3, 2)))
    layers = {
        "flood_depth": write_raster(folder / "depth.tif", depth, cell=50),
        "population": write_raster(folder / "people.tif", people)
        if people_as == "grid"
        else write_features(folder / "people.gpkg", cells, population=people.ravel(), to_crs=to_crs),
        "buildings": write_features(
            folder / "b.gpkg", shapely.buffer(shapely.points(spots), 8, quad_segs=1), to_crs=to_crs
        ),
        "roads": write_features(folder / "r.gpkg", roads, highway=["primary"] * 6, to_crs=to_crs),
    }
    quarters = np.kron(people[:10, :10], np.full((2, 2), 0.25))
    wet, dry = depth > 0.1, depth <= 0.1
    truth = {
        "affected_area_km2": wet.sum() * 0.0025,
        "people_exposed": quarters[wet].sum(),
        "people_unexposed": quarters[dry].sum(),
        "people_unobserved": people.sum() - quarters[wet | dry].sum(),
        "patch_count": ndimage.label(wet)[1],
    }
    return layers, truth


def random_zones(path, seed, *, to_crs=None):
    """Large ones that overlap and leave gaps, one of them twice, and some far smaller than a cell."""
    rng = np.random.default_rng(seed)
    centres = shapely.points(rng.uniform([0, -1000], [1000, 0], (10, 2)))
    shapes = list(shapely.buffer(centres, np.r_[rng.uniform(150, 450, 5), rng.uniform(2, 30, 5)], quad_segs=2))
    return write_features(path, [*shapes, shapes[0]], name=[f"z{n}" for n in range(11)], to_crs=to_crs)


@pytest.mark.parametrize("people_as", ["grid", "polygons"])
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2))])
def test_zones_conserve_every_figure(tmp_path, seed, people_as):
    layers, truth = random_event(tmp_path, seed, people_as=people_as)
    whole, split = values(assess(**layers)), assess(**layers, zones=random_zones(tmp_path / "z.gpkg", seed))
    assert {name: whole[name] for name in truth} == approx(truth, rel=1e-4)
    for name in SPLIT:
        rows = by_zone(split, name)
        assert min(rows.values()) >= 0
        assert sum(rows.values()) == approx(values(split)[name], rel=1e-6), name
        # Zones that reach past the raster add their own unobserved ground.
        if name != "unobserved_area_km2":
            assert values(split)[name] == approx(whole[name], rel=1e-5), name


def test_a_zone_smaller_than_a_cell_gets_its_share_from_the_zone_around_it(tmp_path):
    shapes = [shapely.box(0, -100, 100, 0), shapely.box(10, -20, 20, -10)]
    result = assess(
        flood=write_raster(tmp_path / "f.tif", [[1, 1]], dtype="uint8"),
        population=write_raster(tmp_path / "p.tif", [[1000, 50]]),
        zones=write_features(tmp_path / "z.gpkg", shapes, name=["large", "small"]),
    )
    expected = {"large": 990, "small": 10, "outside any zone": 50, "without a location": 0}
    assert by_zone(result, "people_exposed") == approx(expected, rel=1e-4)


def figures_with(runner, layers, folder):
    run = Executor(aftermap.load(layers=layers), native_toolset(), Cache(folder), {}, runner).run(load_plan("flood"))
    figures = {name: value.value for name, value in run.answer.items() if isinstance(value, Quantity)}
    return figures | dict(enumerate(run.values["people"].fields["rows"].rows["people"]))


@pytest.mark.parametrize("seed", [10, 11])
@pytest.mark.slow
def test_tile_size_changes_nothing(tmp_path, seed):
    layers = random_event(tmp_path, seed)[0] | {"zones": random_zones(tmp_path / "z.gpkg", seed)}
    expected = figures_with(Runner(), layers, tmp_path / "whole")
    for size in (3, 7):
        assert figures_with(Runner(size), layers, tmp_path / str(size)) == approx(expected, rel=1e-5, abs=1e-3)


@pytest.mark.slow
def test_a_process_pool_changes_nothing(tmp_path):
    layers, runner = random_event(tmp_path, 12)[0], Runner(8)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pooled = figures_with(replace(runner, executor=pool), layers, tmp_path / "pool")
    assert pooled == approx(figures_with(runner, layers, tmp_path / "alone"))


@pytest.mark.slow
def test_the_crs_of_the_inputs_changes_nothing(tmp_path):
    found = []
    for crs in (None, 4326, 3857, 32632):
        (folder := tmp_path / str(crs)).mkdir()
        layers, _ = random_event(folder, 20, to_crs=crs, people_as="polygons")
        result = assess(**layers, zones=random_zones(folder / "z.gpkg", 20, to_crs=crs))
        found.append(values(result) | by_zone(result, "people_exposed"))
    for other in found[1:]:
        assert other == approx(found[0], rel=1e-3, abs=1e-2)
