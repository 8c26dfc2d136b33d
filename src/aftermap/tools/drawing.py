"""The tool that draws maps and charts."""

from typing import Annotated, Any

from pydantic import Field

from aftermap.core.text import suggest
from aftermap.impact.network import Network
from aftermap.layers.cards import Card
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features, Table
from aftermap.layers.values import Record
from aftermap.plans.tool import Mistake, Takes, tool
from aftermap.plans.workspace import Workspace
from aftermap.reports.drawing import Drawing, Theme
from aftermap.spatial.footprint import Footprint


def _foresee_drawing(show: list[Card], column: str | None, **_: Any) -> Card:
    tables = [table for card in show for table in (card, *card.fields.values()) if table.kind == "table"]
    numbers = [name for table in tables for name, each in table.columns.items() if each.type == "number"]
    if column is not None and column not in numbers:
        raise Mistake(f"no table in `show` has a column of numbers '{column}'. {suggest(column, numbers)}")
    return Card(kind="figure")


@tool(foresee=_foresee_drawing, imprinted=True)
def draw(
    workspace: Workspace,
    show: Annotated[list[Footprint | Record | Table | Raster | Network], Takes("Results, with their footprint.")],
    around: Annotated[list[Features | Raster] | None, Takes("Places, zones, roads, imagery or a DEM.")] = None,
    theme: Annotated[Theme, Field(description="ranking and series are charts.")] = "auto",
    column: Annotated[str | None, Field(description="The figure for zones, ranking or series.")] = None,
    heading: Annotated[str | None, Field(max_length=200, description="Replaces the usual one.")] = None,
) -> Drawing:
    """A map or chart for people to look at. It measures nothing. Put it in the answer to have it saved."""
    from aftermap.reports.atlas import drawing_of

    return drawing_of(show, around or [], workspace.imprint, theme=theme, column=column, title=heading)
