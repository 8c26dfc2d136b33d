"""Tools that plan shelters, road repairs, new facilities and landing sites."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BeforeValidator, Field

from aftermap.core.errors import NotApplicableError
from aftermap.impact.network import CAUSES
from aftermap.impact.origins import KEPT_COLUMNS, destinations_of
from aftermap.impact.response.clearings import CLEARING_UNITS, OPEN_COVER, Wanted, clear_ground_of
from aftermap.impact.response.repairs import repairs_for_origins, repairs_for_place
from aftermap.impact.response.shelters import OUTCOMES, SHELTER_UNITS, shelter_plan
from aftermap.impact.response.siting import MOST_CANDIDATES, Objective, siting_plan
from aftermap.impact.response.travel import Rules, weight_of, weighted_origins
from aftermap.impact.routes import When
from aftermap.impact.stops import DESTINATION_SNAP_M, ORIGIN_SNAP_M
from aftermap.layers.cards import Card, Column, record_card
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.layers.values import Record
from aftermap.plans.tool import Mistake, Setting, Takes, tool
from aftermap.plans.workspace import Workspace
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.gazetteer import axes_of, place_at
from aftermap.tools.parameters import Hazard, Positive, as_list
from aftermap.tools.road_parameters import CloseDestinations, DestinationSnap, Kinds, OriginSnap, Position, Roads

# A column that is given as a unit, or as None, holds numbers.
_Columns: TypeAlias = Mapping[str, Column | str | None]
_WHO = "A population, or features: these weigh as their `people`, or else one each."
_TEXT = Column("text")


def _features(on: Card, geometry: str | None, measure: str, columns: _Columns) -> Card:
    described = {name: each if isinstance(each, Column) else Column("number", each) for name, each in columns.items()}
    return Card(kind="features", frame=on.frame, geometry=geometry, columns=described, measure=measure)


def _axes(on: Card) -> dict[str, None]:
    return dict.fromkeys(axes_of(on.frame) if on.frame else ("longitude", "latitude"))


def _foresee_shelters(network: Card, origins: Card, **_: Any) -> Card:
    if weight_of(origins)[1] != "people":
        raise NotApplicableError(
            f"{origins.name or 'origins'}: gives no number of people, so no shelter can be filled."
        )
    population = origins.role == "population"
    own = {name: origins.columns[name] for name in KEPT_COLUMNS if name in origins.columns and not population}
    added: _Columns = {
        "people": "people",
        "outcome": Column("text", levels=OUTCOMES),
        "shelter": _TEXT,
        "minutes": "min",
    }
    people = dict.fromkeys((*OUTCOMES, "unplaced", "total", "capacity", "shortfall", "room_left"), "people")
    return record_card(
        {**people, "mean_minutes": "min", "longest_minutes": "min", "optimal": None},
        rows=_features(network, "point" if population else origins.geometry, "people", {**own, **added}),
        by_shelter=_features(network, "point", "placed", {"name": _TEXT, "usable": Column("boolean"), **SHELTER_UNITS}),
    )


@tool(foresee=_foresee_shelters)
def assign_shelters(
    workspace: Workspace,
    network: Roads,
    origins: Annotated[Raster | Features, Takes("A population, or features with `people`, such as rows of access.")],
    shelters: Annotated[Features, Takes("Shelters or other features, with their `capacity`.")],
    who: Annotated[
        Literal["auto", "exposed", "all"],
        Field(description="Who needs a shelter. auto: of a population, those in the network's hazard; else all."),
    ] = "auto",
    kinds: Kinds = None,
    within_minutes: Annotated[Positive | None, Field(description="The longest trip allowed.")] = None,
    when: Annotated[When, Field(description="On the roads as they are now, or as they were before.")] = "now",
    shelter_capacity: Annotated[
        Annotated[float, Field(ge=0, allow_inf_nan=False)] | None,
        Field(description="How many people a shelter holds where its layer does not say."),
        Setting("None is assumed: without it, such shelters are refused."),
    ] = None,
    origin_snap_m: OriginSnap = ORIGIN_SNAP_M,
    destination_snap_m: DestinationSnap = DESTINATION_SNAP_M,
    close_destinations: CloseDestinations = True,
) -> Record:
    """Place the most people in shelters by road under capacity, at the least travel time. Gives `placed`, `unplaced`
    (the sum of `no_room`, `need_rescue` and `unreachable`), `total`, `capacity`, `shortfall` (total less capacity),
    `room_left`, `mean_minutes`, `longest_minutes` and `optimal`; `by_shelter`; and `rows` with each origin's `people`,
    `outcome` and `shelter`."""
    exposed = who == "exposed" or (who == "auto" and origins.role == "population" and network.hazard is not None)
    return shelter_plan(
        network,
        weighted_origins(origins, network, only_exposed=exposed, runner=workspace.runner),
        destinations_of(shelters, kinds),
        all_exposed=exposed,
        default_capacity=shelter_capacity,
        within_minutes=within_minutes,
        when=when,
        rules=Rules(origin_snap_m, destination_snap_m, close_destinations, workspace.runner),
    )


def _foresee_repairs(network: Card, place: Any, origins: Card | None, **_: Any) -> Card:
    if (place is None) == (origins is None):
        raise Mistake("give either `place`, to reconnect one place, or `origins`, to reconnect the most people.")
    figures = {"repairs": "repairs", "km": "km", "names": None, "optimal": None}
    road = {"name": _TEXT, "road_class": _TEXT, "bridge": Column("boolean"), "cause": Column("text", levels=CAUSES)}
    if origins is None:
        rows = _features(network, "line", "length_km", {**road, "length_km": "km"})
        return record_card({**figures, "possible": None, "route_km": "km"}, rows=rows)
    unit = weight_of(origins)[1]
    rows = _features(network, "line", "length_km", {**road, "length_km": "km", "reconnects_alone": unit})
    people = dict.fromkeys(("reconnected", "cut_off", "still_cut_off", "best_reconnects"), unit)
    return record_card({**figures, **people, "best": None}, rows=rows, singles=rows)


@tool(foresee=_foresee_repairs)
def plan_repairs(
    workspace: Workspace,
    network: Roads,
    destinations: Annotated[Features | Position, Takes("Features, any one of which will do, or a position.")],
    place: Annotated[Features | Position | None, Takes("One feature to reconnect, or [longitude, latitude].")] = None,
    origins: Annotated[Raster | Features | None, Takes(_WHO)] = None,
    k: Annotated[int, Field(ge=1, le=50, description="With `origins`: how many repairs can be made.")] = 1,
    kinds: Kinds = None,
    origin_snap_m: OriginSnap = ORIGIN_SNAP_M,
    destination_snap_m: DestinationSnap = DESTINATION_SNAP_M,
    close_destinations: CloseDestinations = True,
) -> Record:
    """Which closed roads and bridges to reopen. Gives the number of `repairs`, their `names`, `km` and `rows`, and
    `optimal`. For a `place` they are the fewest that reconnect it, with `possible` and `route_km`. For `origins` they
    are the best `k` together, with `reconnected`, `cut_off` and `still_cut_off`; the `best` single repair and
    `best_reconnects`; and `singles`, every single repair that helps, ranked."""
    rules = Rules(origin_snap_m, destination_snap_m, close_destinations, workspace.runner)
    ends = (
        destinations_of(destinations, kinds)
        if isinstance(destinations, Features)
        else place_at(destinations, network.frame)
    )
    if origins is not None:
        return repairs_for_origins(
            network, weighted_origins(origins, network, runner=rules.runner), ends, k, rules=rules
        )
    start = place if isinstance(place, Features) else place_at(place or (), network.frame)
    return repairs_for_place(network, start, ends, rules=rules)


def _foresee_sites(network: Card, origins: Card, existing: Card | None, kinds: list[str] | None, **_: Any) -> Card:
    if kinds and existing is None:
        raise Mistake("`kinds` chooses among `existing`, which is not given.")
    unit = weight_of(origins)[1]
    figures = {"sites": "sites", "names": None, "total": unit, "newly_covered": unit, "optimal": None}
    for when in ("_before", ""):
        figures |= {f"covered{when}": unit, f"covered{when}_pct": "%"}
        figures |= {f"unreachable{when}": unit, f"mean_minutes{when}": "min"}
    columns: _Columns = {"name": _TEXT, "newly_covered": unit, "served": unit, **_axes(network)}
    return record_card(figures, rows=_features(network, "point", "newly_covered", columns))


@tool(foresee=_foresee_sites)
def site_facilities(
    workspace: Workspace,
    network: Roads,
    origins: Annotated[Raster | Features, Takes(_WHO)],
    k: Annotated[int, Field(ge=1, le=50, description="How many new facilities.")] = 1,
    within_minutes: Annotated[Positive, Field(description="An origin this near a facility by road is covered.")] = 30,
    existing: Annotated[Features | None, Takes("The facilities there are already.")] = None,
    kinds: Kinds = None,
    candidates: Annotated[Features | None, Takes("Possible sites; by default, points on open roads.")] = None,
    objective: Annotated[
        Objective, Field(description="The most covered, or the least total travel time.")
    ] = "coverage",
    site_candidates: Annotated[
        int,
        Field(ge=4, le=5000, description="The most points on roads that are tried as sites."),
        Setting("Aftermap's choice: few enough to solve in seconds."),
    ] = MOST_CANDIDATES,
    origin_snap_m: OriginSnap = ORIGIN_SNAP_M,
    destination_snap_m: DestinationSnap = DESTINATION_SNAP_M,
    close_destinations: CloseDestinations = True,
) -> Record:
    """Where to open `k` new facilities. Gives `sites`, `names`, `newly_covered`, `total` and `optimal`; `covered`,
    `covered_pct`, `unreachable` and `mean_minutes` with the new sites, and `covered_before`, `covered_before_pct`,
    `unreachable_before` and `mean_minutes_before` without; and `rows`, a point for each site."""
    return siting_plan(
        network,
        weighted_origins(origins, network, runner=workspace.runner),
        None if existing is None else destinations_of(existing, kinds),
        candidates,
        k=k,
        within_minutes=within_minutes,
        objective=objective,
        most_candidates=site_candidates,
        rules=Rules(origin_snap_m, destination_snap_m, close_destinations, workspace.runner),
    )


def _foresee_clearings(hazard: Card, near: Any, **_: Any) -> Card:
    best: dict[str, str | None] = {**_axes(hazard), **CLEARING_UNITS, **({} if near is None else {"distance_m": "m"})}
    rows = _features(hazard, "polygon", "area_m2", {"name": _TEXT, **best})
    return record_card({"count": "sites", "total_area": "m2", **best}, rows=rows)


@tool(foresee=_foresee_clearings)
def clear_ground(
    workspace: Workspace,
    hazard: Hazard,
    buildings: Annotated[Features | None, Takes("Buildings to keep clear of.")] = None,
    roads: Annotated[Features | None, Takes("Roads to keep clear of.")] = None,
    obstacles: Annotated[list[Features | Footprint], Takes("Anything else to keep clear of, such as wires.")] = [],
    dem: Annotated[Raster | None, Takes("Heights, for the slope.", ("dem",))] = None,
    land_cover: Annotated[Raster | None, Takes("Land cover, to keep out of woods.", ("land_cover",))] = None,
    near: Annotated[
        Features | Position | None, Takes("Search around these features, or [longitude, latitude].")
    ] = None,
    within_m: Annotated[float, Field(gt=0, le=100_000, description="How far from `near` to search.")] = 1000,
    area_m2: Annotated[Positive | None, Field(description="The least area, such as the camp_area of needs.")] = None,
    top: Annotated[int, Field(ge=1, description="How many sites to list.")] = 20,
    clear_diameter_m: Annotated[
        float,
        Field(ge=1, le=10_000, description="The circle that must fit on a site."),
        Setting("Aftermap's choice: twice the length of a light helicopter. Ask the pilot."),
    ] = 30,
    clear_slope_deg: Annotated[
        float,
        Field(gt=0, le=90, description="The steepest slope of a site."),
        Setting("Aftermap's choice: for a helicopter. A camp needs about 3."),
    ] = 7,
    clearance_m: Annotated[
        float,
        Field(ge=0, le=1000, description="How far a site keeps from a building, road or other obstacle."),
        Setting("Aftermap's choice: about the error of a mapped outline."),
    ] = 5,
    clear_cover: Annotated[
        list[str | int],
        BeforeValidator(as_list),
        Field(min_length=1, description="The land cover that is open: words of its class names, or cell values."),
        Setting("Aftermap's choice: grass, fields and bare ground."),
    ] = list(OPEN_COVER),
) -> Record:
    """Open ground for a helicopter or a camp: observed unaffected, level and free of obstacles. Gives `count` and
    `total_area`; the first site's `longitude`, `latitude`, `diameter_m` (its widest clear circle), `area_m2` and, with
    `near`, `distance_m`; and the sites as `rows`, nearest or else largest first."""
    return clear_ground_of(
        hazard,
        Wanted(clear_diameter_m, area_m2, clear_slope_deg, clearance_m, clear_cover, within_m, top),
        buildings=buildings,
        roads=roads,
        obstacles=obstacles,
        dem=dem,
        land_cover=land_cover,
        near=place_at(near, hazard.frame) if isinstance(near, list) else near,
        runner=workspace.runner,
    )
