"""Answering a question."""

import os
from dataclasses import replace

from aftermap.agents.builtin.agent import answer
from aftermap.api.context import Settings, announce, event_warnings, executor_for
from aftermap.api.loading import Data, Layers, load
from aftermap.api.results import Answer
from aftermap.api.saving import ANSWER_FILE, left_over, output_folder, saving
from aftermap.core.errors import InputError
from aftermap.core.files import write_json
from aftermap.plans.settings import parse_settings


def ask(
    question: str,
    *data: Data,
    layers: Layers = None,
    settings: Settings = None,
    out: str | os.PathLike[str] | None = None,
    agent: str | None = None,
) -> Answer:
    """Answer a question, or refuse it: see the result's `status`. With `out`, write the answer and the evidence."""
    if agent not in (None, "builtin"):
        raise InputError(f"--agent {agent}: there is no such agent. Choose builtin.")
    announce("Reading layers")
    event = load(*data, layers=layers)
    folder = output_folder(out, event) if out is not None else None
    executor = executor_for(event, settings)
    reply = answer(question, replace(executor, settings=parse_settings(executor.settings, executor.toolset, {})))
    stale = left_over(folder, (ANSWER_FILE,)) if folder and reply.run else []
    document = replace(reply, warnings=(*reply.warnings, *event_warnings(event), *stale)).as_json()
    if folder and reply.run:
        with saving(folder, reply.run.evidence.model_copy(update={"question": question})) as staging:
            write_json(staging / ANSWER_FILE, document)
    return Answer(document, reply.run)
