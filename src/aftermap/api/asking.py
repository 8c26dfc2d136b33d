"""Answering a question."""

import os
from dataclasses import replace

from aftermap.api.agents import Schema, check_choice, read_schema, reply_to
from aftermap.api.context import Settings, announce, event_warnings, executor_for, on_its_scheduler
from aftermap.api.loading import Data, Layers, load
from aftermap.api.picturing import picture_files
from aftermap.api.results import Answer
from aftermap.api.route_files import route_files
from aftermap.api.saving import ANSWER_FILE, left_over, output_folder, saving
from aftermap.core.files import write_json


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
    routes = route_files(reply.run) if folder and reply.run else {}
    caption = f"{reply.reading * (model is None)} {reply.text}" if reply.status == "answered" else None
    pictures, undrawn = picture_files(reply.run, event, caption=caption) if folder and reply.run else ({}, [])
    stale = left_over(folder, (ANSWER_FILE, *routes, *pictures)) if folder and reply.run else []
    document = replace(reply, warnings=(*reply.warnings, *event_warnings(event), *undrawn, *stale)).as_json()
    if folder and reply.run:
        with saving(folder, reply.run.evidence.model_copy(update={"question": question})) as staging:
            write_json(staging / ANSWER_FILE, document)
            for name, write in routes.items():
                write(staging / name)
            for name, png in pictures.items():
                (staging / name).write_bytes(png)
    return Answer(document, reply.run)
