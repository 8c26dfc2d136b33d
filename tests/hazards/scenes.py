"""Small scenes whose cells are one hectare each, and a short way to call a tool on them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from aftermap.grid.tiles import Runner
from aftermap.layers.raster import Band
from aftermap.plans.workspace import Workspace
from aftermap.tools.exposure import hazard_area
from tests.builders import raster

GAP = np.nan


def layer(folder, name, values, *, date=None, bands=None, **options):
    made = replace(raster(folder / f"{name}.tif", values, **options), date=date)
    return replace(made, bands=tuple(Band(n, band) for n, band in enumerate(bands, start=1))) if bands else made


def call(tool, folder, *, tile_size=1024, **given):
    """The tool's result, once it is shown to be as foreseen. Only the years of a layer cannot be."""

    def card(value):
        return [card(each) for each in value] if isinstance(value, list) else getattr(value, "card", lambda: value)()

    def described(card):
        legend = () if card.unit == "year" else card.legend
        fields = {name: described(field) for name, field in card.fields.items()}
        return card.kind, card.role, card.unit, legend, card.bands, card.measure, dict(card.columns), fields

    arguments = {name: parameter.default for name, parameter in tool.parameters.items()} | given
    foreseen = tool.foresee(**{name: card(value) for name, value in arguments.items()})
    result = tool.call(arguments, Workspace(folder / f"step{len(list(folder.iterdir()))}", Runner(tile_size)))
    assert described(foreseen) == described(result.card())
    assert set(result.card().legend) <= set(foreseen.legend)
    return result


def hectares(footprint):
    """Of each band that has any, and of what was not observed."""
    area = hazard_area.function(Workspace(Path()), footprint).fields
    km2 = {**dict(area["by_band"].rows.to_numpy()), "unobserved": area["unobserved"].value}
    return {name: round(each * 100, 3) for name, each in km2.items() if each > 1e-8}


def figures(result):
    return {name: figure.value for name, figure in result.figures.items()}
