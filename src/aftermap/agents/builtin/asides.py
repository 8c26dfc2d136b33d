"""Introductions, repetitions and emphasis, which change nothing in what is asked."""

import re

from aftermap.agents.builtin.terms import Term, Terms

_INTRODUCTION = re.compile(
    r"\s*(?:(?:hi|hello)\W+)?(?:i['’]?m|i am|as) (?:the|an?) (?:(?:deputy|local|new|emergency|relief|fire) )?"
    r"(?:mayor|council+or|journalist|reporter|coordinator|chief|official|officer|planner|volunteer|researcher|manager)"
    r"(?: (?:of|in|for) (?P<place>[^.,:;!?]{1,60}))?[.,:;!] (?P<question>.+)",
    re.IGNORECASE | re.DOTALL,
)
_OUR = re.compile(
    r"\b(?:our|my) (?=(?:people|inhabitants|residents|citizens|population|buildings|houses|homes|roads|streets"
    r"|bridges|schools|land|area|municipality|district)\b)",
    re.IGNORECASE,
)


def without_introduction(question: str) -> str:
    """The speaker's place is what 'our' means. If nothing is 'ours', it may or may not be meant, and so it stays."""
    if not (found := _INTRODUCTION.fullmatch(question)):
        return question
    if not found["place"]:
        return found["question"]
    placed, count = _OUR.subn(lambda _: f"{found['place']}'s ", found["question"])
    return placed if count else question


def read_can_you(terms: Terms) -> None:
    """In 'can you drive from A to B', unlike 'can you give the route', the opening is the question."""
    for term in terms.each("empty") if not terms.first("ask") else ():
        verb = terms.after(term, "empty", "verb", "link:to")
        bound = terms.after(verb, "empty").is_("link", "name", "position") or verb.is_("access")
        if (
            re.fullmatch(r"(can|could|would|will) you", term.text.lower())
            and verb.is_("route:drive", "access")
            and bound
        ):
            term.kind, term.value = "verb", "be"


def drop_repetitions(terms: Terms) -> None:
    for noun in terms.each("subject:roads", "subject:people", "subject:buildings"):
        # 'Streets and roads'.
        joint = terms.before(noun)
        repeated = joint.is_("link:and", "link:or") and terms.before(joint).is_(f"subject:{noun.value}")
        if repeated and terms.after(noun).is_("edge", "verb", "link:in", "link:stop"):
            del terms[terms.index(joint) : terms.index(noun) + 1]
    for fully in terms.each("quantifier:fully"):
        if terms.after(fully).is_("grade:destroyed") or terms.before(fully).is_("grade:destroyed"):
            terms.remove(fully)
    for only in terms.each("only"):
        if terms.after(only, "graded", "verb").is_("grade:possibly", "grade:minor"):
            terms.remove(only)
    for included in terms.each("included"):
        grade = terms.before(included, "subject")
        if grade.is_("grade") and terms.first("grade:damaged") not in (None, grade):
            terms[terms.index(grade) : terms.index(included) + 1] = [Term("link", "or", "including"), grade]
    for zone in terms.each("subject:zone"):
        # 'The zone of MMI 7' is no district.
        of, single = terms.after(zone), not zone.text.lower().endswith("s")
        named = of.is_("link:of") and terms.after(of, "degree").is_("variable:mmi", "variable:intensity", "hazard")
        if single and named and not terms.before(zone).is_("ask", "by", "link:by"):
            zone.value = "area"


def read_inside_or_near(terms: Terms) -> None:
    """'In the flood zone or within 200 m of it' is what lies within 200 m of the flood."""
    shape = ("link:or", "link:within", "number", "unit", "link:of", "empty")
    for ground in terms.each("state:affected", "hazard"):
        start = terms.index(ground) + 1
        start += terms.after(ground).is_("subject:area", "subject:zone")
        rest = terms[start : start + len(shape)]
        fits = len(rest) == len(shape) and all(map(Term.is_, rest, shape)) and rest[-1].text.lower() == "it"
        lead = terms.before(ground, "empty")
        if fits and lead.is_("link:in", "link:within") and not terms.before(lead, "verb").is_("not"):
            terms[terms.index(lead) : start + len(shape)] = [*rest[1:-1], ground]
