"""Fonts for the PDF, and which letters none of them has."""

import unicodedata
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

# The last comes with matplotlib, so every installation has it.
_PREFERRED = ("Noto Sans", "DejaVu Sans")
_SUGGESTED = dict.fromkeys(("Cjk", "Hiragana", "Katakana", "Hangul"), "Noto Sans CJK")
_SUGGESTED["Symbols"] = "Noto Sans Symbols or Noto Color Emoji"


@dataclass(frozen=True)
class Fonts:
    # typst.Fonts
    book: Any
    # In the order they are tried.
    families: list[str]
    warnings: list[str]


def choose_fonts(text: str) -> Fonts:
    book = _installed()
    regular: dict[str, Any] = {}
    for font in sorted(book.fonts(), key=lambda x: (x.style != "normal", abs(x.weight - 400), x.family)):
        if font.path:
            regular.setdefault(font.family, font)
    # Spaces, controls, direction marks and variation selectors need no glyph.
    missing = {x for x in set(text) if unicodedata.category(x)[0] not in "ZC" and not "\ufe00" <= x <= "\ufe0f"}
    named = [f"Noto Sans {script}" for script in sorted(set(map(_script, missing)))]
    others = sorted(regular, key=lambda family: ("CJK" not in family, "Mono" in family, "Sans" not in family, family))
    families: list[str] = []
    for family in dict.fromkeys((_PREFERRED[0], *named, *_PREFERRED, *others)):
        if family not in regular or "last resort" in family.lower():
            continue
        if not missing:
            break
        if covered := missing & _letters(regular[family].path, regular[family].index):
            # A font for one script has a few Latin letters too, and must not set the body.
            families.insert(0 if family in _PREFERRED and not {*families} & {*_PREFERRED} else len(families), family)
            missing -= covered
    warnings = [
        f"no installed font has {'Chinese, Japanese or Korean' if script == 'Cjk' else script} letters, so some names "
        f"show as boxes. Install one, such as {_SUGGESTED.get(script, f'Noto Sans {script}')}."
        for script in sorted(set(map(_script, missing)))
    ]
    return Fonts(book, families, warnings)


def _script(letter: str) -> str:
    named = unicodedata.category(letter)[0] in "LM" or unicodedata.category(letter) == "Nd"
    return unicodedata.name(letter, "Symbols").split()[0].title() if named else "Symbols"


@cache
def _installed(*, system: bool = True) -> Any:
    import typst

    spec = find_spec("matplotlib")
    bundled = [str(Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf")] if spec and spec.origin else []
    return typst.Fonts(include_system_fonts=system, font_paths=bundled)


@cache
def _letters(path: str, index: int) -> frozenset[str]:
    from fontTools.ttLib import TTFont, TTLibError  # type: ignore[import-untyped,unused-ignore]

    try:
        with TTFont(path, fontNumber=index, lazy=True) as font:
            return frozenset(map(chr, font.getBestCmap() or ()))
    except (TTLibError, OSError, KeyError):
        return frozenset()
