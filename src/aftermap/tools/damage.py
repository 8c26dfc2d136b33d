"""The tool that counts and measures building damage."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BeforeValidator, Field

from aftermap.core.errors import NotApplicableError
from aftermap.impact.damage import (
    CONDITIONS,
    DAMAGED_GRADES,
    SEVERE_GRADES,
    ZONE_SHARES,
    Rules,
    figure_units,
    inventory,
)
from aftermap.impact.grading import SCALE_NAMES, Scale, scale_of
from aftermap.impact.survey import survey_of
from aftermap.impact.transitions import NOT_LISTED, TRANSITION_FIGURES, UNGRADED, transitions_of
from aftermap.layers.cards import Card, Column
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.layers.values import Record
from aftermap.plans.tool import Mistake, Setting, Takes, tool
from aftermap.plans.workspace import Workspace
from aftermap.spatial.zones import OUTSIDE, UNLOCATED, zones_of
from aftermap.tables.columns import card_with_columns, noun_of
from aftermap.tools.parameters import Area, NotObserved, ZoneLayer, as_list

_Graded: TypeAlias = Features | Raster
_Grade: TypeAlias = Literal["Possibly damaged", "Damaged", "Destroyed", "minor-damage", "major-damage", "destroyed"]
_TEXT = Column("text")


def _scale(layer: Card, graded_by: Card | None, before: Card | None) -> Scale:
    own, source = scale_of(layer), None if graded_by is None else scale_of(graded_by)
    if layer.kind == "raster" and own is None:
        raise Mistake(f"{layer.name} has no legend of damage grades. State its `legend` in event.toml.")
    if (scale := own or source) is None:
        raise NotApplicableError(
            f"{layer.name} has no damage grades. Give graded buildings, or a mask with --layer damage=PATH."
        )
    if before is not None:
        if (before.name, before.date, before.kind) == (layer.name, layer.date, layer.kind) and before.date != "before":
            raise NotApplicableError("There are no earlier grades. Give them with --layer buildings@before=PATH.")
        if (earlier := scale_of(before)) is None:
            raise NotApplicableError(f"{before.name} has no damage grades to compare with.")
        if earlier != scale:
            raise Mistake(
                f"{before.name} is graded on the {SCALE_NAMES[earlier]} scale and {layer.name} on the "
                f"{SCALE_NAMES[scale]} scale. The two cannot be compared."
            )
    return scale


def _numbers(units: dict[str, str | None]) -> dict[str, Column]:
    return {name: Column("number", unit) for name, unit in units.items()}


def _foresee_damage(
    layer: Card, graded_by: Card | None, zones: Card | None, before: Card | None, **options: Any
) -> Card:
    scale = _scale(layer, graded_by, before)
    for name in ("damaged_grades", "severe_grades"):
        if not set(options[name]) & set(scale):
            raise Mistake(f"`{name}` names no grade of the {SCALE_NAMES[scale]} scale, which {layer.name} is on.")
    if not any(options["grade_weights"]):
        raise Mistake("`grade_weights` cannot all be zero.")
    if layer.kind == "raster":
        layer = Card(kind="features", role="buildings", frame=layer.frame, date=layer.date, geometry="polygon")
    noun = noun_of(layer.role)
    own = {name: column for name, column in layer.columns.items() if not name == layer.measure == "count"}
    layer = replace(layer, columns=own | {"grade": Column("text", levels=scale, ordered=True)})
    added = {"condition": Column("text", levels=CONDITIONS), "is_severe": Column("boolean")}
    added |= _numbers({"severity": None, "area_m2": "m2", "count": noun})
    fields = {name: Card(kind="figure", unit=unit) for name, unit in figure_units(noun).items()}
    by_grade = _numbers({"count": noun, "share_pct": "%", "area_m2": "m2", "weight": None})
    by_grade = {"grade": Column("text", levels=(*scale, UNGRADED))} | by_grade
    fields["by_grade"] = Card(kind="table", columns=by_grade, measure="count")
    if zones:
        added["zone"] = Column("text", levels=None if zones.labels is None else (*zones.labels, OUTSIDE, UNLOCATED))
        by_zone = _numbers(figure_units(noun) | ZONE_SHARES)
        by_zone = {"zone": added["zone"], "name": _TEXT, "code": _TEXT} | by_zone
        fields["by_zone"] = Card(kind="table", columns=by_zone, measure="severe")
    if before:
        state = Column("text", levels=(*scale, UNGRADED, NOT_LISTED))
        columns = {"before": state, "after": state, "count": Column("number", noun)}
        fields |= dict.fromkeys(TRANSITION_FIGURES, Card(kind="figure", unit=noun))
        fields["transitions"] = Card(kind="table", columns=columns, measure="count")
    return Card(kind="record", fields=fields | {"rows": card_with_columns(layer, added, measure="count")})


@tool(foresee=_foresee_damage)
def damage(
    workspace: Workspace,
    layer: Annotated[_Graded, Takes("Buildings or facilities, or a damage mask.")],
    graded_by: Annotated[_Graded | None, Takes("A mask or graded buildings, for features without a grade.")] = None,
    zones: ZoneLayer = None,
    area: Area = None,
    not_observed: NotObserved = None,
    before: Annotated[_Graded | None, Takes("The grades at an earlier date, on the same scale.")] = None,
    before_area: Annotated[_Graded | None, Takes("The ground mapped at that date.", geometry="polygon")] = None,
    damaged_grades: Annotated[
        list[_Grade],
        BeforeValidator(as_list),
        Field(description="The grades that count as damaged."),
        Setting("Aftermap's choice: every grade that confirms damage, so not Possibly damaged."),
    ] = list(DAMAGED_GRADES),  # type: ignore[arg-type]
    severe_grades: Annotated[
        list[_Grade],
        BeforeValidator(as_list),
        Field(description="The grades that count as severe."),
        Setting("For xBD, as in GeoDisaster. For Copernicus EMS, Aftermap's choice: Damaged does not say how badly."),
    ] = list(SEVERE_GRADES),  # type: ignore[arg-type]
    grade_weights: Annotated[
        list[Annotated[float, Field(ge=0, le=1000)]],
        Field(min_length=4, max_length=4, description="The weight of each grade in `severity`, from least to worst."),
        Setting("Equal steps, as in GeoDisaster's severity score."),
    ] = [0, 1, 2, 3],
    same_building_m: Annotated[
        float,
        Field(ge=0, le=200, description="Points in two layers are one building if they are this close, in metres."),
        Setting("Aftermap's choice: about the width of a house."),
    ] = 10,
) -> Record:
    """Damage to buildings, on the scale they were graded in. Gives the counts `total`, `graded`, `ungraded`, `intact`,
    `damaged`, `severe` and `destroyed`, shares such as `severe_pct`, areas such as `severe_area_m2`, `severity` from 0
    to 1, the tables `by_grade` and `by_zone`, and `rows` to filter and group by grade, condition and zone. With
    `before`, also `worsened`, `improved` and the table `transitions`."""
    scale = _scale(layer.card(), *(None if each is None else each.card() for each in (graded_by, before)))
    read = partial(survey_of, scale=scale, within_m=same_building_m, runner=workspace.runner)
    survey = read(layer, source=graded_by, area=area, not_observed=not_observed)
    split = None if zones is None else zones_of(zones, area=survey.area)
    result = inventory(survey, Rules(scale, damaged_grades, severe_grades, grade_weights), split)
    if before is None:
        return result
    change = transitions_of(read(before, area=before_area), survey, scale, within_m=same_building_m)
    result = replace(result, fields={**result.fields, **change.fields})
    return result.noting(assumptions=change.assumptions, warnings=change.warnings)
