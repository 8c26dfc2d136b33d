"""Questions that these layers can answer, to offer with a refusal."""

from aftermap.agents.builtin.names import levels_of
from aftermap.layers.event import Event


def offer(event: Event) -> str:
    if not any(event.has(role) for role in ("flood", "flood_depth", "sar")):
        return "With a flood layer, I can tell what is flooded and who is cut off."
    reachable = event.has("roads") and (event.has("facilities") or event.has("shelters"))
    kind = next((k for k in levels_of(event, "facilities", "kind") if k in ("hospital", "clinic", "doctors")), None)
    kind = kind or ("shelter" if event.has("shelters") else None)
    place = next(iter(levels_of(event, "places", "name")), None)
    possible = {
        "How large is the flooded area?": True,
        "How much land is flooded deeper than 1 m?": event.has("flood_depth"),
        "How many people live in the flooded area?": event.has("population"),
        "What share of the buildings are flooded?": event.has("buildings"),
        "How many facilities are flooded, by kind?": event.has("facilities"),
        "How many km of road are closed?": event.has("roads"),
        "Which zone has the most flooded land?": event.has("zones"),
        "How many people are cut off?": reachable and event.has("population"),
        "How many places are cut off?": reachable and event.has("places"),
        f"How far is it from {place} to the nearest {kind}?": reachable and place and kind,
    }
    return "With these layers you can ask, for example: " + " ".join(q for q, can in possible.items() if can)
