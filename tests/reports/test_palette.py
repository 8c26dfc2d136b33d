"""Classes stay apart for colour-blind readers and grey printers."""

from itertools import combinations, pairwise

import numpy as np
import pytest

from aftermap.reports.maps import palette
from aftermap.reports.maps.page import LAND

# On linear RGB: Machado, Oliveira and Fernandes (2009), at full severity.
VISIONS = {
    "usual": np.eye(3),
    "protanopia": [[0.152286, 1.052583, -0.204868], [0.114503, 0.786281, 0.099216], [-0.003882, -0.048116, 1.051998]],
    "deuteranopia": [[0.367322, 0.860646, -0.227968], [0.280085, 0.672501, 0.047413], [-0.011820, 0.042940, 0.968881]],
    "tritanopia": [[1.255528, -0.076749, -0.178779], [-0.078411, 0.930809, 0.147602], [0.004733, 0.691367, 0.303900]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
RAMPS = {
    "water": (LAND, *palette.WATER_RAMP, palette.PERMANENT_WATER),
    "other": palette.OTHER_RAMP,
    "zones": (palette.NONE_IN_ZONE, *palette.ZONE_RAMP),
    "grades": palette.GRADES,
}
SETS = RAMPS | {
    "graded or not": (*palette.GRADES, palette.UNGRADED),
    "states": (LAND, palette.NOT_EXPOSED, palette.UNKNOWN, palette.EXPOSED),
    "change": (LAND, *palette.CHANGE.values()),
    "access": (LAND, *palette.ACCESS.values()),
    "route": (palette.ROUTE, palette.CLOSED_ROAD, palette.blend(palette.WATER_RAMP, 0.15)),
}


def lab(colour, vision="usual"):
    rgb = np.array(list(bytes.fromhex(colour[1:]))) / 255
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = TO_XYZ @ np.clip(VISIONS[vision] @ linear, 0, 1) / TO_XYZ.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def test_the_arithmetic_finds_red_and_green_alike():
    assert lab("#ff0000") == pytest.approx([53.24, 80.09, 67.20], abs=0.05)
    apart = {x: np.linalg.norm(lab("#d04020", x) - lab("#608a10", x)) for x in ("usual", "deuteranopia")}
    assert apart["deuteranopia"] < 12 < 70 < apart["usual"]


@pytest.mark.parametrize("name", SETS)
def test_classes_differ_in_every_kind_of_vision_and_in_grey(name):
    for first, second in combinations(SETS[name], 2):
        assert abs(lab(first)[0] - lab(second)[0]) >= 8, (first, second)
        for vision in VISIONS:
            assert np.linalg.norm(lab(first, vision) - lab(second, vision)) >= 12, (first, second, vision)


@pytest.mark.parametrize("name", RAMPS)
def test_worse_is_darker(name):
    for vision in VISIONS:
        assert all(lab(less, vision)[0] > lab(worse, vision)[0] for less, worse in pairwise(RAMPS[name]))
