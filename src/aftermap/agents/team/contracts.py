"""Reading a plan into contracts, and holding each to what it needs and what it must deliver."""

import typing
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from aftermap.agents.team.board import MOST_STEPS, VIEW, VISUAL, Board, Contract
from aftermap.core.text import listing, suggest
from aftermap.plans.stored import explain
from aftermap.plans.tool import Mistake, Tool

MOST_NEEDS, MOST_DELIVERABLES = 8, 4
# What the fields of a record may be.
_COMMON_KINDS = ("figure", "table", "features", "footprint")


class _Deliverable(BaseModel):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
    kind: str


class _Step(BaseModel):
    agent: str
    subtask: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=400)]
    needs: Annotated[list[Annotated[str, Field(max_length=120)]], Field(max_length=MOST_NEEDS)] | None = None
    delivers: list[_Deliverable] = Field(min_length=1, max_length=MOST_DELIVERABLES)


class _Plan(BaseModel):
    steps: list[_Step] = Field(min_length=1, max_length=MOST_STEPS)


def kind_made_by(tool: Tool) -> str | None:
    return getattr(typing.get_type_hints(tool.function).get("return"), "kind", None)


def deliverable_kinds(board: Board) -> list[str]:
    made = sorted(filter(None, map(kind_made_by, board.gateway.tools.values())))
    return list(dict.fromkeys([*_COMMON_KINDS, *made, *([VIEW] if board.can_look(VISUAL) else [])]))


def read_plan(board: Board, arguments: Any) -> list[Contract]:
    """Raises Mistake. A first plan and a later one are read alike."""
    try:
        steps = _Plan.model_validate(arguments).steps
    except ValidationError as error:
        raise Mistake(explain(error)) from error
    contracts, kinds = [], deliverable_kinds(board)
    for number, step in enumerate(steps, start=len(board.contracts) + 1):
        if step.agent not in board.roles:
            raise Mistake(f"A step's agent must be {listing(board.roles, joiner='or')}.")
        delivers = {each.name: each.kind for each in step.delivers}
        if not set(delivers.values()) <= set(kinds):
            raise Mistake(f"A deliverable's kind must be {listing(kinds, joiner='or', limit=len(kinds))}.")
        if len(delivers) < len(step.delivers):
            raise Mistake("The deliverables of a step must have different names.")
        if VIEW in delivers.values() and not board.can_look(step.agent):
            raise Mistake(f"Only {VISUAL} can deliver a {VIEW}.")
        contracts.append(Contract(f"s{number}", step.agent, step.subtask, step.needs or [], delivers))
    return contracts


def handle_for(board: Board, given: str) -> str:
    """The handle of a deliverable's name, perhaps with a field after it. Anything else is left as it is."""
    delivered, bare = board.delivered, given.removeprefix("$")
    name, dot, path = (bare, "", "") if bare in delivered else bare.partition(".")
    return delivered[name] + dot + path if name in delivered and name not in board.gateway.steps else given


def needed_handles(board: Board, contract: Contract) -> dict[str, str]:
    """Each need, and its handle. Raises Mistake if one is not there."""
    earlier = board.contracts[: board.contracts.index(contract)]
    # The last promise of a name counts: neither an older delivery nor a layer of that name stands in for it.
    promised = {name: each for each in earlier if each.status != "dropped" for name in each.delivers}
    handles = {}
    for need in contract.needs:
        owing = promised.get(name := need.removeprefix("$")) or promised.get(name.partition(".")[0])
        if owing and owing.status != "done":
            raise Mistake(f"It needs {need!r}, which {owing.id} did not deliver.")
        try:
            handles[need] = board.gateway.follow(handle_for(board, need)).reference
        except Mistake as mistake:
            known = [*board.delivered, *board.gateway.layers, *board.results()]
            raise Mistake(f"It needs {need!r}, which does not exist. {suggest(need, known)}") from mistake
    return handles


def handles_of_kind(board: Board, results: Iterable[str], kinds: Iterable[str]) -> list[str]:
    """Those of these results, and of their fields, that are of one of the kinds. Newest first."""
    found = []
    for handle in reversed(list(results)):
        if (result := board.gateway.scope.results.get(handle[1:])) is not None:
            cards = {handle: result.card} | {f"{handle}.{name}": card for name, card in result.card.fields.items()}
            found += [name for name, card in cards.items() if any(_is_a(card.kind, kind) for kind in kinds)]
    return found


def candidates(board: Board, contract: Contract, kind: str) -> list[str]:
    """What the specialist has at hand for a deliverable of this kind."""
    if kind == VIEW:
        return list(
            dict.fromkeys(turn.outcome.handle for turn in contract.turns if turn.picture and turn.outcome.handle)
        )
    return handles_of_kind(board, board.results(contract.agent), [kind])


def check_delivery(board: Board, contract: Contract, given: Any) -> dict[str, str]:
    """Name to handle. Raises Mistake unless each deliverable is of its kind, and the role's own work."""
    delivered = {}
    for name, kind in contract.delivers.items():
        reference = given.get(name) if isinstance(given, Mapping) else None
        if not isinstance(reference, str):
            raise Mistake(f"No handle was given for {name!r}.")
        try:
            handle = board.gateway.follow(reference)
        except Mistake as mistake:
            raise Mistake(f"What was given for {name!r} is not a handle that exists.") from mistake
        if kind == VIEW:
            if handle.reference not in candidates(board, contract, VIEW):
                raise Mistake(f"{name!r}: {handle.reference} was not looked at.")
        elif handle.reference.partition(".")[0] not in board.results(contract.agent):
            raise Mistake(f"{name!r}: {handle.reference} was not computed by {contract.agent}.")
        elif not _is_a(handle.card.kind, kind):
            raise Mistake(f"{name!r} must be a {kind}, and {handle.reference} is a {handle.card.kind}.")
        delivered[name] = handle.reference
    return delivered


def _is_a(kind: str, wanted: str) -> bool:
    return kind == wanted or (kind, wanted) == ("features", "table")
