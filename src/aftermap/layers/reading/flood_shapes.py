"""Which polygons of a flood map are flooded, and how deep."""

import re

import numpy as np
import pandas as pd

from aftermap.core.text import counted, listing
from aftermap.layers.reading.classes import class_of, water_legend
from aftermap.layers.reading.draft import Draft, each
from aftermap.layers.reading.names import cues, key, length_unit_in
from aftermap.layers.reading.units import check_depths, depth_in_metres
from aftermap.layers.vocabulary import DRY, FLOOD, NOT_OBSERVED

FLOODED_COLUMNS = ("flooded", "isflooded", "inundated", "flood", "isflood", "wet", "affected", "water")
CLASS_COLUMNS = ("notation", "class", "waterclass", "waterclas", "classname", "status", "category", "type", "label")
# What GIS programs call the cell value when they turn a mask into polygons.
_VALUE_COLUMNS = ("dn", "gridcode", "rasterval", "value", "class")
_DEPTH = re.compile(
    r"(water|flood|max|mean|avg)*(depth|tiefe|wassertiefe|profondeur|profundidade?)(max|mean)?(m|cm|mm|ft)?"
)
_RANGE = re.compile(r"([<>≤≥]=?)? ?(\d+(?:\.\d+)?) ?(?:(?:-|–|to) ?(\d+(?:\.\d+)?))? ?(m|cm|mm|ft)?")
_VAGUE_CLASSES = r"rivers?|lakes?|sea|reservoirs?|unknown|unclassified|none|no|n|false"
_OTHER_HAZARD = r"(?i)^\d+-|slide|mass movement|fire|burn|quake|volcan|lava|drought"


def flood_events(draft: Draft) -> np.ndarray:
    """Which rows are floods, going by `event_type`. A flood product can hold landslides too."""
    events = draft.text(draft.by_key.get("eventtype"))
    flood = each(events, lambda text: "flood" in cues(text)).astype(bool)
    other = (events != "") if flood.any() else events.str.contains(_OTHER_HAZARD)
    return (flood | ~other).to_numpy()


def states(draft: Draft, *, skip: str | None) -> pd.Series:
    """The vocabulary's class for each polygon: flooded, unless a column other than `skip` says otherwise."""
    found = _answers(draft)
    stated = draft.column("class")
    usual = [draft.by_key[name] for name in dict.fromkeys((*CLASS_COLUMNS, *_VALUE_COLUMNS)) if name in draft.by_key]
    for column in [stated] if stated else [name for name in usual if name != skip]:
        texts = draft.text(column)
        coded = texts.str.fullmatch(r"-?\d+").all()
        classes = _coded_classes(draft, column, set(texts)) if coded else _worded_classes(draft, set(texts))
        found = found.where(found != FLOOD, [classes.get(text) or FLOOD for text in texts])
    return found


def _answers(draft: Draft) -> pd.Series:
    """From a column of yes and no; a blank in it is not known."""
    if column := draft.column("flooded", FLOODED_COLUMNS):
        texts = draft.text(column)
        answers = each(texts, lambda text: {"1": FLOOD, "0": DRY, "": NOT_OBSERVED}.get(text) or class_of(text))
        if answers.notna().all():
            return answers
        # `affected` is as often a count of people.
        if draft.column("flooded") or (answers.isin([FLOOD, DRY]).any() and key(column) != "affected"):
            odd = listing(map(repr, texts[answers.isna()].unique()), limit=3)
            raise draft.notes.error(f"'{column}' holds {odd}, which is neither yes nor no.")
    return pd.Series(FLOOD, index=draft.rows.index, dtype=object)


def _coded_classes(draft: Draft, column: str, texts: set[str]) -> dict[str, str | None]:
    values, notes = set(map(int, texts)), draft.notes
    if key(column) not in _VALUE_COLUMNS and not draft.column("class"):
        return {}
    # Without a 0 the dry ground has been taken out, and the numbers are grades or serial numbers.
    if 0 not in values and not notes.source.legend:
        if len(values) > 1:
            notes.assume(
                f"every polygon counts as flooded, whatever its '{column}' ({listing(sorted(values), limit=5)})."
            )
        return {}
    legend = water_legend(values, notes)
    return {text: class_of(legend[int(text)]) for text in texts}


def _worded_classes(draft: Draft, texts: set[str]) -> dict[str, str | None]:
    legend = draft.notes.source.legend
    classes = {text: class_of(legend.get(text, text)) for text in texts}
    if legend or FLOOD in classes.values():
        return classes
    # Beside "coastal", "river" is a type of flood; only beside "flood" is it the usual water.
    return {text: name for text, name in classes.items() if not re.fullmatch(_VAGUE_CLASSES, text.lower())}


def depth_column(draft: Draft) -> str | None:
    if stated := draft.column("depth_m"):
        return stated
    options = [column for name, column in draft.by_key.items() if _DEPTH.fullmatch(name)]
    if not options and (draft.notes.source.role == "flood_depth" or any("flood_depth" in cues(x) for x in draft.names)):
        return draft.by_key.get("value")
    if len(options) > 1:
        raise draft.notes.error(
            f'{listing(options)} could each be the depth. State columns = {{ depth_m = "..." }} in event.toml.'
        )
    return options[0] if options else None


def depths(draft: Draft, column: str) -> pd.Series:
    """In metres; missing where the file gives none."""
    notes = draft.notes
    values, unread = draft.numbers(column)
    matches = {text: _RANGE.fullmatch(text.lower().replace(",", ".")) for text in unread}
    ranges = {text: match for text, match in matches.items() if match}
    units = {match[4] for match in ranges.values() if match[4]}
    if len(ranges) < len(unread) or len(units) > 1:
        odd = listing(map(repr, [text for text in unread if text not in ranges] or unread), limit=3)
        raise notes.error(f"'{column}' holds {odd}, which cannot be read as depths in one unit.")
    if any(match[1] or match[3] for match in ranges.values()):
        notes.assume(f"a range of depths in '{column}' is taken at its middle, and an open one at its lower end.")
    values = values.fillna(
        draft.text(column).map({text: _middle(match) for text, match in ranges.items()}).astype("float64")
    )
    values = values.where(values > -999)
    name = column if length_unit_in(column) else draft.names[0]
    values = values * depth_in_metres(notes, tagged=next(iter(units), None), name=name)
    check_depths(values.min(), values.max(), notes)
    return values


def _middle(match: re.Match[str]) -> float:
    low = float(match[2])
    if match[3]:
        return (low + float(match[3])) / 2
    return low / 2 if (match[1] or "").startswith(("<", "≤")) else low


def left_out(count: int, what: str) -> str:
    return f"{counted(count, 'polygon')} {what} {'is' if count == 1 else 'are'} left out of the flood."
