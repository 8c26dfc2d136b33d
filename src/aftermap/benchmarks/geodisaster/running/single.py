"""The published single agent: one model with all 18 tools, which ends with FinalAnswer."""

from collections.abc import Mapping
from typing import Any

from aftermap.benchmarks.geodisaster.running import prompting
from aftermap.benchmarks.geodisaster.running.cast import SINGLE, Cast
from aftermap.benchmarks.geodisaster.running.desk import Desk
from aftermap.benchmarks.geodisaster.running.messages import SINGLE_TURN, FinalAnswer, InvalidReply, OwnPlan
from aftermap.benchmarks.geodisaster.running.outcome import DONE, Played
from aftermap.llm.model import Model, ProviderError

_MOST_TURNS = 18


def play_single(desk: Desk, models: Model | Mapping[str, Model]) -> Played:
    """A mapping gives the model under the role `agent`."""
    cast = Cast(models)
    played, system = Played(turns=cast.turns), prompting.single_system()
    observation: dict[str, Any] | None = None
    for turn in range(1, _MOST_TURNS + 1):
        told = prompting.single_user(desk, played.plan, observation, turn)
        item = {"turn": turn, "role": SINGLE, "user_message": told}
        try:
            reply = cast.ask(SINGLE, system, told, SINGLE_TURN)
        except (InvalidReply, ProviderError) as error:
            played.trace.append(item | {"error": str(error)})
            ending = played.lose_model if isinstance(error, ProviderError) else played.end
            ending("SCHEMA_OR_MODEL_ERROR", str(error))
            break
        played.trace.append(item | {"assistant": reply.model_dump()})
        if isinstance(action := reply.action, OwnPlan):
            played.plan = action.model_dump()
            role, observation = "runtime", {"tool": action.tool, "ok": True, "text": "The plan is noted."}
        elif isinstance(action, FinalAnswer):
            if (obstacle := desk.obstacle) is None:
                played.answer = desk.answer
                played.end(DONE)
                break
            role, observation = "runtime", {"tool": action.tool, "ok": False, "text": obstacle}
        else:
            played.calls.append(action.model_dump())
            role, observation = "tool", desk.call(action.tool, action.args, f"t{turn}")
        played.trace.append({"turn": turn, "role": role, "payload": observation})
    else:
        played.end("MAX_TURNS", f"No answer in {_MOST_TURNS} turns.")
    played.usage = cast.usage
    return played
