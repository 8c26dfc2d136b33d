import numpy as np
import pytest
import shapely

from aftermap.core.errors import InputError
from aftermap.grid.tiles import Tile
from aftermap.layers.loading import read_event
from tests.builders import write_features, write_raster
from tests.layers.reading_helpers import read
from tests.village import about

# 2 km2, and 1 km2.
WARDS = [shapely.box(0, 0, 2000, 1000), shapely.box(2000, 0, 3000, 1000)]


@pytest.mark.parametrize(
    ("name", "column", "stated", "people"),
    [
        ("population", "pop_per_km2", {}, [200, 50]),
        ("population_density", "dens_sqkm", {}, [200, 50]),
        ("population_per_km2", "density", {}, [200, 50]),
        ("population", "people_ha", {}, [20_000, 5000]),
        ("population", "POP_SQMI", {}, [200 / 2.589988, 50 / 2.589988]),
        ("a", "V7", {"role": "population", "unit": "people/km²", "columns": {"people": "V7"}}, [200, 50]),
        ("population_density", "pop", {"role": "population", "unit": "people"}, [100, 50]),
        ("population", "residents", {}, [100, 50]),
    ],
)
def test_polygons(tmp_path, name, column, stated, people):
    layer = read(write_features(tmp_path / f"{name}.geojson", WARDS, **{column: [100, 50]}), **stated)
    assert (layer.role, list(layer.rows["people"])) == ("population", about(people))


@pytest.mark.parametrize(
    ("name", "column", "shapes", "cause"),
    [
        ("population", "density", WARDS, "State unit"),
        ("population_density", "population", WARDS, "State unit"),
        ("population", "pop_per_km2", shapely.centroid(WARDS), "only on polygons"),
    ],
)
def test_a_density_is_never_summed(tmp_path, name, column, shapes, cause):
    with pytest.raises(InputError, match=cause):
        read(write_features(tmp_path / f"{name}.geojson", shapes, **{column: [100, 50]}), role="population")


def test_the_density_of_zones_stands_in_for_a_population(tmp_path):
    write_features(tmp_path / "districts.geojson", WARDS, name=["A", "B"], pop_km2=[100, 50])
    assert list(read_event([tmp_path]).find("population").rows["people"]) == about([200, 50])


def test_one_person_on_each_km2_of_a_grid_in_degrees_gives_the_area_of_the_earth(tmp_path):
    path = write_raster(tmp_path / "xyz_pd_2020_1km.tif", np.ones((180, 2)), cell=1, north=90, crs="EPSG:4326")
    layer = read(path, role="population")
    assert 180 * layer.read().sum(dtype=float) == about(510_065_622)
    assert layer.read(Tile(89, 0, 1, 1))[0, 0] == about(12_308.5)


def test_a_cell_size_before_a_year_is_no_unit(tmp_path):
    assert read(write_raster(tmp_path / "population_1km_2020.tif", [[500]], cell=100)).read()[0, 0] == 500
