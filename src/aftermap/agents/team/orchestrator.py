"""ORC: it plans, and decides whenever there is something to decide."""

from collections.abc import Mapping
from typing import Any

from aftermap.agents.episode import Episode
from aftermap.agents.team.board import ORC, Board, Contract
from aftermap.agents.team.contracts import handle_for, read_plan
from aftermap.agents.team.moves import ORC_MOVES, SPECIALIST_MOVES
from aftermap.agents.team.prompting import orchestrator_prompt
from aftermap.agents.team.specialist import carry_out
from aftermap.core.errors import InputError
from aftermap.core.text import listing
from aftermap.llm.model import ToolCall
from aftermap.plans.tool import Mistake


def open_board(episode: Episode) -> Board:
    toolset = episode.gateway.executor.toolset
    if not toolset.owners:
        raise InputError(f"The tools of the toolset '{toolset.name}' have no owners, so a team cannot use them.")
    board = Board(episode)
    if not board.roles:
        raise episode.refusal("No tool can work on these layers.", role=ORC)
    return board


def solve(board: Board) -> None:
    episode = board.episode
    while True:
        prompt = orchestrator_prompt(board)
        offered = [tool.name for tool in prompt.tools]
        if offered == ["refuse"]:
            # The layers may well hold the answer, so this is no refusal.
            raise episode.failure("The team used up its plans without computing an answer.")
        calls = episode.complete(prompt.messages, prompt.tools, max_tokens=prompt.reply_tokens, role=ORC).message.calls
        if objection := _decide(board, calls[0] if calls else None, offered):
            board.objections.append(objection)
        else:
            board.objections.clear()
            _run_pending(board)


def _run_pending(board: Board) -> None:
    """Until a step fails: after a success there is nothing for ORC to choose."""
    while contract := board.next_pending:
        carry_out(board, contract)
        if contract.status == "failed":
            return


def _decide(board: Board, call: ToolCall | None, offered: list[str]) -> str | None:
    """None if steps are to run; otherwise why the reply was turned down. Raises Stop at an answer or a refusal."""
    choices = f"Call {listing(offered, joiner='or')}."
    if call is None or not isinstance(call.arguments, Mapping):
        return object_to(board, call, "invalid_reply", f"That was not a tool call with JSON arguments. {choices}")
    if call.name not in ORC_MOVES:
        known = call.name in (*board.gateway.executor.toolset.tools, *SPECIALIST_MOVES)
        return object_to(board, call, "forbidden_tool" if known else "unknown_tool", f"ORC has no such tool. {choices}")
    if call.name == "refuse":
        raise board.episode.refusal(call.arguments.get("reason"), role=ORC)
    if call.name == "answer":
        fields = _answer_fields(board, call.arguments.get("fields"))
        return board.episode.answer(fields, call.arguments.get("text"), role=ORC)
    if call.name == "dispatch":
        pending = board.next_pending
        if pending and call.arguments.get("step") == pending.id:
            return None
        advice = f"The next pending step is {pending.id}." if pending else f"No step is pending. {choices}"
        return object_to(board, call, "wrong_step", advice)
    if not board.plans_left:
        return object_to(board, call, "out_of_plans", f"No plans are left. {choices}")
    return _adopt_plan(board, call)


def _adopt_plan(board: Board, call: ToolCall) -> str | None:
    try:
        contracts = read_plan(board, call.arguments)
    except Mistake as mistake:
        return object_to(board, call, "invalid_plan", str(mistake))
    adopt(board, contracts)
    return None


def adopt(board: Board, contracts: list[Contract]) -> None:
    phase = "replan" if board.contracts else "plan"
    while pending := board.next_pending:
        pending.status = "dropped"
    board.contracts += contracts
    board.plans_left -= 1
    board.gateway.note(ORC, phase, arguments={contract.id: contract.terms for contract in contracts})


def _answer_fields(board: Board, given: Any) -> Any:
    """Name to handle. Whatever has another shape is left for the episode to object to."""
    if isinstance(given, list) and all(isinstance(x, Mapping) and isinstance(x.get("name"), str) for x in given):
        given = {each["name"]: each.get("handle") for each in given}
    if not isinstance(given, Mapping):
        return given
    return {name: handle_for(board, handle) if isinstance(handle, str) else handle for name, handle in given.items()}


def object_to(board: Board, call: ToolCall | None, category: str, advice: str) -> str:
    """Recorded against the step that was next, or else the last that ran."""
    at = board.next_pending or next(reversed(board.contracts), None)
    said = {"tool": call.name, "arguments": call.arguments} if call else {}
    board.violation(ORC, "reply", category, advice, step=at.id if at else None, **said)
    return advice
