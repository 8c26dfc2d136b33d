"""The one door between a model and the tools. Every call is checked, run and recorded; every error comes back as
advice."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from pydantic import ValidationError

from aftermap.agents.cards import as_text, layer_cards, result_card
from aftermap.agents.offering import offered_tools
from aftermap.core.errors import AftermapError, NotApplicableError, PlanError
from aftermap.core.text import suggest
from aftermap.plans.binding import Mistakes
from aftermap.plans.checker import check_in, foresee_step
from aftermap.plans.evidence import StepRecord, TraceEntry
from aftermap.plans.executor import Executor, Run
from aftermap.plans.plan import Plan, Step
from aftermap.plans.references import NAME, is_reference
from aftermap.plans.scope import Handle, Scope, SkippedError
from aftermap.plans.settings import parse_settings
from aftermap.plans.stored import explain
from aftermap.plans.tool import Mistake, Tool

_LIMITING_ROLES = ("area", "not_observed", "permanent_water")
_NOTES, _LONGEST_NOTE, _LONGEST_ADVICE = 3, 200, 900


@dataclass(frozen=True)
class Observation:
    """What a call comes back with: a handle and its card, or advice."""

    handle: str | None = None
    card: Any = None
    warnings: tuple[str, ...] = ()
    advice: str | None = None
    # unknown_tool, forbidden_tool, invalid_arguments, not_applicable, repeated_call or tool_failure.
    category: str | None = None

    @property
    def ok(self) -> bool:
        return self.advice is None

    def as_json(self) -> dict[str, Any]:
        if self.advice is not None:
            return {"error": self.advice}
        return {"handle": self.handle, "result": self.card} | (
            {"warnings": list(self.warnings)} if self.warnings else {}
        )

    @property
    def text(self) -> str:
        return as_text(self.as_json())


@dataclass(eq=False)
class Gateway:
    executor: Executor
    # Told of each entry of the trace as it happens.
    watch: Callable[[TraceEntry], None] | None = None
    # The steps that ran, by id, and everything that was tried.
    steps: dict[str, tuple[Step, StepRecord]] = field(default_factory=dict)
    trace: list[TraceEntry] = field(default_factory=list)
    # For a server: a repeated call gets its earlier result, and ids issued for another event are never used again.
    repeats_allowed: bool = False
    retired: frozenset[str] = frozenset()

    @cached_property
    def scope(self) -> Scope:
        return Scope(self.executor.event, {}, ())

    @cached_property
    def settings(self) -> dict[str, Any]:
        return parse_settings(self.executor.settings, self.executor.toolset, {})

    @cached_property
    def tools(self) -> dict[str, Tool]:
        """Those that the layers can feed."""
        return {tool.name: tool for tool in offered_tools(self.executor.toolset, self.executor.event)}

    @cached_property
    def layers(self) -> dict[str, dict[str, Any]]:
        return layer_cards(self.executor.event)

    def call(
        self,
        tool: str,
        arguments: Mapping[str, Any] | str,
        *,
        role: str = "agent",
        step: str | None = None,
        allowed: Iterable[str] | None = None,
    ) -> Observation:
        """Never raises for anything a model can do. `arguments` may hold `for_each`. With `allowed`, other tools are
        forbidden. `role` and `step` say who called, for the trace."""
        observation = self._refusal(tool, arguments, role, allowed) or self._attempt(tool, dict(arguments))  # type: ignore[arg-type]
        return self._traced(observation, tool, arguments, role, step)

    def run_plan(self, plan: Plan, *, role: str = "agent") -> list[tuple[Step, Observation]]:
        """Raises PlanError if the checker finds mistakes. Otherwise runs to the end or to the first step that fails.

        A plan may use the results of earlier ones. A step with the id of an earlier, different step is a mistake.
        """
        steps = [self.mended(step, {each.id for each in plan.steps}) for step in plan.steps]
        fresh = [step for step in steps if step.id not in self.steps or self.steps[step.id][0] != step]
        # A step that is written anew replaces the old one, and whatever was computed from that.
        stale = {name for name in self.steps if {step.id for step in fresh} & set(self.ancestors([name]))}
        fresh = [step for step in steps if step in fresh or step.id in stale]
        kept = {name: handle for name, handle in self.scope.results.items() if name not in stale}
        trial = replace(self.scope, step_ids=tuple(step.id for step in fresh), results=kept, skipped={})
        try:
            check_in(trial, plan.model_copy(update={"steps": fresh}), self.executor.toolset, self.settings)
        except PlanError as error:
            self.note(role, "plan", ok=False, category="invalid_plan", text=str(error))
            raise
        for name in stale:
            del self.steps[name]
            self.scope.results.pop(name, None)
        outcomes = []
        for step in fresh:
            outcomes.append((step, self._traced(self._run(step), step.tool, step.args, role, None)))
            if not outcomes[-1][1].ok:
                break
        return outcomes

    def follow(self, reference: str) -> Handle:
        """Raises Mistake, with advice, if there is no such result or layer."""
        reference = self._with_sign(reference, ())
        if not is_reference(reference):
            raise Mistake(f"{reference!r} is not a handle. {suggest(reference, [f'${name}' for name in self.steps])}")
        try:
            handle = self.scope.follow(reference.removesuffix("?"))
        except AftermapError as error:
            raise Mistake(str(error)) from error
        assert handle is not None
        return handle

    def ancestors(self, ids: Iterable[str]) -> list[str]:
        """These steps and all that they were computed from, in the order they ran."""
        wanted = set(ids)
        for name, (step, _) in reversed(self.steps.items()):
            if name in wanted:
                wanted |= set(re.findall(rf"\$({NAME})", step.model_dump_json(include={"args", "for_each", "unless"})))
        return [name for name in self.steps if name in wanted]

    def finish(self, answer: Mapping[str, str]) -> Run:
        """The run behind an answer: the steps it rests on or, without one, all that ran. `verify` can repeat it."""
        names = self.ancestors(re.findall(rf"\$({NAME})", " ".join(answer.values()))) if answer else list(self.steps)
        plan = Plan(steps=[self.steps[name][0] for name in names], answer=dict(answer))
        run = self.executor.conclude(plan, self.scope, [self.steps[name][1] for name in names], self.settings)
        run.evidence.trace = list(self.trace)
        return run

    def note(self, role: str, phase: str, **fields: Any) -> None:
        """Add an entry to the trace: a plan, a violated contract, a refused answer."""
        self.trace.append(entry := TraceEntry(role=role, phase=phase, **fields))
        if self.watch:
            self.watch(entry)

    def _traced(self, observation: Observation, tool: str, arguments: Any, role: str, step: str | None) -> Observation:
        fields = {"tool": tool, "arguments": arguments, "handle": observation.handle, "category": observation.category}
        self.note(role, "tool", step=step, ok=observation.ok, text=observation.advice or "", **fields)
        return observation

    def _refusal(self, tool: str, arguments: Any, role: str, allowed: Iterable[str] | None) -> Observation | None:
        toolset = self.executor.toolset
        own = list(self.tools if allowed is None else allowed)
        if tool not in toolset.tools:
            return _advice("unknown_tool", f"There is no tool '{tool}'. {suggest(tool, own)}")
        if allowed is not None and tool not in own and toolset.owners.get(tool) != role:
            owner = toolset.owners.get(tool, "another role")
            return _advice("forbidden_tool", f"{tool} belongs to {owner}, not to {role}. {suggest('', own)}")
        if not isinstance(arguments, Mapping):
            return _advice("invalid_arguments", "The arguments must be one JSON object.")
        return None

    def _attempt(self, tool: str, arguments: dict[str, Any]) -> Observation:
        number = 1 + sum(step.tool == tool for step, _ in self.steps.values())
        while (name := f"{re.sub(r'[^A-Za-z0-9_]', '_', tool)}_{number}") in self.steps or name in self.retired:
            number += 1
        try:
            step = Step(id=name, tool=tool, for_each=arguments.pop("for_each", None) or None, args=arguments)
        except ValidationError as error:
            return _advice("invalid_arguments", explain(error))
        step = self.mended(step, ())
        for earlier, _ in self.steps.values():
            if (earlier.tool, earlier.args, earlier.for_each) == (step.tool, step.args, step.for_each):
                if self.repeats_allowed:
                    return self._observed(earlier.id)
                return _advice(
                    "repeated_call", f"That call was already made: use its result, ${earlier.id}, and go on."
                )
        return self._run(step)

    def _run(self, step: Step) -> Observation:
        self.scope.skipped.pop(step.id, None)
        try:
            if not step.optional:
                # A step that needs a skipped one is skipped too, which running it records.
                with suppress(SkippedError):
                    foresee_step(step, self.executor.toolset, self.scope, self.settings)
            record = self.executor.run_step(step, self.scope, self.settings)
        except (Mistake, Mistakes) as mistake:
            return _advice("invalid_arguments", " ".join(mistake.args))
        except NotApplicableError as error:
            return _advice("not_applicable", str(error))
        except AftermapError as error:
            return _advice("tool_failure", str(error))
        except Exception as error:  # A model's arguments can be odd in ways that no check foresaw.
            return _advice("invalid_arguments", f"The arguments could not be used ({type(error).__name__}: {error}).")
        self.steps[step.id] = (step, record)
        return self._observed(step.id)

    def _observed(self, name: str) -> Observation:
        record, handle = self.steps[name][1], self.scope.results.get(name)
        if handle is None or handle.value is None:
            return Observation(f"${name}", {"skipped": record.reason})
        warnings = tuple(_cut(warning, _LONGEST_NOTE) for warning in record.warnings[:_NOTES])
        return Observation(f"${name}", result_card(handle.value), warnings)

    def mended(self, step: Step, planned: Iterable[str]) -> Step:
        """With the sign that a handle plainly lacks, and without the nulls that some providers send for defaults."""
        tool = self.executor.toolset.tools.get(step.tool)

        def signed(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: signed(item) for key, item in value.items()}
            if isinstance(value, list):
                return [signed(item) for item in value]
            return self._with_sign(value, planned) if isinstance(value, str) else value

        takes_handles = {name for name, parameter in tool.parameters.items() if parameter.accepts} if tool else set()
        args = {name: signed(v) if name in takes_handles else v for name, v in step.args.items() if v is not None}
        usual = self.executor.toolset.usual.get(step.tool, {})
        args = args if set(usual) & set(args) else {**usual, **args}
        return step.model_copy(update={"args": self._limits(step, args, takes_handles) | args})

    def _limits(self, step: Step, args: Mapping[str, Any], taken: set[str]) -> dict[str, str]:
        """The event's area and unobserved ground bound every figure, so a model cannot leave them out."""
        event = self.executor.event
        dates = (re.fullmatch(r"@[^@|]+(@[^?|]+)\??", v) for v in args.values() if isinstance(v, str))
        date = "@$item" if "$item" in args.values() and step.for_each else next((x[1] for x in dates if x), "")
        return {
            role: f"@{role}{date}?"
            for role in _LIMITING_ROLES
            if role in taken and any(x.role == role for x in event.layers)
        }

    def _with_sign(self, text: str, planned: Iterable[str]) -> str:
        is_step = text.partition(".")[0] in (*self.steps, *planned)
        is_layer = self.executor.event.has(text.partition("@")[0])
        return text if is_step == is_layer else ("$" if is_step else "@") + text


def _advice(category: str, text: str) -> Observation:
    return Observation(advice=_cut(text, _LONGEST_ADVICE), category=category)


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[:longest] + "..."
