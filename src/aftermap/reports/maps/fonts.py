"""Finding a font for each letter, and naming the one that is missing."""

import unicodedata
from contextlib import suppress
from functools import cache, lru_cache

import matplotlib
from matplotlib import font_manager

from aftermap.core.text import listing

# It comes with matplotlib, so maps look the same everywhere.
_FONT = "DejaVu Sans"
# Earlier releases set letters one by one, left to right.
_SHAPES_TEXT = matplotlib.__version_info__ >= (3, 11)
_EAST_ASIAN = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC", "FULLWIDTH")


def missing_letters(text: str) -> set[str]:
    return {letter for letter in _spaced(text) if not _family(letter)}


def font_warnings(letters: set[str]) -> list[str]:
    if not letters:
        return []
    scripts = sorted(set(map(_script, letters)))
    fonts = listing((f"Noto Sans {script}" for script in scripts), limit=4)
    remedy = f"Install {fonts}" + ("" if _SHAPES_TEXT else ", and matplotlib 3.11 or later")
    return [f"The map leaves out text in {listing(scripts, limit=4)} letters, for lack of a font. {remedy}."]


def printable(text: str) -> str:
    return "".join(letter if _family(letter) else "?" for letter in _spaced(text))


def font_for(text: str, size: float, bold: bool, italic: bool) -> font_manager.FontProperties:
    families = list(dict.fromkeys([_FONT, *filter(None, map(_family, text))]))
    # Other families, and the slanted face, hold fewer letters than the plain face that was searched.
    plain = len(families) > 1 or any(letter > "\u052f" and letter.isalpha() for letter in text)
    return font_manager.FontProperties(
        family=families,
        size=size,
        weight="bold" if bold and not plain else "normal",
        style="oblique" if italic and not plain else "normal",
    )


def _spaced(text: str) -> str:
    return "".join(" " if unicodedata.category(letter) in ("Cc", "Zl", "Zp") else letter for letter in text)


def _script(letter: str) -> str:
    word = unicodedata.name(letter, "unknown").replace("-", " ").split()[0]
    return "CJK" if word in _EAST_ASIAN else word.title()


@lru_cache(maxsize=8192)
def _family(letter: str) -> str | None:
    """The first font family that holds the letter. One made for its script is tried early."""
    if letter.isascii():
        return _FONT
    if not _SHAPES_TEXT and (unicodedata.bidirectional(letter) in ("R", "AL") or "\u0900" <= letter <= "\u109f"):
        return None
    script = _script(letter)
    for rescan in (False, True):
        faces = sorted(_faces(rescan), key=lambda x: (x[0] != _FONT, script not in x[0], "Sans" not in x[0], x[0]))
        if found := next((name for name, path in faces if ord(letter) in _letters(path)), None):
            return found
    return None


@cache
def _faces(rescan: bool) -> list[tuple[str, str]]:
    """Names and files. matplotlib's own list lacks the fonts installed since it first ran, which `rescan` adds."""
    manager = font_manager.fontManager
    for path in set(font_manager.findSystemFonts()) - {face.fname for face in manager.ttflist} if rescan else ():
        with suppress(OSError, RuntimeError, ValueError):
            manager.addfont(path)
    faces = {
        face.name: face.fname
        for face in manager.ttflist
        if (face.style, face.weight, face.stretch) == ("normal", 400, "normal")
        # These hold placeholders, or symbols under the codes of letters.
        and not face.name.startswith(("Last Resort", ".LastResort", "cm", "STIXNonUnicode"))
    }
    return list(faces.items())


@lru_cache(maxsize=1024)
def _letters(path: str) -> frozenset[int]:
    try:
        return frozenset(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError):
        return frozenset()
