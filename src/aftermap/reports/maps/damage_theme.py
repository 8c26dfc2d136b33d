"""The map of damage grades."""

from collections.abc import Iterator
from dataclasses import replace

from aftermap.layers.reading.grades import FROM_MODEL
from aftermap.layers.table import Features
from aftermap.reports.display import dated, sentence_case
from aftermap.reports.maps import palette, symbols
from aftermap.reports.maps.description import Detail, Map, MapLayer, Markers
from aftermap.reports.maps.symbols import BUILDINGS, GROUND, LIMITS, ROADS, having
from aftermap.reports.maps.themes import sheet_of
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Summary


def damage_map(scene: Scene, summary: Summary) -> Map | None:
    if (graded := scene.damage) is None or "grade" not in graded.header:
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
    estimated = _estimated(graded)
    subject = "building damage, estimated by a model" if estimated else "building damage"
    if (sheet := sheet_of(scene, summary, subject, figures, layers)) is None:
        return None
    notes = (f"{dated(graded.date)}.", *sheet.notes[1:], "Light damage cannot be seen from above.")
    if estimated:
        notes = (f"{estimated:,} of {len(graded):,} grades are a model's estimates, not observations.", *notes)
    worst = having(graded, "grade", graded.column("grade").cat.categories[-1])
    detail = Detail(graded.shapes[worst], None, "buildings destroyed") if worst.any() else None
    return replace(sheet, groups=(_heading(graded), GROUND, ROADS, LIMITS), detail=detail, notes=notes)


def _estimated(graded: Features) -> int:
    """How many grades `map damage` estimated. A shapefile cuts the column's name short."""
    columns = [name for name in graded.header if "grade_sour" in str(name).lower()]
    return max((int(having(graded, name, FROM_MODEL).sum()) for name in columns), default=0)


def _heading(graded: Features) -> str:
    return f"{BUILDINGS} (model estimates)" if _estimated(graded) else BUILDINGS


def _by_grade(graded: Features) -> Iterator[MapLayer]:
    grades = [str(grade) for grade in graded.header["grade"].cat.categories][-len(palette.GRADES) :]
    size = 1.8 if len(graded) > 1000 else 3.0
    group = _heading(graded)
    ungraded = ~having(graded, "grade", *grades)
    chosen = [(ungraded, "Not graded", palette.UNGRADED)]
    chosen += [(having(graded, "grade", x), x, colour) for x, colour in zip(grades, palette.GRADES, strict=False)]
    for rows, name, colour in chosen:
        label = sentence_case(name.replace("-", " "))
        # An outline would muddy a small marker, but keeps the palest from vanishing on pale ground.
        edge = palette.DARK if len(graded) <= 1000 or colour == palette.GRADES[0] else None
        shapes = graded.shapes[rows]
        yield Markers(shapes, label, group, colour=colour, edge=edge, shape="s", size=size, true_shapes=True)
