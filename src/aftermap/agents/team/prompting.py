"""Each role's prompt: one system and one user message, a pure function of the board, within the model's context."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from importlib.resources import files
from typing import Any

from aftermap.agents.cards import as_text, result_card
from aftermap.agents.team.board import MOST_STEPS, MOST_TURNS, Board, Contract, Turn
from aftermap.agents.team.contracts import kind_made_by, needed_handles
from aftermap.agents.team.moves import orchestrator_moves, specialist_moves
from aftermap.agents.toolspecs import choose_tools, tokens_of
from aftermap.llm.model import Message, ToolSpec, estimate_tokens

_TRADES = {"GA": "geospatial", "PA": "planning", "VRA": "visual"}
# What providers charge for a picture of 1,000 by 900 px, and a chat template's own marks.
_PICTURE_TOKENS, _FRAMING_TOKENS = 1200, 100
_REMEMBERED_ERRORS = 3


class _Detail(IntEnum):
    """Cards shrink to fit. No handle is ever left out."""

    NAMES = 0
    KINDS = 1
    BRIEF = 2
    FULL = 3


@dataclass(frozen=True)
class Prompt:
    messages: tuple[Message, Message]
    tools: list[ToolSpec]
    reply_tokens: int


def orchestrator_prompt(board: Board) -> Prompt:
    def write(detail: _Detail) -> tuple[str, str]:
        steps = {each.id: _progress(each, detail) for each in board.contracts if each.status != "dropped"}
        state = _present(
            answer_schema=board.episode.schema,
            steps=steps,
            results=_results(board.results(), detail),
            turned_down=[_cut(text, detail) for text in board.objections[-_REMEMBERED_ERRORS:]],
        )
        team = "\n".join(_staff(board, role, detail) for role in board.roles)
        return _template("team_orchestrator").format(team=team, most_steps=MOST_STEPS), _template("team_state").format(
            question=_data(board.episode.told),
            layers=_data(_layers(board, detail)),
            state=_data(state | {"plans_left": board.plans_left}),
        )

    return _fitted(board, write, lambda _: orchestrator_moves(board), text_share=1)


def specialist_prompt(board: Board, contract: Contract) -> Prompt:
    needs, own = needed_handles(board, contract), board.results(contract.agent)
    looked = next((turn for turn in reversed(contract.turns) if turn.picture), None)
    errors = [turn for turn in contract.turns if not turn.outcome.ok][-_REMEMBERED_ERRORS:]
    moves = specialist_moves(board, contract)

    def write(detail: _Detail) -> tuple[str, str]:
        given = [handle for handle in needs.values() if handle[0] == "$" and handle not in own]
        state = _present(
            subtask=contract.subtask,
            needs=list(needs.values()),
            given={x: _shrunk(result_card(board.gateway.follow(x).value), detail) for x in given},  # type: ignore[arg-type]
            must_deliver=contract.delivers,
            your_results=_results(own, detail),
            other_results={name: x for name, x in board.delivered.items() if x.partition(".")[0] not in (*own, *given)},
            your_errors=[_error(turn, detail) for turn in (errors if detail >= _Detail.BRIEF else errors[-1:])],
            picture_shows=looked and looked.outcome.card,
            turns_left=MOST_TURNS - contract.replies,
        )
        system = _template("team_specialist").format(role=contract.agent, trade=_TRADES.get(contract.agent, "named"))
        layers = _layers(board, min(detail, _Detail.BRIEF), needed=tuple(needs.values()))
        question = _data(board.episode.told)
        return system, _template("team_state").format(question=question, layers=_data(layers), state=_data(state))

    def tools(room: int) -> list[ToolSpec]:
        # A call that failed is likely to be mended, so its tool stays.
        used = [turn.tool for turn in contract.turns[-1:] if turn.tool and not turn.outcome.ok]
        mine = board.tools_of(contract.agent)
        used += [tool.name for tool in mine if re.search(rf"\b{re.escape(tool.name)}\b", contract.subtask)]
        wanted = f"{contract.subtask} {board.episode.question}"
        chosen = choose_tools(mine, wanted, budget_tokens=room - tokens_of(moves), used=used)
        return [*chosen, *moves]

    return _fitted(board, write, tools, text_share=0.45, picture=looked.picture if looked else None)


def _fitted(
    board: Board,
    write: Callable[[_Detail], tuple[str, str]],
    tools: Callable[[int], list[ToolSpec]],
    *,
    text_share: float,
    picture: bytes | None = None,
) -> Prompt:
    """The fullest text that keeps to its share of the room, with the tools that fit beside it. Raises Stop if none."""
    context = board.episode.model.context_tokens
    reply_tokens = min(1024, context // 7)
    room = context - reply_tokens - _FRAMING_TOKENS - (_PICTURE_TOKENS if picture else 0)
    for detail in reversed(_Detail):
        system, user = write(detail)
        size = estimate_tokens(system + user)
        if detail > _Detail.KINDS and size > room * text_share:
            continue
        if size + tokens_of(specs := tools(room - size)) <= room:
            said = Message(role="user", text=user, images=(picture,) if picture else ())
            return Prompt((Message(role="system", text=system), said), specs, reply_tokens)
    text = f"The question and the work on it do not fit the model's context of {context:,} tokens."
    raise board.episode.failure(text, "limit")


@cache
def _template(name: str) -> str:
    return (files("aftermap.agents") / "prompts" / f"{name}.md").read_text(encoding="utf-8").strip()


def _data(value: Any) -> str:
    """JSON in which nothing can pass for a tag, be it ours or a chat template's."""
    return re.sub(r"<(?=[/|A-Za-z])", r"\\u003c", as_text(value))


def _staff(board: Board, role: str, detail: _Detail) -> str:
    def described(name: str, kind: str | None, description: str) -> str:
        made = f"{name} -> {kind}" if kind and kind != "record" and detail >= _Detail.KINDS else name
        return f"{made} ({re.split(r'[.:] ', description)[0].rstrip('.')})" if detail == _Detail.FULL else made

    tools = [described(tool.name, kind_made_by(tool), tool.description) for tool in board.tools_of(role)]
    tools += [described("look", "view", "Sees a map or image, and reports to you")] if board.can_look(role) else []
    trade = f" ({_TRADES[role]})" if role in _TRADES else ""
    return f"- {role}{trade}: {', '.join(tools)}"


def _layers(board: Board, detail: _Detail, needed: tuple[str, ...] = ()) -> Any:
    """Those that are needed get one grade of detail more."""
    cards = board.gateway.layers
    if detail == _Detail.NAMES:
        return list(cards)
    return {name: _shrunk(card, _Detail(detail + (name in needed))) for name, card in cards.items()}


def _results(results: Mapping[str, Turn], detail: _Detail) -> Any:
    if detail == _Detail.NAMES:
        return list(results)
    shown = {}
    for handle, turn in results.items():
        # The newest is the likeliest to be used next.
        own = max(detail, _Detail.BRIEF) if handle == list(results)[-1] else detail
        card = _shrunk(turn.outcome.card, own)
        warnings = turn.outcome.warnings if own == _Detail.FULL else ()
        shown[handle] = _present(of=turn.arguments, result=card, warnings=warnings) if own >= _Detail.BRIEF else card
    return shown


def _shrunk(card: Any, detail: _Detail) -> Any:
    if detail == _Detail.FULL or not isinstance(card, dict):
        return card
    if "value" in card and not isinstance(card["value"], dict):
        return card if detail == _Detail.BRIEF else "figure"
    if isinstance(card.get("kind"), str):
        if detail < _Detail.BRIEF:
            return card["kind"]
        kept = {key: card[key] for key in ("kind", "unit", "legend", "dates") if key in card}
        return kept | _present(columns=list(card.get("columns", ())))
    return {name: _shrunk(field, detail) for name, field in card.items()} if detail == _Detail.BRIEF else list(card)


def _progress(contract: Contract, detail: _Detail) -> Any:
    if detail == _Detail.NAMES and contract.status != "failed":
        return contract.status
    terms = contract.terms if detail >= _Detail.BRIEF else {"agent": contract.agent}
    report = _cut(contract.report, detail)
    return terms | _present(status=contract.status, delivered=contract.delivered, report=report)


def _error(turn: Turn, detail: _Detail) -> dict[str, Any]:
    arguments = turn.arguments if len(as_text(turn.arguments)) <= 100 * detail else None
    return _present(tool=(turn.tool or "")[:60], of=arguments, error=_cut(turn.outcome.advice or "", detail))


def _cut(text: str, detail: _Detail) -> str:
    longest = (120, 250, 400, 900)[detail]
    return text if len(text) <= longest else text[:longest] + "..."


def _present(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
