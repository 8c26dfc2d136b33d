"""Answering a question."""

import os
from dataclasses import replace

from aftermap.api.agents import Schema, check_choice, read_schema, reply_to
from aftermap.api.answer_files import attachments, save_answer
from aftermap.api.context import Settings, announce, event_warnings, executor_for, on_its_scheduler
from aftermap.api.loading import Data, Layers, load
from aftermap.api.results import Answer
from aftermap.api.saving import output_folder


@on_its_scheduler
def ask(
    question: str,
    *data: Data,
    layers: Layers = None,
    settings: Settings = None,
    out: str | os.PathLike[str] | None = None,
    agent: str | None = None,
    model: str | None = None,
    schema: Schema = None,
    scheduler: str | None = None,
) -> Answer:
    """Answer a question, or refuse it: see the result's `status`. With `out`, write the answer and the evidence.

    Without a `model` ("provider:name"), the built-in planner answers. `schema` is a JSON Schema for the answer.
    """
    check_choice(agent, model)
    wanted = read_schema(schema)
    announce("Reading layers")
    event = load(*data, layers=layers)
    folder = output_folder(out, event) if out is not None else None
    reply = reply_to(question, executor_for(event, settings), agent=agent, model=model, schema=wanted)
    caption = f"{reply.reading * (model is None)} {reply.text}" if reply.status == "answered" else None
    files, notes = attachments(folder, reply.run, event, caption) if folder and reply.run else ({}, [])
    document = replace(reply, warnings=(*reply.warnings, *event_warnings(event), *notes)).as_json()
    if folder and reply.run:
        save_answer(folder, reply.run.evidence.model_copy(update={"question": question}), document, files)
    return Answer(document, reply.run)
