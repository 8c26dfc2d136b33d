"""Writes the parts of the manual that come from the code: python docs/generate.py"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from aftermap.apps.cli.main import app
from aftermap.core.files import write_text
from aftermap.plans.tool import Parameter, Tool
from aftermap.tools.native import native_toolset
from aftermap.workflows.loader import load_plan

DOCS = Path(__file__).parent
_WORKFLOWS = DOCS.parent / "src" / "aftermap" / "workflows"
_FLAGS_HEADING = "## Every flag\n"
_GENERATED = "<!-- From here on, written by `python docs/generate.py`. -->"
_TYPES = {"string": "text", "integer": "whole number", "boolean": "true or false", "object": "mapping"}
_HOLDERS: dict[type | None, str] = {list: "list of ", dict: "mapping to ", None: ""}
_TOOLS_OPENING = """\
The tools that [plans](plans.md), [agents](agents.md) and [MCP hosts](mcp.md) call. A layer or an earlier result is
given as a [reference](plans.md#references), and features serve wherever a table does. An argument marked † is a
[named default](#named-defaults), which `--set` changes. `aftermap tools --json` gives the schemas, with bounds."""


def pages() -> dict[Path, str]:
    reference = DOCS / "reference.md"
    written = reference.read_text(encoding="utf-8").partition(_FLAGS_HEADING)[0].rstrip()
    return {DOCS / "tools.md": _tools_page(), reference: f"{written}\n\n{_flags_section()}"}


def commands(group: Any = None, words: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    group = group or typer.main.get_command(app)
    if not hasattr(group, "commands"):
        yield " ".join(words), group
    for name, command in getattr(group, "commands", {}).items():
        yield from commands(command, (*words, name))


def _flags_section() -> str:
    def flags(command: Any) -> str:
        options = (each for each in command.params if each.opts[0].startswith("-") and not each.hidden)
        return ", ".join(" or ".join(f"`{name}`" for name in (*each.opts, *each.secondary_opts)) for each in options)

    table = _table(["Command", "Flags"], [[f"`{name}`", flags(command)] for name, command in commands()])
    opening = "`aftermap COMMAND --help` explains each, and `aftermap --version` prints the release."
    return f"{_FLAGS_HEADING}\n{_GENERATED}\n\n{opening}\n\n{table}\n"


def _tools_page() -> str:
    toolset = native_toolset()
    defaults = [
        [f"`{name}`", _default(each), each.description, each.setting.basis]
        for name, each in toolset.settings.items()
        if each.setting
    ]
    workflows = [[f"`{path.stem}`", load_plan(path).description] for path in sorted(_WORKFLOWS.glob("*.toml"))]
    parts = [
        "# Tools",
        _GENERATED,
        _TOOLS_OPENING,
        ", ".join(f"[{name}](#{name})" for name in toolset.tools),
        *(_tool_section(tool) for tool in toolset.tools.values()),
        "## Named defaults",
        _table(["Name", "Default", "Meaning", "Source"], defaults),
        "## Workflows",
        "Run one with `aftermap run NAME PATH`.",
        _table(["Name", "Gives"], workflows),
    ]
    return "\n\n".join(parts) + "\n"


def _tool_section(tool: Tool) -> str:
    schema = tool.input_schema()
    rows = [
        [f"`{name}`", _takes(each, schema["properties"][name], schema), _default(each), each.description]
        for name, each in tool.parameters.items()
        if not each.setting
    ]
    named = ", ".join(f"`{name}`†" for name, each in tool.parameters.items() if each.setting)
    parts = [f"## {tool.name}", tool.description, _table(["Argument", "Takes", "Default", "Meaning"], rows)]
    return "\n\n".join([*parts, *([f"Also {named}."] if named else [])])


def _takes(parameter: Parameter, own: dict[str, Any], schema: dict[str, Any]) -> str:
    if not parameter.accepts:
        return _type(own, schema)
    kinds = " or ".join(dict.fromkeys(each.kind for each in parameter.accepts))
    roles = f" ({', '.join(parameter.takes.roles)})" if parameter.takes and parameter.takes.roles else ""
    holder = _HOLDERS[parameter.container]
    return f"{holder}{kinds}{roles}{', or a plain value' if parameter.or_plain else ''}"


def _type(own: dict[str, Any], schema: dict[str, Any]) -> str:
    if "$ref" in own:
        return _type(schema["$defs"][own["$ref"].rpartition("/")[2]], schema)
    if "anyOf" in own:
        return " or ".join(dict.fromkeys(_type(each, schema) for each in own["anyOf"] if each.get("type") != "null"))
    if choices := own.get("enum") or ([own["const"]] if "const" in own else []):
        return ", ".join(f"`{choice}`" for choice in choices)
    if "properties" in own:
        return f"`{{{', '.join(own['properties'])}}}`"
    if own.get("type") == "array":
        return f"list of {_type(own['items'], schema)}" if own.get("items") else "list"
    return _TYPES.get(kind := own.get("type", "any"), kind)


def _default(parameter: Parameter) -> str:
    if parameter.required:
        return "required"
    return "" if parameter.default is None else f"`{json.dumps(parameter.default, ensure_ascii=False, default=dict)}`"


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


if __name__ == "__main__":
    for page, text in pages().items():
        write_text(page, text)
