"""Two samples in each of the five domains, with their four questions."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np

from aftermap.benchmarks.generated_files import feature, write_geotiff
from aftermap.benchmarks.geodisaster.families.multi_hazard.chains import CHAINS
from aftermap.benchmarks.geodisaster.miniature._hazard_answers import Workings
from aftermap.benchmarks.geodisaster.miniature._hazard_scenes import (
    BASELINE,
    NAMES,
    SCALES,
    Cells,
    Scene,
    make_scene,
    quartile_classes,
    quartiles,
)
from aftermap.benchmarks.geodisaster.miniature.samples import SampleTask
from aftermap.core.files import write_json, write_text

_SIZE = 24
_NODATA = -9999
_QUESTIONS = {
    "wildfire": (
        "Report the burned area in hectares.",
        "Within the burn scar, which severity class is dominant?",
        "Check whether the three burn products agree on the area.",
        "Count the highway features no more than 5 km from the burn.",
    ),
    "deforestation": (
        "Report the forest loss of 2022 in hectares.",
        "Within the forest loss, which class of NDVI drop is dominant?",
        "Check whether the three forest-loss products agree on the area.",
        "Give the distance from the forest loss to the closest highway feature.",
    ),
    "urban_expansion": (
        "Report the built-up gain between 2019 and 2024 in hectares.",
        "Across the area, which class of NDBI change is dominant?",
        "Check whether the three built-up products agree on the area gained.",
        "Estimate the population of the newly built cells.",
    ),
    "drought": (
        "Give the z-score of mean NDVI against this season in earlier years.",
        "Across the area, which SPI quartile is dominant?",
        "Check whether rainfall, vegetation and soil moisture agree on where the stress is.",
        "Count the schools inside the drought footprint.",
    ),
    "air_pollution": (
        "Report the peak NO2 column.",
        "Across the area, which NO2 quartile is dominant?",
        "Check whether the three pollution products agree on the episode's intensity.",
        "Estimate the population under the top quartile of the NO2 column.",
    ),
}
_NULLABLE = {"mean_value": "number", "name": "string", "distance_m": "number"}
_NULLABLE["nearest_highway_representative_distance_m"] = "number"
_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}


def write_samples(root: Path, real: Path | None, seed: int) -> list[SampleTask]:
    tasks = []
    for domain in NAMES:
        for number, agreeing in enumerate((True, False), 1):
            scene, sample = make_scene(domain, agreeing, real, seed, _SIZE), f"sample_{number:06}"
            cards, workings = write_scene(root, scene, sample), Workings(scene)
            parts = workings.magnitude(), workings.classes(), workings.agreement(), workings.exposure()
            for letter, question, (answer, evidence) in zip("ABCD", _QUESTIONS[domain], parts, strict=True):
                chain = deepcopy(CHAINS[f"multi_hazard/{domain}/{letter}"])
                opened = {name: cards[name] for step in chain if (name := step["args"].get("input"))}
                expected = {"answer": answer, "evidence": evidence, "status": "TASK_COMPLETE"}
                name = f"multi_hazard/{domain}/{sample}/{letter}"
                tasks.append(SampleTask(name, question, _schema("", expected), opened, chain, expected))
    return tasks


def write_scene(root: Path, scene: Scene, sample: str) -> dict[str, dict[str, Any]]:
    """Returns its three input cards."""
    relative = f"source_assets/multi_hazard/{scene.domain}/{sample}"
    folder = root / relative
    for name, cells in scene.layers.items():
        _write_raster(folder / "rasters" / f"{name}.tif", scene, cells)
        sidecar = {
            "handle": name,
            "modality": name.partition("__")[0],
            "units": SCALES[name][2] if name in SCALES else "binary",
            "scale_m": round(scene.transform.a * 111_320),
            "source": scene.sources.get(name, "generated"),
            "shape": list(cells.shape),
        }
        write_json(folder / "rasters" / f"{name}.json", sidecar)
    _write_raster(folder / "tabular/worldpop.tif", scene, scene.population)
    inventory = {"sample_id": sample, "domain": scene.domain, "handles": list(scene.layers)}
    shared = {"available_handles.json": inventory, **_normalization(scene.domain)}
    exposure = {
        "tabular/worldpop.json": {"source_label": "generated"},
        "osm/pois.geojson": {"type": "FeatureCollection", "features": [_place(*place) for place in scene.places]},
    }
    for name, document in {**shared, **exposure}.items():
        write_json(folder / name, document)
    footprint, classified, *compared = NAMES[scene.domain]
    hazard = [*shared, *_raster_files(footprint, classified)]
    if scene.domain == "drought":
        rows = [f"{year}-08-01,{value},False" for year, value in enumerate(BASELINE, 2016)]
        hazard += [*_raster_files("modis_ndvi__target"), "baselines/modis_ndvi_anomaly.csv"]
        write_text(folder / hazard[-1], "\n".join(["date,value,is_target", *rows, "2022-08-01,0.3,True\n"]))
    declared = {
        "hazard_stack": hazard,
        "agreement_sources": _raster_files(*compared),
        "exposure_layers": ["tabular/worldpop.tif", *exposure],
    }
    return {
        f"{kind}_1": {
            "handle": f"{kind}_1",
            "type": kind,
            "description": f"The {kind} of a sample of {scene.domain}.".replace("_", " "),
            "metadata": {"domain": scene.domain, "sample_id": sample},
            "paths": {"files": [{"path": f"{relative}/{file}", "label": file, "exists": True} for file in files]},
        }
        for kind, files in declared.items()
    }


def _raster_files(*layers: str) -> list[str]:
    return [f"rasters/{layer}.{suffix}" for layer in layers for suffix in ("tif", "json")]


def _write_raster(path: Path, scene: Scene, cells: Cells) -> None:
    bands = np.nan_to_num(cells, nan=_NODATA).astype(np.float32)[None]
    write_geotiff(path, bands, crs="EPSG:4326", transform=scene.transform, nodata=_NODATA)


def _place(category: str, name: str, lon: float, lat: float) -> dict[str, Any]:
    if category != "highways":
        return feature("Point", [lon, lat], category=category, name=name)
    # A line's representative point is its inner vertex.
    return feature("LineString", [[lon - 0.01, lat], [lon, lat], [lon, lat + 0.02]], category=category, name=name)


def _normalization(domain: str) -> dict[str, Any]:
    _, classified, *compared = NAMES[domain]
    fitted: dict[str, Any] = {"fit_split": "train", "train_sample_ids": ["sample_000001"]}
    if domain == "drought":
        fitted["sources"] = {name: {"pixel_q25": quartiles(name)[0]} for name in compared}
        fitted["chirps_spi_pixel_class_intervals"] = quartile_classes(classified)
        return {"drought_normalization.json": fitted}
    if domain == "air_pollution":
        fitted["sources"] = {
            name: {"pixel_q75": quartiles(name)[2], "aoi_mean_mean": SCALES[name][0], "aoi_mean_std": SCALES[name][1]}
            for name in compared
        }
        fitted["s5p_pixel_class_intervals"] = quartile_classes(classified)
        return {"normalization.json": {**fitted, "state_z_boundaries": [-0.5, 0.5], "required_agreement_fraction": 1.0}}
    return {}


def _schema(key: str, value: Any) -> dict[str, Any]:
    """Only keys and types, which are the same for every sample of a type: no value of the answer."""
    if isinstance(value, dict):
        properties = {name: _schema(name, member) for name, member in value.items()}
        return {"type": "object", "properties": properties, "required": list(value), "additionalProperties": False}
    if key == "status":
        return {"const": "TASK_COMPLETE"}
    return {"type": [_NULLABLE[key], "null"] if key in _NULLABLE else _JSON_TYPES[type(value)]}
