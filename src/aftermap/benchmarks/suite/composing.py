"""A typed grammar. A part asks for terms of the kinds it needs, and adds its own words, steps and truth."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from aftermap.plans.plan import Step

if TYPE_CHECKING:
    from aftermap.benchmarks.suite.scenes.scene import Scene

_Option = TypeVar("_Option")


class Unfit(Exception):
    """This draw makes no fair question, because of a tie or a value on a threshold, say. Another is drawn."""


@dataclass(frozen=True)
class Term:
    # A noun phrase; for the kind `question`, a whole sentence.
    words: str
    # The handle of its result.
    reference: str = ""
    # Worked out from the scene. A ground's is a shape; any other's is its plain value.
    truth: Any = None
    unit: str | None = None
    tolerance: float = 0
    # The sentence that asks for it, where "What is <words>?" would be clumsy.
    asked: str = ""
    # Of a question: what it asks for, in order.
    fields: tuple["Term", ...] = ()


@dataclass(frozen=True)
class Part:
    kind: str
    make: Callable[["Draft"], Term]
    # The layers that the scene must have.
    roles: tuple[str, ...] = ()
    # DORA's dimension; a question has the highest of its parts'.
    dimension: str = "t1"
    weight: float = 1


def part(
    kind: str, *roles: str, dimension: str = "t1", weight: float = 1
) -> Callable[[Callable[["Draft"], Term]], Part]:
    return lambda make: Part(kind, make, roles, dimension, weight)


@dataclass(eq=False)
class Draft:
    """One question in the making."""

    scene: "Scene"
    parts: Sequence[Part]
    rng: random.Random
    held_out_wording: bool = False
    steps: list[Step] = field(default_factory=list)
    # The parts used, outermost first.
    used: list[Part] = field(default_factory=list)
    # Whether any phrasing came from those held out.
    novel: bool = False
    _open: list[Part] = field(default_factory=list)

    def need(self, kind: str) -> Term:
        """A term of this kind. No part is nested in itself, so composing comes to an end."""
        roles = self.scene.roles
        fit = [x for x in self.parts if x.kind == kind and x not in self._open and roles.issuperset(x.roles)]
        if not fit:
            raise Unfit
        return self.use(self.rng.choices(fit, [each.weight for each in fit])[0])

    def use(self, chosen: Part) -> Term:
        self.used.append(chosen)
        self._open.append(chosen)
        try:
            return chosen.make(self)
        finally:
            self._open.pop()

    def step(self, tool: str, /, **args: Any) -> str:
        """The handle of this call, which is made once however many parts want it. Ids are the gateway's."""
        for_each = args.pop("for_each", None)
        same = [step for step in self.steps if step.tool == tool]
        for step in same:
            if (step.args, step.for_each) == (args, for_each):
                return f"${step.id}"
        self.steps.append(Step(id=f"{tool}_{len(same) + 1}", tool=tool, args=args, for_each=for_each))
        return f"${self.steps[-1].id}"

    def say(self, *phrasings: str) -> str:
        """One of them. Of four or more, the last quarter is held out for the `wording` split."""
        seen = len(phrasings) - len(phrasings) // 4
        if self.held_out_wording and seen < len(phrasings):
            self.novel = True
            return self.rng.choice(phrasings[seen:])
        return self.rng.choice(phrasings[:seen])

    def pick(self, options: Sequence[_Option]) -> _Option:
        if not options:
            raise Unfit
        return self.rng.choice(options)

    @property
    def composition(self) -> str:
        return " ".join(each.make.__name__ for each in self.used)
