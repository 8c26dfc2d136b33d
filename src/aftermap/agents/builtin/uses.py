"""What buildings are used for, where a Copernicus layer says."""

import re

from aftermap.agents.builtin.drafting import Draft, Where, condition
from aftermap.agents.builtin.names import levels_of
from aftermap.agents.builtin.query import Filter, Refusal, Unclear
from aftermap.agents.builtin.terms import Term, Terms

# The column of each use, and how its class begins there.
_USES = {
    "residential": ("obj_type", "Residential"),
    "non_residential": ("obj_type", "Non-residential"),
    "hotel": ("info", "Hotel"),
    "worship": ("info", "Buildings used as places of worship"),
    "office": ("info", "Office"),
    "retail": ("info", "Wholesale and retail"),
    "industrial": ("info", "Industrial"),
    "museum": ("info", "Museums"),
    "cemetery": ("info", "Cemetery"),
    "garage": ("info", "Garage"),
}


def _classes(use: str, draft: Draft) -> list[str]:
    column, opening = _USES[use]
    return [each for each in levels_of(draft.event, "buildings", column) if re.match(rf"(\d+-)?{opening}", each)]


def read_uses(terms: Terms, draft: Draft) -> None:
    """Each becomes a filter on buildings. Homes are residential buildings, if the layer tells those apart."""
    for term in terms.each("subject:houses") if _classes("residential", draft) else ():
        term.kind, term.value = "use", "residential"
    for term in terms.each("road_class:residential") if not terms.first("subject:roads", "subject:bridges") else ():
        term.kind = "use"
    for term in terms.each("use"):
        if terms.before(term).text.lower() in ("have", "has", "had", "with") and terms.first("subject:buildings"):
            raise Refusal(f"No layer tells which buildings have '{term.text}'.")
        if not (classes := _classes(term.value, draft)):
            raise Refusal(f"No layer tells which buildings are '{term.text}'.")
        column = _USES[term.value][0]
        if column == "info":
            draft.notes.append("only buildings whose use is stated are counted")
        term.kind, term.filter = "filter", Filter("use", tuple(classes))
        if not terms.first("subject:buildings"):
            terms.insert(terms.index(term) + 1, Term("subject", "buildings", "buildings"))


def of_use(each: Filter, draft: Draft) -> Where:
    for column in ("obj_type", "info"):
        if set(each.values) <= set(levels_of(draft.event, "buildings", column)):
            return [condition(column, each.values, "!=" if each.negated else "=")]
    raise Unclear("Ask about one use of buildings at a time.")
