"""What each role can say besides calling the toolset, as tools. Only moves that can succeed are offered."""

from typing import Any

from aftermap.agents.team.board import MOST_STEPS, Board, Contract
from aftermap.agents.team.contracts import MOST_DELIVERABLES, MOST_NEEDS, candidates, deliverable_kinds, handles_of_kind
from aftermap.llm.model import ToolSpec

ORC_MOVES = ("plan", "dispatch", "answer", "refuse")
SPECIALIST_MOVES = ("complete", "fail", "look")
# With more handles than this to choose from, a schema does not list them.
_LISTED = 24
_TEXT = {"type": "string"}


def orchestrator_moves(board: Board) -> list[ToolSpec]:
    moves = []
    if answers := handles_of_kind(board, board.results(), ["figure", "table"]):
        # A deliverable may be a table's column, which no list of fields holds.
        promised = [(x.delivers[name], handle) for x in board.contracts for name, handle in x.delivered.items()]
        handles = [handle for kind, handle in promised if kind in ("figure", "table", "features")] + answers
        fields = _list(_object(name=_TEXT, handle=_one_of(handles)), minItems=1)
        about = "End with the answer: named handles, the headline first, and a sentence without numbers."
        moves.append(_move("answer", about, fields=fields, text=_TEXT, optional=("text",)))
    if pending := board.next_pending:
        moves.append(_move("dispatch", "Run the next pending step.", step=_one_of([pending.id])))
    if board.plans_left:
        deliverable = _object(name=_TEXT, kind=_one_of(deliverable_kinds(board)))
        step = _object(
            agent=_one_of(board.roles),
            subtask=_TEXT,
            needs=_list(_TEXT, maxItems=MOST_NEEDS),
            delivers=_list(deliverable, minItems=1, maxItems=MOST_DELIVERABLES),
        )
        about = "Give the specialists the steps that remain to be done, in order."
        moves.append(_move("plan", about, steps=_list(step, minItems=1, maxItems=MOST_STEPS)))
    return [*moves, _move("refuse", "End without an answer, if these layers cannot tell it.", reason=_TEXT)]


def specialist_moves(board: Board, contract: Contract) -> list[ToolSpec]:
    moves = []
    at_hand = {name: candidates(board, contract, kind) for name, kind in contract.delivers.items()}
    if all(at_hand.values()):
        delivers = _object(**{name: _one_of(handles) for name, handles in at_hand.items()})
        about = "End the step, giving the handle of each deliverable."
        moves.append(_move("complete", about, delivers=delivers, summary=_TEXT, optional=("summary",)))
    if board.can_look(contract.agent):
        about = "See a layer or result as a map or image: whole, or `radius_m` around a place's name or handle."
        view = {"handle": _TEXT, "around": _TEXT, "radius_m": {"type": "number"}}
        moves.append(_move("look", about, optional=("around", "radius_m"), **view))
    return [*moves, _move("fail", "Give the step up, if your tools cannot do it.", reason=_TEXT)]


def _move(name: str, description: str, /, *, optional: tuple[str, ...] = (), **properties: Any) -> ToolSpec:
    required = [each for each in properties if each not in optional]
    return ToolSpec(name=name, description=description, schema_=_object(**properties) | {"required": required})


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _list(items: Any, **bounds: int) -> dict[str, Any]:
    return {"type": "array", "items": items, **bounds}


def _one_of(options: list[str]) -> dict[str, Any]:
    options = list(dict.fromkeys(options))
    return _TEXT | {"enum": options} if len(options) <= _LISTED else _TEXT
