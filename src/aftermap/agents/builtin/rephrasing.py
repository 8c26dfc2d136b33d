"""Everyday constructions, put into the plain ones that the parser reads. The empty words are dropped here."""

from aftermap.agents.builtin.asides import drop_repetitions, read_can_you, read_inside_or_near
from aftermap.agents.builtin.guards import refuse_currents, refuse_look_alikes
from aftermap.agents.builtin.terms import Term, Terms, misplaced

_ASSESSED = ("mapped", "assessed", "analysed", "analyzed", "surveyed")
_DISREGARDING = ("ignor", "disregard", "discount", "set", "put", "leav", "if", "when", "aside")
_NAMED = ("name", "layer")
_COMPARATIVES = (
    "more",
    "greater",
    "higher",
    "larger",
    "bigger",
    "worse",
    "harder",
    "less",
    "fewer",
    "lower",
    "smaller",
)
_GROUND = ("subject:area", "subject:areas", "subject:zone")
_OUTCOMES = ("state", "grade", "passage", "access:cut_off", "lost", "graded", "change:new")


def rephrase(terms: Terms, notes: list[str]) -> None:
    terms.dropped = frozenset(term.text.lower() for term in terms.each("empty"))
    refuse_currents(terms)
    read_inside_or_near(terms)
    _read_it(terms)
    _read_request(terms)
    read_can_you(terms)
    _read_exclusions(terms)
    _read_mapped_as(terms)
    terms[:] = [term for term in terms if term.kind != "empty"]
    refuse_look_alikes(terms)
    drop_repetitions(terms)
    _read_assessed(terms, notes)
    _read_light_verbs(terms)
    _read_emphasis(terms)
    _read_comparatives(terms)
    _read_ordinals(terms)
    _read_radius(terms)
    _read_having_a_grade(terms)
    for edition in terms.each("edition"):
        # 'The original flood' is the flood of the first map.
        if edition.text.lower().endswith(("flood", "flooding", "extent", "area")):
            terms.insert(terms.index(edition) + 1, Term("hazard", "flood", "flood", cue="flood"))


def _read_it(terms: Terms) -> None:
    """'Within 100 m of it', where the hazard is all that 'it' can be."""
    for term in terms.each("empty"):
        earlier = terms[: terms.index(term)]
        measured = terms.before(term).is_("link:of", "link:from") and terms.before(terms.before(term)).is_("unit")
        hazards = [each for each in earlier if each.is_("hazard")]
        if term.text.lower() == "it" and measured and hazards and not any(t.is_("name", "layer") for t in earlier):
            term.kind, term.value = "hazard", hazards[-1].value


def _read_request(terms: Terms) -> None:
    """'We need the length of' asks for a figure, and 'do we need' for advice."""
    for we in terms.each("traveller"):
        need = terms.after(we, "empty")
        wanted = terms.after(need, "empty", "link:to")
        figure = wanted.is_("ask", "subject:area", "subject:people", "unit", "rank") or (
            wanted.is_("state") and not terms.first("supply")
        )
        if (
            need.is_("need")
            and figure
            and terms.before(we, "empty", "name", "link:for", "link:in").is_("edge", "link:stop")
        ):
            terms[:] = [term for term in terms if term not in (we, need)]


def _read_exclusions(terms: Terms) -> None:
    """'In all districts except X' and 'excluding those with' say no more than 'except'."""
    for outside in terms.each("not:outside"):
        if outside.text.lower().startswith(_DISREGARDING) and terms.after(outside, "empty").is_("hazard"):
            # 'Ignoring the flood' does not mean outside it.
            raise misplaced(outside)
        noun = terms.before(outside, "empty")
        every = terms.before(noun, "empty", "link:of")
        inside = terms.before(every).is_("link:in", "link:for") and not terms.first("rank", "ask:which")
        if noun.is_("subject:zones", "subject:zone") and every.text.lower() == "all" and inside:
            del terms[terms.index(every) - 1 : terms.index(noun) + 1]
        elif noun.is_("subject:zones", "subject:zone") and terms.before(noun).text.lower() == "in all":
            terms.remove(noun)
        lead = terms.after(outside, "empty", "quantifier:any")
        if lead.is_("link:with") and terms.after(lead, "empty").is_("grade"):
            terms.remove(lead)


def _read_mapped_as(terms: Terms) -> None:
    """'Mapped as X' names a class, and says nothing of what was observed."""
    for term in terms.each("state:observed"):
        label = terms.after(term, "empty")
        if terms.after(term).text.lower() != "as":
            continue
        if label.is_("grade"):
            term.kind, term.value = "graded", "as"
        elif label.is_("class", "kind", "road_class", "use", "state", "not", "degree"):
            term.kind, term.value, term.text = "verb", "lie", "marked"


def _read_assessed(terms: Terms, notes: list[str]) -> None:
    """'The mapped part' is all that was assessed, whether or not it could be observed."""
    for term in terms.each("state:observed"):
        noun = terms.after(term)
        if term.text.lower() not in _ASSESSED or terms.before(term).is_("not", "verb:be", "quantifier:fully"):
            continue
        if noun.is_(*_GROUND) and not terms.before(term).is_("ask", "rank"):
            terms.merge(term, noun, Term("whole", "area", ""))
        elif noun.is_("subject", "kind", "use", "road_class", "grade") and not noun.is_(*_GROUND):
            notes.append(f"'{term.text}' is read as all in the assessed area")
            terms.remove(term)


def _read_light_verbs(terms: Terms) -> None:
    """Nobody travels in 'get flooded' or 'take more than 1 m of water'."""
    for term in terms.each("route:drive"):
        following = terms.after(term, "op", "number", "unit", "link:of", "quantifier:fully", "degree")
        light = term.text.lower() in ("get", "go", "take", "takes")
        if light and (
            (following.is_("hazard:water") and terms.after(term, "op").is_("number"))
            or (following.is_(*_OUTCOMES) and term.text.lower() == "get")
        ):
            term.kind, term.value = "verb", "undergo"
    for term in terms.each("haul"):
        # 'Were left dry', unlike 'have left the flooded area'.
        passive = terms.before(term).text.lower() in ("is", "are", "was", "were", "been")
        if term.text.lower() == "left" and passive and terms.after(term).is_(*_OUTCOMES):
            term.kind, term.value = "verb", "lie"
    for term in terms.each("verb:undergo"):
        # To come through a flood is not to be in it.
        outcome = terms.after(term, "hazard", "link:with", "not", "quantifier")
        if term.text.lower().endswith("through") and not outcome.is_("grade", "state:unaffected", "variable", "degree"):
            raise misplaced(term)


def _read_emphasis(terms: Terms) -> None:
    """Words that add nothing beside a name or a date, or in a count, though they would elsewhere."""
    for term in terms.each("only", "outline", "period", "regardless"):
        lead, following = terms.before(term), terms.after(term, "link:in", "link:of", "link:from", "link:between")
        if term.is_("only"):
            idle = not terms[0].is_("verb:be") and (lead.is_(*_NAMED, "number") or following.is_(*_NAMED))
            idle = idle and terms.first("ask:count", "ask:amount", "ask:size", "ask:share") is not None
        elif term.is_("outline"):
            idle = lead.is_(*_NAMED) and terms.before(lead).is_("link:in", "link:within", "not:outside")
            idle = idle and terms.before(lead).text.lower() not in ("on", "at", "across")
        elif term.is_("period"):
            idle = _is_year(lead) or _is_year(following)
        else:
            idle = bool(terms.first("ask:count", "ask:amount", "ask:size", "ask:length", "ask:what"))
            idle = idle and not terms.first("state", "hazard", "grade", "ask:share", "unit:%")
        if term.text.lower() in ("flooded or not", "affected or not") and terms[0].is_("verb:be"):
            term.kind, term.value, term.cue = "state", "affected", "flood" if term.text[0] in "fF" else None
        elif idle:
            terms.remove(term)
    for term in terms.each("op:>", "op:<="):
        if term.text.lower() == "over" and terms.after(term).is_("ask:what", "ask:size", "ask:amount", "ask:count"):
            term.kind, term.value = "link", "in"
        elif term.text.lower() == "up to" and _is_year(terms.before(term)) and _is_year(terms.after(term)):
            term.kind, term.value = "link", "to"
        if term.text.lower() == "over" and _is_year(year := terms.after(term)) and terms.after(year).is_("link:to"):
            term.kind, term.value = "link", "from"
    if terms and terms[0].is_("link:between") and terms.first("ask:which") and terms.after(terms[0]).is_("name"):
        del terms[0]
    for denial in terms.each("not:not") if terms and terms[0].is_("verb:be") else ():
        if terms.before(denial).is_("link:or") and terms.after(denial, "link:stop").is_("edge"):
            del terms[terms.index(denial) - 1 :]


def _is_year(term: Term) -> bool:
    return term.is_("number") and term.text.isdigit() and 1900 < term.number < 2100


def _read_comparatives(terms: Terms) -> None:
    """'Exceeds that of X' and 'is larger than in X' hold two things against each other, not one against a number."""
    for op in terms.each("op"):
        word, _, rest = op.text.lower().partition(" ")
        verb = word.startswith(("exceed", "outnumber", "surpass"))
        if not (verb or (word in _COMPARATIVES and rest == "than")):
            continue
        other = terms.after(
            op,
            "link:in",
            "link:of",
            "link:for",
            "verb",
            "subject",
            "state:affected",
            "ask:count",
            "ask:where",
            "hazard",
        )
        dated = _is_year(other) and terms.before(other).is_("link:in", "link:of")
        if (
            other.is_(*_NAMED, "edition", "change:new", "change:receded")
            or dated
            or (verb and other.is_("grade", "kind") and terms.first("grade", "kind") is not other)
        ):
            more = Term("more", "more" if op.value[0] == ">" else "less", word)
            terms[terms.index(op) : terms.index(op) + 1] = [more, Term("link", "than", "than")]


def _read_ordinals(terms: Terms) -> None:
    """'Comes third for' is 'has the third most'."""
    for term in terms.each("ordinal", "placing"):
        if terms.after(term).is_("rank") and term.is_("ordinal"):
            continue
        if (lead := terms.before(term, "link:in")).is_("rank:order"):
            terms.remove(lead)
        lone = term.value == "2" and terms.before(term).is_("link:in") and terms.after(term, "link:stop").is_("edge")
        if lone and terms.first("edition:first"):
            # 'In the first map but not in the second'.
            term.kind, term.value = "edition", "second"
            continue
        if (
            terms.after(term).is_("subject", "calendar")
            or terms.first("rank")
            or not terms.first("ask:which", "ask:what")
        ):
            continue
        terms.insert(terms.index(term) + 1, Term("rank", "most", "most"))
        if term.value == "1":
            terms.remove(term)
        term.kind = "ordinal"


def _read_radius(terms: Terms) -> None:
    """'In a 1 km radius around' and 'within a radius of 1 km of' are 'within 1 km of'."""
    for radius in terms.each("radius"):
        if radius.text.lower() == "around":
            continue
        number = terms.after(radius, "link:of")
        if number.is_("number") and (lead := terms.before(radius)).is_("link:in", "link:within"):
            del terms[terms.index(radius) : terms.index(number)]
            lead.value = "within"
        elif (number := terms.before(radius, "unit")).is_("number") and terms.before(number).is_(
            "link:in", "link:within"
        ):
            terms.before(number).value = "within"
            terms.remove(radius)


def _read_having_a_grade(terms: Terms) -> None:
    for term in terms.each("group:grade"):
        held = terms.before(term, "quantifier:any").text.lower() in ("have", "has", "had", "with", "got", "received")
        if held and not terms.first("grade", "ask:which", "ask:what", "rank") and not term.text.lower().endswith("s"):
            term.kind, term.value = "grade", "any"
