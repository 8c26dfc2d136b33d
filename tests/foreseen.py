"""Calling a tool directly, while checking that its result has the card it foresaw."""

from pathlib import Path

import numpy as np
import shapely

from aftermap.grid.lonlat import to_lonlat
from aftermap.plans.workspace import Workspace
from aftermap.spatial.footprint import Footprint
from tests.builders import METRES
from tests.impact.test_foresight import described


def call(tool, **given):
    """For tools that write no file."""

    def card(value):
        return [card(each) for each in value] if isinstance(value, list) else getattr(value, "card", lambda: value)()

    arguments = {name: parameter.default for name, parameter in tool.parameters.items()} | given
    foreseen = tool.foresee(**{name: card(value) for name, value in arguments.items()})
    result = tool.call(arguments, Workspace(Path("unused")))
    assert described(foreseen) == described(result.card())
    return result


def figures(record, *names):
    return tuple(record.fields[name].value for name in names)


def strip(west, east):
    """Ground 1 km from south to north, between two eastings in km: its width is its area in km2."""
    return to_lonlat(np.array([shapely.box(west * 1000, 0, east * 1000, 1000)]), METRES)[0]


def strips(*spans, gaps=(), extent=None, area=None, date=None):
    return Footprint(
        hazard="flood",
        title=f"flood {date or spans}",
        date=date,
        pieces=np.array([strip(*span) for span in spans], dtype=object),
        classes=np.zeros(len(spans), dtype=int),
        legend=("flooded",),
        gaps=np.array([strip(*span) for span in gaps], dtype=object),
        extent=extent and strip(*extent),
        area=area and strip(*area),
    )
