"""Footprints of rasters and polygons, by default classes and by thresholds."""

import numpy as np
import pandas as pd
import pytest
from shapely import box

from aftermap.core.errors import InputError
from aftermap.impact.network_building import build_network
from aftermap.tools.hazards import footprint
from tests.builders import features, line
from tests.hazards.scenes import GAP, call, hectares, layer

ROAD = {"road_class": ["primary"] * 2, "bridge": [False] * 2, "tunnel": [False] * 2, "one_way": [0] * 2}


@pytest.mark.parametrize(
    ("role", "unit", "values", "options", "expected"),
    [
        (
            *("burn", "dNBR", [-0.3, 0.09, 0.1, 0.27, 0.43, 0.44, 0.66, GAP], {}),
            {"low": 1, "moderate-low": 2, "moderate-high": 1, "high": 1, "unobserved": 1},
        ),
        ("burn", "dNBR", [0.2, 0.44, 0.7], {"at_least": 0.44}, {"moderate-high": 1, "high": 1}),
        ("burn", "dNBR", [0.2, 0.3, 0.7], {"at_least": 0.3}, {"0.3 to under 0.44 dNBR": 1, "high": 1}),
        ("burn", "dNBR", [0.2, 0.3, 0.7], {"classes": ["Low"]}, {"low": 1}),
        ("shaking", "MMI", [4.99, 5, 6.99, 7, 11], {}, {"MMI 5": 1, "MMI 6": 1, "MMI 7": 1, "MMI 10 or more": 1}),
        ("shaking", "MMI", [3.5, 4.2], {"at_least": "4 MMI"}, {"MMI 4": 1}),
        ("shaking", "%g", [10, 30], {"above": 20}, {"over 20 %g": 1}),
        ("no2", "ug/m3", [25, 26, 50, 121], {}, {"over 25 to 50 ug/m3": 2, "over 120 ug/m3": 1}),
        # 1e-4 mol/m2 is 6.022e15 molec/cm2.
        ("no2", "molec/cm2", [6.0e15, 6.1e15], {"above": "1e-4 mol/m2"}, {"over 6.02214e+15 molec/cm2": 1}),
        ("dem", "m", [-2, 9, 10, 11], {"below": 10}, {"under 10 m": 2}),
        ("dem", "m", [4, 5, 10, 11], {"at_least": 5, "at_most": "0.01 km"}, {"5 to 10 m": 2}),
        ("dem", "m", [1, 5, 7, 11], {"breaks": [10, 5], "class_names": ["low", "lowest"]}, {"low": 1, "lowest": 2}),
        ("slope", "degrees", [44, 46], {"above": "100 %"}, {"over 45 degrees": 1}),
        ("temperature", "K", [300, 310], {"above": "30 °C"}, {"over 303.15 K": 1}),
        ("forest_loss", "year", [0, 2003, 2003, 2010, GAP], {}, {"2003": 2, "2010": 1, "unobserved": 1}),
        ("forest_loss", "year", [2003, 2005, 2010], {"years": [2004, 2010]}, {"2005": 1, "2010": 1}),
        ("built_up", "year", [0, 1975, 1990, 2020, 2030], {}, {"1990": 1, "2020": 1}),
        ("built_up", "year", [0, 1975, 1990, 2020], {"at_most": 1990}, {"1975": 1, "1990": 1}),
        ("built_up", "year", [1975, 2020, 2030], {"years": [2021, 2030]}, {"2030": 1}),
        ("land_cover", None, [40, 111, 112], {"classes": [111]}, {"class 111": 1}),
        ("lava", None, [0, 1, 1], {}, {"affected": 2}),
    ],
)
def test_classes(tmp_path, role, unit, values, options, expected):
    cells = layer(tmp_path, "cells", [values], role=role, unit=unit)
    assert hectares(call(footprint, tmp_path, layer=cells, tile_size=3, **options)) == expected


@pytest.mark.parametrize(
    ("role", "unit", "options", "reason"),
    [
        ("no2", "molec/cm2", {}, "whole height of the air"),
        ("no2", "mol/m2", {"above": "25 µg/m³"}, "whole height of the air"),
        ("no2", "molec/cm2", {"above": 25}, "whole height of the air"),
        ("no2", "mol/m2", {"at_least": 10}, "whole height of the air"),
        ("shaking", "%g", {}, "is not intensity"),
        ("shaking", "%g", {"at_least": "7 MMI"}, "is not intensity"),
        ("dem", "m", {}, "Give a threshold"),
        ("dem", "m", {"above": "30 degrees"}, "different things"),
        ("dem", "m", {"above": 5, "below": 5}, "No value lies between"),
        ("burn", "dNBR", {"years": [2019]}, "does not hold years"),
        ("forest_loss", "year", {"years": [2030]}, "covers 2001 to 2023"),
        ("forest_loss", "year", {"min_canopy_pct": 30}, "needs `tree_cover`"),
        ("lava", None, {}, "not in its legend"),
    ],
)
def test_refusals(tmp_path, role, unit, options, reason):
    cells = layer(tmp_path, "cells", [[2021, 2022, 2023]], role=role, unit=unit)
    with pytest.raises(Exception, match=reason):
        call(footprint, tmp_path, layer=cells, **options)


def test_a_year_alone_takes_the_annual_limits(tmp_path):
    year = layer(tmp_path, "no2", [[9, 15]], role="no2", unit="ug/m3", date="2021")
    assert hectares(call(footprint, tmp_path, layer=year)) == {"over 10 to 20 ug/m3": 1}


def test_a_graded_mask_keeps_its_classes_and_gaps(tmp_path):
    legend = {0: "background", 1: "no-damage", 2: "minor-damage", 4: "destroyed", 9: "not observed"}
    mask = layer(tmp_path, "mask", [[0, 1, 2, 4, 4, 9]], role="damage", legend=legend)
    whole = call(footprint, tmp_path, layer=mask)
    assert hectares(whole) == {"minor-damage": 1, "destroyed": 2, "unobserved": 1}
    assert hectares(call(footprint, tmp_path, layer=whole, classes=["destroyed"])) == {"destroyed": 2, "unobserved": 1}
    with pytest.raises(InputError, match="holds classes"):
        call(footprint, tmp_path, layer=mask, above=1)


def test_polygons_by_class_and_by_amount(tmp_path):
    shapes = [box(0, 0, 300, 100), box(0, 0, 100, 100), box(400, 0, 500, 100)]
    graded = features(shapes[:2], role="drought", **{"class": pd.Categorical(["D1", "D3"])})
    assert hectares(call(footprint, tmp_path, layer=graded)) == {"D1": 2, "D3": 1}
    contours = features(shapes, role="shaking", MMI=[6.2, 8, None])
    assert hectares(call(footprint, tmp_path, layer=contours)) == {"MMI 6": 2, "MMI 8": 1, "unobserved": 1}


def test_canopy_and_patch_size(tmp_path):
    loss = layer(tmp_path, "loss", [[2005, 2005, 0, 2005, 2005, 2005]], role="forest_loss", unit="year")
    cover = layer(tmp_path, "cover", [[30, 80, 80, 80, 29, GAP]], role="tree_cover", unit="%")
    options = {"layer": loss, "tree_cover": cover, "min_canopy_pct": 30}
    assert hectares(call(footprint, tmp_path, **options)) == {"2005": 3, "unobserved": 1}
    assert hectares(call(footprint, tmp_path, **options, min_patch_ha=1)) == {"2005": 2, "unobserved": 1}


def test_cloud_hides_an_index_but_not_a_mapped_burn(tmp_path):
    cloud = features([box(0, -100, 100, 0)], role="not_observed")
    dnbr = layer(tmp_path, "dnbr", [[0.7, 0.7]], role="burn", unit="dNBR")
    assert hectares(call(footprint, tmp_path, layer=dnbr, not_observed=cloud)) == {"high": 1, "unobserved": 1}
    mask = layer(tmp_path, "mask", np.ones((1, 2)), role="burn")
    assert hectares(call(footprint, tmp_path, layer=mask, not_observed=cloud)) == {"affected": 2}


@pytest.mark.parametrize(
    ("role", "options", "closed_m"),
    [
        *[(role, {}, 100) for role in ("landslide", "lava", "tsunami", "hazard")],
        *[(role, {}, 0) for role in ("burn", "drought", "forest_loss")],
        ("slope", {"at_least": 1}, 0),
        ("burn", {"closes_roads": True}, 100),
        ("lava", {"closes_roads": False}, 0),
        # The height of the ground must not be read as a depth of water.
        ("dem", {"above": 0, "hazard": "flood"}, 100),
    ],
)
def test_which_hazards_close_roads(tmp_path, role, options, closed_m):
    cells = layer(tmp_path, "cells", [[0, 0.1 if role == "dem" else 1, 0]], role=role)
    lines = [line((0, -50), (300, -50)), line((0, -50), (0, -20))]
    roads = features(lines, role="roads", grade=[None, "Destroyed"], **ROAD)
    network = build_network(roads, call(footprint, tmp_path, layer=cells, **options))
    assert network.summary()["km_closed"] * 1000 == pytest.approx(closed_m + 30, abs=0.1)
    assert any("closes no road" in note for note in network.assumptions) == (not closed_m)
