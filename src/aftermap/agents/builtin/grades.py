"""Words for damage, as the grades of a layer's own scale."""

from aftermap.agents.builtin.intensities import widened
from aftermap.agents.builtin.names import features_of
from aftermap.agents.builtin.query import Filter, Refusal
from aftermap.agents.builtin.terms import Term, Terms
from aftermap.core.text import listing
from aftermap.impact.exposure import only_damaged
from aftermap.layers.event import Event
from aftermap.layers.vocabulary import EMS_GRADES, XBD_GRADES

# Positions on each scale. A word that is missing has no exact match there.
_GRADES = {
    EMS_GRADES: {"intact": (0,), "possibly": (1,), "damaged": (2,), "some": (2, 3), "destroyed": (3,)},
    XBD_GRADES: {
        **{"intact": (0,), "minor": (1,), "major": (2,), "destroyed": (3,)},
        **{"severe": (2, 3), "damaged": (1, 2, 3), "some": (1, 2, 3)},
    },
}


def scale_of(event: Event, *roles: str) -> tuple[str, ...]:
    for role in roles:
        if (layer := features_of(event, role)) is not None and "grade" in layer.rows:
            levels = set(layer.card().columns["grade"].levels or ())
            if layer.rows["grade"].notna().any():
                return EMS_GRADES if levels & set(EMS_GRADES) else XBD_GRADES
    if "buildings" in roles and (mask := event.find("damage")):
        return EMS_GRADES if set(mask.card().legend) & set(EMS_GRADES) else XBD_GRADES
    raise Refusal(f"The {roles[0]} have no damage grades in these layers. Ask which are affected instead.")


def graded_roles(terms: Terms) -> tuple[str, ...]:
    """The layers whose grades are meant."""
    if terms.first("subject:roads", "subject:bridges", "road_class"):
        return ("roads",)
    if terms.first("kind:shelter"):
        return ("shelters", "facilities")
    return ("facilities", "buildings") if terms.first("kind", "subject:facilities") else ("buildings",)


def read_grades(terms: Terms, event: Event, notes: list[str]) -> None:
    for term in terms.each("road_class"):
        if term.text.lower() == "major" and terms.after(term, "link:or", "link:and").is_("grade:minor", "grade:destroyed"):
            term.kind, term.value = ("grade", "major") if not terms.first("subject:roads") else (term.kind, term.value)
    roles = graded_roles(terms)
    scale = scale_of(event, *roles)
    layer = features_of(event, roles[0])
    partial = layer is not None and bool(only_damaged(layer)) and roles == ("buildings",)
    for term in terms.each("grade"):
        grades = _grades(terms, term, scale)
        if (negation := terms.before(term, "verb")).is_("not:not"):
            if terms.after(term).is_("link:or"):
                raise Refusal(f"Name the grades that are meant: {listing(scale, joiner='or')}.")
            terms.remove(negation)
            grades = scale[:1] if term.value == "damaged" else tuple(g for g in scale if g not in grades)
        if partial and scale[0] in grades:
            raise Refusal("The buildings layer holds only damaged buildings, so the intact ones cannot be counted.")
        term.kind, term.filter = "filter", Filter("grade", grades)
    if partial and terms.first("ask:share", "unit:%"):
        notes.append("the layer holds only damaged buildings, so that is a share of those")


def _grades(terms: Terms, term: Term, scale: tuple[str, ...]) -> tuple[str, ...]:
    if term.value == "ungraded":
        return ()
    word = "some" if term.value == "damaged" and term.text.lower() != "damaged" else term.value
    if word not in _GRADES[scale]:
        raise Refusal(f"'{term.text}' is not a grade of this layer's scale, which has: {listing(scale)}.")
    return widened(terms, term, tuple(scale[n] for n in _GRADES[scale][word]), scale)
