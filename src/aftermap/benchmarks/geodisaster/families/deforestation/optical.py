"""NDVI and NBR by epoch. Unlike the native indices they are float32, and clouds are flagged but not masked."""

import numpy as np
from numpy.typing import NDArray

from aftermap.benchmarks.geodisaster.calls import Result
from aftermap.benchmarks.geodisaster.families.deforestation.hansen import event_pixels
from aftermap.benchmarks.geodisaster.families.deforestation.sources import Sources, average, difference, float32_mean
from aftermap.benchmarks.geodisaster.handles import Refusal

EPOCHS = ("pre_3", "pre_2", "pre_1", "post_1", "post_2", "post_3")
# B2, B4, B8 and B12.
_BANDS = (1, 3, 4, 6)


class Optical:
    """Each declared epoch, read once for both scopes."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._indices: dict[str, dict[str, NDArray[np.float32]]] = {"NDVI": {}, "NBR": {}}
        self._clouds: dict[str, str] = {}
        for epoch in EPOCHS:
            entry = sources.named(f"{epoch}.tif")
            if entry and sources.files.exists(entry):
                blue, red, near, shortwave = sources.imagery(entry, _BANDS)
                self._indices["NDVI"][epoch] = _index(near, red)
                self._indices["NBR"][epoch] = _index(near, shortwave)
                self._clouds[epoch] = _cloud_flag(blue)
            elif entry:
                self._clouds[epoch] = "missing"
        if not self._indices["NDVI"]:
            raise Refusal(
                f"No optical epoch is declared and present behind {sources.card.handle}.", "missing_dependency"
            )

    def over_aoi(self) -> Result:
        return self._summary(None)

    def over_loss(self) -> Result:
        from PIL import Image

        lost = event_pixels(self._sources)
        if lost is None:
            return self.over_aoi()
        shapes = [index.shape for index in self._indices["NDVI"].values()]
        if lost.shape != shapes[0]:
            # As published, the mask is stretched by array index, wherever the two grids lie.
            size = shapes[0][1], shapes[0][0]
            lost = np.asarray(Image.fromarray(lost.astype(np.uint8)).resize(size, Image.Resampling.NEAREST)) > 0
        if not lost.any():
            return self.over_aoi()
        if len(set(shapes)) > 1:
            raise Refusal(f"The optical epochs differ in size, so one loss mask cannot fit them: {shapes}.")
        return self._summary(lost)

    def _summary(self, scope: NDArray[np.bool_] | None) -> Result:
        summary: Result = {}
        for name, by_epoch in self._indices.items():
            means: dict[str, float | None] = dict.fromkeys(self._clouds)
            means |= {
                epoch: float32_mean(cells if scope is None else cells[scope]) for epoch, cells in by_epoch.items()
            }
            pre, post = (average([means[epoch] for epoch in means if side in epoch]) for side in ("pre", "post"))
            summary[name] = {"per_epoch_mean": means, "pre_mean": pre, "post_mean": post, "drop": difference(pre, post)}
        return summary | {"cloud_flags_per_epoch": dict(self._clouds)}


def _index(first: NDArray[np.float32], second: NDArray[np.float32]) -> NDArray[np.float32]:
    with np.errstate(invalid="ignore"):
        total = first + second
        total[total == 0] = np.nan
        return (first - second) / total


def _cloud_flag(blue: NDArray[np.float32]) -> str:
    if np.isfinite(blue).mean() < 0.3:
        return "all_cloudy_or_missing"
    return "partial_cloud" if (float32_mean(blue) or 0) > 2000 else "clear"
