"""Words to terms. Every word must be a known phrase, a name from the layers or a number."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import replace

from aftermap.agents.builtin.lexicon import lexicon
from aftermap.agents.builtin.names import Name, Names
from aftermap.agents.builtin.query import Refusal, Unclear
from aftermap.agents.builtin.terms import Term, Terms
from aftermap.agents.builtin.tokens import Token, is_fraction, number_at, tokenise
from aftermap.core.text import listing

_MOST_WORDS, _LONGEST_PHRASE, _SHORTEST_TYPO = 80, 12, 5
_OF_HAZARDS = (
    "state",
    "hazard",
    "empty",
    "when",
    "deep",
    "group",
    "ask",
    "op",
    "tail",
    "subject:patches",
    "variable:mmi",
    "variable:no2",
    "variable:dnbr",
)


def scan(question: str, names: Names) -> tuple[Terms, list[str]]:
    """The terms, and a note for each typo that was mended."""
    tokens = tokenise(question[:5000])
    if len(tokens) > _MOST_WORDS or len(question) > 5000:
        raise Unclear(f"The question is longer than {_MOST_WORDS} words. Ask one short question.")
    in_names = {word for words in names for word in words}
    mended = [_mend(token, names, in_names) for token in tokens]
    notes = [f"'{old.written}' is read as '{new.word}'" for old, new in zip(tokens, mended, strict=True) if old != new]
    terms, start = Terms(), 0
    while start < len(mended):
        term, length = _term_at(mended, start, names)
        term.text = " ".join(token.written for token in tokens[start : start + length])
        term.cue = _cue(term, mended[start : start + length])
        if term.is_("unit", "calendar") and terms and terms[-1].text.lower() in ("a", "an"):
            terms.append(Term("number", "article", mended[start - 1].written, number=1))
        terms.append(term)
        start += length
    if refused := terms.first("refused"):
        raise Refusal(f"I cannot answer about '{refused.text}': {lexicon().reasons[refused.value]}.")
    if unknown := [term.text for term in terms.each("unknown")]:
        # No model knows more of a place than the layers do.
        places = all(word.istitle() for word in unknown) and not terms[0].is_("unknown")
        raise (Refusal if places else Unclear)(_unknown(unknown, names))
    return terms, notes


def _cue(term: Term, tokens: list[Token]) -> str | None:
    if not term.is_(*_OF_HAZARDS):
        return None
    cues = lexicon().cues.items()
    return next((hazard for hazard, stems in cues if any(token.word.startswith(stems) for token in tokens)), None)


def _term_at(tokens: list[Token], start: int, names: Names) -> tuple[Term, int]:
    if tokens[start].position:
        return Term("position", tokens[start].word, ""), 1
    if re.fullmatch(r"\d{4}-[\d-]+", tokens[start].word) and (tokens[start].word,) not in names:
        return Term("date", tokens[start].word, ""), 1
    words = [token.word for token in tokens]
    phrases = lexicon().phrases
    stretches = [tuple(words[start:end]) for end in range(min(len(words), start + _LONGEST_PHRASE), start, -1)]
    phrase = next((each for each in stretches if each in phrases), ())
    named = next((each for each in stretches if each in names), ())
    number, digits = number_at(words, start) or (0, 0)
    if named and names[named].flood_class:
        if _class_is_meant(named, tokens, start, names):
            return _named(names[named]), len(named)
    elif named and len(named) >= max(len(phrase), digits):
        name = names[named]
        if len(named) > max(len(phrase), digits) or _name_wins(name, tokens, start, phrases.get(phrase)):
            return _named(name), len(named)
    if digits > len(phrase) or (digits == len(phrase) > 0 and words[start - 1] == "than"):
        return Term("number", "half" if is_fraction(words[start : start + digits]) else "", "", number=number), digits
    if phrase:
        return Term(*phrases[phrase], "", name=names.get(phrase)), len(phrase)
    return Term("unknown", "", ""), 1


def _class_is_meant(words: tuple[str, ...], tokens: list[Token], start: int, names: Names) -> bool:
    """A class such as 'Flooded area' is also everyday speech for the whole flood, so it must be pointed at."""
    phrases, row = lexicon().phrases, [token.word for token in tokens]
    if words not in phrases and not all((word,) in phrases for word in words):
        return True
    around = set(row[max(0, start - 2) : start + len(words) + 1])
    others = [other for other, name in names.items() if name.flood_class not in (None, names[words].flood_class)]
    contrasted = any(tuple(row[n : n + len(other)]) == other for other in others for n in range(len(row)))
    listed = contrasted and bool(around & {"and", "or", "vs", "versus", "than"})
    labelled = row[max(0, start - 2) : start] == ["mapped", "as"]
    return (
        tokens[start].quoted
        or listed
        or labelled
        or bool(around & {"class", "classed", "classified", "notation", "category"})
    )


def _name_wins(name: Name, tokens: list[Token], start: int, meaning: tuple[str, str] | None) -> bool:
    """Whether words that are both a name and a phrase or number are meant as the name."""
    token, previous = tokens[start], tokens[start - 1].word if start else ""
    if meaning is None:
        return bool(name.zones or name.whole) and previous in ("in", "zone", "district", "ward", "the", "of", "for")
    if meaning[0] == "refused" and (name.facility_kind or name.zones or name.layer):
        return True
    if not (name.zones or any(spot.role == "places" for spot in name.spots)):
        return token.quoted and bool(name.spots)
    lower_case = any(each.written.islower() for each in tokens)
    capital = bool(start) and lower_case and token.written[0].isupper()
    return token.quoted or capital or (previous == "in" and meaning[0] not in ("empty", "unit", "by", "quantifier"))


def _named(name: Name) -> Term:
    if name.flood_class:
        return Term("class", name.flood_class, "")
    if name.facility_kind and not name.zones:
        return Term("kind", name.facility_kind, "")
    if name.place_kind and not name.zones:
        return Term("subject", "places", "", name=name)
    if name.layer and not name.zones:
        return Term("layer", name.layer, "", name=name)
    if name.zones or name.spots or name.road:
        return Term("name", name.label, "", name=name)
    return Term("whole", "event", "")


def _mend(token: Token, names: Names, in_names: set[str]) -> Token:
    word, known = token.word, lexicon()
    if word in known.slips and word not in in_names:
        return replace(token, word=known.slips[word])
    if len(word) < _SHORTEST_TYPO or not word.isalpha() or number_at([word], 0):
        return token
    if word in known.words or word in in_names or word in known.look_alikes:
        return token
    places = {part for words, name in names.items() if name.zones or _is_place(name) for part in words if len(part) > 5}
    near = _one_edit_away(word, [*known.mendable, *sorted(places)])
    # Of 'kilometre' and 'kilometres', or 'destroyed' and 'destroy', either will do.
    meanings = {known.phrases.get((each,), each) for each in near}
    return replace(token, word=near[0]) if len(meanings) == 1 else token


def _is_place(name: Name) -> bool:
    return any(spot.role == "places" for spot in name.spots)


def _one_edit_away(word: str, targets: Iterable[str]) -> list[str]:
    """A typo seldom changes the first letter, and another word often does."""

    def near(target: str) -> bool:
        same = next((n for n, (a, b) in enumerate(zip(word, target, strict=False)) if a != b), None)
        if same is None:
            return abs(len(word) - len(target)) == 1
        a, b = word[same:], target[same:]
        return same > 0 and (a[1:] in (b[1:], b) or a == b[1:] or a[1::-1] + a[2:] == b)

    return [target for target in targets if near(target)]


def _unknown(words: list[str], names: Names) -> str:
    quoted = listing((f"'{word[:40]}'" for word in dict.fromkeys(words)), limit=5, joiner="or")
    labels = [name.label for name in names.values() if name.zones or name.spots]
    near = difflib.get_close_matches(" ".join(words), labels, n=1, cutoff=0.75)
    guess = f" Did you mean '{near[0]}'?" if near else ""
    return f"I do not know {quoted}, as a word or as a name in these layers, and will not answer without it.{guess}"
