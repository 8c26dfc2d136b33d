"""Large entries of the cache: decoded as they are used, and sharing geometry."""

import gc
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely

from aftermap.core.errors import AftermapError
from aftermap.layers.table import Features
from aftermap.plans import archives, codec, shedding
from aftermap.plans.comparison import differences
from aftermap.tables.conditions import Condition
from aftermap.tables.totals import Total, keep_rows, total_of

COUNT = 3000
EVEN = [Condition(column="kind", value="Even")]


@pytest.fixture(autouse=True)
def small_counts_as_large(monkeypatch):
    monkeypatch.setattr(archives, "_LARGE_BYTES", 1000)
    monkeypatch.setattr(archives, "_SHARED_FROM", 100)


def houses():
    x = np.arange(COUNT) / 100
    kinds = pd.array(["even", None] * (COUNT // 2), dtype="str")
    return Features(rows=pd.DataFrame({"kind": kinds, "geometry": shapely.box(x, 0, x + 1, 2)}), name="houses")


def save(value, path):
    with path.open("wb") as stream:
        codec.save(value, stream, path=path)
    return path


def test_planning_and_totals_decode_no_geometry(tmp_path, monkeypatch):
    path = save(houses(), tmp_path / "houses")
    gc.collect()
    monkeypatch.setattr(codec, "unflattened", None)
    stored = codec.load(path).noting(warnings=["careful"])
    assert (len(stored), stored.card().geometry, stored.bounds) == (COUNT, "polygon", pytest.approx((0, 0, 30.99, 2)))
    assert total_of(stored, Total("count", None, None, None, 1), EVEN).value == COUNT // 2
    with pytest.raises(TypeError):
        stored.geometries  # noqa: B018


def test_a_stored_value_outlives_its_file_and_can_be_copied(tmp_path):
    stored = codec.load(path := save(houses(), tmp_path / "houses"))
    path.unlink()
    for copy in (pickle.loads(pickle.dumps(stored)), replace(stored, name="other")):
        pd.testing.assert_frame_equal(copy.rows, houses().rows)


def test_a_result_borrows_the_geometry_of_its_input(tmp_path):
    layer = houses()
    lender, result = save(layer, tmp_path / "houses"), save(keep_rows(layer, EVEN), tmp_path / "even")
    assert result.stat().st_size < lender.stat().st_size / 10
    assert codec.load(result).geometries[1] is layer.geometries[2]
    del layer
    gc.collect()
    assert codec.load(result).geometries.tolist() == houses().geometries[::2].tolist()
    save(houses(), lender)
    with pytest.raises(KeyError):
        codec.load(result)


def test_geometry_that_was_written_over_is_not_lent(tmp_path):
    shapes = houses().geometries
    save(shapes, tmp_path / "before")
    shapes[5] = shapely.Point(1, 1)
    path = save(shapes, tmp_path / "after")
    del shapes
    assert codec.load(path)[5] == shapely.Point(1, 1)


def test_damage_found_late_is_an_error_and_removes_the_entry(tmp_path):
    path = save(houses(), tmp_path / "houses")
    gc.collect()
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(AftermapError, match="was damaged"):
        codec.load(path).geometries  # noqa: B018
    assert not path.exists()


def test_points_stay_coordinates(tmp_path):
    layer, points = houses(), np.arange(2.0 * COUNT).reshape(-1, 2)
    even = keep_rows(codec.load(save(layer.at_points(layer.attributes, points), tmp_path / "points")), EVEN)
    assert np.array_equal(even.points, points[::2])
    assert even.rows["geometry"].tolist() == shapely.points(points[::2]).tolist()


def test_heavy_features_give_up_their_geometry_and_get_it_back(tmp_path, monkeypatch):
    monkeypatch.setattr(shedding, "_HEAVY_FEATURES", COUNT)
    stored, fresh = codec.load(save(houses(), tmp_path / "houses")), houses()
    gc.collect()
    before = stored.rows["geometry"][0]
    shedding.shed([stored, fresh])
    gc.collect()
    assert stored.geometries[0] is not before
    pd.testing.assert_frame_equal(stored.rows, fresh.rows)


def test_people_may_differ_by_rounding_and_nothing_else_may():
    def output(people, km2):
        return {"units": {"people": "people", "km2": "km2"}, "rows": [{"people": people, "km2": km2}]}

    assert not list(differences(output(5.0, 5.0), output(5.001, 5.0)))
    assert len(list(differences(output(5.0, 5.0), output(5.1, 5.001)))) == 2
