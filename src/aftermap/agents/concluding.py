"""From a model's last word to a reply. The answer is references into the evidence, and nothing else gets through."""

from collections.abc import Mapping
from typing import Any, NoReturn

from aftermap.agents.answer import Reply
from aftermap.agents.answer_schema import dotted, schema_problems
from aftermap.agents.fit import misfits
from aftermap.agents.gateway import Gateway
from aftermap.agents.grounding import invented_inputs, unsupported, unused_conditions
from aftermap.core.display import show
from aftermap.core.text import listing
from aftermap.layers.values import Quantity, Record
from aftermap.plans.executor import Run
from aftermap.plans.plan import Step
from aftermap.plans.tool import Mistake

_LONGEST_PROSE = 1500
_WITHHELD = "The model's own words were left out: they held a number that no step produced."


class Objection(Exception):
    """Why an answer is not accepted, as advice."""


def answer_from(
    gateway: Gateway, question: str, fields: Any, prose: Any, schema: Mapping[str, Any] | None, *, role: str
) -> Reply:
    def object_to(category: str, advice: str) -> NoReturn:
        gateway.note(role, "answer", ok=False, category=category, text=advice)
        raise Objection(advice)

    try:
        references = _references(gateway, {"value": fields} if isinstance(fields, str) else fields)
    except Mistake as mistake:
        object_to("invalid_answer", str(mistake))
    run = gateway.finish(references)
    steps = run.evidence.plan.steps
    if (headline := next(iter(references))) in run.omitted:
        object_to(
            "invalid_answer",
            f"{references[headline]} has no value: {run.omitted[headline]} Refuse, or answer otherwise.",
        )
    if unused := unused_conditions(question, steps, gateway.settings):
        object_to("unused_condition", f"The question says {listing(unused)}, but no step behind the answer uses that.")
    if invented := invented_inputs(question, steps, gateway.executor.toolset):
        object_to(
            "invented_number", f"Neither the question nor a step gives {listing(invented)}. Pass a handle instead."
        )
    for category, advice in misfits(question, run, gateway.executor.event):
        object_to(category, advice)
    if schema and (problems := schema_problems(run.evidence.answer, schema)):
        object_to("answer_schema", f"The answer does not meet its schema: {'; '.join(problems)}")
    prose, warnings = _checked(gateway, prose, _figures(run), question, role)
    gateway.note(role, "answer", arguments=references)
    run.evidence.trace = list(gateway.trace)
    stated = "; ".join(
        f"{name.replace('_', ' ')}: {_shown(f.value, f.unit)}" for name, f in _safely_named(run, question)
    )
    return Reply(
        status="answered",
        reading=" -> ".join(_spoken(step) for step in steps) + f" -> {references[headline]}",
        text=f"{prose} ({stated})" if prose else f"{stated[:1].upper()}{stated[1:]}.",
        headline=headline,
        run=run,
        schema=schema,
        warnings=(*warnings, *_unobserved(run, references[headline])),
    )


def refusal_from(gateway: Gateway, question: str, reason: Any, *, role: str) -> Reply:
    prose, warnings = _checked(gateway, reason, [], question, role)
    gateway.note(role, "refusal")
    text = prose or "The model found that these layers cannot answer the question."
    return Reply(status="refused", reading=question, text=text, run=gateway.finish({}), warnings=warnings)


def _references(gateway: Gateway, fields: Any) -> dict[str, str]:
    if not isinstance(fields, dict) or not fields:
        raise Mistake('The answer is an object of names and handles, such as {"people": "$exposure_1.exposed"}.')
    references = {}
    for name, given in dotted(fields).items():
        handle = gateway.follow(given) if isinstance(given, str) and not given[:1].isdigit() else None
        if handle is None or not handle.reference.startswith("$"):
            raise Mistake(f"'{name}' must be the handle of a result, such as $step.field. Only steps make figures.")
        if handle.card.kind not in ("figure", "table", "features"):
            figures = [f"{handle.reference}.{key}" for key, card in handle.card.fields.items() if card.kind == "figure"]
            remedy = f"Choose {listing(figures, joiner='or')}." if figures else "Call a tool that measures it."
            raise Mistake(f"'{name}': {handle.reference} is a {handle.card.kind}, not a figure. {remedy}")
        references[str(name)] = handle.reference
    return references


def _figures(run: Run) -> list[Any]:
    """What prose may quote: the answer, and the figures of the steps that gave it."""
    steps = [run.values[figure.evidence] for figure in run.evidence.answer.values()]
    beside = [
        f.value for step in steps if isinstance(step, Record) for f in step.fields.values() if isinstance(f, Quantity)
    ]
    return [*(figure.value for figure in run.evidence.answer.values()), *beside]


def _checked(gateway: Gateway, prose: Any, figures: list[Any], question: str, role: str) -> tuple[str, tuple[str, ...]]:
    prose = " ".join(prose.split())[:_LONGEST_PROSE] if isinstance(prose, str) else ""
    if not unsupported(prose, figures, question):
        return prose, ()
    gateway.note(role, "prose", ok=False, category="unsupported_number", text=_WITHHELD)
    return "", (_WITHHELD,)


def _safely_named(run: Run, question: str) -> list[tuple[str, Any]]:
    """A field's name is the model's too, and could smuggle a number."""
    figures = _figures(run)
    return [
        ("value" if unsupported(name.replace("_", " "), figures, question) else name, f)
        for name, f in run.evidence.answer.items()
    ]


def _shown(value: Any, unit: str | None) -> str:
    is_table = isinstance(value, list) and value and isinstance(value[0], dict)
    return f"a table of {len(value):,} rows" if is_table else show(value, unit)


def _spoken(step: Step) -> str:
    return f"{step.tool}({', '.join(f'{name}={value}' for name, value in step.args.items())})"


def _unobserved(run: Run, reference: str) -> list[str]:
    """The built-in planner words this into its answers; a model may not."""
    name, _, field = reference[1:].partition(".")
    step = run.values[name]
    hidden = step.fields.get("unobserved") if isinstance(step, Record) and field in ("exposed", "unexposed") else None
    if not isinstance(hidden, Quantity) or not hidden.value:
        return []
    return [f"Not observed, and so counted neither as affected nor as safe: {show(hidden.value, hidden.unit)}."]
