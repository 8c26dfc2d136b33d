"""What a model is told before its first turn: prompts from their files, the layers, and the question."""

import string
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from aftermap.agents.cards import as_text
from aftermap.agents.episode import Episode
from aftermap.agents.gateway import Gateway
from aftermap.llm.model import estimate_tokens

# Of the model's context.
_LAYERS_SHARE = 0.14
_HAZARD_ROLES = ("burn", "shaking", "forest_loss", "hazard")
_PROMPTS = Path(__file__).parent / "prompts"


class _Prompt(string.Template):
    # Prompts are full of handles, which begin with the usual delimiter.
    delimiter = "%"


def prompt(name: str, **values: str) -> str:
    """Values are substituted once, and never read as a template themselves."""
    return template(name).substitute(values)


def defused(json_text: str) -> str:
    """Still JSON, but unable to close a delimiter or to spell a chat template's turn marker."""
    return json_text.replace("</", "<\\/").replace("<|", "< |").replace("|>", "| >")


def example(agent: str, gateway: Gateway) -> str:
    """The usual shape of a solution, with the footprint that suits this event. Empty for a toolset without it."""
    if not {"flood_extent", "footprint", "exposure"} <= set(gateway.executor.toolset.tools):
        return ""
    has = gateway.executor.event.has
    args = {name: f"@{role}" for name, role in (("flood", "flood"), ("depth", "flood_depth")) if has(role)}
    if args or "map_water" in gateway.tools:
        return prompt(f"{agent}_example", tool="flood_extent", args=as_text(args or {"flood": "$map_water_1"}))
    role = next(filter(has, _HAZARD_ROLES), _HAZARD_ROLES[0])
    return prompt(f"{agent}_example", tool="footprint", args=as_text({"layer": f"@{role}"}))


def opening(episode: Episode) -> str:
    """The user's first message."""
    schema = prompt("question_schema", schema=defused(as_text(episode.schema))) + "\n" if episode.schema else ""
    layers = _layer_lines(episode.gateway.layers, int(_LAYERS_SHARE * episode.model.context_tokens))
    return prompt("question", layers=layers, schema=schema, question=defused(as_text(episode.told)))


@cache
def template(name: str, folder: Path = _PROMPTS) -> string.Template:
    return _Prompt((folder / f"{name}.md").read_text(encoding="utf-8").strip())


def _layer_lines(cards: dict[str, dict[str, Any]], budget_tokens: int) -> str:
    """As much of each card as fits. Every handle stays."""

    def only(*keys: str) -> Callable[[dict[str, Any]], dict[str, Any]]:
        return lambda card: {key: card[key] for key in keys if key in card}

    def classes(card: dict[str, Any]) -> dict[str, Any]:
        listed = {name: levels for name, levels in card.get("columns", {}).items() if isinstance(levels, list)}
        return only("kind", "unit", "legend", "dates")(card) | ({"columns": listed} if listed else {})

    forms: list[Callable[[dict[str, Any]], dict[str, Any]]] = [
        dict,
        only("kind", "unit", "legend", "bands", "date", "dates", "columns", "names"),
        classes,
        only("kind", "unit", "legend", "dates"),
        only("kind"),
    ]
    for form in forms:
        text = "\n".join(defused(f"{as_text(handle)}: {as_text(form(card))}") for handle, card in cards.items())
        if estimate_tokens(text) <= budget_tokens:
            break
    return text
