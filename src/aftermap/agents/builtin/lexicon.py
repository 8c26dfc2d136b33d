"""The phrases that the planner knows, read from lexicon.toml."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class Lexicon:
    # Words to the kind of term they are, and its value.
    phrases: Mapping[tuple[str, ...], tuple[str, str]]
    words: frozenset[str]
    # Why a topic is refused.
    reasons: Mapping[str, str]
    # The words that a typo may be mended into, and real words that lie one edit from them.
    mendable: tuple[str, ...]
    look_alikes: frozenset[str]


@cache
def lexicon() -> Lexicon:
    document = tomllib.loads(Path(__file__).with_name("lexicon.toml").read_text(encoding="utf-8"))
    phrases: dict[tuple[str, ...], tuple[str, str]] = {}
    for kind, values in document["terms"].items():
        for value, listed in values.items():
            for pattern in listed.split(","):
                for phrase in _spelt_out(pattern):
                    if phrases.setdefault(tuple(phrase.split()), (kind, value)) != (kind, value):
                        raise ValueError(f"lexicon.toml gives '{phrase}' two meanings")
    typos = document["typos"]
    words = frozenset(word for phrase in phrases for word in phrase)
    mendable, look_alikes = tuple(typos["mendable"].split()), frozenset(typos["look_alikes"].split())
    return Lexicon(phrases, words, document["reasons"], mendable, look_alikes)


def _spelt_out(pattern: str) -> Iterator[str]:
    """`road(|s)` is road and roads."""
    if choice := re.search(r"\(([^()]*)\)", pattern):
        for option in choice[1].split("|"):
            yield from _spelt_out(pattern[: choice.start()] + option + pattern[choice.end() :])
    elif pattern.strip():
        yield pattern
