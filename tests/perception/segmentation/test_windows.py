import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, special

from aftermap.core.errors import InputError
from aftermap.grid.tiles import Runner
from aftermap.perception.segmentation.networks import load_network
from aftermap.perception.segmentation.windows import axes, segment_array, segment_tile
from tests.perception.segmentation.models import card, write_model

PADDINGS = st.sampled_from(["reflect", "zeros", "none", "reflect_square"])


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def sloped(window):
    """Its answer depends on where in the window a cell lies, so any misplaced window shows."""
    rows, cols = np.indices(window.shape[1:], dtype=np.float32)
    return np.stack([window[0], np.sin(rows + 2 * cols), np.full_like(rows, window.mean())])


def three(**changes):
    return card(scaling={}, role=None, legend=dict(enumerate("abc")), **changes)


def test_windows_agree_with_the_whole_image_only_if_they_overlap(tmp_path):
    kernel, image = noise(2, 1, 5, 5), noise(1, 96, 128)
    whole = np.argmax([ndimage.correlate(image[0], each[0], mode="constant") for each in kernel], axis=0)
    network = load_network(write_model(tmp_path, kernel), card())
    assert (segment_array(card(scaling={}), network, image) == whole).all()
    assert (segment_array(card(scaling={}, overlap=0), network, image) != whole).sum() > 100


@given(st.integers(1, 50), st.integers(1, 50), st.integers(0, 12), st.integers(9, 40), PADDINGS)
def test_tiles_change_no_cell(height, width, overlap, tile_size, padding):
    spec, image = three(window=16, overlap=overlap, padding=padding), noise(1, height, width)
    image[0, : height // 3, : width // 2] = np.nan
    whole = segment_array(spec, sloped, image)
    assert ((whole == 255) == np.isnan(image[0])).all()

    def part(array, tile):
        return array[..., tile.row : tile.row + tile.height, tile.col : tile.col + tile.width]

    for tile in Runner(tile_size).tiles(whole.shape):
        assert (segment_tile(spec, sloped, lambda at: part(image, at), whole.shape, tile) == part(whole, tile)).all()


@pytest.mark.parametrize(
    ("shape", "side", "origins"),
    [((512, 512), 524, (0, 6)), ((1024, 1024), 1036, (0, 518)), ((672, 896), 1036, (0, 518))],
)
def test_square_padding_gives_the_sizes_of_dora(shape, side, origins):
    for axis in axes(card(window=518, overlap=0, padding="reflect_square"), shape):
        assert (axis.padded, axis.origins) == (side, origins)


@pytest.mark.parametrize("averaging", ["logits", "probabilities"])
@pytest.mark.parametrize(
    ("padding", "padded", "mode"),
    [("none", (11, 37), "constant"), ("zeros", (16, 37), "constant"), ("reflect_square", (48, 48), "reflect")],
)
def test_equal_blending_is_the_plain_mean_of_windows(averaging, padding, padded, mode):
    image = noise(1, 11, 37)
    grown = np.pad(image, ((0, 0), (0, padded[0] - 11), (0, padded[1] - 37)), mode=mode)
    sums, height = np.zeros((3, *padded)), min(16, padded[0])
    for top in {min(at, padded[0] - height) for at in range(0, 48, 8)}:
        for left in {min(at, padded[1] - 16) for at in range(0, 48, 8)}:
            scores = sloped(grown[:, top : top + height, left : left + 16])
            sums[:, top : top + height, left : left + 16] += (
                scores if averaging == "logits" else special.softmax(scores, 0)
            )
    spec = three(window=16, overlap=8, padding=padding, averaging=averaging, blending="equal")
    assert (segment_array(spec, sloped, image) == sums.argmax(axis=0)[:11, :37]).all()


def test_one_channel_stands_for_two_classes_and_a_coarse_answer_is_enlarged():
    image = np.where(np.arange(32) < 12, 1, -1) * np.ones((1, 32, 32))
    for spec, network in [
        (card(scaling={}), lambda x: x),
        (card(scaling={}, output="probabilities"), special.expit),
        (card(scaling={}), lambda x: x[:, ::4, ::4]),
    ]:
        assert (segment_array(spec, network, image) == (image[0] > 0)).all()


@pytest.mark.parametrize(
    ("network", "message"),
    [(sloped, "gives 3 classes"), (lambda x: x * np.nan, "not numbers"), (lambda x: x[:, 4:-4, 4:-4], "same ground")],
)
def test_a_network_that_belies_its_card_is_refused(network, message):
    with pytest.raises(InputError, match=message):
        segment_array(card(), network, noise(1, 32, 32))
