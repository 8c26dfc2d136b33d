"""A specialist's work on one contract."""

from collections.abc import Mapping

from aftermap.agents.gateway import Observation
from aftermap.agents.team.board import MOST_TURNS, ORC, Board, Contract, Turn
from aftermap.agents.team.contracts import check_delivery, needed_handles
from aftermap.agents.team.looking import look
from aftermap.agents.team.moves import ORC_MOVES
from aftermap.agents.team.prompting import specialist_prompt
from aftermap.llm.model import ToolCall
from aftermap.plans.tool import Mistake

# Errors in a row that end a step. Fewer than end an episode, so that ORC gets its say.
_MOST_ERRORS = 3
_CALLS_A_REPLY = 4


def carry_out(board: Board, contract: Contract) -> None:
    """Leaves the contract done or failed."""
    try:
        needed_handles(board, contract)
    except Mistake as mistake:
        # The plan is at fault, not the specialist.
        return breach(board, contract, "unmet_need", str(mistake), role=ORC)
    contract.status = "running"
    board.gateway.note(ORC, "dispatch", step=contract.id, arguments=contract.terms)
    while contract.status == "running" and not is_stuck(board, contract, MOST_TURNS):
        _take_turn(board, contract)
    return None


def is_stuck(board: Board, contract: Contract, most_replies: int) -> bool:
    """If so, the contract has failed."""
    recent = contract.turns[-_MOST_ERRORS:]
    if len(recent) == _MOST_ERRORS and not any(turn.outcome.ok for turn in recent):
        breach(board, contract, "too_many_errors", f"Errors in a row, the last: {recent[-1].outcome.advice}")
    elif contract.replies == most_replies:
        breach(board, contract, "out_of_turns", f"It was not completed in {most_replies} turns.")
    return contract.status == "failed"


def _take_turn(board: Board, contract: Contract) -> None:
    prompt = specialist_prompt(board, contract)
    calls = board.episode.complete(
        prompt.messages, prompt.tools, max_tokens=prompt.reply_tokens, role=contract.agent, step=contract.id
    ).message.calls
    contract.replies += 1
    if not calls:
        outcome = board.violation(contract.agent, "reply", "invalid_reply", "Reply with a tool call.", step=contract.id)
        contract.turns.append(Turn(None, None, outcome))
    for call in calls[:_CALLS_A_REPLY]:
        if call.name in ("complete", "fail") and isinstance(call.arguments, Mapping):
            return _close(board, contract, call.name, call.arguments)
        contract.turns.append(turn := act(board, contract, call))
        # The calls after it were written without knowing of the error, or seeing the picture.
        if turn.picture or not turn.outcome.ok:
            break
    return None


def act(board: Board, contract: Contract, call: ToolCall) -> Turn:
    role, name, arguments = contract.agent, call.name, call.arguments
    traced = {"step": contract.id, "tool": name, "arguments": arguments}

    def violation(category: str, text: str) -> Observation:
        return board.violation(role, "tool", category, text, **traced)

    same = [turn for turn in contract.turns if (turn.tool, turn.arguments) == (name, arguments)]
    if len(same) == 1 and same[0].outcome.category == "tool_failure":
        # A tool may fail by chance, so the call gets one more try.
        same = []
    picture = None
    if not isinstance(arguments, Mapping):
        outcome = violation("invalid_reply", "The arguments must be one JSON object.")
    elif name in ORC_MOVES or (name == "look" and board.episode.model.vision and not board.can_look(role)):
        outcome = violation("forbidden_tool", f"{name} is not a tool of {role}. End with `complete` or `fail`.")
    # A call that failed may work once more has been computed. The gateway knows of those that worked.
    elif same and (same[-1].picture or not any(x.outcome.ok for x in contract.turns[contract.turns.index(same[-1]) :])):
        outcome = violation("repeated_call", f"That call was already made. {same[0].outcome.advice or 'Go on.'}")
    elif name == "look" and board.can_look(role):
        outcome, picture = look(board.gateway, arguments)
        said = {"handle": outcome.handle, "category": outcome.category, "text": outcome.advice or ""}
        board.gateway.note(role, "look", ok=outcome.ok, **traced, **said)
    else:
        allowed = [tool.name for tool in board.tools_of(role)]
        outcome = board.gateway.call(name, arguments, role=role, step=contract.id, allowed=allowed)
    return Turn(name, arguments, outcome, picture)


def _close(board: Board, contract: Contract, move: str, arguments: Mapping[str, object]) -> None:
    """The specialist's own words go to ORC and not into the trace, which users see."""
    words = arguments.get("reason" if move == "fail" else "summary")
    words = words if isinstance(words, str) else ""
    if move == "fail":
        breach(board, contract, "gave_up", "The specialist could not do it.")
        contract.report = words or contract.report
        return
    try:
        contract.delivered = check_delivery(board, contract, arguments.get("delivers"))
    except Mistake as mistake:
        breach(board, contract, "missing_deliverable", str(mistake))
    else:
        contract.status, contract.report = "done", words
        board.gateway.note(contract.agent, "contract", step=contract.id, arguments=contract.delivered)


def breach(board: Board, contract: Contract, category: str, text: str, *, role: str | None = None) -> None:
    contract.status, contract.report = "failed", text
    board.violation(role or contract.agent, "contract", category, text, step=contract.id)
