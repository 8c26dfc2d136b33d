"""What any agent gives back for a question."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from aftermap.agents.answer_schema import shaped
from aftermap.plans.executor import Run


@dataclass(frozen=True, kw_only=True, eq=False)
class Reply:
    status: Literal["answered", "refused", "failed"]
    # The question as it was understood.
    reading: str
    # The answer in words or, for a refusal, why, and what can be answered instead.
    text: str
    # The field of the run's answer that is the headline. An agent never holds a number of its own.
    headline: str | None = None
    run: Run | None = field(default=None, repr=False)
    # Of a failure: "agent", "limit" or "provider".
    failure: str | None = None
    # Besides those of the run.
    warnings: tuple[str, ...] = ()
    # The JSON Schema that the answer met.
    schema: Mapping[str, Any] | None = None

    def as_json(self) -> dict[str, Any]:
        figures = self.run.evidence.answer if self.run and self.status == "answered" else {}
        headline = figures.get(self.headline or "")
        agent = self.run.evidence.agent if self.run else None
        return {
            "format": 1,
            "status": self.status,
            "reading": self.reading,
            "value": headline.value if headline else None,
            "unit": headline.unit if headline else None,
            "answer": shaped(figures, self.schema),
            "figures": {name: figure.model_dump() for name, figure in figures.items()},
            "text": self.text,
            "evidence": [step.model_dump(include=_STEP_FIELDS) for step in self.run.evidence.steps] if self.run else [],
            "failure": self.failure,
            "agent": agent.model_dump(include={"name", "model", "usage", "seconds"}) if agent else {"name": "builtin"},
            "assumptions": self.run.assumptions if self.run else [],
            "warnings": list(dict.fromkeys([*self.warnings, *(self.run.warnings if self.run else [])])),
        }


_STEP_FIELDS = {"id", "tool", "status", "reason", "arguments", "inputs", "hash", "cached"}
