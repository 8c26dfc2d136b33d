"""Change in backscatter. As published it is averaged in decibels, not in power, and always over the whole area."""

import numpy as np
from numpy.typing import NDArray

from aftermap.benchmarks.geodisaster.calls import Result
from aftermap.benchmarks.geodisaster.families.deforestation.sources import Sources, average, difference, name_of
from aftermap.benchmarks.geodisaster.handles import Entry, Refusal

_SIDES = ("pre", "post")


def radar_change(sources: Sources) -> Result:
    sides = _by_side(sources)
    means = {
        side: [[_mean_db(band) for band in sources.imagery(entry, (1, 2))] for entry in entries]
        for side, entries in sides.items()
    }
    bands = {}
    for band, name in enumerate(("VV", "VH")):
        pre, post = (average([file[band] for file in means[side]]) for side in _SIDES)
        bands[name] = {"pre_mean_db": pre, "post_mean_db": post, "delta_db": difference(post, pre)}
    pre, post = (difference(bands["VH"][f"{side}_mean_db"], bands["VV"][f"{side}_mean_db"]) for side in _SIDES)
    return {
        "polarizations": bands,
        "VH_minus_VV": {"pre": pre, "post": post, "delta": difference(post, pre)},
        "ratio_change_db": difference(post, pre),
        **{f"epoch_count_{side}": len(sides[side]) for side in _SIDES},
        **{f"{side}_dates": [entry.fields["acquisition_date"] for entry in sides[side]] for side in _SIDES},
        "temporal_metadata_source": "declared_handle_metadata",
    }


def _by_side(sources: Sources) -> dict[str, list[Entry]]:
    sides: dict[str, list[Entry]] = {side: [] for side in _SIDES}
    for entry in sorted(sources.matching(r"s1_.*\.tif"), key=name_of):
        if entry.fields.get("optional") and not sources.files.exists(entry):
            continue
        side = entry.fields.get("temporal_role")
        if side not in _SIDES or not entry.fields.get("acquisition_date"):
            reason = f"{entry.path} needs a temporal_role of pre or post and an acquisition_date."
            raise Refusal(reason, "missing_dependency")
        sides[side].append(entry)
    for side in _SIDES:
        if not sides[side]:
            raise Refusal(f"No {side}-event radar file is declared behind {sources.card.handle}.", "missing_dependency")
    return sides


def _mean_db(band: NDArray[np.float32]) -> float | None:
    values = band[~np.isnan(band)].astype(np.float64)
    if not values.size:
        return None
    is_power = values.min() >= 0 and values.max() < 5
    return float((10 * np.log10(values) if is_power else values).mean())
