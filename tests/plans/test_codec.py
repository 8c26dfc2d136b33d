import io

import numpy as np
import pandas as pd
import pytest
import shapely

from aftermap.layers.table import Features
from aftermap.plans import codec


def test_features_come_back_as_they_went():
    rows = pd.DataFrame(
        {
            "code": pd.array(["NA", "0101", None], dtype="str"),
            "grade": pd.Categorical(["b", None, "a"], ["b", "a", "c"], ordered=True),
            "beds": pd.array([1, None, 3], dtype="Int64"),
            "depth": [0.1, np.nan, np.inf],
            "open": [True, False, True],
            "geometry": [shapely.Point(1, 2), None, shapely.box(0, 0, 1, 1)],
        }
    )
    codec.save(Features(rows=rows, units={"depth": "m"}, warnings=("careful",)), stream := io.BytesIO())
    stream.seek(0)
    loaded = codec.load(stream)
    pd.testing.assert_frame_equal(loaded.rows, rows)
    assert (loaded.units, loaded.warnings) == ({"depth": "m"}, ("careful",))


def test_only_our_own_dataclasses_are_built(tmp_path):
    document = np.frombuffer(b'["dataclass", "fractions", "Fraction", {}]', dtype=np.uint8)
    np.savez(tmp_path / "entry.npz", document=document)
    with pytest.raises(ValueError, match="not a stored value"):
        codec.load(tmp_path / "entry.npz")
