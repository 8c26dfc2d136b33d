"""A worker's side of a run. It is sent no truth and no gold plan."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from aftermap.agents.episode import Limits
from aftermap.api.agents import open_chosen
from aftermap.benchmarks.suite.nearest import Neighbour, copy_plan
from aftermap.benchmarks.suite.playing import Asked, executor_of, play
from aftermap.benchmarks.suite.records import Record, error_record, keep, record_of
from aftermap.core.errors import AftermapError
from aftermap.llm.model import Model
from aftermap.plans.cache import Cache

Errand = tuple[Asked, Sequence[Neighbour]]


@dataclass(frozen=True, eq=False)
class Player:
    data: Path
    run: Path
    agent: str
    model: str | None
    # The `--set` values that are the model's own, and those of the tools.
    of_the_model: dict[str, Any]
    of_the_tools: dict[str, Any]
    limits: Limits
    batch: int
    cache: Cache

    def attempt_all(self, errands: Sequence[Errand], worker: int) -> str | None:
        """Each record is on disk as soon as its task ends. Gives the reason if the model cannot be opened."""
        try:
            model = _opened(self.model, tuple(self.of_the_model.items())) if self.model else None
        except AftermapError as error:
            return str(error)
        keeping = threading.Lock()

        def attempt(errand: Errand) -> None:
            record = self._attempt(*errand, model)
            with keeping:
                keep(self.run, worker, record)

        with ThreadPoolExecutor(self.batch) as threads:
            list(threads.map(attempt, errands))
        return None

    def _attempt(self, asked: Asked, neighbours: Sequence[Neighbour], model: Model | None) -> Record:
        started = time.monotonic()
        try:
            # This loads the scene, which is not the agent's time.
            executor = executor_of(asked, self.data, settings=self.of_the_tools, cache=self.cache)
            started = time.monotonic()
            if self.agent == "nearest":
                reply = copy_plan(neighbours, executor)
            else:
                reply = play(
                    asked,
                    self.data,
                    self.agent,
                    model,
                    limits=self.limits,
                    settings=executor.settings,
                    cache=self.cache,
                )
            return record_of(asked, reply, time.monotonic() - started)
        except Exception as error:  # One task must not take the others of its batch with it.
            known = isinstance(error, AftermapError)
            text = str(error) if known else f"{type(error).__name__}: {error}"
            record = error_record(asked, text, time.monotonic() - started)
            # Not to get over an injected fault is the agent's own failure.
            return record.model_copy(update={"failure": "agent"}) if known and asked.fault else record


@cache
def _opened(model: str, settings: tuple[tuple[str, Any], ...]) -> Model:
    return open_chosen(model, dict(settings))
