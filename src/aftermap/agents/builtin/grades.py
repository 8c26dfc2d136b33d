"""Words for damage, as the grades of a layer's own scale."""

from aftermap.agents.builtin.drafting import Draft
from aftermap.agents.builtin.hazards import NO_HAZARD
from aftermap.agents.builtin.intensities import widened
from aftermap.agents.builtin.query import Filter, Refusal, Unclear
from aftermap.agents.builtin.terms import Term, Terms
from aftermap.core.text import listing
from aftermap.impact.exposure import only_damaged
from aftermap.layers.event import Event
from aftermap.layers.layer import Layer
from aftermap.layers.table import Features
from aftermap.layers.vocabulary import EMS_GRADES, XBD_GRADES

# The position of a word on each scale. One that is missing has no exact match there.
_GRADES: dict[tuple[str, ...], dict[str, int]] = {
    EMS_GRADES: {"intact": 0, "possibly": 1, "just_damaged": 2, "destroyed": 3},
    XBD_GRADES: {"intact": 0, "minor": 1, "major": 2, "destroyed": 3},
}
# Words for several grades mean what they mean in `assess`.
_SETTINGS = {"damaged": "damaged_grades", "severe": "severe_grades"}


def grading(event: Event, *roles: str) -> tuple[Layer, tuple[str, ...]] | None:
    """The first of these layers that has grades, and its scale."""
    for layer in (event.find(role) for role in roles):
        if layer is None:
            continue
        held = set(layer.card().legend)
        if isinstance(layer, Features):
            held = set(layer.column("grade").dropna().unique()) if "grade" in layer.header else set()
        if scale := next((scale for scale in _GRADES if held & set(scale)), None):
            return layer, scale
    return None


def _roles(terms: Terms) -> tuple[str, ...]:
    classed = any(term.value != "unclassified" for term in terms.each("road_class"))
    if classed or terms.first("subject:roads", "subject:bridges"):
        return ("roads",)
    own: tuple[str, ...] = ("shelters",) if terms.first("kind:shelter") else ()
    own += ("facilities",) if terms.first("kind", "subject:facilities") else ()
    return (*own, "buildings", "damage")


def read_ungraded(terms: Terms, draft: Draft) -> None:
    """'Graded Not Analysed' and 'marked unclassified' are the lack of a grade, and no state or class of road."""
    if not grading(draft.event, *_roles(terms)):
        return
    ways = terms.first("subject:roads", "subject:bridges")
    for last in terms.each("state:observed", "state:unobserved", "road_class:unclassified"):
        first = terms.before(last) if last.is_("state:observed") else last
        if last.is_("state:observed") and not first.is_("not:not"):
            continue
        lead, following = terms.before(first, "link:of", "verb:be"), terms.after(last)
        labels = [term for term in (lead, following) if term.is_("graded", "group:grade", "grade:any")]
        if last.is_("state"):
            labels += [term for term in (lead, following) if term.is_("group:kind")]
            labels += [lead] if lead.text.lower() in ("marked", "listed", "shown") else []
        elif not lead.text.lower().startswith(("grade", "rated", "assessed", "damage")) and ways:
            continue
        if labels or last.is_("road_class"):
            terms[:] = [term for term in terms if term not in labels]
            terms.merge(first, last, Term("grade", "ungraded", ""))
        elif last.text.lower().endswith(("analysed", "analyzed", "assessed")):
            draft.notes.append("that is about the ground they stand on; ask for 'ungraded' for those without a grade")


def read_intact_as_unexposed(terms: Terms, draft: Draft) -> None:
    """Where nothing is graded, a mapped hazard can still tell what it did not reach."""
    if draft.hazard is NO_HAZARD or grading(draft.event, *_roles(terms)):
        return
    for term in terms.each("grade:intact"):
        if term.text.lower() == "intact":
            term.kind, term.value = "state", "unaffected"
            draft.notes.append(f"nothing is graded, so '{term.text}' is read as not exposed to the {draft.hazard.noun}")


def read_losses(terms: Terms, draft: Draft) -> None:
    """What is lost is destroyed, and what still stands is not."""
    if terms.first("subject:people", "access") or not grading(draft.event, *_roles(terms)):
        return
    for term in terms.each("lost", "verb:stand"):
        standing = term.text.lower() == "standing" and terms.after(term).is_("edge")
        if standing:
            terms.insert(terms.index(term), Term("not", "not", "not"))
        if standing or term.text.lower() in ("lost", "lose", "gone"):
            term.kind, term.value = "grade", "destroyed"
            draft.notes.append(f"'{term.text}' is read as {'not ' * standing}destroyed")


def read_grades(terms: Terms, draft: Draft) -> None:
    for term in terms.each("road_class"):
        if term.text.lower() == "major" and any(
            side(term, "link:or", "link:and").is_("grade") for side in (terms.before, terms.after)
        ):
            term.kind, term.value = (term.kind, term.value) if terms.first("subject:roads") else ("grade", "major")
    labelled = []
    for term in terms.each("graded", "group:kind"):
        if terms.after(term, "op", "link:or").is_("grade"):
            labelled.append(terms.after(term))
            terms.remove(term)
        elif terms.before(term).is_("grade") and term.text.lower() in ("class", "category"):
            labelled.append(terms.before(term))
            terms.remove(term)
    for term in terms.each("group:grade"):
        # 'A damage grade of Damaged' is that grade alone.
        if (named := terms.after(term, "link:of", "verb:be")).is_("grade") and not terms.before(term).is_("ask", "by"):
            named.value = "just_damaged" if named.text.lower() == "damaged" else named.value
            terms.remove(term)
    roles = _roles(terms)
    if (found := grading(draft.event, *roles)) is None:
        raise Refusal(f"No layer gives damage grades for the {roles[0]}. Ask which are affected instead.")
    layer, scale = found
    # Copernicus often maps only the damaged buildings. xBD labels every one.
    partial = scale == EMS_GRADES and isinstance(layer, Features) and layer.role == "buildings" and only_damaged(layer)
    for term in labelled if scale == EMS_GRADES else ():
        if term.text.lower() == "damaged":
            term.value = "just_damaged"
    _put_in_order(terms)
    previous: Term | None = None
    for term in terms.each("graded"):
        # Whatever has one of the grades is graded, and only that is the whole of a share.
        noun = terms.after(term, "filter", "road_class")
        if noun.is_("subject", "kind") and terms.first("grade"):
            terms.remove(term)
    for term in terms.each("grade"):
        capped = terms.before(term).is_("op:<", "op:<=")
        grades = grades_of(terms, term, scale, draft)
        if capped and previous and previous.filter and not terms.before(term, "verb", "link:with").is_("link:or"):
            # 'Damage short of destruction'.
            _leave_only(terms, previous, term, grades)
            continue
        joint = terms.after(term)
        if joint.is_("link:to") and terms.before(term).is_("link:from") and (end := terms.after(joint)).is_("grade"):
            ranks = [scale.index(grade) for grade in (*grades, *grades_of(terms, end, scale, draft))]
            grades = scale[min(ranks, default=0) : max(ranks, default=0) + 1]
            terms[:] = [each for each in terms if each not in (joint, end)]
        if previous and terms.before(term).is_("not:outside") and not terms.after(term, "link").is_("grade"):
            _leave_out(terms, term, grades)
            continue
        if (negation := terms.before(term, "verb")).is_("not:not") or (negation.is_("not:outside") and not previous):
            if terms.after(term).is_("link:or") or terms.after(term, "link:and", "subject").is_("grade"):
                raise Unclear(f"Name the grades that are meant: {listing(scale, joiner='or')}.")
            terms.remove(negation)
            grades = (
                scale[:1]
                if term.value == "damaged" and negation.is_("not:not")
                else tuple(grade for grade in scale if grade not in grades)
            )
            if previous and previous.filter and terms.before(term, "link:and", "verb") is previous:
                # 'Damaged but not destroyed'.
                grades = tuple(grade for grade in previous.filter.values if grade in grades)
                if not grades:
                    raise Refusal(f"Nothing can be both '{previous.text}' and not '{term.text}'.")
                terms.remove(previous)
        if partial and scale[0] in grades and term.value != "any":
            raise Refusal(f"{layer.title} holds only damaged buildings, so nothing is known of the intact ones.")
        term.kind, term.filter, previous = "filter", Filter("grade", grades), term
    if partial and terms.first("ask:share", "unit:%"):
        draft.notes.append("the layer holds only damaged buildings, so that is a share of those")


def _put_in_order(terms: Terms) -> None:
    grades = list(terms.each("grade"))
    if len(grades) == 2 and (outside := terms.before(grades[0])).is_("not:outside"):
        # 'Apart from the destroyed, how many are damaged?'
        if terms.after(grades[0], "subject").is_("ask"):
            terms[:] = [*(term for term in terms if term not in (outside, grades[0])), outside, grades[0]]
    elif [term.value for term in grades] == ["damaged", "minor", "major"] and terms.after(grades[0]) is grades[1]:
        # 'Damaged, minor or major' says which damage.
        terms.remove(grades[0])


def _leave_only(terms: Terms, other: Term, term: Term, grades: tuple[str, ...]) -> None:
    assert other.filter
    if not (kept := tuple(grade for grade in other.filter.values if grade in grades)):
        raise Unclear(f"'{term.text}' makes two questions of this one. Ask for one figure at a time.")
    other.filter = Filter("grade", kept)
    terms.remove(term)


def _leave_out(terms: Terms, term: Term, grades: tuple[str, ...]) -> None:
    """'Damaged, excluding the destroyed'."""
    terms.remove(terms.before(term))
    terms.remove(term)
    for other in terms.each("filter"):
        if other.filter and other.filter.facet == "grade":
            if not (kept := tuple(grade for grade in other.filter.values if grade not in grades)):
                raise Refusal(f"Nothing can be both '{other.text}' and not '{term.text}'.")
            other.filter = Filter("grade", kept)


def grades_of(terms: Terms, term: Term, scale: tuple[str, ...], draft: Draft) -> tuple[str, ...]:
    if term.value == "ungraded":
        return ()
    if term.value == "any":
        return scale
    if term.value in _SETTINGS:
        grades = tuple(grade for grade in scale if grade in draft.setting(_SETTINGS[term.value]))
    else:
        grades = (scale[_GRADES[scale][term.value]],) if term.value in _GRADES[scale] else ()
    # The Copernicus scale does not say how bad 'Damaged' is.
    if not grades or (term.value == "severe" and scale == EMS_GRADES):
        raise Refusal(f"'{term.text}' is not a grade of this layer's scale, which has: {listing(scale)}.")
    return widened(terms, term, grades, scale)


def graded(layer: str, role: str, draft: Draft, *, zones: bool) -> str:
    """The rows of a layer with their grades: its own, or those of the buildings or mask under it."""
    source = None
    if not grading(draft.event, role):
        source = "@buildings" if grading(draft.event, "buildings") else "@damage?"
        layer = f"{layer}|@damage" if role == "buildings" else layer
    by = "@zones?" if zones else None
    return draft.add("graded", "damage", layer=layer, graded_by=source, zones=by, area="@area?") + ".rows"
