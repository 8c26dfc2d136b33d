"""Wording shared by messages: lists, suggestions, and names compared without case or accents."""

import difflib
import unicodedata
from collections.abc import Iterable


def fold(text: str) -> str:
    """Lower case without accents, for comparing names."""
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in decomposed if not "\u0300" <= letter <= "\u036f").strip()


def listing(items: Iterable[object], *, limit: int = 12, joiner: str = "and") -> str:
    """'a, b and c', cut short after `limit` items."""
    words = [str(item) for item in items]
    if len(words) > limit:
        words = [*words[:limit], f"{len(words) - limit} more"]
    if len(words) < 2:
        return words[0] if words else "none"
    return f"{', '.join(words[:-1])} {joiner} {words[-1]}"


def suggest(given: str, known: Iterable[str]) -> str:
    """The sentence that follows 'unknown name': the nearest known name, then the choices."""
    names = list(known)
    folded = {fold(name): name for name in names}
    near = difflib.get_close_matches(fold(given), folded, n=1)
    guess = f"Did you mean '{folded[near[0]]}'? " if near else ""
    return f"{guess}Choose from: {listing(names, limit=24, joiner='or')}." if names else "There is none to choose."


def counted(number: int, singular: str, plural: str | None = None) -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"
