"""What was read from some files, and which tools there are."""

from typing import Any

from aftermap.api.context import announce, runner
from aftermap.api.loading import Data, Layers, load
from aftermap.api.storage.mirror import Mirror
from aftermap.core.errors import InputError
from aftermap.layers.describe import describe_layer
from aftermap.layers.model import Model
from aftermap.perception.segmentation.suitability import card_of
from aftermap.plans.tool import Toolset
from aftermap.tools.native import native_toolset
from aftermap.workflows.loader import load_plan, workflow_files


def inspect(*data: Data, layers: Layers = None) -> dict[str, Any]:
    announce("Reading layers")
    event = load(*data, layers=layers)
    warnings = [*event.warnings, *(warning for layer in event.layers for warning in layer.warnings)]
    for role in dict.fromkeys(layer.role for layer in event.layers if layer.role):
        try:
            event.find(role)
        except InputError as unclear:
            warnings.append(str(unclear))
    for layer in event.layers:
        if isinstance(layer, Model):
            card_of(layer.card())
    described = [describe_layer(layer, runner=runner()) for layer in event.layers]
    document = {"event": event.name, "synthetic": event.synthetic, "layers": described, "warnings": warnings}
    return Mirror().named(document)


def toolset_named(name: str) -> Toolset:
    if name != "native":
        raise InputError(f"--toolset {name}: there is no such toolset. Choose native.")
    return native_toolset()


def describe_tools(name: str) -> dict[str, Any]:
    toolset = toolset_named(name)
    return {
        "tools": [
            {"name": tool.name, "description": tool.description, "input_schema": tool.input_schema()}
            for tool in toolset.tools.values()
        ],
        "settings": [
            {"name": key, "default": p.default, "description": p.description, "basis": p.setting and p.setting.basis}
            for key, p in toolset.settings.items()
        ],
        "workflows": [
            {"name": key, "description": load_plan(path).description} for key, path in workflow_files().items()
        ],
    }
