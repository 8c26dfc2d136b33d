"""The layers of a miniature multi-hazard sample. Names are restated from the specification, apart from the tools'."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from affine import Affine
from numpy.typing import NDArray

from aftermap.grid.gdal import open_raster

Cells = NDArray[np.float32]
# By domain: the footprint, the classified layer, and the three compared layers.
NAMES = {
    "wildfire": ("mcd64a1__event", "dnbr", "mcd64a1__event", "s2_burn_support", "nifc_perimeter__event"),
    "deforestation": (
        "hansen_loss__event",
        "ndvi_change",
        "hansen_loss__event",
        "tmf_loss__event",
        "radd_alerts__event",
    ),
    "urban_expansion": ("built_gain", "ndbi_change", "built_gain", "ghsl_built_gain", "worldcover_built_gain"),
    "drought": (
        "low_chirps_spi",
        "chirps_spi__target",
        "chirps_spi__target",
        "modis_ndvi__target",
        "era5_soil_moisture__target",
    ),
    "air_pollution": ("high_no2_column", "s5p_no2__peak", "s5p_no2__peak", "cams_no2__peak", "modis_aod__peak"),
}
# Of a continuous layer: its typical value, its spread and its units.
SCALES = {
    "dnbr": (0.3, 0.15, "index"),
    "ndvi_change": (0.3, 0.15, "index"),
    "ndbi_change": (0.03, 0.08, "index"),
    "chirps_spi__target": (0.0, 1.0, "z_score"),
    "modis_ndvi__target": (0.4, 0.08, "index"),
    "era5_soil_moisture__target": (0.25, 0.04, "m3_m3"),
    "s5p_no2__peak": (120.0, 25.0, "umol_m2"),
    "cams_no2__peak": (6e-6, 1e-6, "kg_m2"),
    "modis_aod__peak": (0.5, 0.1, "aod"),
}
BASELINE = (0.44, 0.39, 0.47, 0.41, 0.36, 0.45)
_SIDE_DEGREES = 0.16


@dataclass(frozen=True)
class Scene:
    domain: str
    # In EPSG:4326.
    transform: Affine
    layers: dict[str, Cells]
    population: Cells
    # Each a category, a name, a longitude and a latitude.
    places: list[tuple[str, str, float, float]]
    # By layer, for those cut from a real file.
    sources: dict[str, str]


def quartiles(layer: str) -> list[float]:
    typical, spread, _ = SCALES[layer]
    return [typical + spread * z for z in (-0.6745, 0, 0.6745)]


def quartile_classes(layer: str) -> dict[str, list[float]]:
    limits = [-1e9, *quartiles(layer), 1e9]
    return {f"q{index + 1}": limits[index : index + 2] for index in range(4)}


def make_scene(domain: str, agreeing: bool, real: Path | None, seed: int, size: int) -> Scene:
    """The three products of an `agreeing` scene are close to each other; in another, they are far apart."""
    random = np.random.default_rng([seed, zlib.crc32(domain.encode()), agreeing])
    footprint, classified, *compared = NAMES[domain]
    step = _SIDE_DEGREES / size
    transform = Affine(step, 0, round(random.uniform(-120, 120), 2), 0, -step, round(random.uniform(-30, 50), 2))
    rows, columns = np.indices((size, size)) / size
    radius = np.hypot(rows - random.uniform(0.2, 0.35), columns - random.uniform(0.2, 0.35))
    layers: dict[str, NDArray[Any]] = {}
    sources = {}
    for index, name in enumerate(compared):
        if name in SCALES:
            shift = 0 if agreeing else (0, 1.5, -1.5)[index]
            layers[name] = 3 * (radius - radius.mean()) + random.normal(shift, 0.2, radius.shape)
            layers[name] *= -1 if domain == "air_pollution" else 1
        else:
            layers[name] = radius < 0.2 * ((1, 1.02, 0.98) if agreeing else (1, 1.6, 0.5))[index]
    if agreeing and real and (found := _real_footprint(domain, real, size)):
        transform, mask, sources[footprint] = found
        layers = {name: np.roll(mask, index, axis=1) for index, name in enumerate(compared)}
    layers.setdefault(classified, random.normal(0.5 if agreeing else -0.5, 1, radius.shape))
    cells = {name: _scaled(name, values) for name, values in layers.items()}
    if domain == "deforestation":
        cells["radd_alerts__event"][::2] *= 2
    elif domain == "drought":
        cells[footprint] = _scaled(footprint, cells[classified] < quartiles(classified)[0])
    elif domain == "air_pollution":
        cells[footprint] = _scaled(footprint, cells[classified] >= quartiles(classified)[2])
    population = random.gamma(2, 20, radius.shape).astype(np.float32)
    # Gaps, as clouds and coasts leave them.
    cells[classified][-1, :3] = cells[compared[2]][0, -2:] = population[size // 4, ::3] = np.nan
    roadless = domain == "deforestation" and not agreeing
    places: list[Any] = [
        (category, f"{category} {number}", *transform @ tuple(random.uniform(-0.1 * size, 0.9 * size, 2).tolist()))
        for category in ("hospitals", "schools", "rail_stations" if roadless else "highways")
        for number in range(25)
    ]
    return Scene(domain, transform, cells, population, places, sources)


def _scaled(name: str, values: NDArray[Any]) -> Cells:
    typical, spread, _ = SCALES.get(name, (0, 1, ""))
    return (typical + spread * values).astype(np.float32)


def _real_footprint(domain: str, real: Path, size: int) -> tuple[Affine, NDArray[np.bool_], str] | None:
    burn, loss = real / "cems-wildfire" / "EMSR382_AOI01_01_DEL.tif", real / "neiba-forest" / "lossyear.tif"
    if domain == "wildfire" and burn.is_file():
        with open_raster(burn) as source:
            transform = source.transform @ Affine.scale(source.width / size, source.height / size)
            return transform, source.read(1, out_shape=(size, size)) == 1, "Copernicus EMS, EMSR382"
    if domain == "deforestation" and loss.is_file():
        with open_raster(loss) as source:
            lost, transform = source.read(1) == 22, source.transform
        corners = [(r, c) for r in range(0, len(lost) - size, 8) for c in range(0, lost.shape[1] - size, 8)]
        if corners and lost.any():
            row, column = max(corners, key=lambda at: lost[at[0] : at[0] + size, at[1] : at[1] + size].sum())
            window = lost[row : row + size, column : column + size]
            return transform @ Affine.translation(column, row), window, "Hansen Global Forest Change, 2022"
    return None
