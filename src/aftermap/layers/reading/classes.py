"""The classes of a flood map: from words, from the usual cell values, or as stated."""

import re
from collections.abc import Collection

from aftermap.core.text import listing
from aftermap.layers.reading.names import words
from aftermap.layers.reading.notes import Notes
from aftermap.layers.vocabulary import DRY, FLOOD, NOT_OBSERVED, PERMANENT_WATER, UNAFFECTED_CLASS, WATER_MASK_LEGEND

STATE_LEGEND = 'State a legend in event.toml, as in legend = { 0 = "dry", 1 = "flood", 2 = "permanent water" }'
_CLASS_WORDS = {
    NOT_OBSERVED: r"(not|un) ?(observed|analy[sz]ed|mapped|known|classified)|no ?data|clouds?( .*)?|masked|excluded"
    r"|invalid|not valid|(radar )?shadow",
    PERMANENT_WATER: r".*\b(permanent|reference|pre ?flood|pre ?crisis|archive|normal) ?water.*"
    r"|permanent|rivers?|lakes?|sea|reservoirs?|water ?bod(y|ies)",
    DRY: r"dry( .*)?|land|background|(no|not|non|un) ?(flood(ed|ing)?|water|affected|inundated|wet)( .*)?|no|false|n"
    r"|none|trocken|sec|seco|nein|non|nao",
    FLOOD: r"flood(ed|ing)?( area| extent)?|flood ?water|water|wet|inundated|affected|yes|true|y|ja|oui|si|sim",
}


def class_of(text: str) -> str | None:
    """The vocabulary's class for a word, if it is one of the usual ways to say it."""
    return next((name for name, pattern in _CLASS_WORDS.items() if re.fullmatch(pattern, words(text))), None)


def hazard_class(text: str) -> str | None:
    """UNAFFECTED_CLASS or NOT_OBSERVED for the usual ways to say them; None for any other class."""
    if class_of(text) == NOT_OBSERVED:
        return NOT_OBSERVED
    spared = (
        r"(no|not|non|un) ?(visible )?(burn|damage|loss|change|built|land ?slide|lava|drought|tsunami|hazard|fire).*"
    )
    spared += r"|.*regrowth.*|intact|stable|normal|clear|outside|safe"
    # Dry ground is what a drought map marks.
    unaffected = re.fullmatch(spared, words(text)) or (class_of(text) == DRY and not words(text).startswith("dry"))
    return UNAFFECTED_CLASS if unaffected else None


def stated_legend(notes: Notes) -> dict[int, str]:
    try:
        return {int(value): name for value, name in notes.source.legend.items()}
    except ValueError:
        raise notes.error(f"the keys of its legend must be whole numbers. {STATE_LEGEND}.") from None


def water_legend(values: Collection[float], notes: Notes, *, water: str = FLOOD) -> dict[int, str]:
    """A class for each of `values`. `water` is the class of the marked cells."""
    present = set(values)
    if notes.source.legend:
        legend = {value: class_of(name) or name for value, name in stated_legend(notes).items()}
        if unexplained := sorted(present - set(legend)):
            raise notes.error(f"the stated legend leaves out {listing(f'{value:g}' for value in unexplained)}.")
        if own := [name for name in legend.values() if name not in _CLASS_WORDS]:
            notes.assume(f"the classes {listing(dict.fromkeys(own))} count as {water}.")
        return {value: water if name == FLOOD else name for value, name in legend.items()}
    if present == {0, 255}:
        notes.assume(f"0 is taken as dry and 255 as {water}.")
        return {0: DRY, 255: water}
    usual = {**WATER_MASK_LEGEND, 1: water, -1: NOT_OBSERVED}
    if not present <= set(usual) or (2 in present and water != FLOOD):
        raise notes.error(
            f"holds the values {listing(f'{value:g}' for value in sorted(present))}, and their meaning is not known. "
            f"{STATE_LEGEND}; if they are depths, use --layer flood_depth={notes.title}."
        )
    legend = {value: name for value, name in usual.items() if value in present or value in (0, 1)}
    if not present <= {0, 1}:
        notes.assume(f"its values are taken as {listing(f'{value} {name}' for value, name in legend.items())}.")
    return legend
