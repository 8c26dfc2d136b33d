"""What the five domains differ in. Every name and limit is the published one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

# By class, in the order that breaks ties: its lower and upper limit.
Intervals = Mapping[str, tuple[float, float]]


@dataclass(frozen=True, kw_only=True)
class Domain:
    name: str
    # Of PrepareScene.
    mode: str
    footprint: str
    # Type A: the flag of ComputeStats, and the group flag that the result adds.
    metric: str
    metric_group: str = "hazard_area"
    # Type B.
    classified: str
    scale: str = "question_defined_class"
    # None where they come from the normalization file, under `intervals_key`.
    intervals: Intervals | None = None
    intervals_key: str = ""
    normalization: str = ""
    # Named if only the footprint is classified.
    footprint_scope: str | None = None
    # Type C.
    compared: tuple[str, str, str]
    criterion: str = "area_agreement"
    thresholds: Mapping[str, Any]
    # Type D.
    exposure_role: str
    exposure: str
    exposure_metrics: Mapping[str, Any] = field(default_factory=lambda: {"summary": True})
    categories: tuple[str, ...]


_ALL = (
    Domain(
        name="wildfire",
        mode="wildfire_burn",
        footprint="mcd64a1__event",
        metric="burned_area",
        classified="dnbr",
        intervals={"unburned": (-10, 0.10), "low": (0.10, 0.27), "moderate": (0.27, 0.44), "high": (0.44, 10)},
        footprint_scope="mcd64_burn_footprint",
        compared=("mcd64a1__event", "s2_burn_support", "nifc_perimeter__event"),
        thresholds={"maximum_median_pct_delta": 20.0},
        exposure_role="highways",
        exposure="highway_representatives_within_5km",
        exposure_metrics={"within_km": 5},
        categories=("highways",),
    ),
    Domain(
        name="deforestation",
        mode="forest_loss",
        footprint="hansen_loss__event",
        metric="forest_loss",
        classified="ndvi_change",
        intervals={"none": (-10, 0.15), "minor": (0.15, 0.30), "major": (0.30, 0.50), "severe": (0.50, 10)},
        footprint_scope="hansen_loss_footprint",
        compared=("hansen_loss__event", "tmf_loss__event", "radd_alerts__event"),
        thresholds={"maximum_median_pct_delta": 25.0},
        exposure_role="nearest_highway",
        exposure="nearest_highway",
        exposure_metrics={"distance_to": "nearest_highway"},
        categories=("highways",),
    ),
    Domain(
        name="urban_expansion",
        mode="built_up_gain",
        footprint="built_gain",
        metric="built_up_gain",
        classified="ndbi_change",
        intervals={"contraction": (-10, -0.02), "stable": (-0.02, 0.02), "minor": (0.02, 0.18), "major": (0.18, 10)},
        compared=("built_gain", "ghsl_built_gain", "worldcover_built_gain"),
        thresholds={"maximum_median_pct_delta": 30.0},
        exposure_role="population_in_footprint",
        exposure="population_in_footprint",
        categories=("hospitals", "schools"),
    ),
    Domain(
        name="drought",
        mode="drought_anomaly",
        footprint="low_chirps_spi",
        metric="ndvi_z_score",
        metric_group="vegetation_anomaly",
        classified="chirps_spi__target",
        intervals_key="chirps_spi_pixel_class_intervals",
        normalization="drought_normalization.json",
        compared=("chirps_spi__target", "modis_ndvi__target", "era5_soil_moisture__target"),
        criterion="iou",
        thresholds={
            "minimum_iou": 0.3,
            "threshold_contract": "per_source_train_pixel_q25_v1",
            "normalization_fit_split": "train",
        },
        exposure_role="schools",
        exposure="schools",
        categories=("schools",),
    ),
    Domain(
        name="air_pollution",
        mode="pollution_peak",
        footprint="high_no2_column",
        metric="peak_no2_column",
        metric_group="pollution_peak",
        classified="s5p_no2__peak",
        scale="benchmark_relative_column_quartile",
        intervals_key="s5p_pixel_class_intervals",
        normalization="normalization.json",
        compared=("s5p_no2__peak", "cams_no2__peak", "modis_aod__peak"),
        criterion="benchmark_relative_intensity_agreement",
        thresholds={"required_agreement_fraction": 1.0, "normalization_fit_split": "train"},
        exposure_role="population",
        exposure="high_no2_column_population",
        categories=("hospitals", "schools"),
    ),
)
DOMAINS = {domain.name: domain for domain in _ALL}
