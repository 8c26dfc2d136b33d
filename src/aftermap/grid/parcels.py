"""Functions and their items as bytes, to send to a worker or to hash. They are never stored."""

import io
import os
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import shapely

_LONGEST_PATH = 4096


class _Packer(pickle.Pickler):
    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream, protocol=pickle.HIGHEST_PROTOCOL)
        self.paths: set[str] = set()

    def persistent_id(self, value: Any) -> None:
        """The only hook that is shown text."""
        if type(value) is str and len(value) < _LONGEST_PATH and os.path.isabs(value):  # noqa: PTH117
            self.paths.add(value)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Path):
            # A worker has another working folder.
            return Path, (str(value.absolute()),)
        if is_geometries(value):
            return geometries_from, geometries_to(value)
        return NotImplemented


def pack(value: Any) -> tuple[bytes, set[str]]:
    """The value's pickle, and the absolute paths that it mentions."""
    (packer := _Packer(stream := io.BytesIO())).dump(value)
    return stream.getvalue(), packer.paths


def content_of(value: Any) -> bytes:
    """Equal bytes mean equal values, whichever of their parts are one object."""
    packer = _Packer(stream := io.BytesIO())
    packer.fast = True
    packer.dump(value)
    return stream.getvalue()


def is_geometries(value: Any) -> bool:
    """Whether it is a row of geometries that WKB gives back as they are."""
    return bool(
        type(value) is np.ndarray
        and value.dtype == object
        and value.ndim == 1
        and shapely.is_valid_input(value).all()
        and not (shapely.get_type_id(value) == shapely.GeometryType.LINEARRING).any()
    )


def geometries_to(geometries: np.ndarray) -> tuple[bytes, bytes]:
    blobs = [blob or b"" for blob in shapely.to_wkb(geometries, include_srid=True).tolist()]
    return b"".join(blobs), np.cumsum(list(map(len, blobs)), dtype="<i8").tobytes()


def geometries_from(joined: bytes, ends: bytes) -> np.ndarray:
    stops = np.frombuffer(ends, dtype="<i8").tolist()
    blobs = [joined[start:stop] or None for start, stop in zip([0, *stops], stops, strict=False)]
    return shapely.from_wkb(np.array(blobs, dtype=object))
