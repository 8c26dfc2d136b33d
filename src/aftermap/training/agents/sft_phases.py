"""Rows to the phases of an SFT run. All that is drawn at random is drawn here, before any training."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from aftermap.core.errors import InputError
from aftermap.core.text import counted
from aftermap.llm.local_chat import tokens_and_mask
from aftermap.training.agents.rows import Row
from aftermap.training.agents.sampling import drawn, held_out_groups
from aftermap.training.agents.settings import ROLES, SftSettings

SHARED = "shared"


@dataclass(frozen=True)
class Example:
    row: Row
    tokens: list[int]
    trained: list[int]


@dataclass(frozen=True)
class Phase:
    # A role, or SHARED.
    name: str
    training: list[Example]
    validation: list[Example]
    batches: list[list[Example]]
    learning_rate: float

    def summary(self) -> dict[str, Any]:
        return {
            "training_rows": len(self.training),
            "validation_rows": len(self.validation),
            "longest_row": max(len(each.tokens) for each in self.training + self.validation),
            "steps": len(self.batches),
            "tokens": sum(len(each.tokens) for batch in self.batches for each in batch),
        }


def examples_of(rows: Sequence[Row], tokenizer: Any, max_length: int) -> list[Example]:
    examples = []
    for row in rows:
        tokens, mask = tokens_and_mask(tokenizer, [message.model_dump() for message in row.messages])
        trained = [position for position, on in enumerate(mask) if on and position]
        # Nothing is learnt from what follows the last reply.
        examples.append(Example(row, tokens[: trained[-1] + 1], trained))
    if long := [each for each in examples if len(each.tokens) > max_length]:
        longest = max(long, key=lambda each: len(each.tokens))
        raise InputError(
            f"max_length={max_length} is too short for {counted(len(long), 'row')}. The longest, {longest.row.id}, "
            f"has {len(longest.tokens):,} tokens. Leave such rows out, or add --set max_length={len(longest.tokens)}."
        )
    return examples


def phases_of(examples: Sequence[Example], settings: SftSettings) -> list[Phase]:
    # One split serves all roles, or the shared phase would train on a task that some role is validated on.
    held = held_out_groups(_tasks_in(examples), rows=len(examples), share=settings.validation_share, seed=settings.seed)
    roles = [role for role in ROLES if any(each.row.role == role for each in examples)]
    for role in roles:
        if (groups := {each.row.group for each in examples if each.row.role == role}) <= held:
            held -= groups
    training = [each for each in examples if each.row.group not in held]
    validation = [each for each in examples if each.row.group in held]
    random.Random(settings.seed).shuffle(validation)

    if not (epochs := settings.shared_epochs + settings.epochs):
        raise InputError("epochs=0 and shared_epochs=0 leave nothing to train.")

    def weight(example: Example) -> float:
        return example.row.training_weight * (settings.orc_weight if example.row.role == "orc" else 1)

    weights = [weight(each) for each in training]
    epoch_tokens = len(training) * float(np.average([len(each.tokens) for each in training], weights=weights))
    scale = settings.tokens / (epochs * epoch_tokens) if settings.tokens else 1.0

    def phase(name: str, passes: float, rate: float) -> Phase:
        own, checks = ([x for x in side if name in (SHARED, x.row.role)] for side in (training, validation))
        rng = np.random.default_rng([settings.seed, *name.encode()])
        count, size = math.ceil(passes * scale * len(own)), settings.batch_size
        order = drawn([weight(x) for x in own], count, rng, replacement=settings.sampling == "replacement")
        batches = [[own[n] for n in order[start : start + size]] for start in range(0, count, size)]
        return Phase(name, own, checks[: settings.validation_rows], batches, rate)

    rate = settings.learning_rate
    if len(roles) == 1 or not settings.shared_epochs:
        return [phase(role, epochs, rate) for role in roles]
    own_phases = [phase(role, settings.epochs, rate * settings.role_rate) for role in roles]
    return [phase(SHARED, settings.shared_epochs, rate), *own_phases]


def _tasks_in(examples: Sequence[Example]) -> dict[str, int]:
    """A row does not name its task, so a group counts as the rows of the role that has most in it."""
    tasks: dict[str, int] = {}
    for (group, _), rows in Counter((each.row.group, each.row.role) for each in examples).items():
        tasks[group] = max(tasks.get(group, 0), rows)
    return tasks
