"""The card that a tool foresees, which plans are checked against, is the card of what it then gives."""

import pytest
from shapely import Point, box

import aftermap
from aftermap.plans.workspace import Workspace
from aftermap.tools.exposure import exposure, hazard_area, patches
from aftermap.tools.facilities import find_destinations, find_facilities
from aftermap.tools.flood import flood_extent, map_water
from tests.builders import line, write_features, write_raster


@pytest.fixture(scope="module")
def layers(tmp_path_factory):
    folder, wet, halves = tmp_path_factory.mktemp("cards"), Point(50, -50), [box(0, -99, 99, 0), box(99, -99, 300, 0)]
    files = {
        "mask": ("flood", write_raster(folder / "mask.tif", [[1, 2, 0]], dtype="uint8")),
        "classes": ("flood", write_features(folder / "f.gpkg", halves, notation=["Flooded area", "Flood trace"])),
        "depth": ("flood_depth", write_raster(folder / "depth.tif", [[0.4, 3, 0]])),
        "sar": ("sar", write_raster(folder / "vv.tif", [[-23, -9, -9]])),
        "grid": ("population", write_raster(folder / "people.tif", [[1, 2, 3]])),
        "homes": ("population", write_features(folder / "homes.gpkg", [wet], population=[3], state=["x"])),
        "tracts": ("population", write_features(folder / "tracts.gpkg", halves, population=[3, 4])),
        "buildings": ("buildings", write_features(folder / "b.gpkg", halves, building=["school", "hospital"])),
        "facilities": ("facilities", write_features(folder / "h.gpkg", [wet], amenity=["clinic"], name=["A"])),
        "shelters": ("shelters", write_features(folder / "s.gpkg", [wet], capacity=[5])),
        "roads": ("roads", write_features(folder / "r.gpkg", [line((0, -50), (300, -50))], highway=["primary"])),
        "zones": ("zones", write_features(folder / "z.gpkg", halves, name=["W", "E"])),
    }
    return {key: aftermap.load(layers={role: path}).find(role) for key, (role, path) in files.items()}


def described(card):
    fields = {name: described(field) for name, field in card.fields.items()}
    return card.kind, card.role, card.unit, card.legend, card.measure, dict(card.columns), fields


def call_as_foreseen(tool, folder, **given):
    arguments = {name: parameter.default for name, parameter in tool.parameters.items()} | given
    cards = {name: value.card() if hasattr(value, "card") else value for name, value in arguments.items()}
    result = tool.call(arguments, Workspace(folder))
    assert described(tool.foresee(**cards)) == described(result.card())
    return result


@pytest.mark.parametrize(("flood", "depth"), [("mask", None), ("classes", None), (None, "depth"), ("classes", "depth")])
def test_flood_area_and_patches(tmp_path, layers, flood, depth):
    hazard = call_as_foreseen(flood_extent, tmp_path, flood=layers.get(flood), depth=layers.get(depth))
    call_as_foreseen(patches, tmp_path, hazard=hazard)
    for zones in (None, layers["zones"]):
        call_as_foreseen(hazard_area, tmp_path, hazard=hazard, zones=zones)


def test_water_from_radar(tmp_path, layers):
    call_as_foreseen(flood_extent, tmp_path, flood=call_as_foreseen(map_water, tmp_path, image=layers["sar"]))


@pytest.mark.parametrize("zones", [None, "zones"])
@pytest.mark.parametrize("layer", ["grid", "homes", "tracts", "buildings", "facilities", "shelters", "roads"])
def test_exposure(tmp_path, layers, layer, zones):
    hazard = call_as_foreseen(flood_extent, tmp_path, depth=layers["depth"])
    call_as_foreseen(exposure, tmp_path, hazard=hazard, layer=layers[layer], zones=layers.get(zones))


@pytest.mark.parametrize(
    ("tool", "options"),
    [
        (find_facilities, {}),
        (find_facilities, {"facility_source": "both"}),
        (find_facilities, {"left_out": True}),
        (find_facilities, {"kinds": ["shelter", "school"]}),
        (find_destinations, {}),
        (find_destinations, {"destinations": ["shelter"]}),
    ],
)
def test_facilities(tmp_path, layers, tool, options):
    call_as_foreseen(tool, tmp_path, **{key: layers[key] for key in ("facilities", "buildings", "shelters")}, **options)
