"""Every map and chart of a run, each rendered once for all the formats that show it."""

from dataclasses import dataclass
from typing import Literal

from aftermap.reports.scene import Scene
from aftermap.reports.summary import Summary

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
    from aftermap.reports.maps.change_theme import change_map
    from aftermap.reports.maps.damage_theme import damage_map
    from aftermap.reports.maps.render import render
    from aftermap.reports.maps.themes import access_map, exposure_map

    themes = {"extent": exposure_map, "change": change_map, "damage": damage_map, "access": access_map}
    maps = {theme: sheet for theme, describe in themes.items() if (sheet := describe(scene, summary))}
    drawn, room = list[Illustration](), _BUDGET_BYTES
    for theme, sheet in maps.items():
        picture, most = render(sheet, dpi=_DPI), min(room, int(1.2 * room / (len(maps) - len(drawn))))
        media_type, content = "image/png", picture.png(palette=True) if scene.imagery is None else b""
        if not 0 < len(content) <= most:
            media_type, content = "image/jpeg", picture.jpeg(most)
        room -= len(content)
        text = f"Map. {sheet.title}. {sheet.subtitle}"
        size = picture.image.size
        drawn.append(
            Illustration(f"map-{theme}", "map", theme, sheet.title, text, content, media_type, *size, picture.warnings)
        )
    return drawn
