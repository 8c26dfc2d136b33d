"""The part of several remote rasters that lies in a box, as one GeoTIFF."""

import math
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.windows import Window

from aftermap.core.errors import AftermapError
from aftermap.core.files import atomic_path, hash_json
from aftermap.core.limits import require
from aftermap.grid.gdal import open_raster
from aftermap.grid.lonlat import WGS84, transformer
from aftermap.sources.fetching.remote import CHUNK, Remote
from aftermap.sources.fetching.request import Box, Written
from aftermap.sources.fetching.services import public
from aftermap.sources.fetching.tokens import Tokens
from aftermap.sources.fetching.web import AGAIN, Web

_SIDE, _SPARE_CELLS = 512, 2


@dataclass(frozen=True, kw_only=True)
class Cutting:
    """On the grid of the first band's first file. Other grids are read at the nearest cell."""

    web: Web
    box: Box
    scratch: Path
    # Each band's files. The first that has data wins.
    bands: Mapping[str, Sequence[str]]
    dtype: str
    nodata: float
    tokens: Tokens | None = None
    # Counts are never resampled, and where files overlap the highest wins.
    counts: bool = False

    def origin(self) -> dict[str, Any]:
        return {"files": [public(href) for href in self._hrefs()], "bbox": list(self.box)}

    def measure(self) -> int | None:
        sizes = [self._lacking_bytes(href) for href in self._hrefs()]
        return None if None in sizes else sum(size or 0 for size in sizes)

    def write(self, target: Path) -> Written:
        with ExitStack() as stack:
            opened = {}
            for href in self._hrefs():
                remote = stack.enter_context(self._remote(href, self._store(href)))
                if not remote.ranged:
                    remote.download_whole()
                opened[href] = _Frame(remote, stack.enter_context(remote.dataset()), self.box)
                remote.download(opened[href].chunks())
            written = self._join([[opened[href] for href in hrefs] for hrefs in self.bands.values()], target)
        for href in opened:
            self._store(href).unlink()
        return written

    def _hrefs(self) -> list[str]:
        return list(dict.fromkeys(href for hrefs in self.bands.values() for href in hrefs))

    def _store(self, href: str) -> Path:
        return self.scratch / f"{hash_json(public(href))[:24]}.sqlite"

    @contextmanager
    def _remote(self, href: str, store: Path | None) -> Iterator[Remote]:
        try:
            with closing(Remote(self.web, href, self.tokens, store)) as remote:
                remote.probe()
                yield remote
        except sqlite3.Error as error:
            raise AftermapError(f"{store}: cannot be used: {error}. Free some disk space, or delete it.") from error

    def _lacking_bytes(self, href: str) -> int | None:
        with self._remote(href, store if (store := self._store(href)).is_file() else None) as remote:
            if not remote.ranged:
                self.web.narrate(f"{remote.name}: the server sends no ranges, so the whole file is needed.")
                return 0 if remote.whole else remote.size
            with remote.dataset() as dataset:
                return remote.bytes_in(remote.lacking(_Frame(remote, dataset, self.box).chunks()))

    def _join(self, bands: list[list["_Frame"]], target: Path) -> Written:
        lead = bands[0][0]
        moved = [frame for frame in bands[0] if not frame.lines_up_with(lead)]
        if moved and self.counts:
            raise AftermapError(
                f"{lead.remote.name} and {moved[0].remote.name}: their cells do not line up, and resampling would not "
                "conserve the counts. Fetch one country at a time."
            )
        left, top, right, bottom = lead.span
        require("pixels", (right - left) * (bottom - top), target.name)
        affine = lead.dataset.transform @ lead.dataset.transform.translation(left, top)
        profile = {"driver": "GTiff", "width": right - left, "height": bottom - top, "count": len(bands)}
        profile |= {"dtype": self.dtype, "nodata": self.nodata, "crs": lead.dataset.crs, "transform": affine}
        profile |= {"tiled": True, "blockxsize": _SIDE, "blockysize": _SIDE, "compress": "deflate"}
        has_data = False
        self.web.announce(f"Writing {target.name}")
        with (
            atomic_path(target) as partial,
            open_raster(partial, "w", interleave="band", bigtiff="if_safer", **profile) as out,
        ):
            out.descriptions = tuple(self.bands)
            for _, window in out.block_windows(1):
                rows, cols = np.ogrid[tuple(slice(*ends) for ends in window.toranges())]
                places = {lead.crs: (affine.c + affine.a * (cols + 0.5), affine.f + affine.e * (rows + 0.5))}
                for number, frames in enumerate(bands, start=1):
                    cells = self._first_or_highest(frames, places, lead.crs, (window.height, window.width))
                    has_data = has_data or bool((cells != self.nodata).any())
                    out.write(cells, number, window=window)
        if not has_data:
            target.unlink()
        return Written(has_data, details={"resampled": [frame.remote.name for frame in moved]} if moved else {})

    def _first_or_highest(self, frames: list["_Frame"], places: dict[str, Any], crs: str, shape: Any) -> np.ndarray:
        """`places` holds the centres of the cells in each CRS that has been needed."""
        cells = np.full(shape, self.nodata, self.dtype)
        for frame in frames:
            if frame.crs not in places:
                x, y = np.broadcast_arrays(*places[crs])
                places[frame.crs] = transformer(crs, frame.crs).transform(x, y)
            x, y = places[frame.crs]
            if (values := frame.values_at(x, y, self.nodata)) is not None:
                wins = (cells == self.nodata) | (self.counts & (values > cells))
                np.copyto(cells, values, where=wins & (values != self.nodata), casting="unsafe")
        return cells


class _Frame:
    """One remote file, and its cells in the box."""

    def __init__(self, remote: Remote, dataset: Any, box: Box) -> None:
        self.remote, self.dataset, affine = remote, dataset, dataset.transform
        if not dataset.crs or affine.b or affine.d or dataset.count != 1:
            raise AftermapError(f"{remote.name}: is not the single band on an upright map grid that was expected.")
        self.crs: str = dataset.crs.to_string()
        west, south, east, north = transformer(WGS84, self.crs).transform_bounds(*box, 21)
        left, right = sorted((x - affine.c) / affine.a for x in (west, east))
        top, bottom = sorted((y - affine.f) / affine.e for y in (south, north))
        # The box in cells, which may reach past the file; then the part that does not.
        self.span = (
            *(math.floor(x) - _SPARE_CELLS for x in (left, top)),
            *(math.ceil(x) + _SPARE_CELLS for x in (right, bottom)),
        )
        self.cols = range(max(self.span[0], 0), min(self.span[2], dataset.width))
        self.rows = range(max(self.span[1], 0), min(self.span[3], dataset.height))

    def chunks(self) -> set[int]:
        """Those that hold the blocks in the box."""
        chunks: set[int] = set()
        if not self.cols or not self.rows:
            return chunks
        height, width = self.dataset.block_shapes[0]
        across = range(self.cols[0] // width, self.cols[-1] // width + 1)
        for row, col in product(range(self.rows[0] // height, self.rows[-1] // height + 1), across):
            start, length = (
                int(self.dataset.get_tag_item(f"BLOCK_{what}_{col}_{row}", "TIFF", bidx=1) or 0)
                for what in ("OFFSET", "SIZE")
            )
            if start + length > (self.remote.size or 0):
                self.remote.drop()
                raise AftermapError(f"{self.remote.name}: is cut short. {AGAIN}")
            chunks.update(range(start // CHUNK, (start + length - 1) // CHUNK + 1) if length else ())
        return chunks

    def lines_up_with(self, other: "_Frame") -> bool:
        own, its = self.dataset.transform, other.dataset.transform
        apart = np.array([(own.c - its.c) / its.a, (own.f - its.f) / its.e])
        same_size = np.allclose([own.a, own.e], [its.a, its.e], rtol=1e-6, atol=0)
        return bool(self.crs == other.crs and same_size and np.abs(apart - apart.round()).max() < 0.05)

    def values_at(self, x: np.ndarray, y: np.ndarray, nodata: float) -> np.ndarray | None:
        affine = self.dataset.transform
        cols, rows = np.floor((x - affine.c) / affine.a), np.floor((y - affine.f) / affine.e)
        inside = (cols >= self.cols.start) & (cols < self.cols.stop) & (rows >= self.rows.start)
        inside &= rows < self.rows.stop
        if not inside.any():
            return None
        cols = np.clip(cols, self.cols[0], self.cols[-1]).astype(np.int64)
        rows = np.clip(rows, self.rows[0], self.rows[-1]).astype(np.int64)
        window = Window(cols.min(), rows.min(), np.ptp(cols) + 1, np.ptp(rows) + 1)
        with self.remote.reading():
            values = self.dataset.read(1, window=window)[rows - rows.min(), cols - cols.min()].astype(np.float64)
        own = self.dataset.nodata
        return np.where(inside & np.isfinite(values) & (own is None or values != own), values, nodata)
