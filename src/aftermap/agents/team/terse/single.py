"""One terse agent with every tool: what a trained team is compared with."""

from collections.abc import Mapping

from aftermap.agents.conversing import ROLE
from aftermap.agents.episode import Episode
from aftermap.agents.team.terse.arguments import spec_now
from aftermap.agents.team.terse.handles import results_at_hand
from aftermap.agents.team.terse.speaking import close, closing_moves, leader


def solve(episode: Episode) -> None:
    gateway, voice = episode.gateway, leader(episode, ROLE)
    while True:
        results = results_at_hand(gateway)
        specs = (spec_now(tool, gateway, results, episode.question) for tool in gateway.tools.values())
        call = voice.ask([*filter(None, specs), *closing_moves(episode)])
        if call is None or not isinstance(call.arguments, Mapping):
            gateway.note(ROLE, "reply", ok=False, category="invalid_reply", text="Reply with a tool call.")
            voice.tell("wrong")
        elif call.name in ("answer", "refuse"):
            close(voice, call.name, call.arguments)
        else:
            voice.tell_outcome(gateway.call(call.name, call.arguments))
