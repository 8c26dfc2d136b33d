"""A sheet of paper measured in inches from its top left corner, and the lettering on it."""

import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import matplotlib
from matplotlib import font_manager, patheffects
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D, Bbox, TransformedBbox

from aftermap.core.text import listing

INK, SOFT, LAND = "#1b2530", "#5a6673", "#fbf9f3"
POINT = 1 / 72
# It comes with matplotlib, so maps look the same everywhere.
_FONT = "DejaVu Sans"
# Earlier releases set letters one by one, left to right.
_SHAPES_TEXT = matplotlib.__version_info__ >= (3, 11)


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
        self._ruler = RendererAgg(1, 1, dpi)
        self._unwritten: dict[str, None] = {}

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
        text = _printable(text)
        effects = [patheffects.withStroke(linewidth=size / 3.2, foreground="white", alpha=0.9)] if halo else []
        style: dict[str, Any] = {
            "fontproperties": _font(text, size, bold, italic),
            "color": colour,
            "path_effects": effects,
        }
        placing = {"ha": align, "va": "center_baseline", "transform": self.inches, **more}
        self.add(Text(x, y, text, parse_math=False, usetex=False, **style, **placing))

    def letter(self, letter: str) -> Path:
        """Its outline, centred, to fit inside a marker one unit wide."""
        path = TextPath((0, 0), letter.replace("$", r"\$"), prop=_font(letter, 10, True, False), usetex=False)
        extent = path.get_extents()
        middle = extent.get_points().mean(axis=0)
        return path.transformed(Affine2D().translate(*-middle).scale(0.6 / max(extent.size)))

    def measure(self, text: str, size: float, *, bold: bool = False, italic: bool = False) -> float:
        text = _printable(text)
        return self._ruler.get_text_width_height_descent(text, _font(text, size, bold, italic), False)[0] / self.dpi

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
        if all(map(_family, _spaced(text))):
            return True
        self._unwritten[text] = None
        return False

    @property
    def warnings(self) -> list[str]:
        letters = {letter for text in self._unwritten for letter in _spaced(text) if not _family(letter)}
        scripts = sorted({unicodedata.name(letter, "unknown").split()[0] for letter in letters})
        names = listing((script if script == "CJK" else script.title() for script in scripts), limit=4)
        remedy = "Install a Noto Sans font for that script" + ("" if _SHAPES_TEXT else ", and matplotlib 3.11 or later")
        return [f"The map leaves out text in {names} letters, for lack of a font. {remedy}."] if letters else []


def _spaced(text: str) -> str:
    return "".join(" " if unicodedata.category(letter) in ("Cc", "Zl", "Zp") else letter for letter in text)


def _printable(text: str) -> str:
    return "".join(letter if _family(letter) else "?" for letter in _spaced(text))


def _font(text: str, size: float, bold: bool, italic: bool) -> font_manager.FontProperties:
    families = list(dict.fromkeys([_FONT, *filter(None, map(_family, text))]))
    # Other families, and the slanted face, hold fewer letters than the plain face that was searched.
    plain = len(families) > 1 or any(letter > "\u052f" and letter.isalpha() for letter in text)
    return font_manager.FontProperties(
        family=families,
        size=size,
        weight="bold" if bold and not plain else "normal",
        style="oblique" if italic and not plain else "normal",
    )


@lru_cache(maxsize=8192)
def _family(letter: str) -> str | None:
    """The first font family that holds the letter."""
    if letter.isascii():
        return _FONT
    if not _SHAPES_TEXT and (unicodedata.bidirectional(letter) in ("R", "AL") or "\u0900" <= letter <= "\u109f"):
        return None
    return next((name for name, path in _faces() if ord(letter) in _letters(path)), None)


@lru_cache(maxsize=1)
def _faces() -> list[tuple[str, str]]:
    faces = {
        face.name: face.fname
        for face in font_manager.fontManager.ttflist
        if (face.style, face.weight, face.stretch) == ("normal", 400, "normal")
        # These hold placeholders, or symbols under the codes of letters.
        and not face.name.startswith(("Last Resort", ".LastResort", "cm", "STIXNonUnicode"))
    }
    return sorted(faces.items(), key=lambda face: (face[0] != _FONT, "Sans" not in face[0], face[0]))


@lru_cache(maxsize=1024)
def _letters(path: str) -> frozenset[int]:
    try:
        return frozenset(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError):
        return frozenset()
