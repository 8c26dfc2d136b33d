"""The published team: ORC plans, dispatches each step to GA, PA or VRA, and ends with Terminate."""

from collections.abc import Mapping

from aftermap.benchmarks.geodisaster.running import prompting
from aftermap.benchmarks.geodisaster.running.board import Board
from aftermap.benchmarks.geodisaster.running.cast import Cast
from aftermap.benchmarks.geodisaster.running.desk import Desk, tools_of
from aftermap.benchmarks.geodisaster.running.messages import DECISION, PLAN, CallAgent, InvalidReply, Replan, compact
from aftermap.benchmarks.geodisaster.running.outcome import ABORTED, DONE, Played
from aftermap.benchmarks.geodisaster.running.specialist import run_step
from aftermap.llm.model import Model, ProviderError

# One for each call of ORC, and one for each whole step.
_MOST_NODES = 120


def play_multi(desk: Desk, models: Model | Mapping[str, Model]) -> Played:
    """A mapping gives a model for each of ORC, GA, PA and VRA."""
    cast = Cast(models)
    played = Played(turns=cast.turns)
    board = Board(desk, cast, played)
    board.log("user", "question", question=desk.task.question, images=[])
    try:
        _plan(board)
        nodes = 1
        while played.status == "RUNNING":
            if nodes >= _MOST_NODES:
                played.end(ABORTED, f"runtime_exception: the limit of {nodes} nodes was reached")
            else:
                nodes += _decide(board)
    except ProviderError as error:
        played.lose_model(ABORTED, error)
    played.usage = cast.usage
    return played


def _plan(board: Board) -> None:
    told = prompting.orc_plan_user(board.desk)
    try:
        board.adopt(board.cast.ask("ORC", prompting.orc_system("plan"), told, PLAN))
    except InvalidReply as error:
        board.log("ORC", "plan", error=str(error), user_message=told)
        board.played.end(ABORTED, "orc_plan_invalid")
    else:
        board.log("ORC", "plan", plan=board.played.plan, user_message=told)


def _decide(board: Board) -> int:
    """One decision and what follows from it. Gives the number of nodes that it took."""
    told = prompting.orc_decide_user(board.desk, board.played.steps, board.report)
    try:
        decision = board.cast.ask("ORC", prompting.orc_system("decide"), told, DECISION)
    except InvalidReply as error:
        board.log("ORC", "decide", error=str(error), user_message=told)
        _give_up(board, "orc_decide_invalid")
        return 1
    said = {"decision": decision.model_dump(), "user_message": told}
    if isinstance(decision, CallAgent):
        if (step := board.pending) and step["id"] == decision.step_id:
            contract = {key: step[key] for key in ("agent", "subtask", "needs")}
            contract["allowed_tools"] = tools_of(step["agent"])
            board.log("ORC", "delegate", step["id"], contract=contract, **said)
            run_step(board, step)
            return 2
        board.log("ORC", "abort", error=f"{decision.step_id} is not the first pending step.", **said)
        _give_up(board, "orc_called_wrong_step")
    elif isinstance(decision, Replan):
        _replan(board, decision, told)
    elif any(step["status"] != "done" for step in board.played.steps):
        board.log("ORC", "decide", error="Terminate is refused while a step is pending or failed.", **said)
    elif obstacle := board.desk.obstacle:
        board.log("ORC", "abort", error=obstacle, **said)
        board.played.end(ABORTED, obstacle)
    else:
        answer = board.played.answer = board.desk.answer
        board.log("ORC", "terminate", answer_ref=decision.answer_ref, resolved_answer=answer, user_message=told)
        board.played.end(DONE)
    return 1


def _replan(board: Board, plan: Replan, told: str) -> None:
    if not board.replans_left:
        board.log("ORC", "abort", error="No new plan is left.", user_message=told)
        _give_up(board, "replans_exhausted")
    elif len({step.id for step in plan.steps}) < len(plan.steps):
        board.played.end(ABORTED, "runtime_exception: two steps have the same id")
    else:
        board.replans_left -= 1
        board.adopt(plan)
        board.log("ORC", "replan", plan=board.played.plan, user_message=told)


def _give_up(board: Board, reason: str) -> None:
    """As published, the scorer is still handed the last summary, or else the fields."""
    board.played.answer = board.report["summary"] if board.report else compact(board.desk.fields)
    board.played.end(ABORTED, reason)
