"""The team's loop. A step names its tools in order, and ends by itself when they have all succeeded."""

import re
from collections.abc import Mapping
from typing import Any

from aftermap.agents.team.board import MOST_STEPS, ORC, Board, Contract, Turn
from aftermap.agents.team.contracts import kind_made_by
from aftermap.agents.team.orchestrator import adopt, object_to
from aftermap.agents.team.specialist import act, breach, is_stuck
from aftermap.agents.team.terse.arguments import spec_now
from aftermap.agents.team.terse.handles import results_at_hand
from aftermap.agents.team.terse.speaking import Voice, close, closing_moves, leader, move, question_line
from aftermap.llm.model import ToolCall, ToolSpec
from aftermap.plans.tool import Mistake

MOST_TOOLS = 15
# Replies that a step may spend beyond one for each of its tools.
_SPARE_TURNS = 4
_FAIL = move("fail", "Give the step up.")


def solve(board: Board) -> None:
    episode, voices = board.episode, dict[str, Voice]()
    orc = leader(episode, ORC)
    while True:
        moves = [*([_plan_move(board)] if board.plans_left else []), *closing_moves(episode)]
        if len(moves) == 1:
            raise episode.failure("The team used up its plans without computing an answer.")
        if not _decide(board, orc, orc.ask(moves)):
            continue
        failure = ""
        while not failure and (contract := board.next_pending):
            if contract.agent not in voices:
                voices[contract.agent] = Voice(episode, contract.agent, unheard=[question_line(episode)])
            failure = _carry_out(board, contract, voices[contract.agent])
        orc.tell_results(answerable_only=not failure)
        orc.tell(failure)


def _plan_move(board: Board) -> ToolSpec:
    tools = {role: "|".join(re.sub(r"[.]", "[.]", x.name) for x in board.tools_of(role)) for role in board.roles}
    pattern = "|".join(f"{role}( ({names})){{1,{MOST_TOOLS}}}" for role, names in tools.items() if names)
    step = {"type": "string", "pattern": f"^({pattern})$", "maxLength": 400}
    steps = {"type": "array", "items": step, "minItems": 1, "maxItems": MOST_STEPS}
    return move("plan", "Each step is a specialist, then its tools in order.", steps=steps)


def _decide(board: Board, orc: Voice, call: ToolCall | None) -> bool:
    """Whether there are steps to run. Raises Stop at an answer or a refusal."""
    if call is None or not isinstance(call.arguments, Mapping):
        category, text = "invalid_reply", "That was not a tool call with JSON arguments."
    elif call.name in ("answer", "refuse"):
        close(orc, call.name, call.arguments)
        return False
    elif call.name != "plan":
        known = call.name in (*board.gateway.executor.toolset.tools, _FAIL.name)
        category, text = "forbidden_tool" if known else "unknown_tool", "ORC has no such tool."
    elif not board.plans_left:
        category, text = "out_of_plans", "No plans are left."
    else:
        try:
            adopt(board, _contracts(board, call.arguments.get("steps")))
        except Mistake as mistake:
            category, text = "invalid_plan", str(mistake)
        else:
            return True
    object_to(board, call, category, text)
    orc.tell("wrong")
    return False


def _contracts(board: Board, steps: Any) -> list[Contract]:
    if not isinstance(steps, list) or not 1 <= len(steps) <= MOST_STEPS or not all(isinstance(x, str) for x in steps):
        raise Mistake(f"A plan is a list of 1 to {MOST_STEPS} texts.")
    contracts = []
    for number, step in enumerate(steps, start=len(board.contracts) + 1):
        agent, *names = step.split() or [""]
        own = {tool.name: tool for tool in board.tools_of(agent)}
        if not 1 <= len(names) <= MOST_TOOLS or not set(names) <= set(own):
            raise Mistake(f"A step is a specialist, then 1 to {MOST_TOOLS} of its own tools.")
        delivers = {names[-1]: kind_made_by(own[names[-1]]) or "record"}
        contracts.append(Contract(f"s{number}", agent, " ".join(names), [], delivers))
    return contracts


def _carry_out(board: Board, contract: Contract, voice: Voice) -> str:
    """Leaves the contract done, or failed, and then gives the words for ORC."""
    gateway, names = board.gateway, contract.subtask.split()
    most_replies, handle = len(names) + _SPARE_TURNS, None
    for name in names:
        spec = spec_now(gateway.tools[name], gateway, results_at_hand(gateway), board.episode.question)
        if spec is None:
            breach(board, contract, "unmet_need", f"Nothing at hand can feed {name}.", role=ORC)
            return f"unfed {name}"
        if contract.status == "pending":
            contract.status = "running"
            gateway.note(ORC, "dispatch", step=contract.id, arguments=contract.terms)
            voice.tell_results()
            voice.tell(contract.subtask)
        handle = _use(board, contract, voice, spec, most_replies)
        if handle is None:
            return f"failed {name}"
    contract.status, contract.delivered = "done", dict.fromkeys(contract.delivers, str(handle))
    gateway.note(contract.agent, "contract", step=contract.id, arguments=contract.delivered)
    return ""


def _use(board: Board, contract: Contract, voice: Voice, spec: ToolSpec, most_replies: int) -> str | None:
    """The handle of the tool's result, or None once the contract has failed."""
    tried = False
    while not is_stuck(board, contract, most_replies):
        call = voice.ask([spec, _FAIL] if tried else [spec], contract.id)
        contract.replies, tried = contract.replies + 1, True
        if call and call.name == _FAIL.name:
            breach(board, contract, "gave_up", "The specialist could not do it.")
            return None
        contract.turns.append(turn := _turn(board, contract, call, spec.name))
        voice.tell_outcome(turn.outcome)
        if turn.outcome.handle:
            if board.gateway.scope.results.get(turn.outcome.handle[1:]) is None:
                breach(board, contract, "missing_deliverable", f"{spec.name} gave no result.")
                return None
            return turn.outcome.handle
    return None


def _turn(board: Board, contract: Contract, call: ToolCall | None, due: str) -> Turn:
    role, step = contract.agent, contract.id
    if call is None:
        return Turn(None, None, board.violation(role, "reply", "invalid_reply", "Reply with a tool call.", step=step))
    if call.name != due and call.name in (*(tool.name for tool in board.tools_of(role)), "look"):
        traced = {"step": step, "tool": call.name, "arguments": call.arguments}
        outcome = board.violation(role, "tool", "forbidden_tool", f"The contract's next tool is {due}.", **traced)
        return Turn(call.name, call.arguments, outcome)
    return act(board, contract, call)
