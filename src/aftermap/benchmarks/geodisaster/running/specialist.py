"""One step of a team's plan, carried out by its specialist."""

import json
from typing import Any

from aftermap.benchmarks.geodisaster.running import prompting
from aftermap.benchmarks.geodisaster.running.board import Board
from aftermap.benchmarks.geodisaster.running.messages import SPECIALIST_TURN, InvalidReply, TaskComplete

_MOST_TURNS = 8
_COMPLETE, _FAILURE = "TASK_COMPLETE", "CONTRACT_FAILURE"
# Worded so that the metric `Summ` finds each as concrete, or as vague, as the published one.
_OUT_OF_TURNS = f"The step ran out of turns after {_MOST_TURNS}."
_INVALID_TWICE = "The step ended after 2 invalid replies in a row."
_NOTHING_DONE = "The step was reported complete, but no call in it succeeded."


def run_step(board: Board, step: dict[str, Any]) -> None:
    step["status"] = "running"
    turn, status, summary = _work(board, step)
    step.update(status="done" if status == _COMPLETE else "failed", summary=summary)
    board.report = {"agent": step["agent"], "step_id": step["id"], "status": status, "summary": summary}
    board.log(step["agent"], "complete", step["id"], turn, status=status, summary=summary)


def _work(board: Board, step: dict[str, Any]) -> tuple[int, str, str]:
    """The last turn, the status and the summary."""
    role, name, system = step["agent"], step["id"], prompting.specialist_system(step["agent"])
    made: dict[str, dict[str, Any]] = {}
    was_invalid = False
    for turn in range(1, _MOST_TURNS + 1):
        told = prompting.specialist_user(board.desk, board.played.steps, step, list(made.values()), turn)
        try:
            reply = board.cast.ask(role, system, told, SPECIALIST_TURN, name)
        except InvalidReply as error:
            board.log(role, "step", name, turn, user_message=told, error=str(error))
            if was_invalid:
                return turn, _FAILURE, _INVALID_TWICE
            was_invalid = True
            continue
        was_invalid = False
        board.log(role, "step", name, turn, user_message=told, turn=reply.model_dump())
        if isinstance(action := reply.action, TaskComplete):
            has_worked = any(call["ok"] for call in made.values()) or _needs_no_call(board, step)
            if action.status == _COMPLETE and not has_worked:
                return turn, _FAILURE, _NOTHING_DONE
            return turn, action.status, action.summary
        if (signature := json.dumps(action.model_dump(), sort_keys=True)) in made:
            return turn, _FAILURE, f"The step repeated a call to {action.tool}."
        board.played.calls.append(action.model_dump())
        made[signature] = board.desk.call(action.tool, action.args, name, role)
        board.log("tool", "tool_call", name, turn, **made[signature])
    return _MOST_TURNS, _FAILURE, _OUT_OF_TURNS


def _needs_no_call(board: Board, step: dict[str, Any]) -> bool:
    """As published, PA may conclude from any field or input that it is shown."""
    known = {*board.desk.fields, *board.desk.task.cards}
    return step["agent"] == "PA" and any(need.removeprefix("field ").strip() in known for need in step["needs"])
