"""One task in one worker. An `Assignment` is all that the worker knows, and it holds no gold."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from aftermap.benchmarks.dora.running import briefing, ours, published
from aftermap.benchmarks.dora.running.records import Attempt, scratch_of
from aftermap.benchmarks.dora.tasks import Question
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.benchmarks.dora.toolset import DoraDialect
from aftermap.benchmarks.speakers import AgentSettings, ModelConfig, open_speaker
from aftermap.core.errors import InputError
from aftermap.llm.model import Model

PUBLISHED, BUILTIN = "published", "builtin"
# What GDAL reads beside a file, under the same stem.
_SIDECARS = (".shx", ".dbf", ".prj", ".cpg", ".tfw", ".pgw", ".jgw", ".wld")


@dataclass(frozen=True)
class Assignment:
    question: Question
    run: Path
    checkpoints: Path
    agent: str = PUBLISHED
    toolset: str = "dora"
    config: ModelConfig | None = None
    # Of IF mode: the names of the expert's calls in order, and the tools on offer, where not all are.
    hint: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()

    @property
    def settings(self) -> AgentSettings:
        return self.config.agent if self.config else AgentSettings()

    def __call__(self, worker: int) -> Attempt:
        return self.attempt(
            worker, open_speaker(self.config, free_text=self.agent == PUBLISHED) if self.config else None
        )

    def attempt(self, worker: int, model: Model | None) -> Attempt:
        question, folder = self.question, scratch_of(self.run, self.question, worker)
        if missing := [path for path in question.inputs if not path.is_file()]:
            raise InputError(f"{missing[0]}: this input is missing. `aftermap bench dora prepare` says how to get it.")
        # An earlier attempt's files must not be found by this one.
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
        if self.toolset == "native":
            return ours.on_native(question, self.checkpoints, folder, self.agent, model, self.settings)
        assert model is not None
        sidecars = [path.with_suffix(suffix) for path in question.inputs for suffix in _SIDECARS]
        sidecars += [path.with_name(f"{path.name}.aux.xml") for path in question.inputs]
        summarizer = None if os.environ.get("DORA_SUMMARIZE_MODEL", "").strip() else lambda: model
        dialect = DoraDialect(Space(folder, [*question.inputs, *sidecars], self.checkpoints, summarizer))
        tools = self.tools or tuple(dialect.signatures)
        if self.agent == PUBLISHED:
            return published.solve(briefing.published_prompt(question, self.hint), dialect, tools, model, self.settings)
        return ours.on_dialect(question, dialect, tools, self.hint, self.agent, model, self.settings)
