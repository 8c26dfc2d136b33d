"""The template baseline: one of the 43 chains, chosen from the question and its inputs. No model takes part."""

import importlib
from dataclasses import replace
from typing import Any

from aftermap.benchmarks.geodisaster.records import SOURCE_OF_FAMILY, Task
from aftermap.benchmarks.geodisaster.running.desk import Desk
from aftermap.benchmarks.geodisaster.running.outcome import ABORTED, DONE, Played


def chain_for(task: Task) -> list[dict[str, Any]] | None:
    """The chooser is not told the task's id, type or schema. It is told the family, as the tools are."""
    if task.family not in SOURCE_OF_FAMILY:
        return None
    chains = importlib.import_module(f"aftermap.benchmarks.geodisaster.families.{task.family}.chains")
    blind = replace(task, id="", domain=None, sample_id="", question_type="", answer_schema=None)
    chain: list[dict[str, Any]] | None = chains.chain_for(blind)
    return chain


def play_template(desk: Desk) -> Played:
    played = Played()
    if not (chain := chain_for(desk.task)):
        played.end(ABORTED, "no_template")
        return played
    for turn, call in enumerate(chain, 1):
        played.calls.append({"tool": call["tool"], "args": call["args"]})
        record = desk.call(call["tool"], call["args"], f"t{turn}")
        played.trace.append({"turn": turn, "role": "tool", "payload": record})
        if not record["ok"]:
            played.end(ABORTED, record["text"])
            return played
    if desk.obstacle:
        played.end(ABORTED, desk.obstacle)
    else:
        played.answer = desk.answer
        played.end(DONE)
    return played
