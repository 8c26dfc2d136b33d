"""The stored quadrant and grid tables: their rows (X2), their order, and concentration (X3)."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

from aftermap.benchmarks.geodisaster.calls import Result
from aftermap.benchmarks.geodisaster.families.xbd_damage.scene import Row, Scene
from aftermap.benchmarks.geodisaster.handles import Refusal

TIE_BREAK = "ascending_cell_id"
_CLASSES = ("no_damage", "minor_damage", "major_damage", "destroyed", "unclassified")
_KEPT = (
    *("cell_id", "row", "col", "building_count", "classified_building_count", "severe_count", "severe_pct"),
    *("severe_area_m2", "total_area_m2", "severity_score", "dominant_damage", *_CLASSES),
)


def read_cells(scene: Scene, part: str) -> list[Row]:
    rows = scene.table(part)[1]
    if not rows or not all(isinstance(row.get("cell_id"), str) for row in rows):
        raise Refusal(f"{scene.required(part).path} must hold cells that each have a `cell_id`.")
    return [{key: row[key] for key in _KEPT if key in row} for row in rows]


def histogram_of(cell: Row) -> dict[str, int]:
    return {name: int(cell.get(name) or 0) for name in _CLASSES}


def severity_of(cell: Row) -> Fraction | None:
    """Exact, because the stored score is rounded and would make ties that are none."""
    intact, minor, major, destroyed, _ = histogram_of(cell).values()
    classified = cell.get("classified_building_count")
    classified = intact + minor + major + destroyed if classified is None else int(classified)
    return Fraction(minor + 2 * major + 3 * destroyed, 3 * classified) if classified > 0 else None


def measure(field: str) -> Callable[[Row], Any]:
    return severity_of if field == "severity_score" else lambda cell: cell.get(field) or 0


def in_order(cells: list[Row], field: str) -> list[Row]:
    """Worst first, without the cells that have no score."""
    value = measure(field)
    return sorted((x for x in cells if value(x) is not None), key=lambda cell: (-value(cell), cell["cell_id"]))


def unscored_ids(cells: list[Row], field: str) -> list[str]:
    return sorted(cell["cell_id"] for cell in cells if measure(field)(cell) is None)


def ranking_status(ordered: list[Row]) -> str:
    return "ranked" if ordered else "no_classified_buildings"


def concentration(cells: list[Row]) -> Result:
    counts = {cell["cell_id"]: int(cell.get("severe_count") or 0) for cell in cells}
    total, most = sum(counts.values()), max(counts.values(), default=0)
    score = round(most / total, 4) if total else None
    tied = sorted(name for name, count in counts.items() if total and count == most)
    return {
        "total_severe": total,
        "max_severe_in_cell": most,
        "concentration_score": score,
        "assessment": _assessment(score),
        "concentration_status": "scored" if total else "no_severe_damage",
        "top_tied_quadrant_ids": tied,
        "worst_quadrant": tied[0] if tied else None,
        "tie_break_policy": TIE_BREAK,
        "tie_break_applied": len(tied) > 1,
        "per_quadrant_severe": counts,
        "grid_used": "quadrant_2x2",
    }


def _assessment(score: float | None) -> str:
    if score is None:
        return "no_severe_damage"
    if score >= 0.70:
        return "highly concentrated"
    return "moderately concentrated" if score >= 0.45 else "spatially dispersed"
