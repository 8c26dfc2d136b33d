"""What the name of a file or layer says: roles, a date, a unit."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePath

from aftermap.core.text import fold

_FLOOD = (
    r"flood(s|ed|ing|waters?|maps?|extents?|masks?|areas?|zones?)?|inunda\w+|inond\w+|hochwasser\w*|flut"
    r"|ue?berflut\w+|ue?berschwemm\w+|overstroming\w*|alluvion\w+|allagament\w|banjir|cheias?|enchentes?|crues?"
)
# Whole words or phrases. The keys are roles, or finer cues that the readers weigh against the content.
_CUES = {
    "not_observed": r"(not|un) ?(observed|analy[sz]ed|mapped)|clouds?|cloudmask|exclusion (mask|layer)|wolken|nuages"
    r"|nubes|radar shadow|no ?data (areas?|mask)",
    "permanent_water": r"(permanent|perm|reference|ref|normal|baseline|seasonal|pre ?flood) ?waters?|water ?bod(y|ies)"
    r"|jrc ?(perm\w*|water\w*|gsw)|lakes|rivers|hydrography|gewae?sser",
    "buildings": r"buildings?|bldgs?|built ?up (p|a)|houses|dwellings|structures|gebae?ude|batiments?|edificios?"
    r"|edifici|gebouwen|bangunan",
    "roads": r"roads?|roadnet\w*|streets?|highways?|transportation|rail(way)?s?|bridges|strassen\w*|routes"
    r"|carreteras?|calles|vias|estradas?|rodovias|strade|wegen|jalan",
    "shelters": r"shelters?|evac(uation)? ?(cent(er|re)s?|sites?|points?)|relief (camps?|cent(er|re)s?)"
    r"|notunterk\w+|refugios?|albergues?|abris?|abrigos?",
    "facilities": r"facilit(y|ies)|amenit(y|ies)|pois?|points of interest|health ?(sites?|care)?|infrastructure"
    r"|einrichtungen|equipamientos|equipements",
    "population": r"population|pop|popn|worldpop|ppp|landscan|hrsl|gpw|people|inhabitants|residents|einwohner\w*"
    r"|bevoe?lkerung|poblacion|populacao|popolazione|bevolking|penduduk",
    "census": r"census|tracts?|block ?groups?|enumeration areas?",
    "area": r"aoi(?! \d)|roi|(area|region)s? of interest|(study|analysis|analy[sz]ed|mapped|project) ?(area|extent)"
    r"|untersuchungsgebiet|zone d etude|area de est?udi?o",
    "zones": r"adm(in)?|administrative|admbnda|gadm|districts?|municipalit(y|ies)|provinces?|count(y|ies)|wards?"
    r"|communes?|parish(es)?|neighbou?rhoods?|subdistricts?|upazilas?|departments|governorates?|boroughs|gemeinden?"
    r"|(land)?kreise|bezirke|municipios?|distritos?|barrios|bairros|provincias|comuni|gemeenten|kecamatan|kabupaten",
    "service_zones": r"(school|health|police|fire|hospital|evacuation) (districts?|zones?|areas?|catchments?)"
    r"|(village|town|city|settlement) boundaries",
    "loose_zones": r"zones?|zonas|regions|boundaries|sectors|states",
    "loose_area": r"^(area|boundary|outline|aoi( \d+)?)$",
    "places": r"places?|villages?|towns|cities|settlements?|localit(y|ies)|hamlets|communities|orte|ortschaften"
    r"|doe?rfer|pueblos|localidades|aldeias",
    "flood": rf"{_FLOOD}|water ?(mask|extent|map)|label hand",
    "flood_extent": rf"({_FLOOD}) ?(extents?|masks?|outlines?|polygons?|footprints?|delineation)",
    "flood_zoning": r"flood ?(zones?|plains?|prone|hazard)",
    "flood_depth": r"(flood|water|max)?depths?|\w*tiefen?|profondeur|profundidade?|calado|(water)?diepte|tirante",
    # Something about a flood or water that is neither its extent nor its depth.
    "other_measure": r"risk|susceptibility|vulnerability|probability|prob|likelihood|confidence|uncertainty|frequency"
    r"|occurrence|duration|velocity|speed|arrival|wse|water ?(level|surface)|flood (level|elevation|stage)"
    r"|defen[cs]es?|barriers?|warnings?|bathymetry|snow|soil|groundwater|rain(fall)?|precip\w*|slope|hillshade"
    r"|metadata|index|catalog(ue)?|tile (grid|footprints?)|bbox"
    r"|m?ndwi|anomal(y|ies)|anom|diff(erence)?|ratio|coherence|sea surface|sst|std(dev)?|standard deviation|qa|qc"
    r"|quality|precision",
    "negated": r"(non|not|no|un) ?flood(ed)?|flood free|dry (areas?|land)",
    "subset": r"flooded|affected|exposed|damaged|destroyed|inundated|impacted|closed|blocked",
    "density": r"density|dens|densidad|densite|\w*dichte|pd|per (sq )?km|per ha",
    "sar": r"sar|s 1( ?[abc])?|sentinel 1|radar|vv|vh|hh|hv|vvvh|grdh?|rtc|backscatter|(sigma|gamma) (0|nought)",
    "optical": r"optical|s 2( ?[abc])?|sentinel 2|landsat|rgb|true ?colou?r|tci|ortho\w*|aerial",
    "dem": r"dem|dtm|dsm|dgm|elevation|srtm|nasadem|fabdem|terrain(?! corrected)",
    "burn": r"burn(t|ed)?|d ?nbr|(wild|bush)fires?|fire (perimeters?|extent|scars?|severity|mask)",
    "shaking": r"shaking|shake ?map|mmi|pga|pgv|(earthquake|quake|seismic|macroseismic) intensity",
    "forest_loss": r"loss ?year|(forest|tree ?cover) ?loss|deforestation",
    "tree_cover": r"tree ?cover|canopy|forest cover",
    "vegetation": r"ndvi|m[oy]d 13",
    "temperature": r"temperature|lst|m[oy]d 11|t 2 m|tas(max|min)?|tm(ax|in|ean)",
    "no2": r"no 2|omno 2|nitrogen ?dioxide",
    "normal": r"normals?|climatology|clim|ymonmean|long ?term (mean|average)|lt[am]",
    "built_up": r"built(?! ?up [pa]\b)( ?up)?|urban (extent|growth|mask)|wsf",
    "land_cover": r"land ?(cover|use)|lulc|world ?cover|lc 100|corine",
    "damage": r"damage",
    "landslide": r"land ?(slides?|slips?)|mud ?(slides?|flows?)|debris flows?|mass movements?|deslizamientos?",
    "lava": r"lava",
    "tsunami": r"tsunami",
    "drought": r"droughts?|sequia|secheresse",
    "hazard": r"^hazard( (extent|area|footprint|mask))?( \d+)*$",
}
_PATTERNS = {cue: re.compile(rf"\b(?:{pattern})\b") for cue, pattern in _CUES.items()}
_NOT_A_CUE = re.compile(r"\b(cloud (free|masked|removed|optimi[sz]ed)|no clouds?|cloud screened)\b")
_SPELLED_OUT = {
    r"normali[sz]ed difference vegetation index": "ndvi",
    r"(differenced?|delta) (normali[sz]ed burn ratio|nbr)": "dnbr",
}
_BAND_FILE = re.compile(
    r"(?:(.*)[-_. ])?(B0?[1-9]|B1[0-2]|B8A|SCL|blue|green|red|nir|swir(?:1|2|16|22))(?:[-_]\d0m)?", re.IGNORECASE
)
# What follows one of these says how the subject is cut, not what it is: population_by_district, flood_in_aoi.
_QUALIFIER = re.compile(
    r" (?:by|in|within|clip|clipped|near|without|minus|excl|excluding|with|from|per(?! km| ha| sq)) "
)


def words(name: str) -> str:
    """'floodExtent_v2' becomes 'flood extent v 2'."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+|\d+", fold(spaced)))


def key(name: str) -> str:
    """A column name without case, accents, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", fold(name))


def cues(name: str) -> frozenset[str]:
    text = _NOT_A_CUE.sub(" ", words(name))
    for phrase, short in _SPELLED_OUT.items():
        text = re.sub(phrase, short, text)
    for part in (_QUALIFIER.split(text)[0], text):
        if found := frozenset(cue for cue, pattern in _PATTERNS.items() if pattern.search(part)):
            return found
    return frozenset()


def telling_name(path: Path) -> str:
    """The file's name, with its folder's where it is only a number or date, as in population/2020.tif."""
    folder = path.parent.name
    telling = folder.isalpha() or re.match(r"(19|20)\d\d", path.stem)
    # A year in the folder's name is the event's, and not this file's.
    folder = re.sub(r"(19|20)\d\d[-\d_]*", "", folder)
    return f"{folder} {path.stem}" if telling and not re.search(r"[^\W\d_]", path.stem) else path.stem


def band_in(stem: str) -> tuple[str, str] | None:
    """The scene and the band of a file that holds one band, as in T32ULA_20210718_B04_10m."""
    match = _BAND_FILE.fullmatch(stem)
    return (match[1] or "", match[2]) if match else None


def ems_mask(name: str) -> str | None:
    """DEL, GRA or CM: the delineation, grading or cloud mask of a Copernicus EMS activation."""
    match = re.search(r"EMS[RN]\d+.*_(DEL|GRA|CM)$", name)
    return match[1] if match else None


def is_ems_print(path: PurePath) -> bool:
    """A printed map or summary table of a Copernicus EMS package, which repeats its layers."""
    pictured = path.suffix.lower() in (".tif", ".tiff", ".jpg", ".jpeg", ".png")
    pattern = r"_(RTP\d+|\d+dpi|map)(_|$)" if pictured else r"_summary_?Table"
    return bool(re.search(rf"EMS[RN]\d+.*{pattern}", path.stem, re.IGNORECASE))


def ems_issue(names: Iterable[str]) -> tuple[str, int] | None:
    """The activation with its area, and the number of the monitoring; 0 for the first product."""
    for name in names:
        if match := re.search(r"(EMS[RN]\d+)_([A-Z\d]+)_.*?(?:PRODUCT|MONIT(\d+))", name):
            return f"{match[1]} {match[2]}", int(match[3] or 0)
    return None


_METRES_PER = {
    **dict.fromkeys(("m", "metre", "metres", "meter", "meters"), 1.0),
    **dict.fromkeys(("dm", "decimetres", "decimeters"), 0.1),
    **dict.fromkeys(("cm", "centimetre", "centimetres", "centimeter", "centimeters"), 0.01),
    **dict.fromkeys(("mm", "millimetre", "millimetres", "millimeter", "millimeters"), 0.001),
    **dict.fromkeys(("ft", "foot", "feet"), 0.3048),
}


def metres_per(unit: str) -> float | None:
    return _METRES_PER.get(key(unit))


def length_unit_in(name: str) -> str | None:
    """The unit in depth_cm; not the cell size in depth_50cm."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return next((word for word in re.findall(r"[a-z0-9]+", spaced) if word in _METRES_PER), None)
