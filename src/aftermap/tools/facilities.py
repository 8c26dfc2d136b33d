"""Tools that choose facilities and destinations."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BeforeValidator, Field

from aftermap.core.errors import NotApplicableError
from aftermap.core.text import listing
from aftermap.impact.exposure import only_damaged
from aftermap.impact.facilities import SHARED_COLUMNS, gather, kinds_in, spell_out, suppliers
from aftermap.layers.cards import Card, Column
from aftermap.layers.table import Features
from aftermap.layers.vocabulary import UNSPECIFIED
from aftermap.plans.tool import Mistake, Setting, Takes, tool
from aftermap.tools.parameters import as_list

_Facilities: TypeAlias = Annotated[Features | None, Takes("A layer of facilities.", ("facilities",))]
_Buildings: TypeAlias = Annotated[Features | None, Takes("Buildings, some of which have a type.", ("buildings",))]
_Shelters: TypeAlias = Annotated[Features | None, Takes("A layer of shelters.", ("shelters",))]
_Cards: TypeAlias = Mapping[str, Card | None]
_Supplied: TypeAlias = dict[str, list[str]]


def _of_kinds(cards: _Cards, kinds: list[str]) -> _Supplied:
    supplied = suppliers(cards, spell_out(kinds))
    if absent := [kind for kind in kinds if not suppliers(cards, spell_out([kind]))]:
        present = listing(dict.fromkeys(kind for card in cards.values() for kind in kinds_in(card)))
        raise NotApplicableError(
            f"No layer holds a facility of the kind {listing(absent, joiner='or')}. Kinds at hand: {present}."
        )
    return supplied


def _choose_facilities(cards: _Cards, kinds: list[str] | None, source: str, left_out: bool) -> _Supplied:
    if kinds:
        if left_out:
            raise Mistake("`left_out` and `kinds` exclude each other.")
        return _of_kinds(cards, kinds)
    supplied = suppliers({key: cards[key] for key in ("facilities", "buildings")}, None)
    apart = {"buildings"} if source == "auto" and "facilities" in supplied else set()
    supplied = {key: each for key, each in supplied.items() if (key in apart) == left_out}
    if not supplied:
        raise NotApplicableError("There is no facilities layer, and no building has a type such as school or hospital.")
    return supplied


def _choose_destinations(cards: _Cards, destinations: list[str]) -> _Supplied:
    if destinations != ["auto"]:
        return _of_kinds(cards, destinations)
    for kinds in (spell_out(["health"]), [UNSPECIFIED], ["shelter"]):
        if supplied := suppliers(cards, kinds):
            return supplied
    raise NotApplicableError(
        "There is no health facility or shelter to reach. Give one with --layer facilities=PATH, or name other kinds "
        "with --set destinations=school."
    )


def _card_of(cards: _Cards, supplied: _Supplied) -> Card:
    used = [card for key in supplied if (card := cards[key])]
    columns = {n: c for card in used for n, c in card.columns.items() if len(used) == 1 or n in SHARED_COLUMNS}
    columns["kind"] = Column("text", levels=tuple(kind for kinds in supplied.values() for kind in kinds))
    return replace(used[0], name="facilities", role="facilities", columns=columns, labels=None, measure=None)


def _foresee_facilities(kinds: list[str] | None, facility_source: str, left_out: bool, **layers: Any) -> Card:
    cards = _in_order(**layers)
    return _card_of(cards, _choose_facilities(cards, kinds, facility_source, left_out))


def _foresee_destinations(destinations: list[str], **layers: Any) -> Card:
    cards = _in_order(**layers)
    return _card_of(cards, _choose_destinations(cards, destinations))


def _in_order(facilities: Any, buildings: Any, shelters: Any) -> dict[str, Any]:
    return {"shelters": shelters, "facilities": facilities, "buildings": buildings}


def _cards(layers: Mapping[str, Features | None]) -> _Cards:
    return {key: None if layer is None else layer.card() for key, layer in layers.items()}


def _origins(layers: Mapping[str, Features], supplied: _Supplied) -> str:
    return "; ".join(f"{listing(kinds).replace('_', ' ')} from {layers[key].title}" for key, kinds in supplied.items())


@tool(foresee=_foresee_facilities)
def find_facilities(
    facilities: _Facilities = None,
    buildings: _Buildings = None,
    shelters: _Shelters = None,
    kinds: Annotated[
        list[str] | None,
        BeforeValidator(as_list),
        Field(description="Such as hospital, school, shelter or health. Each comes from the first layer that has it."),
    ] = None,
    facility_source: Annotated[
        Literal["auto", "both"],
        Field(description="auto: the facilities layer, else typed buildings. both: add the kinds only buildings have."),
        Setting("Aftermap's choice: a layer made for the purpose is trusted over building types."),
    ] = "auto",
    left_out: Annotated[bool, Field(description="Give instead the typed buildings that `auto` leaves out.")] = False,
) -> Features:
    """Facilities with their `kind`, from their own layer or from typed buildings."""
    layers = _in_order(facilities, buildings, shelters)
    cards = _cards(layers)
    supplied = _choose_facilities(cards, kinds, facility_source, left_out)
    found = gather(layers, supplied).noting(warnings=[note for key in supplied for note in only_damaged(layers[key])])
    if left_out:
        return found
    others = set(kinds_in(cards["buildings"])) - set(kinds_in(found.card())) if not kinds else set()
    if others and buildings is not None:
        note = (
            f"{buildings.title} also has buildings typed as {listing(sorted(others)).replace('_', ' ')}. They are not "
            "in the count of facilities unless you --set facility_source=both."
        )
        found = found.noting(warnings=[note])
    return found.noting(assumptions=[f"Facilities counted: {_origins(layers, supplied)}."])


@tool(foresee=_foresee_destinations)
def find_destinations(
    facilities: _Facilities = None,
    buildings: _Buildings = None,
    shelters: _Shelters = None,
    destinations: Annotated[
        list[str],
        BeforeValidator(as_list),
        Field(
            min_length=1,
            description="The kinds of facility that people must reach, such as health, hospital or shelter. auto: "
            "health facilities; failing those, facilities of no stated kind; failing those, shelters.",
        ),
        Setting("Aftermap's definition of cut off."),
    ] = ["auto"],
) -> Features:
    """The places that people must be able to reach, for `access` and `route`."""
    layers = _in_order(facilities, buildings, shelters)
    supplied = _choose_destinations(_cards(layers), destinations)
    found = gather(layers, supplied).noting(assumptions=[f"Destinations (destinations): {_origins(layers, supplied)}."])
    if destinations == ["auto"] and not suppliers(_cards(layers), spell_out(["health"])):
        note = f"No layer shows a health facility, so access is measured to {found.title} instead."
        return found.noting(warnings=[note])
    return found
