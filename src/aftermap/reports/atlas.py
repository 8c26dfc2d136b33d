"""Every map and chart of a run, each rendered once for all the formats that show it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from aftermap.layers.values import Value
from aftermap.plans.workspace import Imprint
from aftermap.reports.drawing import Drawing
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Credit, Summary

if TYPE_CHECKING:
    from aftermap.reports.figures.plots import Chart
    from aftermap.reports.maps.description import Map
    from aftermap.reports.maps.picture import Picture

_SUBJECTS = {
    "extent": "A map of the extent",
    "damage": "A map of the damage",
    "route": "A map of the route",
    "access": "A map of access by road",
    "change": "A map of the change",
    "zones": "A map of zone totals",
    "ranking": "A chart of the ranking",
    "series": "A chart over time",
}
_DPI = 170
# For all pictures together. Embedding them in a page adds a third.
_BUDGET_BYTES = 2_150_000


@dataclass(frozen=True)
class Illustration:
    # Unique in a run, and safe as a file name or an HTML id.
    id: str
    kind: Literal["map", "chart"]
    # extent, damage, route, access, change, zones, ranking or series.
    theme: str
    title: str
    # For a reader who cannot see it.
    description: str
    content: bytes
    media_type: str
    # In pixels.
    width: int
    height: int
    warnings: tuple[str, ...] = ()


def illustrations(scene: Scene, summary: Summary) -> list[Illustration]:
    """In reading order. A theme with nothing to show is left out."""
    described = list(_described(scene, summary))
    drawn, room = dict[str, Illustration](), _BUDGET_BYTES
    # Charts are small, and leave the rest to the maps. A map may take more than its share, as later ones are plainer.
    for name, theme, sheet in sorted(described, key=lambda each: each[0].startswith("map")):
        picture, is_map = _render(sheet), name.startswith("map")
        most = min(room, int(1.2 * room / (len(described) - len(drawn))))
        media_type, content = "image/png", b"" if is_map and scene.imagery is not None else picture.png(palette=True)
        if not 0 < len(content) <= most:
            media_type, content = "image/jpeg", picture.jpeg(most)
        room -= len(content)
        (width, height), text = picture.image.size, _in_words(sheet)
        kind: Literal["map", "chart"] = "map" if is_map else "chart"
        drawn[name] = Illustration(
            name, kind, theme, sheet.title, text, content, media_type, width, height, picture.warnings
        )
    return [drawn[name] for name, _, _ in described]


def drawing_of(
    shown: Iterable[Value],
    around: Iterable[Value],
    imprint: Imprint,
    *,
    theme: str = "auto",
    column: str | None = None,
    title: str | None = None,
    subtitle: str = "",
) -> Drawing:
    """One map or chart of any layers and results. Raises NotApplicableError if they hold nothing for the theme."""
    from aftermap.reports.choosing import choose
    from aftermap.reports.gathering import gather

    found = gather(shown, around)
    scene = found.scene
    footprint = scene.footprint or scene.change.get("new")
    summary = Summary(
        event=imprint.event,
        hazard=footprint.hazard if footprint is not None else "",
        synthetic=imprint.synthetic,
        figures=found.figures,
        sources=[Credit(name=name, role=None, files=[], credit=credit) for name, credit in imprint.credits],
    )
    theme, sheet = choose(found, summary, theme, column)
    sheet = replace(sheet, title=title or sheet.title, subtitle=subtitle or sheet.subtitle)
    picture = _render(sheet)
    png = np.frombuffer(picture.png(palette=scene.imagery is None), dtype=np.uint8)
    # Without the title and the names, which are a user's or a model's words and no result.
    return Drawing(value=_SUBJECTS[theme], theme=theme, png=png, warnings=picture.warnings)


def _described(scene: Scene, summary: Summary) -> "Iterable[tuple[str, str, Map | Chart]]":
    """The id, theme and description of each."""
    from aftermap.reports.figures.chart_themes import ranking_chart, series_charts
    from aftermap.reports.maps.change_theme import change_map
    from aftermap.reports.maps.damage_theme import damage_map
    from aftermap.reports.maps.route_theme import route_map
    from aftermap.reports.maps.themes import access_map, exposure_map
    from aftermap.reports.maps.zone_theme import zone_map
    from aftermap.reports.maps.zone_values import from_summary, headline_figure

    zones = from_summary(scene, summary, headline_figure(summary))
    maps = {
        "extent": exposure_map(scene, summary),
        "change": change_map(scene, summary),
        "damage": damage_map(scene, summary),
        "access": access_map(scene, summary),
        "route": route_map(scene, summary),
        "zones": zone_map(scene, summary, zones),
    }
    yield from ((f"map-{theme}", theme, sheet) for theme, sheet in maps.items() if sheet)
    if zones is not None and len(zones.names) > 1 and (ranking := ranking_chart(summary, zones)):
        yield "chart-ranking", "ranking", ranking
    for number, series in enumerate(series_charts(summary), start=1):
        yield "chart-series" + f"-{number}" * (number > 1), "series", series


def _render(sheet: "Map | Chart") -> "Picture":
    from aftermap.reports.figures.plots import Chart, render_chart
    from aftermap.reports.maps.render import render

    return render_chart(sheet, dpi=_DPI) if isinstance(sheet, Chart) else render(sheet, dpi=_DPI)


def _in_words(sheet: "Map | Chart") -> str:
    from aftermap.reports.display import shown
    from aftermap.reports.figures.plots import Chart

    if not isinstance(sheet, Chart):
        return f"Map. {sheet.title}. {sheet.subtitle}"
    values = "; ".join(f"{name}: {shown(x, sheet.unit)}" for name, x in zip(sheet.labels, sheet.values, strict=True))
    return " ".join(f"{part}." for part in ("Chart", sheet.title, sheet.subtitle, values) if part)
