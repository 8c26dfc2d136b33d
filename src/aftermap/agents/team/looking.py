"""VRA's `look`: a layer or a result as a picture."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from aftermap.agents.gateway import Gateway, Observation
from aftermap.core.errors import AftermapError
from aftermap.layers.table import Features
from aftermap.plans.stored import explain
from aftermap.plans.tool import Mistake
from aftermap.spatial.footprint import Footprint

_RADIUS_M = 500


class _View(BaseModel):
    model_config = ConfigDict(extra="forbid")

    handle: str
    around: str | None = None
    radius_m: float | None = Field(default=None, ge=10, le=100_000)


def look(gateway: Gateway, arguments: Any) -> tuple[Observation, bytes | None]:
    """Never raises for anything a model can do."""
    from aftermap.reports.maps.preview import picture_of

    try:
        view = _View.model_validate(arguments)
        handle = gateway.follow(view.handle)
        place = _place(gateway, view.around) if view.around else None
        title = handle.reference + (f" around {view.around}" if view.around else "")
        hazard, radius_m = _hazard_behind(gateway, handle.reference), view.radius_m or _RADIUS_M
        assert handle.value is not None
        event = gateway.executor.event
        picture = picture_of(handle.value, event, title=title, hazard=hazard, around=place, radius_m=radius_m)
    except ValidationError as error:
        return Observation(advice=explain(error), category="invalid_arguments"), None
    except (Mistake, AftermapError) as error:
        return Observation(advice=str(error), category="invalid_arguments"), None
    if picture is None:
        return Observation(advice=f"{handle.reference} has nothing to draw.", category="not_applicable"), None
    return Observation(handle.reference, title), picture


def _place(gateway: Gateway, given: str) -> Features:
    from aftermap.spatial.gazetteer import find_in

    if given[0] not in "$@":
        return find_in(
            given, [x for x in gateway.executor.event.layers if isinstance(x, Features) and "name" in x.rows]
        )
    place = gateway.follow(given).value
    if not isinstance(place, Features) or not place.rows["geometry"].notna().any():
        raise Mistake("`around` must be a place's name, or the handle of features with a location.")
    return place


def _hazard_behind(gateway: Gateway, reference: str) -> Footprint | None:
    """The last footprint that a result was computed from."""
    steps = gateway.ancestors([reference[1:].partition(".")[0]]) if reference[0] == "$" else []
    results = (gateway.scope.results.get(name) for name in reversed(steps))
    return next((x.value for x in results if x and isinstance(x.value, Footprint)), None)
