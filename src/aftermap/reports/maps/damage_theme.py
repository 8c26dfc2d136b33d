"""The map of damage grades."""

from collections.abc import Iterator
from dataclasses import replace

from aftermap.layers.table import Features
from aftermap.reports.display import sentence_case
from aftermap.reports.maps import symbols
from aftermap.reports.maps.description import Detail, Map, MapLayer, Markers
from aftermap.reports.maps.symbols import BUILDINGS, GROUND, LIMITS, ROADS, having
from aftermap.reports.maps.themes import sheet_of
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Summary

# Least to worst, ever darker. Both scales have four grades.
_GRADE_COLOURS = ("#b9d3c6", "#f6c945", "#ea6a15", "#7a0c2e")


def damage_map(scene: Scene, summary: Summary) -> Map | None:
    if (graded := scene.damage) is None or "grade" not in graded.rows:
        return None
    layers = (
        *symbols.backdrop(scene),
        *symbols.ground(scene.footprint, by_class=False),
        *symbols.road_network(scene.roads),
        *_by_grade(graded),
        *symbols.limits(scene),
        *symbols.names(scene),
    )
    figures = ("buildings_destroyed", "buildings_damaged", "buildings_graded")
    sheet = sheet_of(scene, summary, "building damage", figures, layers)
    worst = having(graded, "grade", graded.rows["grade"].cat.categories[-1])
    detail = Detail(graded.geometries[worst], None, "buildings destroyed") if worst.any() else None
    return sheet and replace(sheet, groups=(BUILDINGS, GROUND, ROADS, LIMITS), detail=detail)


def _by_grade(graded: Features) -> Iterator[MapLayer]:
    grades = [str(grade) for grade in graded.rows["grade"].cat.categories][-len(_GRADE_COLOURS) :]
    size = 1.8 if len(graded) > 1000 else 3.0
    ungraded = ~having(graded, "grade", *grades)
    chosen = [(ungraded, "Not graded", "#8d7bb8")]
    chosen += [(having(graded, "grade", x), x, colour) for x, colour in zip(grades, _GRADE_COLOURS, strict=False)]
    for rows, name, colour in chosen:
        label = sentence_case(name.replace("-", " "))
        yield Markers(graded.geometries[rows], label, BUILDINGS, colour=colour, shape="s", size=size, true_shapes=True)
