"""Questions that these layers can answer, to offer with a refusal."""

from aftermap.agents.builtin.hazards import hazards_of
from aftermap.agents.builtin.names import levels_of
from aftermap.layers.event import Event

_WORDS = {"flood": "flooded", "wildfire": "burnt", "forest_loss": "deforested", "urban_growth": "built up"}
_MEANS = {"dem": "elevation", "vegetation": "NDVI", "no2": "NO2", "temperature": "temperature"}


def offer(event: Event) -> str:
    if not (questions := example_questions(event)):
        return "With a hazard layer, I can tell what is affected and who is cut off."
    return "With these layers you can ask, for example: " + " ".join(questions)


def example_questions(event: Event) -> list[str]:
    shown = hazards_of(event)
    hazard = shown[0] if shown else None
    word = _WORDS.get(hazard.key, f"affected by the {hazard.noun}") if hazard else None
    reachable = word and event.has("roads") and (event.has("facilities") or event.has("shelters"))
    kind = next((k for k in levels_of(event, "facilities", "kind") if k in ("hospital", "clinic", "doctors")), None)
    kind = kind or ("shelter" if event.has("shelters") else None)
    place = next(iter(levels_of(event, "places", "name")), None)
    graded = levels_of(event, "buildings", "grade") or event.has("damage")
    possible = {
        f"How much land is {word}?": word,
        "How much land is flooded deeper than 1 m?": event.has("flood_depth"),
        "How much land had intensity 7 or more?": event.has("shaking"),
        "In which year was the most forest lost?": event.has("forest_loss"),
        f"How many people live in the {word} area?" if word == "flooded" else f"How many people are {word}?": (
            word and event.has("population")
        ),
        "How many buildings are destroyed?": graded,
        f"What share of the buildings are {word}?": word and event.has("buildings") and not graded,
        f"Which zone has the most land {word}?": word and event.has("zones"),
        "How many people are cut off?": reachable and event.has("population"),
        f"How far is it from {place} to the nearest {kind}?": reachable and place and kind,
        "How did the flooded area change?": len(event.dates("flood")) > 1,
        **{f"What is the mean {name}?": event.has(role) for role, name in _MEANS.items()},
    }
    return [question for question, can in possible.items() if can]
