"""The standard roles, columns and class names that readers produce and tools rely on.

Standard columns, present where the file gives them (a file's own column of the same name moves to `source_<name>`):

    any role     name, code (text); grade (ordered, on one of the scales below; missing = not graded)
    flood        class (categorical, such as "Flood trace")
    burn, and the EXTENT_ROLES   class
    flood_depth  depth_m
    population   people (always)
    roads        road_class, bridge, tunnel, one_way (always); speed_kmh; level
    facilities   kind (always)
    buildings    kind (a facility kind, missing for an ordinary building); people
    shelters     capacity
    places       kind; people

`one_way` is 1 along the line, -1 against it and 0 for both ways.
"""

ROLES = (
    "flood",
    "flood_depth",
    "sar",
    "optical",
    "dem",
    "permanent_water",
    "burn",
    "shaking",
    "forest_loss",
    "tree_cover",
    "vegetation",
    "vegetation_normal",
    "temperature",
    "temperature_normal",
    "no2",
    "no2_normal",
    "built_up",
    "land_cover",
    "damage",
    "landslide",
    "lava",
    "tsunami",
    "drought",
    "hazard",
    "population",
    "buildings",
    "roads",
    "facilities",
    "shelters",
    "places",
    "zones",
    "area",
    "not_observed",
    "model",
)
# The role of a segmentation model, which is a layer without a place.
MODEL = "model"

# Class names in the legend of a `flood` or `permanent_water` raster. Cells of any other class are affected.
DRY, FLOOD, PERMANENT_WATER, NOT_OBSERVED = "dry", "flood", "permanent water", "not observed"
WATER_MASK_LEGEND = {0: DRY, 1: FLOOD, 2: PERMANENT_WATER, 255: NOT_OBSERVED}

# In the legend of any other mask, this class (or DRY) is unaffected and NOT_OBSERVED is a gap. All other classes are
# affected, from least to worst in order of cell value.
UNAFFECTED_CLASS = "unaffected"
# The class of the cells without a building in a `damage` raster.
BACKGROUND = "background"

# Units of an `optical` raster, and the names of its bands where they are known.
REFLECTANCE, DISPLAY = "reflectance", "display"
OPTICAL_BANDS = ("blue", "green", "red", "nir", "swir1", "swir2")
# Sentinel-2's scene classification band, and its classes of no data, defect, shadow, cloud and cirrus.
SCENE_CLASSES, UNUSABLE_SCENE_CLASSES = "SCL", (0, 1, 3, 8, 9, 10)
# Units of `burn`, `shaking`, `forest_loss` and `built_up` (0 for never), `tree_cover`, `vegetation` and `temperature`.
DNBR, MMI, YEAR, PERCENT, NDVI, KELVIN = "dNBR", "MMI", "year", "%", "NDVI", "K"
# Units of `no2`: two of a column of air, one of the air at ground level.
MOLECULES_PER_CM2, MOLES_PER_M2, MICROGRAMS_PER_M3 = "molec/cm2", "mol/m2", "ug/m3"
# Units of a `sar` raster.
DECIBELS, LINEAR_POWER, UNCALIBRATED = "dB", "linear power", "uncalibrated"

# `road_class` holds OpenStreetMap highway values (links under their parent class), "railway", "ferry", or
# "unclassed" where the file gives none.
VEHICLE_ROAD_CLASSES = (
    "motorway",
    "trunk",
    "primary",
    "secondary",
    "tertiary",
    "unclassified",
    "residential",
    "living_street",
    "service",
    "track",
    "unclassed",
)
OTHER_WAY_CLASSES = (
    "railway",
    "ferry",
    "footway",
    "path",
    "cycleway",
    "pedestrian",
    "steps",
    "bridleway",
    "not_a_road",
)

# `kind` holds one of these, pharmacy, school, fire_station, police or shelter where the file's own word is recognised,
# that word in lower case where it is not, and "unspecified" where a facility has none.
HEALTH_KINDS = ("hospital", "clinic", "doctors")
UNSPECIFIED = "unspecified"

# Damage scales, least to worst. They are never translated into each other.
EMS_GRADES = ("No visible damage", "Possibly damaged", "Damaged", "Destroyed")
XBD_GRADES = ("no-damage", "minor-damage", "major-damage", "destroyed")
# The grades that put a road or a facility out of use.
UNUSABLE_GRADES = ("Damaged", "Destroyed", "major-damage", "destroyed")

# Roles that show the ground at one moment: a layer dated "before" never stands in for the disaster itself.
MOMENT_ROLES = (
    *("flood", "flood_depth", "sar", "optical", "burn", "shaking", "forest_loss", "not_observed"),
    *("vegetation", "temperature", "no2", "damage", "landslide", "lava", "tsunami", "drought", "hazard"),
)
# Climatologies. Their date is a month, "--01" to "--12", or none.
NORMAL_ROLES = ("vegetation_normal", "temperature_normal", "no2_normal")
# Roles that are polygons or a mask of affected ground, and nothing more.
EXTENT_ROLES = ("landslide", "lava", "tsunami", "drought", "hazard")
# Roles that map a hazard, and so may come with an `area` and `not_observed` ground of their own.
MAP_ROLES = ("flood", "flood_depth", "sar", "burn", *EXTENT_ROLES)
# Several layers with one of these roles add up, rather than compete.
MERGED_ROLES = ("facilities", "shelters", "not_observed")
# Stated in place of a role, to leave a file out.
IGNORE = "ignore"
# The class of the other cells in a `not_observed` raster.
OBSERVED = "observed"
# The columns that `Source.columns` can state.
STANDARD_COLUMNS = (
    *("name", "code", "grade", "class", "flooded", "depth_m", "people", "kind", "capacity"),
    *("road_class", "bridge", "tunnel", "one_way", "speed_kmh", "level", "longitude", "latitude", "geometry"),
)
_ROLE_COLUMNS = {
    "flood": ("class", "depth_m"),
    "flood_depth": ("class", "depth_m"),
    **dict.fromkeys(("burn", *EXTENT_ROLES), ("class",)),
    "population": ("people",),
    "roads": ("road_class", "bridge", "tunnel", "one_way", "speed_kmh", "level"),
    "facilities": ("kind",),
    "buildings": ("kind", "people"),
    "shelters": ("capacity",),
    "places": ("kind", "people"),
    "zones": ("people",),
}


def columns_of(role: str | None) -> tuple[str, ...]:
    """The standard columns that features of this role may have."""
    return ("name", "code", "grade", *_ROLE_COLUMNS.get(role or "", ()))
