"""The native toolset: every tool declared in this folder."""

import importlib
import pkgutil
from functools import cache

import aftermap.tools
from aftermap.plans.tool import Tool, Toolset


@cache
def native_toolset() -> Toolset:
    modules = [
        importlib.import_module(f"aftermap.tools.{m.name}") for m in pkgutil.iter_modules(aftermap.tools.__path__)
    ]
    tools = [each for module in modules for each in vars(module).values() if isinstance(each, Tool)]
    return Toolset.of("native", sorted(tools, key=lambda each: each.name))
