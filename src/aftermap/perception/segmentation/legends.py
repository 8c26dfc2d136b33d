"""A model's classes as the values of a mask, in the words that the readers and tools use for its role."""

from dataclasses import dataclass

from aftermap.core.errors import InputError
from aftermap.core.text import listing, suggest
from aftermap.layers.reading.classes import class_of, hazard_class
from aftermap.layers.reading.names import key
from aftermap.layers.vocabulary import (
    BACKGROUND,
    DRY,
    EMS_GRADES,
    EXTENT_ROLES,
    FLOOD,
    NOT_OBSERVED,
    PERMANENT_WATER,
    UNAFFECTED_CLASS,
    WATER_MASK_LEGEND,
    XBD_GRADES,
)
from aftermap.perception.segmentation.card import NO_DATA, ModelCard

HAZARD_ROLES = ("burn", "forest_loss", *EXTENT_ROLES)
_ROLES = ("flood", "permanent_water", *HAZARD_ROLES, "built_up", "damage", "land_cover", "buildings", "roads")


@dataclass(frozen=True)
class MaskLegend:
    role: str | None
    names: dict[int, str]
    # The mask's value for each of the model's classes.
    values: tuple[int, ...]


def mask_legend(card: ModelCard) -> MaskLegend:
    if card.role not in (None, *_ROLES):
        raise InputError(f"{card.name}: a mask cannot have the role '{card.role}'. {suggest(str(card.role), _ROLES)}")
    names = [_standard(card.legend[at], card.role) for at in range(len(card.legend))]
    if card.role == "flood" and set(names) <= set(WATER_MASK_LEGEND.values()):
        _require(DRY, names, card)
        value_of = {name: value for value, name in WATER_MASK_LEGEND.items()}
        return MaskLegend(card.role, dict(WATER_MASK_LEGEND), tuple(value_of[name] for name in names))
    if card.role in ("flood", "permanent_water"):
        _require(DRY, names, card)
    elif card.role in (*HAZARD_ROLES, "built_up"):
        _require(UNAFFECTED_CLASS, names, card)
    elif card.role == "damage" and not any(
        set(names) <= {BACKGROUND, NOT_OBSERVED, *scale} for scale in (XBD_GRADES, EMS_GRADES)
    ):
        raise InputError(
            f"{card.name}: damage classes are {BACKGROUND} and one scale: {listing(XBD_GRADES)}; or "
            f"{listing(EMS_GRADES)}. Rename them in its card, or leave out its role."
        )
    values = tuple(NO_DATA if name == NOT_OBSERVED else at for at, name in enumerate(names))
    legend = {value: name for value, name in zip(values, names, strict=True) if value != NO_DATA}
    return MaskLegend(card.role, legend, values)


def _standard(name: str, role: str | None) -> str:
    if role in ("flood", "permanent_water"):
        known = class_of(name) or name
        return PERMANENT_WATER if (known, role) == (FLOOD, "permanent_water") else known
    if role in (*HAZARD_ROLES, "built_up"):
        return hazard_class(name) or name
    if role == "damage":
        grades = {key(grade): grade for grade in (*EMS_GRADES, BACKGROUND)} | {"nobuilding": BACKGROUND}
        if name in EMS_GRADES:
            return name
        grades |= {key(grade): grade for grade in XBD_GRADES}
        return grades.get(key(name), NOT_OBSERVED if class_of(name) == NOT_OBSERVED else name)
    return name


def _require(spared: str, names: list[str], card: ModelCard) -> None:
    if spared not in names:
        raise InputError(
            f"{card.name}: all its classes ({listing(names)}) would count as {card.role}. "
            f"In its card's legend, call the unaffected ones '{spared}'."
        )
