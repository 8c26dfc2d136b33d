import io

import numpy as np
import pytest
from PIL import Image

import aftermap
from aftermap.layers.values import Quantity, Record
from aftermap.reports.maps.preview import picture_of
from tests.builders import write_raster
from tests.village import write_village


@pytest.fixture(scope="module")
def event(tmp_path_factory):
    return aftermap.load(write_village(tmp_path_factory.mktemp("preview")))


def colours(png):
    image = Image.open(io.BytesIO(png))
    assert max(image.size) <= 1000
    assert len(png) <= 300_000
    return {colour: count for count, colour in image.convert("RGB").getcolors(2**24)}


def test_figures_alone_have_no_picture(event):
    assert picture_of(Record(fields={"n": Quantity(value=1)}), event, title="n") is None


def test_four_cells_of_four_values_are_four_equal_patches(event):
    counts = colours(picture_of(event.find("population"), event, title="People"))
    patches = sorted((count for colour, count in counts.items() if np.ptp(colour) > 40), reverse=True)
    assert patches[:4] == pytest.approx([patches[0]] * 4, rel=0.05)
    assert patches[4] < patches[0] / 10


@pytest.mark.parametrize("role", ["zones", "roads", "facilities"])
def test_features_are_drawn_in_colour(event, role):
    counts = colours(picture_of(event.find(role), event, title=role))
    assert sum(count for colour, count in counts.items() if np.ptp(colour) > 100) > 100


def test_noise_keeps_to_the_size_limit(tmp_path):
    write_raster(tmp_path / "population.tif", np.random.default_rng(0).random((150, 150)))
    event = aftermap.load(tmp_path)
    assert len(colours(picture_of(event.find("population"), event, title="Noise"))) > 6
