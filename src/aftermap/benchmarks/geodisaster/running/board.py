"""What the roles of one team episode share."""

import time
from dataclasses import dataclass
from typing import Any

from aftermap.benchmarks.geodisaster.running.cast import Cast
from aftermap.benchmarks.geodisaster.running.desk import Desk
from aftermap.benchmarks.geodisaster.running.messages import Plan, Replan
from aftermap.benchmarks.geodisaster.running.outcome import Played


@dataclass(eq=False)
class Board:
    desk: Desk
    cast: Cast
    played: Played
    replans_left: int = 2
    # Of the step that ended last: `agent`, `step_id`, `status` and `summary`.
    report: dict[str, Any] | None = None

    @property
    def pending(self) -> dict[str, Any] | None:
        return next((step for step in self.played.steps if step["status"] == "pending"), None)

    def adopt(self, plan: Plan | Replan) -> None:
        self.played.plan = plan.model_dump(exclude={"tool"})
        self.played.steps = [step.model_dump() | {"status": "pending", "summary": ""} for step in plan.steps]

    def log(
        self, role: str, phase: str, step_id: str | None = None, turn: int | None = None, /, **payload: Any
    ) -> None:
        self.played.trace.append(
            {"role": role, "phase": phase, "step_id": step_id, "turn": turn, "payload": payload, "ts": time.time()}
        )
