"""Loss in the event year, canopy and loss by year, from the Hansen masks."""

from pathlib import PurePosixPath

import numpy as np
from numpy.typing import NDArray

from aftermap.benchmarks.geodisaster.calls import Files, Result
from aftermap.benchmarks.geodisaster.families.area import mask_area_m2
from aftermap.benchmarks.geodisaster.families.deforestation.sources import Bands, Sources, float32_mean, name_of
from aftermap.benchmarks.geodisaster.handles import Card, Entry, Refusal
from aftermap.core.files import hash_file

# The masks run to 2025, but the published history stops here.
FIRST_YEAR, LAST_YEAR = 2001, 2023
_LAST_CODE = 25
_EVENT_MASK = r"loss_year_\d{4}\.tif"


def quality_report(card: Card, files: Files) -> Result | None:
    """What ReadData keeps of a forest mask. None for another card, or when no loss mask is on disk."""
    sources = Sources(card, files)
    if not any(source.type == "forest_mask" for source in card.lineage) or not sources.matching(_EVENT_MASK):
        return None
    if not any(map(files.exists, sources.matching(rf"{_EVENT_MASK}|lossyear\.tif"))):
        return None
    return event_report(sources, declared_year(sources))


def declared_year(sources: Sources) -> int:
    years = {int(name_of(entry)[-8:-4]) for entry in sources.matching(_EVENT_MASK)}
    if not years:
        raise Refusal(f"No loss_year_<YYYY>.tif is declared behind {sources.card.handle}.", "missing_dependency")
    if len(years) > 1:
        raise Refusal(f"Loss masks of several years are declared: {sorted(years)}.")
    return years.pop()


def event_pixels(sources: Sources) -> NDArray[np.bool_] | None:
    """The event mask alone: the optical scope never falls back on lossyear.tif."""
    entry = next(filter(sources.files.exists, sources.matching(_EVENT_MASK)), None)
    if entry is None:
        return None
    mask = sources.read(entry)
    return mask.valid & (mask.values[0] > 0)


def event_report(sources: Sources, year: int) -> Result:
    from scipy import ndimage

    entry, mask, fallback = _event_source(sources, year)
    lost = mask.valid & (mask.values[0] == year - 2000 if fallback else mask.values[0] > 0)
    labels, count = ndimage.label(lost, np.ones((3, 3)))
    area = mask_area_m2(lost, mask.transform, mask.crs)
    method = "sum_wgs84_ellipsoidal_pixel_area" if mask.crs.is_geographic else "sum_projected_pixel_area"
    return {
        "schema_version": "geodisaster_generated_quality_report_v1",
        "sample_id": PurePosixPath(entry.path).parent.parent.name,
        "event_year": year,
        "source_dataset": "UMD/Hansen/global_forest_change_2025_v1_13",
        "generated_from_declared_inputs": True,
        "contains_expected_answer": False,
        "loss_event_year": {
            "mask_path": entry.path,
            "mask_sha256": hash_file(sources.files.open(entry)),
            "mask_kind": "hansen_lossyear_code_mask" if fallback else "event_year_binary_mask",
            "fallback_used": fallback is not None,
            "fallback_reason": fallback,
            "crs": str(mask.crs),
            "transform": list(mask.transform[:6]),
            "shape": list(lost.shape),
            "nodata": mask.nodata,
            "valid_pixel_count": int(mask.valid.sum()),
            "loss_pixel_count": int(lost.sum()),
            "component_count": int(count),
            "largest_patch_pixels": int(np.bincount(labels[lost]).max(initial=0)),
            "area_m2": round(area, 6),
            "area_ha": round(area / 10_000, 6),
            "measurement_method": method,
        },
    }


def _event_source(sources: Sources, year: int) -> tuple[Entry, Bands, str | None]:
    """The mask to measure, and why it is not the event year's own."""
    entry, reason = sources.named(f"loss_year_{year}.tif"), "event_year_mask_missing"
    if entry and sources.files.exists(entry):
        mask = sources.read(entry)
        if mask.valid.any():
            return entry, mask, None
        reason = "event_year_mask_has_no_valid_pixels"
    if not 1 <= year - 2000 <= _LAST_CODE:
        raise Refusal(f"The Hansen record covers {FIRST_YEAR} to {2000 + _LAST_CODE}, not {year}.")
    entry = sources.needed("lossyear.tif")
    return entry, _with_data(sources, entry), reason


def _with_data(sources: Sources, entry: Entry) -> Bands:
    mask = sources.read(entry)
    if not mask.valid.any():
        raise Refusal(f"{entry.path} has no valid cell.")
    return mask


def canopy(sources: Sources) -> tuple[float, NDArray[np.float32]]:
    """The mean per cent, and the valid cells."""
    entry = sources.needed("treecover2000.tif")
    cover = _with_data(sources, entry)
    cells = cover.values[0][cover.valid].astype(np.float32)
    mean = float32_mean(cells)
    if mean is None or cells.min() < 0 or cells.max() > 100:
        raise Refusal(f"{entry.path} has values outside 0 to 100.")
    return mean, cells


def loss_by_year(sources: Sources, *, checked: bool) -> tuple[dict[str, float], int]:
    """Hectares by year, and the count of valid cells. As published, only ComputeStats checks the codes."""
    entry = sources.needed("lossyear.tif")
    mask = _with_data(sources, entry) if checked else sources.read(entry)
    valid, codes = mask.valid, mask.values[0]
    present = np.unique(codes[valid]).tolist()
    if checked and not set(present) <= set(range(_LAST_CODE + 1)):
        raise Refusal(f"{entry.path} may hold only whole numbers from 0 to {_LAST_CODE}.")
    hectares = {
        str(year): round(mask_area_m2(valid & (codes == year - 2000), mask.transform, mask.crs) / 10_000, 6)
        for year in range(FIRST_YEAR, LAST_YEAR + 1)
        if year - 2000 in present
    }
    return hectares, int(valid.sum())


def summary(sources: Sources) -> Result:
    report = event_report(sources, declared_year(sources))
    loss, (mean, cells) = report["loss_event_year"], canopy(sources)
    return {
        "treecover2000_mean_pct": mean,
        "treecover2000_pct_gt_60": float((cells > 60).mean()),
        "loss_mask_present": loss["loss_pixel_count"] > 0,
        "loss_area_ha": loss["area_ha"],
        "loss_pixel_count": loss["loss_pixel_count"],
        "loss_area_measurement_method": loss["measurement_method"],
        "generated_quality_report": report,
        "loss_year_histogram_ha": loss_by_year(sources, checked=False)[0],
        "alert_overlap_with_change_region": None,
    }
