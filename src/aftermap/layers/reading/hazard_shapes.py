"""Which hazard polygons show, and which of them are affected."""

import pandas as pd

from aftermap.core.text import counted
from aftermap.layers.reading.classes import hazard_class
from aftermap.layers.reading.draft import Draft, each
from aftermap.layers.reading.names import cues, words
from aftermap.layers.vocabulary import UNAFFECTED_CLASS

_CLASS_COLUMNS = ("class", "severity", "burnseverity", "classname", "notation", "dn", "gridcode", "rasterval")


def event_roles(draft: Draft) -> pd.Series:
    """The role of each row by Copernicus EMS's `event_type` and `obj_desc`; '' without an event type."""

    def role_of(text: str) -> str:
        named = cues(text) | ({"burn"} if "fire" in words(text).split() else set())
        return next((x for x in ("tsunami", "flood", "lava", "landslide", "burn", "drought") if x in named), "hazard")

    events = draft.text(draft.by_key.get("eventtype"))
    return each(events + " " + draft.text(draft.by_key.get("objdesc")), role_of).where(events != "", "")


def class_column(draft: Draft) -> str | None:
    return draft.column("class", _CLASS_COLUMNS)


def affected(draft: Draft) -> Draft:
    """Without the polygons that the file marks as unburnt and the like, as a mask turned into polygons has."""
    column, legend = class_column(draft), draft.notes.source.legend
    texts = each(draft.text(column), lambda text: legend.get(text, text))
    spared = each(texts, lambda text: text == "0" or hazard_class(text) == UNAFFECTED_CLASS).astype(bool)
    if spared.all():
        raise draft.notes.error("marks none of its polygons as affected.")
    if spared.any():
        draft.notes.assume(f"{counted(int(spared.sum()), 'polygon')} that '{column}' marks as unaffected left out.")
    return draft.take((~spared).to_numpy())
