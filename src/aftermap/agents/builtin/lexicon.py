"""The phrases that the planner knows, read from the files in words/."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# A word of this length seldom lies one edit from a word of another meaning.
_DISTINCTIVE = 8
# Many of its words are dropped, and a word that carries a condition may lie one edit from them: occupies, occupied.
_NEVER_MENDED = "everyday"


@dataclass(frozen=True)
class Lexicon:
    # Words to the kind of term they are, and its value.
    phrases: Mapping[tuple[str, ...], tuple[str, str]]
    words: frozenset[str]
    # Why a topic is refused.
    reasons: Mapping[str, str]
    # The beginnings of the words that name each hazard.
    cues: Mapping[str, tuple[str, ...]]
    # The words that a typo may be mended into, and real words that lie one edit from them.
    mendable: tuple[str, ...]
    look_alikes: frozenset[str]
    slips: Mapping[str, str]


@cache
def lexicon() -> Lexicon:
    phrases: dict[tuple[str, ...], tuple[str, str]] = {}
    reasons: dict[str, str] = {}
    cues: dict[str, tuple[str, ...]] = {}
    distinctive: set[str] = set()
    typos: dict[str, list[str]] = {"mendable": [], "look_alikes": [], "slips": []}
    for path in sorted(Path(__file__).with_name("words").glob("*.toml")):
        document = tomllib.loads(path.read_text(encoding="utf-8"))
        for phrase, meaning in _meanings(document["terms"]):
            if phrases.setdefault(tuple(phrase.split()), meaning) != meaning:
                raise ValueError(f"{path.name} gives '{phrase}' a second meaning")
            if path.stem != _NEVER_MENDED:
                distinctive |= {word for word in phrase.split() if len(word) >= _DISTINCTIVE}
        reasons |= document.get("reasons", {})
        cues |= {hazard: tuple(stems.split()) for hazard, stems in document.get("cues", {}).items()}
        for key, listed in document.get("typos", {}).items():
            typos[key] += listed.split()
    words = frozenset(word for phrase in phrases for word in phrase)
    mendable = dict.fromkeys([*typos["mendable"], *sorted(distinctive)])
    slips = dict(pair.split(":") for pair in typos["slips"])
    return Lexicon(phrases, words, reasons, cues, tuple(mendable), frozenset(typos["look_alikes"]), slips)


def _meanings(terms: Mapping[str, Mapping[str, str]]) -> Iterator[tuple[str, tuple[str, str]]]:
    for kind, values in terms.items():
        for value, listed in values.items():
            for pattern in listed.split(","):
                yield from ((phrase, (kind, value)) for phrase in _spelt_out(pattern))


def _spelt_out(pattern: str) -> Iterator[str]:
    """`road(|s)` is road and roads."""
    if choice := re.search(r"\(([^()]*)\)", pattern):
        for option in choice[1].split("|"):
            yield from _spelt_out(pattern[: choice.start()] + option + pattern[choice.end() :])
    elif pattern.strip():
        yield pattern
