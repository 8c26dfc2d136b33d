"""How the `plan` agent's model is shown the tools and the shape of a plan, and how its plan is read."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from aftermap.agents.briefing import prompt
from aftermap.agents.cards import as_text
from aftermap.agents.conversing import answer_fields, decoded, object_of
from aftermap.core.errors import InputError
from aftermap.llm.model import ToolSpec
from aftermap.plans.plan import Plan
from aftermap.plans.references import NAME
from aftermap.plans.stored import parse_document
from aftermap.plans.tool import Toolset
from aftermap.workflows.loader import plan_from

SUBMIT_PLAN = "submit_plan"
_TITLE = "The plan"
# A constrained model that repeats itself must still come to the answer.
_MOST_TIGHT_STEPS = 12


def tool_lines(specs: Sequence[ToolSpec], *, terse: bool) -> str:
    """`terse` names the arguments and no more, for use beside a schema that gives their types."""
    lines = []
    for spec in specs:
        required = spec.schema_.get("required", ())
        arguments = {name + "?" * (name not in required): each for name, each in spec.schema_["properties"].items()}
        lines.append(f"{spec.name}({', '.join(arguments)}): {spec.description}")
        if not terse:
            lines += [f"  {name} {_typed(each)} {each.get('description', '')}" for name, each in arguments.items()]
    return "\n".join(lines)


def submit_spec(specs: Sequence[ToolSpec], schema: Mapping[str, Any] | None, *, tight: bool) -> ToolSpec:
    """`tight` ties each tool to its own arguments, which a small model under a grammar depends on."""
    text = {"type": "string"}
    if tight and specs:
        options = [
            object_of({"id": text, "tool": text | {"enum": [s.name]}, "args": _bare(s.schema_)}, "id", "tool", "args")
            for s in specs
        ]
        steps = {"type": "array", "items": {"anyOf": options}, "maxItems": _MOST_TIGHT_STEPS}
    else:
        step = {
            "id": text,
            "tool": text | ({"enum": [spec.name for spec in specs]} if specs else {}),
            "args": {"type": "object", "additionalProperties": True},
            "for_each": {"anyOf": [text, {"type": "array", "items": {"anyOf": [text, {"type": "number"}]}}]},
            "include": text,
        }
        steps = {"type": "array", "items": object_of(step)}
    whole = object_of({"steps": steps, "answer": answer_fields(schema)}, "steps", "answer")
    return ToolSpec(name=SUBMIT_PLAN, description="Check and run these steps, and give the answer.", schema_=whole)


@cache
def shortcut(toolset: Toolset) -> str:
    """Empty for a toolset that lacks the workflow's tools."""
    impact = plan_from({"steps": [{"include": "impact"}]}, _TITLE)
    if not {step.tool for step in impact.steps} <= set(toolset.tools):
        return ""
    handles = [handle for handle in impact.answer.values() if not re.search(r"\.(by_|un(exposed|observed))", handle)]
    return prompt("plan_shortcut", handles=", ".join(handles))


def read_plan(steps: Any) -> Plan:
    """Raises InputError. The plan has no answer: that is judged once the steps have run, so that they are kept."""
    steps = decoded(steps) or []
    if not isinstance(steps, list) or not all(isinstance(step, dict) for step in steps):
        raise InputError('`steps` must be a list of objects such as {"id": "a", "tool": "name", "args": {}}.')
    written: list[Any] = []
    for step in steps:
        if name := step.get("include"):
            included = plan_from({"steps": [{"include": name, "optional": True}]}, _TITLE)
            if included.parameters:
                raise InputError(f"The workflow '{name}' has parameters, and cannot be included. Write its steps.")
            written += [each.model_dump() for each in included.steps]
        elif (tidy := _tidied(step)) not in written:
            written.append(tidy)
    return parse_document(Plan, {"format": 1, "steps": written, "answer": {}}, _TITLE)


def _tidied(step: dict[str, Any]) -> dict[str, Any]:
    """Mends the slips that can mean only one thing."""
    given = {"args" if key == "arguments" else key: value for key, value in step.items() if value not in (None, "", [])}
    name = str(given.get("id", given.get("tool", ""))).removeprefix("$")
    is_sound = re.fullmatch(NAME, name) or "id" in given
    return given | {"id": name if is_sound else re.sub(r"\W", "_", name), "args": decoded(given.get("args", {}))}


def _typed(schema: Mapping[str, Any]) -> str:
    if "anyOf" in schema:
        return "|".join(dict.fromkeys(map(_typed, schema["anyOf"])))
    if "enum" in schema:
        shape = "|".join(map(as_text, schema["enum"]))
    elif "items" in schema:
        shape = f"[{_typed(schema['items'])}]"
    elif "properties" in schema:
        shape = "{" + ", ".join(f"{name}: {_typed(each)}" for name, each in schema["properties"].items()) + "}"
    else:
        shape = "handle" if "pattern" in schema else schema.get("type", "any")
    return shape + (f" (default {as_text(schema['default'])})" if "default" in schema else "")


def _bare(schema: Mapping[str, Any]) -> dict[str, Any]:
    """Without descriptions and defaults."""
    bare = {key: value for key, value in schema.items() if key not in ("description", "default")}
    if "properties" in bare:
        bare["properties"] = {name: _bare(each) for name, each in bare["properties"].items()}
    if "anyOf" in bare:
        bare["anyOf"] = [_bare(each) for each in bare["anyOf"]]
    return bare | ({"items": _bare(bare["items"])} if "items" in bare else {})
