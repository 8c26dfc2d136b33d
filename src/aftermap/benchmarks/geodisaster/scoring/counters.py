"""The runner's counters of a multi-agent episode. None looks at the gold."""

import re
from collections import Counter

from aftermap.benchmarks.geodisaster.scoring.arguments import has_right_names, has_right_values
from aftermap.benchmarks.geodisaster.scoring.sequences import share
from aftermap.benchmarks.geodisaster.scoring.traces import SPECIALISTS, Episode, ended_steps, events, traced_calls

_CONCRETE = re.compile(
    r"\d|gpkg_|image_|tif_|layer |distance|count|bbox|pixel|ndbi|ndvi|route|saved|created|annotated|rendered|failed"
    "|cannot|missing|closest|visible"
)
# Each rate's numerator and denominator.
_SPECIALIST_RATES = {
    "Inst": ("valid_turns", "turns"),
    "TSR": ("ok_calls", "calls"),
    "ArgN": ("calls_with_right_names", "calls"),
    "ArgV": ("calls_with_right_values", "calls"),
    "Summ": ("concrete_summaries", "ended_steps"),
    "contract_failure_rate": ("contract_failures", "ended_steps"),
    "loop_failure_rate": ("loop_failures", "ended_steps"),
    "wrong_tool_rate": ("forbidden_calls", "calls"),
}
_ORC_RATES = {"orc_valid_rate": ("valid_orc_events", "orc_events"), "task_complete_rate": ("done", "episodes")}


def counts_of(episode: Episode, role: str | None = None) -> Counter[str]:
    """Of one role, or of all. A run's are the sum of its episodes'."""
    counts = Counter(episodes=1, done=int(episode.get("status") == "DONE"))
    for event in events(episode):
        valid = int(not event.payload.get("error"))
        if event.role == "ORC" and role in (None, "ORC"):
            counts.update(orc_events=1, valid_orc_events=valid, orc_errors=1 - valid)
        elif event.role in SPECIALISTS and event.phase == "step" and role in (None, event.role):
            counts.update(turns=1, valid_turns=valid)
    for call in traced_calls(episode):
        if role in (None, call.agent):
            counts.update(
                calls=1,
                ok_calls=int(call.ok),
                calls_with_right_names=int(has_right_names(call)),
                calls_with_right_values=int(has_right_values(call)),
                forbidden_calls=int(call.category == "forbidden_tool"),
            )
    for step in ended_steps(episode):
        if role in (None, step.agent):
            counts.update(
                ended_steps=1,
                concrete_summaries=int(bool(_CONCRETE.search(step.summary.lower()))),
                contract_failures=int(step.failed),
                loop_failures=int(step.out_of_turns),
            )
    return counts


def rates_of(counts: Counter[str], role: str | None = None) -> dict[str, float]:
    """`TSR` is the share of calls that succeeded, not the judge's task success."""
    rates = ({} if role == "ORC" else _SPECIALIST_RATES) | ({} if role in SPECIALISTS else _ORC_RATES)
    return {name: share(counts[part], counts[whole]) for name, (part, whole) in rates.items()}
