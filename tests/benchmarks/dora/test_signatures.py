import json
from collections import Counter

import pytest

from aftermap.benchmarks.dialects import signatures_of

SCALARS = {"string": "str", "number": "float", "integer": "int", "boolean": "bool", "null": "null"}


def notation(schema):
    """A JSON schema as the specification writes a type."""
    if "anyOf" in schema:
        return "|".join(map(notation, schema["anyOf"]))
    if schema.get("type") == "array":
        return f"list[{notation(schema['items'])}]"
    if schema.get("type") == "object":
        values = schema.get("additionalProperties")
        return f"dict[str,{notation(values)}]" if isinstance(values, dict) and values else "object"
    return SCALARS.get(schema.get("type"), "anything")


def as_published(signature):
    required = signature.input_schema.get("required", [])
    params = [
        {"name": name, "type": notation(schema), "required": name in required}
        | ({} if name in required else {"default": schema["default"]})
        for name, schema in signature.input_schema["properties"].items()
    ]
    # A loop gives a list, whose elements have no `tool`.
    returns = [*([] if signature.name == "tool.loop" else ["tool"]), *signature.returns]
    return {"name": signature.name, "server": signature.group, "params": params, "returns": returns}


@pytest.fixture(scope="module")
def published(data):
    files = [data.parent / "spec" / f"dora-{part}.json" for part in ("tools", "perception")]
    return {tool["name"]: tool for file in files for tool in json.loads(file.read_text(encoding="utf-8"))}


def test_the_six_servers_have_their_published_numbers_of_tools():
    servers = Counter(each.group for each in signatures_of("dora"))
    assert servers == {"analysis": 41, "calculate": 15, "perception": 31, "vis": 11, "model": 2, "poi": 8}


def test_every_signature_equals_the_published_one(published):
    ours = {each.name: as_published(each) for each in signatures_of("dora")}
    for name in sorted(ours.keys() & published.keys()):
        # As text, so that a default of 1 is not taken for 1.0 or true.
        assert json.dumps(ours[name], indent=0) == json.dumps(published[name], indent=0), name
    assert sorted(ours) == sorted(published)
    assert len(ours) == 108


def test_every_tool_is_described_and_refuses_unknown_arguments():
    for each in signatures_of("dora"):
        assert each.description, each.name
        assert each.input_schema["additionalProperties"] is False, each.name
