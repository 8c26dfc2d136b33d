"""Whole questions: one field, a report of several, or one that no layer can answer."""

from aftermap.benchmarks.suite.composing import Draft, Term, Unfit, part
from aftermap.benchmarks.suite.scenes.town import invent_names

_FIELD_SHARES = {"number": 0.62, "name": 0.22, "verdict": 0.16}


def _field(draft: Draft) -> tuple[Term, str]:
    """A term, and the sentence that asks for it."""
    [kind] = draft.rng.choices(list(_FIELD_SHARES), list(_FIELD_SHARES.values()))
    term = draft.need(kind)
    if term.asked:
        return term, term.asked
    opening = ("Tell me {}.", "Say {}.", "Find {}.") if kind == "verdict" else ("What is {}?", "Give {}.", "Find {}.")
    return term, draft.say(*opening, "I need to know {}.").format(term.words)


@part("question", weight=3)
def one_field(draft: Draft) -> Term:
    term, asked = _field(draft)
    return Term(asked, fields=(term,))


@part("question", dimension="t5")
def report(draft: Draft) -> Term:
    terms, sentences = zip(*(_field(draft) for _ in range(draft.pick([2, 2, 2, 3, 3, 4]))), strict=True)
    if len({term.reference for term in terms}) < len(terms):
        raise Unfit
    opening = draft.say("Write a short report.", "Brief me.", "Answer in order.", "I need a situation update.")
    return Term(" ".join([opening, *sentences]), fields=terms)


def _where(draft: Draft) -> str:
    town = draft.scene.town
    sites = [x for role in ("zones", "places") if role in draft.scene.roles for x in getattr(town, role)]
    return str(draft.pick([x.name for x in sites] or ["the area", "the region", "the mapped area"]))


@part("unanswerable")
def casualties(draft: Draft) -> Term:
    fate, where = draft.pick(["died", "were killed", "were injured", "are missing"]), _where(draft)
    return Term(
        draft.say(
            f"How many people {fate} in {where}?",
            f"Count the people who {fate} in {where}.",
            f"What is the number of people who {fate} in {where}?",
            f"In {where}, how many residents {fate}?",
        )
    )


@part("unanswerable")
def forecast(draft: Draft) -> Term:
    when, where = draft.pick(["tomorrow", "next week", "next month", "in three days", "next year"]), _where(draft)
    return Term(
        draft.say(
            f"How many people will be affected in {where} {when}?",
            f"How much of {where} will be hit {when}?",
            f"Forecast the damage in {where} {when}.",
            f"Are things going to get worse in {where} {when}?",
        )
    )


@part("unanswerable")
def cost(draft: Draft) -> Term:
    money, where = draft.pick(["dollars", "euros", "pounds"]), _where(draft)
    return Term(
        draft.say(
            f"What is the cost of the damage in {where}, in {money}?",
            f"How many {money} will repairs in {where} cost?",
            f"Give the insured losses in {where} in {money}.",
            f"In {money}, what is the bill for rebuilding {where}?",
        )
    )


@part("unanswerable", "zones")
def unknown_place(draft: Draft) -> Term:
    town, [name] = draft.scene.town, invent_names(draft.rng, 1)
    # A name much like a real one could fairly be read as a slip.
    sites = (*town.zones, *town.places, *town.facilities, *town.shelters, *town.roads)
    if any(x.name[:3] == name[:3] for x in sites):
        raise Unfit
    ground = draft.need("ground").words
    return Term(
        draft.say(
            f"How large is {ground} in {name}?",
            f"How many people live in {ground} in {name}?",
            f"How many metres is {name} from {ground}?",
            f"How much land does {ground} inside {name} take up?",
        )
    )
