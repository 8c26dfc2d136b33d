"""A scene's summary (X1), its full report (X4), and two scenes compared (X5)."""

from aftermap.benchmarks.geodisaster.calls import Result
from aftermap.benchmarks.geodisaster.families.xbd_damage.cells import concentration, read_cells
from aftermap.benchmarks.geodisaster.families.xbd_damage.scene import GRADES, SEVERE, UNCLASSIFIED, Scene, area_of
from aftermap.benchmarks.geodisaster.handles import Refusal

AREA_METHOD = "xy_polygon_area_times_gsd_squared"


def summary_of(scene: Scene) -> Result:
    gsd, rows = scene.buildings()
    if (kind := scene.stated("disaster_type")) is None:
        raise Refusal(f"no input card of {scene.id} states its `disaster_type`.")
    counts = {name: sum(row["subtype"] == name for row in rows) for name in (*GRADES, UNCLASSIFIED)}
    classified, damaged, severe = (sum(counts[name] for name in GRADES[first:]) for first in range(3))
    return {
        "scene_id": scene.id,
        "disaster": scene.stated("disaster") or scene.id.rsplit("_", 1)[0],
        "disaster_type": kind,
        "gsd": gsd,
        "damage_distribution": counts,
        "total_buildings": len(rows),
        "classified_buildings": classified,
        "unclassified_buildings": counts[UNCLASSIFIED],
        "damaged_count": damaged,
        "severe_count": severe,
        "damaged_pct": _percent(damaged, classified, 2),
        "severe_pct": _percent(severe, classified, 2),
        "severe_pct_denominator": "classified_buildings",
        "severe_pct_denominator_count": classified,
        "severe_pct_status": "scored" if classified else "no_classified_buildings",
        "severe_footprint_m2": area_of(row for row in rows if row["subtype"] in SEVERE),
        "total_footprint_m2": area_of(rows),
        "area_method": AREA_METHOD,
    }


def report_of(scene: Scene) -> Result:
    summary, pixels = summary_of(scene), scene.mask_histogram()
    spread, counts = concentration(read_cells(scene, "quadrants")), summary["damage_distribution"]
    # Published fault: a class passes if it is present in both, whatever its size or place.
    present = {name: bool(counts[name]) == bool(pixels[code]) for code, name in enumerate(GRADES, 1)}
    return {
        **_only(summary, "disaster", "disaster_type", "gsd"),
        "damage_summary": {
            **_only(summary, "total_buildings", "classified_buildings"),
            "counts": counts,
            **_only(summary, "severe_count", "severe_pct", "damaged_pct"),
        },
        "area_summary": _only(summary, "total_footprint_m2", "severe_footprint_m2", "area_method"),
        "spatial_analysis": {
            # Only here is the empty case spelled with spaces.
            "dispersion_assessment": spread["assessment"].replace("_", " "),
            **_only(spread, "concentration_score", "worst_quadrant", "top_tied_quadrant_ids"),
        },
        "mask_validation": {
            "mask_available": True,
            "encoding": ",".join(f"{code}={name}" for code, name in enumerate(("background", *GRADES))),
            "unclassified_policy": "excluded_from_target_mask",
            "mask_severe_pixels": sum(pixels[3:]),
            "polygon_severe_count": summary["severe_count"],
            "pixel_histogram": {str(code): count for code, count in enumerate(pixels)},
            "pixel_pct_non_background": {
                str(code): _percent(count if code else 0, sum(pixels[1:]), 4) for code, count in enumerate(pixels)
            },
            "class_presence_checks": present,
            "class_presence_consistent": all(present.values()),
        },
    }


def comparison_of(scenes: list[Result]) -> Result:
    by_share = _leaders([scene for scene in scenes if scene["classified_buildings"]], "severe_pct")
    by_area = _leaders(scenes, "severe_footprint_m2")
    share_winner, area_winner = (ids[0] if len(ids) == 1 else None for ids in (by_share, by_area))
    statuses = {0: "not_comparable", 1: "ranked"}
    return {
        "greater_damage_scene": share_winner,
        "higher_severe_pct_scene": share_winner,
        "higher_severe_area_scene": area_winner,
        "top_severe_pct_scene_ids": by_share,
        "top_severe_area_scene_ids": by_area,
        "severe_pct_comparison_status": statuses.get(len(by_share), "tie"),
        "severe_area_comparison_status": statuses.get(len(by_area), "tie"),
    }


def _leaders(scenes: list[Result], key: str) -> list[str]:
    most = max((scene[key] for scene in scenes), default=None)
    return sorted(scene["scene_id"] for scene in scenes if scene[key] == most)


def _percent(part: int, whole: int, decimals: int) -> float:
    return round(100 * part / whole, decimals) if whole else 0.0


def _only(result: Result, *keys: str) -> Result:
    return {key: result[key] for key in keys}
