"""The `plan` agent: the model writes a whole plan, repairs what the checker finds, and plans again after a failure."""

from collections.abc import Sequence
from functools import partial

from aftermap.agents.briefing import example, prompt
from aftermap.agents.conversing import Conversation, Result, decoded
from aftermap.agents.episode import Episode
from aftermap.agents.plan_format import SUBMIT_PLAN, read_plan, shortcut, submit_spec, tool_lines
from aftermap.agents.toolspecs import tokens_of
from aftermap.core.errors import InputError, PlanError
from aftermap.llm.model import ToolCall, ToolSpec, estimate_tokens

# Models that hold less are mostly small and run under a grammar; hosted ones may refuse so large a union.
_TIGHT_BELOW_TOKENS = 20_000
_LONGEST_ADVICE = 1500
# Of a plan's results, the last few are shown as cards and the rest as handles.
_CARDS_A_TOKEN = 1 / 4000


def solve(episode: Episode) -> None:
    conversation, gateway = Conversation(episode), episode.gateway
    tight = episode.model.context_tokens < _TIGHT_BELOW_TOKENS
    shown = "\n".join(filter(None, [example("plan", gateway), "" if tight else shortcut(gateway.executor.toolset)]))

    def cost(specs: Sequence[ToolSpec]) -> int:
        return estimate_tokens(tool_lines(specs, terse=tight)) + tokens_of([submit_spec(specs, None, tight=tight)])

    while True:
        specs = conversation.offer(cost)
        system = prompt("plan", example=shown, rules=prompt("rules"), tools=tool_lines(specs, terse=tight))
        conversation.turn(system, [submit_spec(specs, episode.schema, tight=tight)], partial(_act, conversation))


def _act(conversation: Conversation, call: ToolCall, after_error: bool) -> Result:
    episode = conversation.episode
    if call.name != SUBMIT_PLAN:
        return conversation.error("unknown_tool", f"Call {SUBMIT_PLAN}. Other tools run only as steps of a plan.")
    if not isinstance(call.arguments, dict):
        return conversation.error("invalid_plan", "The arguments must be one JSON object.", phase="plan")
    try:
        plan = read_plan(call.arguments.get("steps"))
    except InputError as error:
        return conversation.error("invalid_plan", str(error)[:_LONGEST_ADVICE], phase="plan")
    conversation.want(*(step.tool for step in plan.steps))
    try:
        outcomes = episode.gateway.run_plan(plan)
    except PlanError as error:
        return {"error": str(error)[:_LONGEST_ADVICE]}
    if outcomes and not outcomes[-1][1].ok:
        step, failed = outcomes.pop()
        advice = f"Step '{step.id}' failed: {failed.advice}"
    else:
        advice = episode.answer(decoded(call.arguments.get("answer")), call.arguments.get("text", ""))
    first_card = len(outcomes) - max(1, int(_CARDS_A_TOKEN * episode.model.context_tokens))
    kept = [seen.as_json() if number >= first_card else seen.handle for number, (_, seen) in enumerate(outcomes)]
    return {"error": advice} | ({"kept": kept} if kept else {})
