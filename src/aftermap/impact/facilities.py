"""Facilities from their own layer, from typed buildings and from shelters."""

from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from aftermap.layers.cards import Card
from aftermap.layers.table import Features
from aftermap.layers.vocabulary import HEALTH_KINDS

# What is kept of each layer's columns when they are brought together.
SHARED_COLUMNS = ("name", "code", "grade", "capacity")


def kinds_in(card: Card | None) -> tuple[str, ...]:
    if card is not None and card.role == "shelters":
        return ("shelter",)
    return (card.columns["kind"].levels or ()) if card is not None and "kind" in card.columns else ()


def spell_out(kinds: Sequence[str]) -> list[str]:
    """`health` stands for every kind of health facility."""
    plain = [kind.strip().lower().replace(" ", "_") for kind in kinds]
    singular = {"shelters": "shelter", "hospitals": "hospital", "clinics": "clinic", "schools": "school"}
    return [each for kind in plain for each in (HEALTH_KINDS if kind == "health" else [singular.get(kind, kind)])]


def suppliers(cards: Mapping[str, Card | None], kinds: Collection[str] | None) -> dict[str, list[str]]:
    """The kinds that each layer supplies. A kind comes from the first layer that has it, so none is counted twice."""
    taken: dict[str, str] = {}
    for key, card in cards.items():
        for kind in kinds_in(card):
            if kinds is None or kind in kinds:
                taken.setdefault(kind, key)
    return {key: [kind for kind, owner in taken.items() if owner == key] for key in dict.fromkeys(taken.values())}


def gather(layers: Mapping[str, Features], supplied: Mapping[str, Sequence[str]]) -> Features:
    """The rows of each layer that are of the kinds it supplies. One layer keeps all its columns."""
    parts = []
    for key, kinds in supplied.items():
        rows = layers[key].rows.assign(kind="shelter") if layers[key].role == "shelters" else layers[key].rows
        parts.append(rows[rows["kind"].isin(kinds)])
    if len(parts) > 1:
        parts = [part[[name for name in (*SHARED_COLUMNS, "kind", "geometry") if name in part]] for part in parts]
    rows = pd.concat(parts, ignore_index=True)
    scales = {part["grade"].dtype for part in parts if "grade" in part}
    if len(scales) == 1:
        rows["grade"] = rows["grade"].astype(scales.pop())
    rows["kind"] = pd.Categorical(rows["kind"].astype(str), [kind for kinds in supplied.values() for kind in kinds])
    used = [layers[key] for key in supplied]
    return Features(
        name="facilities",
        role="facilities",
        rows=rows,
        units={name: unit for layer in used for name, unit in layer.units.items() if name in rows},
        frame=used[0].frame,
        sources=tuple(source for layer in used for source in layer.sources),
    )
