"""Generated scenes whose answers follow from how they are drawn.

Unless a scene says otherwise it is 10 by 10 cells of one hectare, and positions are metres east and south of its
north-west corner.
"""

import json

import numpy as np
import shapely

from tests.builders import line, write_features, write_raster

XBD_GRADES = ("no-damage", "minor-damage", "major-damage", "destroyed")


def cells(background, *patches, size=10):
    """Each patch is (rows, columns, value), with half-open ranges."""
    values = np.full((size, size), background, dtype=float)
    for rows, columns, value in patches:
        values[slice(*rows), slice(*columns)] = value
    return values


def point(east, south):
    return shapely.Point(east, -south)


def box(west, north, east, south):
    return shapely.box(west, -south, east, -north)


def road(*points):
    return line(*((east, -south) for east, south in points))


class Scene:
    """A folder whose event.toml states every layer."""

    def __init__(self, folder):
        self.folder, self.count = folder, 0
        (folder / "event.toml").write_text("format = 1\nsynthetic = true\n")

    def raster(self, role, values, *, cell=100, bands=None, dtype="float32", **stated):
        write_raster(self._state(".tif", role, stated), values, cell=cell, bands=bands, dtype=dtype)

    def features(self, role, geometries, *, stated=None, **columns):
        write_features(self._state(".gpkg", role, stated or {}), geometries, **columns)

    def _state(self, suffix, role, stated):
        self.count += 1
        entry = {"path": f"layer{self.count}{suffix}", **({"role": role} if role else {}), **stated}
        with (self.folder / "event.toml").open("a") as event:
            event.write("\n[[layers]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in entry.items()))
        return self.folder / entry["path"]


def _forest(scene, *, lost, canopy, cleared_bands, cleared_db):
    """The northern 20 ha change between June and September 2019. Forest has NDVI 0.8, NBR 0.6, VV -8 and VH -14 dB."""
    north = ((0, 2), (0, 10))
    loss = cells(0, (*north, 19 if lost else 0), ((8, 10), (0, 3), 5), ((9, 10), (9, 10), 21))
    scene.raster("forest_loss", loss, dtype="uint8")
    scene.raster("tree_cover", cells(canopy + 10, ((5, 10), (0, 10), canopy - 10)), dtype="uint8")
    for date in ("2018-09-01", "2019-06-01", "2019-09-01", "2020-06-01"):
        after = date > "2019-07"
        optical = zip((0.04, 0.36, 0.09), cleared_bands, strict=True)
        bands = [cells(forest, (*north, cleared if after else forest)) for forest, cleared in optical]
        scene.raster("optical", bands, bands=("red", "nir", "swir2"), date=date, unit="reflectance")
        radar = zip((-8, -14), cleared_db, strict=True)
        bands = [cells(forest, (*north, cleared if after else forest)) for forest, cleared in radar]
        scene.raster("sar", bands, bands=("VV", "VH"), date=date, unit="dB")


def clearing(scene):
    """20 ha lost in 2019, 6 in 2005 and 1 in 2021. In the clearing NDVI falls to 0.2, NBR to 0, and VH by 6 dB."""
    _forest(scene, lost=True, canopy=80, cleared_bands=(0.16, 0.24, 0.24), cleared_db=(-10, -20))


def scorched(scene):
    """No mapped loss in 2019, and thin canopy. In the north NDVI falls to 0.5 and NBR to -0.6; radar sees nothing."""
    _forest(scene, lost=False, canopy=20, cleared_bands=(0.03, 0.09, 0.36), cleared_db=(-8, -14))


def _hazard(scene, role, index):
    """Three maps of 20, 16 and 25 ha, each from the north-west corner, and what lies around the first."""
    scene.raster(role, cells(0, ((0, 4), (0, 5), 1)), dtype="uint8")
    scene.raster(None, cells(0, ((0, 4), (0, 4), 1)), dtype="uint8", name="second")
    scene.raster(None, cells(0, ((0, 5), (0, 5), 1)), dtype="uint8", name="third")
    scene.raster(None, index, name="index")
    _surroundings(scene)


def _surroundings(scene):
    """Five people a cell. The roads are 300 m, 4 km and 6 km east of the 500 m line."""
    scene.raster("population", cells(5))
    roads = [road((east, 0), (east, 400)) for east in (800, 4500, 6500)]
    scene.features("roads", roads, name=["Near Road", "Mid Road", "Far Road"], highway=["primary"] * 3)
    sites = [point(50, 50), point(250, 150), point(950, 950), point(150, 150)]
    scene.features("facilities", sites, amenity=["school", "school", "school", "hospital"], name=list("ABCD"))


def wildfire(scene):
    """In the scar, 12 ha have a dNBR of 0.35 and 8 ha of 0.6."""
    _hazard(scene, "burn", cells(0.01, ((0, 4), (0, 3), 0.35), ((0, 4), (3, 5), 0.6)))


def logging(scene):
    """In the loss, NDVI drops by 0.55 on 15 ha and by 0.2 on 5 ha."""
    _hazard(scene, "forest_loss", cells(0.01, ((0, 3), (0, 5), 0.55), ((3, 4), (0, 5), 0.2)))


def growth(scene):
    """NDBI rises by 0.3 on the 20 ha built, falls by 0.1 on 10 ha, and stays on the other 70."""
    _hazard(scene, "built_up", cells(0, ((0, 4), (0, 5), 0.3), ((9, 10), (0, 10), -0.1)))


def drought(scene):
    """July's mean NDVI is 0.5, 0.6 and 0.7, then 0.35. Rain, NDVI and soil are low in the first 6, 5 and 2 rows."""
    for date, ndvi in {"2019-07": 0.5, "2020-01": 0.1, "2020-07": 0.6, "2021-07": 0.7}.items():
        scene.raster("vegetation", cells(ndvi), date=date)
    scene.raster("vegetation", cells(0.45, ((0, 5), (0, 10), 0.25)), date="2022-07")
    scene.raster(None, cells(0.3, ((0, 6), (0, 10), -1.5)), name="index")
    scene.raster(None, cells(0.3, ((0, 2), (0, 10), 0.1)), name="soil_moisture")
    _surroundings(scene)


def smog(scene):
    """A column of 6e-5 mol/m2, but 2e-4 on 29 ha of the north and 4e-4 on one more: a mean of 1.04e-4."""
    scene.raster("no2", cells(6e-5, ((0, 3), (0, 10), 2e-4), ((0, 1), (0, 1), 4e-4)), unit="mol/m2")
    scene.raster(None, cells(30, ((0, 5), (0, 10), 50)), name="second")
    scene.raster(None, cells(0.2, ((0, 5), (0, 10), 0.4)), name="third")
    _surroundings(scene)


def _graded(scene, buildings, **stated):
    shapes = [box(east, south, east + side, south + side) for east, south, side, _ in buildings]
    grades = ["un-classified" if grade is None else XBD_GRADES[grade] for *_, grade in buildings]
    scene.features("buildings", shapes, stated=stated, subtype=grades)


def storm(scene):
    """Ten square buildings on 400 by 400 m, with their mask in 10 m cells, and a second scene of three."""
    # East, south, side and grade.
    north_west = [(10, 10, 10, 3), (30, 10, 10, 3), (50, 10, 10, 2), (110, 110, 10, 0)]
    south_east = [(310, 310, 30, 2), (360, 360, 10, 0)]
    others = [(210, 10, 10, 1), (310, 10, 10, 0), (10, 310, 10, 0), (10, 210, 10, None)]
    buildings = north_west + south_east + others
    _graded(scene, buildings)
    scene.features("area", [box(0, 0, 400, 400)])
    patches = [
        ((south // 10, (south + side) // 10), (east // 10, (east + side) // 10), grade + 1)
        for east, south, side, grade in buildings
        if grade is not None
    ]
    scene.raster("damage", cells(0, *patches, size=40), cell=10, dtype="uint8")
    _graded(scene, [(1010, 10, 10, 3), (1030, 10, 10, 2), (1050, 10, 10, 0)], name="other_scene", date="before")


def crossing(scene):
    """From the origin, four roads at 30 km/h. To Hill School: 2 km with 400 m in 0.1 m of water, or 3 km dry.
    To Low Hall: 500 m, through 1 m of water. To Far Barn: 4 km, dry."""
    depth = cells(0, ((10, 11), (18, 22), 0.1), ((7, 8), (10, 11), 1), size=60)
    scene.raster("flood_depth", depth)
    origin, school, hall, barn = (1050, 1050), (3050, 1050), (1050, 550), (50, 4050)
    roads = [
        road(origin, school),
        road(origin, (1050, 1550), (3050, 1550), school),
        road(origin, hall),
        road(origin, (50, 1050), barn),
    ]
    scene.features("roads", roads, highway=["residential"] * 4)
    shelters = [point(*each) for each in (school, hall, barn)]
    scene.features("shelters", shelters, name=["Hill School", "Low Hall", "Far Barn"])
    scene.features("places", [point(*origin)], name=["Origin"])


def radar_chip(scene):
    """64 by 64 cells of 10 m. Water fills R1C1 (256 cells), half of R4C4 (128) and a quarter of R3C2 (64, a lake)."""
    lake = ((36, 44), (20, 28))
    wet = cells(0, ((0, 16), (0, 16), 1), ((56, 64), (48, 64), 1), (*lake, 1), size=64)
    noise = np.random.default_rng(0).normal(0, 0.5, (2, 64, 64))
    bands = np.array([-8 - 15 * wet, -14 - 15 * wet]) + noise
    scene.raster("sar", bands, cell=10, bands=("VV", "VH"), unit="dB")
    scene.raster("permanent_water", cells(0, (*lake, 1), size=64), cell=10, dtype="uint8")


def town(scene):
    """A flood from the west: 2, 6, 4 and 3 columns wide on four days, and 1.2 m deep. West has 10 people a cell, and
    East 4. One road runs from West End (30 people) by Midtown (120) to two shelters and the General Hospital."""
    for day, width in {"01": 2, "03": 6, "05": 4, "09": 3}.items():
        scene.raster("flood_depth", cells(0, ((0, 8), (0, width), 1.2)), date=f"2024-05-{day}")
    scene.raster("population", cells(10, ((0, 10), (5, 10), 4)))
    scene.features("zones", [box(0, 0, 500, 1000), box(500, 0, 1000, 1000)], name=["West", "East"])
    stops = [(50, 50), (650, 50), (950, 50)]
    scene.features("roads", [road(*stops[:2]), road(*stops[1:])], highway=["residential"] * 2, name=["Low", "High"])
    scene.features("places", [point(*stop) for stop in stops[:2]], name=["West End", "Midtown"], population=[30, 120])
    sites = [point(950, 50), point(150, 50), point(650, 950), point(650, 350)]
    kinds, names = ["hospital"] * 3 + ["school"], ["General", "Riverside", "Southern", "Primary"]
    scene.features("facilities", sites, amenity=kinds, name=names)
    scene.features("shelters", [point(750, 50), point(900, 50)], name=["Gym", "Hall"], capacity=[100, 50])
    _graded(scene, [(20, 420, 10, 3), (120, 420, 20, 3), (220, 420, 10, 2), (620, 420, 10, 1), (820, 420, 10, 0)])
