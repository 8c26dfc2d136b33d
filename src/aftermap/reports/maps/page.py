"""A sheet of paper measured in inches from its top left corner, and the lettering on it."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from matplotlib import patheffects
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D, Bbox, TransformedBbox

from aftermap.reports.maps.fonts import font_for, font_warnings, missing_letters, printable

INK, SOFT, LAND = "#1b2530", "#5a6673", "#fbf9f3"
POINT = 1 / 72


@dataclass(frozen=True)
class Box:
    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    def meets(self, other: "Box") -> bool:
        return (
            self.left < other.right and other.left < self.right and self.top < other.bottom and other.top < self.bottom
        )

    def holds(self, other: "Box") -> bool:
        return (
            self.left <= other.left
            and other.right <= self.right
            and self.top <= other.top
            and other.bottom <= self.bottom
        )


class Page:
    """Artists are drawn in the order they are added. The height is set last, by `finish`."""

    def __init__(self, width: float, dpi: int) -> None:
        self.width, self.dpi = width, dpi
        self.figure = Figure(dpi=dpi, facecolor="white", layout="none")  # type: ignore[arg-type]
        self._downwards = Affine2D()
        self.inches = self._downwards + self.figure.dpi_scale_trans
        self._missing: set[str] = set()

    def finish(self, height: float) -> Figure:
        height = round(height * self.dpi) / self.dpi
        self.figure.set_size_inches(self.width, height)
        self._downwards.clear().scale(1, -1).translate(0, height)
        return self.figure

    def add(self, artist: Any, clip: Box | None = None) -> Any:
        artist.set_zorder(1)
        if clip is not None:
            artist.set_clip_box(self.bbox(clip))
        return self.figure.add_artist(artist)

    def bbox(self, box: Box) -> TransformedBbox:
        return TransformedBbox(Bbox([[box.left, box.top], [box.right, box.bottom]]), self.inches)

    def rectangle(self, box: Box, *, fill: str = "none", edge: str = "none", width: float = 0.6) -> None:
        corner = (box.left, box.top)
        self.add(Rectangle(corner, box.width, box.height, fc=fill, ec=edge, lw=width, transform=self.inches))

    def write(
        self,
        x: float,
        y: float,
        text: str,
        size: float,
        *,
        colour: str = INK,
        bold: bool = False,
        italic: bool = False,
        align: str = "left",
        halo: bool = False,
        **more: Any,
    ) -> None:
        """One line, with `y` at its middle. A letter that no font holds becomes a question mark."""
        self.can_write(text)
        text = printable(text)
        effects = [patheffects.withStroke(linewidth=size / 3.2, foreground="white", alpha=0.9)] if halo else []
        style: dict[str, Any] = {
            "fontproperties": font_for(text, size, bold, italic),
            "color": colour,
            "path_effects": effects,
        }
        placing = {"ha": align, "va": "center_baseline", "transform": self.inches, **more}
        self.add(Text(x, y, text, parse_math=False, usetex=False, **style, **placing))

    def letter(self, letter: str) -> Path:
        """Its outline, centred, to fit inside a marker one unit wide."""
        path = TextPath((0, 0), letter.replace("$", r"\$"), prop=font_for(letter, 10, True, False), usetex=False)
        extent = path.get_extents()
        middle = extent.get_points().mean(axis=0)
        return path.transformed(Affine2D().translate(*-middle).scale(0.6 / max(extent.size)))

    def measure(self, text: str, size: float, *, bold: bool = False, italic: bool = False) -> float:
        return _width(printable(text), size, bold, italic, self.dpi)

    def wrap(self, text: str, size: float, width: float, *, bold: bool = False, most: int = 6) -> list[str]:
        """Lines no wider than `width`; the last of `most` is cut short."""
        rest, lines = " ".join(text.split())[:2000], list[str]()
        while rest and len(lines) < most:
            end = len(rest)
            while end > 1 and (needed := self.measure(rest[:end], size, bold=bold)) > width:
                end = max(1, min(end - 1, int(end * width / needed)))
            if end < len(rest) and (space := rest.rfind(" ", 0, end + 1)) > 0:
                end = space
            lines.append(rest[:end])
            rest = rest[end:].lstrip()
        return [*lines[:-1], lines[-1][:-1] + "…"] if rest else lines

    def can_write(self, text: str) -> bool:
        """Whether the fonts at hand can set it. If not, `warnings` says so."""
        self._missing |= (missing := missing_letters(text))
        return not missing

    @property
    def warnings(self) -> list[str]:
        return font_warnings(self._missing)


@lru_cache(maxsize=4096)
def _width(text: str, size: float, bold: bool, italic: bool, dpi: int) -> float:
    """In inches. The maps of one run share most of their words."""
    font = font_for(text, size, bold, italic)
    return RendererAgg(1, 1, dpi).get_text_width_height_descent(text, font, False)[0] / dpi
