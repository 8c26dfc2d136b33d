"""The scene for each question, and its answer, worked out from how the scene is drawn."""

from math import hypot

from tests.coverage import scenes


def _column(name, values):
    return [{name: value} for value in values]


# The clearing is a fifth of the scene, so a mean over the scene moves by a fifth of the change in it.
_IN_CLEARING = {"deforestation": True, "loss_ha": 20, "ndvi_drop": 0.6, "nbr_drop": 0.6, "vh_change": -6 / 5}
_OVER_FOREST = {"ndvi_drop": 0.6 / 5, "nbr_drop": 0.6 / 5, "vh_change": -6 / 5}
_FOREST = {
    "forest_loss_detection": _IN_CLEARING,
    "area_estimation": _IN_CLEARING,
    "change_window_estimation": _OVER_FOREST | {"cleared": True, "start": "2019-06-01", "end": "2019-09-01"},
    "baseline_canopy_assessment": {"canopy_pct": 80, "dense": True, "open": False, "sparse": False},
    "multi_year_loss_attribution": {"year": "2019", "loss_ha": 20},
    "cross_modal_concordance": _OVER_FOREST | {"concordant": True, "discordant": False},
    "severity_proxy_numeric": _OVER_FOREST | {"severe": False, "moderate": True, "mild": False},
}
_BURN = dict.fromkeys(("deforestation", "harvest", "water", "agriculture", "no_change"), False) | {"burn": True}

# 20, 16 and 25 ha differ by 4/18, 5/22.5 and 9/20.5 of their means.
_THREE_MAPS = {
    "area_ha": 20,
    "difference_pct": 100 * 4 / 18,
    "score": 100 - 100 * 4 / 18,
    "areas_km2": [0.2, 0.16, 0.25],
    "ious": [16 / 20, 20 / 25, 16 / 25],
}
_HAZARDS = {
    "wildfire": _THREE_MAPS | {"class": "moderate", "share_pct": 60, "agree": False, "roads_within": 2},
    "deforestation": _THREE_MAPS
    | {"class": "severe", "share_pct": 75, "agree": True, "nearest": "Near Road", "distance_m": 300},
    "urban_expansion": _THREE_MAPS | {"class": "stable", "share_pct": 70, "agree": True, "people": 20 * 5},
    "drought": {"z_score": -2.5, "target": 0.35, "usual": 0.6, "spread": 0.1, "class": "driest", "share_pct": 60}
    | {"agree": True, "median_iou": 2 / 5, "ious": [5 / 6, 2 / 6, 2 / 5], "schools": 2, "area_ha": 60},
    "air_pollution": {"peak": 4e-4, "p95": 2e-4, "class": "low", "share_pct": 70, "people": 30 * 5, "area_ha": 30}
    | {"agree": False, "agreement": 2 / 3, "a_z": (10.4 - 6) / 2, "b_z": (40 - 20) / 10, "c_z": (0.3 - 0.2) / 0.2},
}
_HAZARD_SCENES = (scenes.wildfire, scenes.logging, scenes.growth, scenes.drought, scenes.smog)

_DAMAGE = {
    "by_grade": _column("count", [4, 1, 2, 2, 1]),
    "buildings": 10,
    "graded": 9,
    "damaged": 5,
    "severe": 4,
    "damaged_pct": 100 * 5 / 9,
    "severe_pct": 100 * 4 / 9,
    "area_m2": 9 * 100 + 900,
    "severe_m2": 3 * 100 + 900,
    "mask_severe_m2": 3 * 100 + 900,
    "major_m2": 100 + 900,
    "destroyed_m2": 2 * 100,
    "worst_by_area": "south-east",
    "its_severe_m2": 900,
    "its_severe": 1,
    "by_quadrant": _column("severe", [3, 0, 0, 1]),
    "worst_by_count": "north-west",
    "worst_quadrant": "north-west",
    "concentration_pct": 75,
    "highly_concentrated": True,
    "dispersed": False,
    "a_worse_by_share": False,
    "a_worse_by_area": True,
    "share_lead": 100 * (4 / 9 - 2 / 3),
    "area_lead": 1200 - 200,
    "grades_in_labels": list(scenes.XBD_GRADES),
    "grades_in_mask": list(scenes.XBD_GRADES),
}
_WORST_CELL = {"cell": "R1C1", "severity": (3 + 3 + 2) / 9, "graded": [3], "eligible_cells": 6}

# A car keeps its 30 km/h in 0.1 m of water.
_ROUTES = {
    "shelter": "Hill School",
    "km": 2,
    "minutes": 4,
    "km_in_water": 0.4,
    "closed_km": 0.1,
    "fastest_km": 2,
    "safest_km": 3,
    "balanced_km": 3,
    "extra_km": 1,
    "extra_minutes": 2,
    "water_avoided_km": 0.4,
    "fastest_line": [{"name": "Hill School", "km": 2}],
    "safest_line": [{"name": "Hill School", "km": 3}],
    "balanced_line": [{"name": "Hill School", "km": 3}],
    "closed_roads": [{"cause": "water", "length_km": 0.1}],
}

# A cell is 1e-4 km2. At 45 degrees north, a degree is 78,847 m of longitude and 111,132 m of latitude.
_WATER = {
    "water_km2": 448e-4,
    "water_pct": 100 * 448 / 4096,
    "patches": 3,
    "largest_km2": 256e-4,
    "largest": [
        {
            "area_km2": 256e-4,
            "perimeter_km": 0.64,
            "centroid_longitude": 10 + 80 / 78_847,
            "east": 10 + 160 / 78_847,
            "centroid_latitude": 45 - 80 / 111_132,
        }
    ],
    "grid": _column("wet_pct", [100, 0, 0, 0, 0, 0, 0, 0, 0, 25, 0, 0, 0, 0, 0, 50]),
    "wettest_cells": ["R1C1", "R4C4", "R3C2"],
    "concentration_pct": 100 * 256 / 448,
    "localised": True,
    "known_km2": 64e-4,
    "known_pct": 100 * 64 / 448,
    "flood_km2": 384e-4,
}

# On the last day, 8 rows of 3 cells are flooded. Sphere gives 15 L a day, and FEMA 0.2 cubic yards a square foot.
_TOWN = {
    "t1": {
        "flooded_km2": 0.24,
        "destroyed": 2,
        "severe_pct": 60,
        "debris_m3": (100 + 400) * 0.2 * 0.9144**3 / 0.3048**2,
    },
    "t2": {"hospitals": ["General"], "closest_to_water": "Southern", "its_distance_m": hypot(650 - 300, 950 - 800)},
    "t3": {
        "repair_km": 0.25,
        "reconnected": 30,
        "placed": 120,
        "unplaced": 30,
        "by_shelter": [{"name": "Gym", "placed": 100}, {"name": "Hall", "placed": 20}],
        "water_l": 240 * 15 * 7,
        "shortfall_l": 240 * 15 * 7 - 20_000,
    },
    "t4": {
        "peak_date": "2024-05-03",
        "peak_km2": 0.48,
        "recovery_pct": 50,
        "always_km2": 0.16,
        "people_by_date": [2 * 80, 5 * 80 + 32, 4 * 80, 3 * 80],
        "people_newly_exposed": 80,
    },
    "t5": {
        "affected_area_km2": 0.24,
        "people_exposed": 240,
        "road_km_closed": 0.25,
        "places_cut_off": 1,
        "buildings_severe": 3,
        "water_per_day_l": 240 * 15,
        "first_zone": "West",
    },
}

KNOWN = {
    **{f"deforestation/{name}": (scenes.clearing, known) for name, known in _FOREST.items()},
    "deforestation/false_positive_rejection": (scenes.scorched, _BURN),
    **{
        f"multi_hazard/{name}/{letter}": (draw, known)
        for (name, known), draw in zip(_HAZARDS.items(), _HAZARD_SCENES, strict=True)
        for letter in "ABCD"
    },
    **{f"xbd_damage/XBD-Q{number}": (scenes.storm, _DAMAGE) for number in "124578"},
    "xbd_damage/XBD-Q3": (scenes.storm, _WORST_CELL),
    **{
        f"routing/{name}": (scenes.crossing, _ROUTES)
        for name in ("nearest_shelter", "fastest_safest", "visual_overlay")
    },
    **{f"sen1_flood/{letter}": (scenes.radar_chip, _WATER) for letter in "ABCDE"},
    **{name: (scenes.town, known) for name, known in _TOWN.items()},
}
