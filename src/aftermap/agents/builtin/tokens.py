"""Text to words, and words to numbers."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from aftermap.core.text import fold

_DEGREES = r"[-−]?\d{1,3}\.\d{2,}\s*°?(?:\s*[nsew]\b)?"
_AXIS = r"(?:\b(?:lat(?:itude)?|lon(?:g|gitude)?|lng)\s*[:=]?\s*)?"
_TOKEN = re.compile(
    rf"(?P<position>(?<![\w.]){_AXIS}{_DEGREES}\s*[,;/ ]\s*{_AXIS}{_DEGREES})"
    r"|\b\d{4}-(?:0[1-9]|1[0-2])(?:-[0-3]\d)?\b|\d+(?:\.\d+)?e[-+]?\d\d?\b|\bno2\b|m\^?3\b"
    r"|(?:(?<![\w.-])-)?(?:\d+(?:[.,/]\d+)*|(?<!\w)\.\d+)"
    r"|(?:km|m|mi|ft)\^?2\b|[^\W\d_](?:[^\W\d_]|[\u0300-\u036f\u0900-\u0dff])*|[<>]=?|[^\s\-‐‑–—_,:()\[\]'\"“”„‘«»*`¿¡]",
    re.IGNORECASE,
)
_ORDINALS = {"1st": "first", "2nd": "second", "3rd": "third", "4th": "fourth", "5th": "fifth"}
# What follows an ordinal that is no day of a month.
_PLACED = r"(most|least|worst|\w+est|place|map|assessment)\b"
_REWRITES = (
    (r"[’´]", "'"),
    (r"\b(can'?t|cannot)\b", "can not"),
    (r"\bwon't\b", "will not"),
    (r"\b(is|are|was|were|do|does|did|has|have|had|could)n'?t\b", r"\1 not"),
    (r"\b(what|where|there|that|who|it|how)'s\b", r"\1 is"),
    (r"'s\b|'(re|m|d|ve)\b", ""),
    (r"(?<=\d)\s*[-–]\s*(?=\d[\d.]*\s*(c?m|ft|feet|met|min)\w*\b)", " to "),
    (r"\b(sq|approx|vs|no|st|km|min|dr)\.", r"\1 "),
    (r"\b(\d{4})\s*[-–]\s*(\d{4})\b", r"\1 to \2"),
    *((rf"\b{digits}\b(?=[ -]{_PLACED})", word) for digits, word in _ORDINALS.items()),
    (rf"\b(\d\d?)(st|nd|rd|th)\b(?![ -]{_PLACED})", r"\1"),
    (r"(?<=\d)\s*[x×*]\s*10\^", "e"),
    (r"(?<![a-z])[μu]g\s*(/|per)\s*m\^?3", " ugm"),
    (r"(?<![a-z])molec(ules)?\s*(/|per)\s*cm\^?2", " moleccm"),
    (r"(?<![a-z])mol\s*(/|per)\s*m\^?2", " molm"),
    (r"\b(will|would) (?=(\w+ ){0,6}(need|require)\b)", "do "),
    (r"\b(?:over|in|during) the (\d{3})0'?s\b", r"from \g<1>0 to \g<1>9"),
    (r"\b(since|from|between|before) (?:the )?(?:start|beginning) of (?=\d{4}\b)", r"\1 "),
    (r"\b(until|till|by|to|through|and|after) (?:the )?end of (?=\d{4}\b)", r"\1 "),
    ("≥", ">="),
    ("≤", "<="),
    ("⁄", "/"),
)
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_WORDS = {word: number for number, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())}
_TENS = {
    w: 10 * n for n, w in enumerate(("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"), 2)
}
_SCALES = {"hundred": 100, "thousand": 1000, "k": 1000, "million": 1_000_000, "dozen": 12}
_FRACTIONS = {
    ("half", "a"): 0.5,
    ("half", "an"): 0.5,
    ("half", "of", "a"): 0.5,
    ("a", "half"): 0.5,
    ("half",): 0.5,
    ("a", "quarter", "of", "an"): 0.25,
    ("a", "quarter", "of", "a"): 0.25,
    ("a", "quarter"): 0.25,
    ("one", "quarter"): 0.25,
    ("three", "quarters", "of", "an"): 0.75,
    ("three", "quarters", "of", "a"): 0.75,
    ("three", "quarters"): 0.75,
    ("a", "third"): 1 / 3,
    ("one", "third"): 1 / 3,
    ("two", "thirds"): 2 / 3,
    ("a", "fifth"): 0.2,
    ("a", "tenth"): 0.1,
}


@dataclass(frozen=True)
class Token:
    # Without case or accents.
    word: str
    written: str
    quoted: bool = False
    position: bool = False


def tokenise(text: str) -> list[Token]:
    text = unicodedata.normalize("NFKC", re.sub(r"(?<=\d)\s*½", ".5", text))
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    return [
        Token(
            fold(found[0]).replace("^", ""),
            found[0],
            quoted=found.start() > 0 and text[found.start() - 1] in "'\"“„‘«",
            position=bool(found["position"]),
        )
        for found in _TOKEN.finditer(text)
    ]


def words_of(text: str) -> tuple[str, ...]:
    return tuple(token.word for token in tokenise(text))


def number_at(words: Sequence[str], start: int) -> tuple[float, int] | None:
    """The number that begins here, in digits or words, and how many words it takes."""
    for phrase, fraction in _FRACTIONS.items():
        if tuple(words[start : start + len(phrase)]) == phrase:
            return fraction, len(phrase)
    rest = [*words[start : start + 8], *[""] * 8]
    value, used = _digits(rest[0]), 1
    if rest[0] in _TENS:
        value = _TENS[rest[0]]
        if 0 < _WORDS.get(rest[1], 0) < 10:
            value, used = value + _WORDS[rest[1]], 2
    elif rest[0] in _WORDS:
        value = _WORDS[rest[0]]
    elif rest[0] == "a" and rest[1] in _SCALES:
        value = 1
    if value is None:
        return None
    if rest[used] == "point" and _WORDS.get(rest[used + 1], 10) < 10:
        value, used = value + _WORDS[rest[used + 1]] / 10, used + 2
    scale = 0
    while rest[used] in _SCALES:
        scale = _SCALES[rest[used]]
        value, used = value * scale, used + 1
    # 'Two thousand five hundred', 'a hundred and fifty'. In 'between a hundred and two hundred' the second is no part.
    joined = used + (rest[used] == "and")
    spelt = scale >= 100 and (rest[joined] in _WORDS or rest[joined] in _TENS)
    if spelt and (more := number_at(words, start + joined)) and more[0] < scale:
        return value + more[0], joined + more[1]
    if rest[used : used + 3] == ["and", "a", "half"]:
        value, used = value + 0.5, used + 3
    return (value, used) if abs(value) < 1e20 else None


def is_fraction(words: Sequence[str]) -> bool:
    return tuple(words) in _FRACTIONS


def _digits(word: str) -> float | None:
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", word):
        return float(word.replace(",", ""))
    # 1.000 is a thousand to half the world, so it is not read.
    if re.fullmatch(r"-?(\d*[.,])?\d+", word) and not re.fullmatch(r"[1-9]\d{0,2}\.\d00", word):
        return float(word.replace(",", "."))
    if re.fullmatch(r"\d+(\.\d+)?e[-+]?\d+", word):
        return float(word)
    if fraction := re.fullmatch(r"([13])/([24])", word):
        return int(fraction[1]) / int(fraction[2])
    return None
