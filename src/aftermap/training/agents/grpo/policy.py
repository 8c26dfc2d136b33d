"""The adapters in training, as the model that plays episodes. Importing this loads torch."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from aftermap.core.errors import AftermapError
from aftermap.llm.local import LocalModel, live_model
from aftermap.llm.model import Completion, Message, ProviderError, ToolSpec
from aftermap.training.agents.backbone import Backbone
from aftermap.training.agents.grpo.rollouts import Question, Rollout, Tokens
from aftermap.training.agents.grpo.settings import GrpoSettings


class Policy:
    def __init__(self, backbone: Backbone, settings: GrpoSettings, *, terse: bool) -> None:
        self.backbone, self.settings = backbone, settings
        self._model = live_model(backbone.adapted, backbone.tokenizer, terse=terse)
        # Held by an episode except while it waits for the model: decoding is shared, and tools run one at a time.
        self.baton = threading.Lock()
        self.abandoned = False

    def play(self, questions: Sequence[Question], scratch: Path) -> list[list[Rollout]]:
        """A group of rollouts for each question."""
        settings = self.settings

        def play_one(question: Question, number: int) -> Rollout:
            seed = f"{settings.seed} {question.id} {number}"
            model = self._model.sampled(temperature=settings.temperature, top_p=settings.top_p, seed=seed)
            with self.baton:
                return question.play(_Voice(self, model), scratch)

        with ThreadPoolExecutor(settings.threads) as pool:
            groups = [[pool.submit(play_one, x, number) for number in range(settings.rollouts)] for x in questions]
            try:
                return [[future.result() for future in group] for group in groups]
            except BaseException:
                self.abandoned = True
                raise


@dataclass(frozen=True)
class _Voice:
    policy: Policy
    model: LocalModel
    name: str = "hf:training"
    vision: bool = False

    @property
    def context_tokens(self) -> int:
        return self.model.context_tokens

    @property
    def terse(self) -> bool:
        return self.model.terse

    @property
    def said(self) -> list[Tokens]:
        return [
            Tokens(x.prompt, x.tokens, tuple(at for at, chosen in enumerate(x.sampled) if chosen))
            for x in self.model.generations or []
        ]

    def for_role(self, role: str) -> "_Voice":
        return replace(self, model=self.model.for_role(self.policy.backbone.peft_name(role)))

    def complete(
        self,
        messages: Sequence[Message],
        *,
        tools: Sequence[ToolSpec] = (),
        max_tokens: int = 1024,
        timeout_s: float | None = None,
    ) -> Completion:
        """Without a time limit, which would make rewards depend on the machine."""
        settings = self.policy.settings
        if self.policy.abandoned or len(self.model.generations or []) >= settings.most_turns:
            raise ProviderError("The episode was cut off.")
        self.policy.baton.release()
        try:
            return self.model.complete(messages, tools=tools, max_tokens=min(max_tokens, settings.reply_tokens))
        except ProviderError as error:
            # Running out of memory is not the policy's doing, and must not be learnt from.
            if isinstance(error.__cause__, RuntimeError | MemoryError):
                raise AftermapError(f"{error} Try fewer threads; repeat the command to resume.") from error
            raise
        finally:
            self.policy.baton.acquire()
