"""What programs can rely on, one name a line. Run it on a release to print that release's list."""

import inspect

import typer.main

import aftermap
from aftermap.api.describing import describe_tools
from aftermap.api.results import Answer, Assessment, Result
from aftermap.apps.cli.main import app
from aftermap.tools.native import native_toolset

REQUIRED = " (required)"


def library():
    for name in aftermap.__all__:
        yield f"python {name}"
        if inspect.isfunction(function := getattr(aftermap, name)):
            for position, each in enumerate(inspect.signature(function).parameters.values()):
                place = "by name" if each.kind is each.KEYWORD_ONLY else f"at {position}"
                yield _argument(f"python {name} {each.name} {place}", each.default is each.empty)
    for kind in (Answer, Assessment, Result):
        yield from (f"python {kind.__name__}.{name}" for name in dir(kind) if not name.startswith("_"))


def commands(command=None, name="aftermap"):
    command = command or typer.main.get_command(app)
    yield name
    for position, each in enumerate(each for each in command.params if each.param_type_name == "argument"):
        yield _argument(f"{name} argument {position}", each.required)
    for each in (each for each in command.params if each.param_type_name == "option"):
        for flag in (*each.opts, *each.secondary_opts):
            yield _argument(f"{name} {flag}{'' if each.is_flag else ' VALUE'}", each.required)
    for word, below in getattr(command, "commands", {}).items():
        yield from commands(below, f"{name} {word}")


def tools():
    for name, tool in native_toolset().tools.items():
        yield f"tool {name}"
        for each in tool.parameters.values():
            yield _argument(f"tool {name} {each.name}", each.required)
    described = describe_tools("native")
    yield from (f"{kind[:-1]} {each['name']}" for kind in ("settings", "workflows") for each in described[kind])


def _argument(line, required):
    return line + REQUIRED * required


def surface():
    return sorted([*library(), *commands(), *tools()])


if __name__ == "__main__":
    print(*surface(), sep="\n")
