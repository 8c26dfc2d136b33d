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
_VALUE_COLUMNS = ("dn", "gridcode", "rasterval", "value", "class", "label")
_DEPTH = re.compile(
    r"(water|flood|max|mean|avg)*(depth|tiefe|wassertiefe|profondeur|profundidade?)(max|mean)?(m|cm|mm|ft)?"
)
_RANGE = re.compile(r"([<>≤≥]=?)? ?(\d+(?:\.\d+)?) ?(?:(?:-|–|to) ?(\d+(?:\.\d+)?))? ?(m|cm|mm|ft)?")
_OTHER_HAZARD = r"(?i)^\d+-|slide|mass movement|fire|burn|quake|volcan|lava|drought"


def flood_events(draft: Draft) -> np.ndarray:
    """Which rows are floods, going by `event_type`. A flood product can hold landslides too."""
    events = draft.text(draft.by_key.get("eventtype"))
    flood = each(events, lambda text: "flood" in cues(text)).astype(bool)
    other = (events != "") if flood.any() else events.str.contains(_OTHER_HAZARD)
    return (flood | ~other).to_numpy()


def states(draft: Draft) -> pd.Series:
    """The vocabulary's class for each polygon."""
    notes = draft.notes
    found = pd.Series(FLOOD, index=draft.rows.index, dtype=object)
    if column := draft.column("flooded", FLOODED_COLUMNS):
        texts = draft.text(column)
        answers = each(texts, lambda text: {"1": FLOOD, "0": DRY, "": NOT_OBSERVED}.get(text) or class_of(text))
        if answers.isna().any() and (draft.column("flooded") or answers.isin([FLOOD, DRY]).any()):
            odd = listing(map(repr, texts[answers.isna()].unique()), limit=3)
            raise notes.error(f"'{column}' holds {odd}, which is neither yes nor no.")
        if answers.notna().all():
            found = answers
    stated = draft.column("class")
    options = (
        [stated]
        if stated
        else [draft.by_key[x] for x in dict.fromkeys((*CLASS_COLUMNS, *_VALUE_COLUMNS)) if x in draft.by_key]
    )
    for column in options:
        texts = draft.text(column)
        if texts.str.fullmatch(r"-?\d+").all():
            if stated or key(column) in _VALUE_COLUMNS:
                values = texts.astype("int64")
                classes = (
                    values.map(water_legend(set(values), notes)) if values.nunique() > 1 or values[0] == 0 else found
                )
                found = found.where(found != FLOOD, each(classes, lambda name: class_of(name) or FLOOD))
        else:
            legend = notes.source.legend
            found = found.where(
                found != FLOOD, each(texts, lambda x, legend=legend: class_of(legend.get(x, x)) or FLOOD)
            )  # type: ignore[misc]
    return found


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
