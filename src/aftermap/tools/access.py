"""Tools that build a road network, and find who can get where on it."""

from dataclasses import replace
from typing import Annotated, Any, Literal, TypeAlias

import pandas as pd
import shapely
from pydantic import BeforeValidator, Field

from aftermap.core.errors import InputError
from aftermap.core.text import suggest
from aftermap.impact.access import ACCESS, TRIP_UNITS, access_of
from aftermap.impact.network import CAUSES, CLOSURE_DEPTH_M, ROAD_SNAP_M, SPEEDS_KMH, Network
from aftermap.impact.network_building import build_network
from aftermap.impact.origins import KEPT_COLUMNS, destinations_of, measure_of, origins_of
from aftermap.impact.overlap import require_near
from aftermap.impact.routes import DEFAULT_RISKS, ROUTE_UNITS, Preference, Risks, When, route_between
from aftermap.impact.stops import DESTINATION_SNAP_M, ORIGIN_SNAP_M, require_same_frame
from aftermap.impact.uncounted import uncounted_zones, without_figures_for
from aftermap.layers.cards import Card, Column, record_card
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.layers.values import Record
from aftermap.layers.vocabulary import OTHER_WAY_CLASSES, UNUSABLE_GRADES, VEHICLE_ROAD_CLASSES
from aftermap.plans.tool import Mistake, Setting, Takes, tool
from aftermap.plans.workspace import Workspace
from aftermap.spatial.footprint import STATES, Footprint
from aftermap.spatial.roads.noding import Crossings
from aftermap.spatial.zones import OUTSIDE, UNLOCATED, zones_of
from aftermap.tools.parameters import RoadClasses, ZoneLayer, as_list
from aftermap.tools.road_parameters import CloseDestinations, DestinationSnap, Kinds, OriginSnap, Position, Roads

_Grade: TypeAlias = Literal["Possibly damaged", "Damaged", "Destroyed", "minor-damage", "major-damage", "destroyed"]
_RISK = Setting("Aftermap's choice: minutes of detour that are worth a kilometre less of it.")
_TEXT, _KM = Column("text"), Column("number", "km")


def _foresee_network(roads: Card, hazard: Card | None, speeds_kmh: dict[str, float], **_: Any) -> Card:
    known = (*VEHICLE_ROAD_CLASSES, *OTHER_WAY_CLASSES)
    for name in speeds_kmh if isinstance(speeds_kmh, dict) else ():
        if name not in known:
            raise Mistake(f"`speeds_kmh` names '{name}', which is no road class. {suggest(name, known)}")
    unscaled = roads.frame is not None and roads.frame.pixel_size_m is None
    return Card(kind="network", frame=hazard.frame if hazard and unscaled else roads.frame)


@tool(foresee=_foresee_network)
def road_network(
    workspace: Workspace,
    roads: Annotated[Features, Takes("Road lines.", ("roads",), "line")],
    hazard: Annotated[Footprint | None, Takes("The footprint that closes and slows roads.")] = None,
    road_classes: RoadClasses = list(VEHICLE_ROAD_CLASSES),
    one_way: Annotated[
        bool, Field(description="Whether one-way streets are honoured."), Setting("Aftermap's choice: as signed.")
    ] = True,
    closure_depth_m: Annotated[
        float,
        Field(ge=0, le=100, description="Water closes a road from this depth, in metres. With 0, any water does."),
        Setting("Pregnolato et al. (2017): an ordinary car cannot pass from 0.3 m."),
    ] = CLOSURE_DEPTH_M,
    closed_grades: Annotated[
        list[_Grade],
        BeforeValidator(as_list),
        Field(description="The damage grades that close a road or bridge."),
        Setting("Aftermap's choice: the two worst grades of each scale."),
    ] = list(UNUSABLE_GRADES),  # type: ignore[arg-type]
    speeds_kmh: Annotated[
        dict[str, Annotated[float, Field(gt=0, le=300)]],
        Field(description="Speed by road class, for roads with none of their own. Classes left out keep the default."),
        Setting("Aftermap's choice: free-flowing traffic, somewhat under usual limits."),
    ] = dict(SPEEDS_KMH),
    road_snap_m: Annotated[
        float,
        Field(ge=0, le=200, description="A loose end of a line joins a road this close, in metres."),
        Setting("Aftermap's choice: the width of a narrow road."),
    ] = ROAD_SNAP_M,
    road_crossings: Annotated[
        Crossings,
        Field(description="What lines that cross without a shared vertex are. With auto, the layer's style decides."),
        Setting("OpenStreetMap draws every junction with a shared vertex; lines drawn by hand seldom have any."),
    ] = "auto",
) -> Network:
    """A routable network from road lines, as it was before the disaster and as it is now: closed by deep water, by
    any other hazard or by a damage grade, and slowed by shallow water. `access` and `route` start from it."""
    return build_network(
        roads,
        hazard,
        road_classes=road_classes,
        one_way=one_way,
        closure_depth_m=closure_depth_m,
        closed_grades=closed_grades,
        speeds_kmh=speeds_kmh,
        snap_m=road_snap_m,
        crossings=road_crossings,
        runner=workspace.runner,
    )


def _foresee_access(network: Card, origins: Card, zones: Card | None, **_: Any) -> Card:
    if origins.kind == "raster" and origins.role != "population":
        raise Mistake(f"of rasters, only a population can be `origins`, and this is {origins.role or 'of no role'}.")
    measure, unit = measure_of(origins.kind, origins.role)
    number = Column("number", unit)
    columns = {name: origins.columns[name] for name in KEPT_COLUMNS if name in origins.columns and measure == "count"}
    columns |= {"people": Column("number", "people")} if "people" in columns else {}
    columns[measure] = number
    served = {"destination": _TEXT, "usable": Column("boolean"), "served_before": number, "served": number}
    fields = {"by_destination": Card(kind="table", columns=served, measure="served")}
    if zones:
        columns["zone"] = Column("text", levels=None if zones.labels is None else (*zones.labels, OUTSIDE, UNLOCATED))
        by_zone = {"zone": columns["zone"], "name": _TEXT, "code": _TEXT, **dict.fromkeys(ACCESS, number)}
        fields["by_zone"] = Card(kind="table", columns=by_zone, measure="cut_off")
    columns |= {"access": Column("text", levels=ACCESS), "state": Column("text", levels=STATES), "destination": _TEXT}
    columns |= {name: Column("number", each) for name, each in TRIP_UNITS.items()}
    geometry = origins.geometry if measure == "count" else "point"
    fields["rows"] = Card(kind="features", frame=network.frame, geometry=geometry, columns=columns, measure=measure)
    road = {"name": _TEXT, "road_class": _TEXT, "length_km": _KM}
    lines = Card(kind="features", frame=network.frame, geometry="line", columns=road, measure="length_km")
    fields["closed_roads"] = replace(lines, columns={**road, "cause": Column("text", levels=CAUSES)})
    fields["unverified_bridges"] = lines
    figures = (*ACCESS, "total", "relying_on_unobserved", "relying_on_bridges")
    return Card(kind="record", fields=dict.fromkeys(figures, Card(kind="figure", unit=unit)) | fields)


@tool(foresee=_foresee_access)
def access(
    workspace: Workspace,
    network: Roads,
    origins: Annotated[Raster | Features, Takes("Who sets out: a population, or places, buildings or other features.")],
    destinations: Annotated[Features, Takes("Where to: facilities, shelters or other features.")],
    zones: ZoneLayer = None,
    kinds: Kinds = None,
    origin_snap_m: OriginSnap = ORIGIN_SNAP_M,
    destination_snap_m: DestinationSnap = DESTINATION_SNAP_M,
    close_destinations: CloseDestinations = True,
) -> Record:
    """Everyone to the nearest destination they can reach by road, before and now. Gives the figures `cut_off` (could
    before, cannot now), `never_connected`, `connected`, `total`, `relying_on_unobserved` and `relying_on_bridges`;
    `rows` with each origin's access, destination, minutes and km; the tables `by_zone` and `by_destination`; and the
    lines `closed_roads` and `unverified_bridges`."""
    hazard, split = network.hazard, None
    for layer in (origins, zones):
        if layer is not None:
            require_same_frame(layer, network)
            require_near(layer, hazard if hazard is not None and hazard.area is not None else network.surroundings())
    if zones is not None:
        split = zones_of(zones, area=hazard.area if hazard is not None else None)
    found = access_of(
        network,
        origins_of(origins, hazard, split, runner=workspace.runner),
        destinations_of(destinations, kinds),
        zones=split,
        origin_snap_m=origin_snap_m,
        destination_snap_m=destination_snap_m,
        close_destinations=close_destinations,
        runner=workspace.runner,
    )
    return without_figures_for(uncounted_zones(origins, split), found)


def _foresee_route(network: Card, **_: Any) -> Card:
    columns = {"name": _TEXT, "km": _KM, "minutes": Column("number", "min")}
    line = Card(kind="features", frame=network.frame, geometry="line", columns=columns, measure="km")
    units = {"reachable": None, **ROUTE_UNITS, "reason": None}
    return record_card(units, line=line)


@tool(foresee=_foresee_route)
def route(
    workspace: Workspace,
    network: Roads,
    start: Annotated[Features | Position, Takes("One feature, or [longitude, latitude].")],
    end: Annotated[Features | Position, Takes("[longitude, latitude], or features: the nearest reachable is taken.")],
    preference: Annotated[
        Preference,
        Field(description="Least time, least distance, least risk (then time), or least time plus risk."),
    ] = "fastest",
    when: Annotated[When, Field(description="On the roads as they are now, or as they were before.")] = "now",
    kinds: Kinds = None,
    water_risk: Annotated[
        float, Field(ge=0, le=1000, description="The weight of a kilometre in shallow water."), _RISK
    ] = DEFAULT_RISKS.water,
    bridge_risk: Annotated[
        float, Field(ge=0, le=1000, description="The weight of a kilometre of unverified bridge."), _RISK
    ] = DEFAULT_RISKS.bridge,
    damage_risk: Annotated[
        float, Field(ge=0, le=1000, description="The weight of a kilometre of open road that may be damaged."), _RISK
    ] = DEFAULT_RISKS.damage,
    unobserved_risk: Annotated[
        float, Field(ge=0, le=1000, description="The weight of a kilometre on unobserved ground."), _RISK
    ] = DEFAULT_RISKS.unobserved,
    origin_snap_m: OriginSnap = ORIGIN_SNAP_M,
    destination_snap_m: DestinationSnap = DESTINATION_SNAP_M,
    close_destinations: CloseDestinations = True,
) -> Record:
    """One route by road. Gives `reachable`, `km`, `minutes`, `km_before`, `minutes_before`, `destination`,
    `km_in_water`, `km_unobserved`, `unverified_bridges` and the `line`. If there is no route, the figures are empty
    and `reason` says why."""
    return route_between(
        network,
        _as_features("start", start, network),
        destinations_of(end, kinds) if isinstance(end, Features) else _as_features("end", end, network),
        preference=preference,
        when=when,
        risks=Risks(water_risk, bridge_risk, damage_risk, unobserved_risk),
        origin_snap_m=origin_snap_m,
        destination_snap_m=destination_snap_m,
        close_destinations=close_destinations,
        runner=workspace.runner,
    )


def _as_features(name: str, place: Features | list[float], network: Network) -> Features:
    if isinstance(place, Features):
        return place
    x, y = place
    if not network.frame.pixels and not (abs(x) <= 360 and abs(y) <= 90):
        raise InputError(f"`{name}` is [{x:g}, {y:g}], which is not [longitude, latitude] in degrees.")
    point = shapely.Point(x if network.frame.pixels or abs(x) <= 180 else (x + 180) % 360 - 180, y)
    rows = pd.DataFrame({"name": [f"{x:.5f}, {y:.5f}"], "geometry": [point]})
    return Features(name=name, rows=rows, frame=network.frame)
