"""A model that gives the replies recorded in a run's evidence, so that the run can be played again without it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from aftermap.core.errors import InputError
from aftermap.llm.model import Completion, Message, ProviderError, ToolSpec, Usage
from aftermap.plans.evidence import AgentRecord, Evidence
from aftermap.plans.stored import explain, parse_document, read_document


@dataclass(eq=False)
class Replay:
    name: str
    vision: bool
    context_tokens: int
    recorded: AgentRecord
    evidence: Evidence
    replies: list[Completion]

    @property
    def terse(self) -> bool:
        return self.recorded.terse

    def complete(
        self,
        messages: Sequence[Message],
        *,
        tools: Sequence[ToolSpec] = (),
        max_tokens: int = 1024,
        timeout_s: float | None = None,
    ) -> Completion:
        if not self.replies:
            raise ProviderError(f"{self.name}: the recording has no more replies.")
        return self.replies.pop(0).model_copy(update={"usage": Usage(requests=1, cost_usd=0)})


def open_replay(folder: str | Path) -> Replay:
    path = Path(folder) if Path(folder).is_file() else Path(folder) / "evidence.json"
    evidence = parse_document(Evidence, read_document(path), str(path))
    if (agent := evidence.agent) is None:
        raise InputError(f"{path}: records no model. To repeat it, use: aftermap verify {path.parent}")
    try:
        replies = [Completion.model_validate(each) for each in agent.completions]
    except ValidationError as error:
        raise InputError(f"{path}: a recorded reply cannot be read: {explain(error)}") from error
    return Replay(f"replay:{folder}", agent.vision, agent.context_tokens, agent, evidence, replies)
