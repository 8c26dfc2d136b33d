import numpy as np
import pytest

import aftermap
from tests.builders import write_raster


@pytest.mark.parametrize(
    ("bands", "reason"),
    [
        (
            ("B02", "B03", "B04", "B08", "B11", "B12"),
            "no optical image from before. Add one with --layer optical@before",
        ),
        (("red", "green", "blue"), "lacks the infrared"),
    ],
)
def test_burnt_ground_on_one_image_is_refused_for_what_it_lacks(tmp_path, bands, reason):
    write_raster(tmp_path / "s2.tif", np.full((len(bands), 4, 4), 2000), dtype="uint16", bands=bands)
    answer = aftermap.ask("How much area burned?", tmp_path)
    assert answer.status == "refused" and reason in answer.text
