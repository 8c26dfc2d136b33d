"""Running a `seg.*` tool: images to labels, to a mask under its published name."""

import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from aftermap.benchmarks.dora.checkpoints.catalogue import Checkpoint, checkpoints_folder, find_checkpoint
from aftermap.benchmarks.dora.checkpoints.labelling import label
from aftermap.benchmarks.dora.tools.declaring import DoraTool, Result
from aftermap.benchmarks.dora.tools.naming import digest, stem
from aftermap.benchmarks.dora.tools.raster_files import Cells, Header, opened, read_cells, read_header, write_raster
from aftermap.benchmarks.dora.tools.segmenters import IMAGE, MARKED, POST, PRE, SEGMENTERS, Segmenter
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.core.errors import InputError
from aftermap.core.files import atomic_path
from aftermap.perception.segmentation.card import NO_DATA
from aftermap.perception.segmentation.windows import Labels

_REBUILDING = "reconstruction_building"


@dataclass(frozen=True)
class _LabelsOf:
    """For `Space.kept`: the tools that share a model run it once on an image."""

    space: Space
    checkpoint: Checkpoint

    def __call__(self, path: Path) -> Labels:
        return label(self.checkpoint, [_stored(self.space, read_header(self.space, str(path)))])


def _segment(space: Space, tool: Segmenter, *given: str) -> Result:
    checkpoints = checkpoints_folder(space.checkpoints)
    found = [_looked_up(each, checkpoints.parent) for each in given] if tool.name == _REBUILDING else given
    headers = [read_header(space, each) for each in found]
    checkpoint, started = find_checkpoint(checkpoints, tool.model), time.perf_counter()
    mask = _mask(space, tool, checkpoint, headers)
    meta = _meta(checkpoint, time.perf_counter() - started)
    path = _write(space, _name(tool, given), mask, headers[0] if tool.georeferenced else None)
    return {"mask_path": path, **_remarks(tool), "_meta": meta}


def _looked_up(given: str, root: Path) -> str:
    places = (Path(given), root / "images" / given, root / "images" / "multi_temp" / given)
    return next((str(place) for place in places if place.is_file()), given)


def _stored(space: Space, header: Header) -> tuple[str, Cells]:
    cells = read_cells(space, header)
    if header.count == 1 and header.path.suffix.lower() == ".png":
        with opened(header.path) as picture:
            if picture.colorinterp[0].name == "palette":
                palette = np.array(list(picture.colormap(1).values()), dtype=np.uint8)
                cells = np.moveaxis(palette[cells[0]], -1, 0)
    return str(header.path), cells


def _mask(space: Space, tool: Segmenter, checkpoint: Checkpoint, headers: list[Header]) -> Labels:
    if len({header.shape for header in headers}) > 1:
        sizes = " and ".join(f"{each.path} is {each.shape[1]} x {each.shape[0]}" for each in headers)
        raise InputError(f"The two images must be of one size, but {sizes} pixels.")
    if checkpoint.card.dates == 2:
        earlier, labels = [], label(checkpoint, [_stored(space, header) for header in headers])
    else:
        *earlier, labels = (space.kept(header.path, _LabelsOf(space, checkpoint)) for header in headers)
    if not tool.marked:
        return np.where(labels == NO_DATA, 0, labels).astype(np.uint8)
    marked = np.isin(labels, tool.marked)
    # A one-date model on two dates marks only what is new.
    if earlier:
        marked &= earlier[0] == 0
    return marked * np.uint8(MARKED)


def _name(tool: Segmenter, given: tuple[str, ...]) -> str:
    if tool.name == _REBUILDING:
        return f"{stem(given[-1])}_{_REBUILDING}_mask"
    hashed = (*given, str(list(tool.marked))) if tool.of_objects else given
    return f"{tool.stem or f'seg_{tool.name}_mask'}_{digest('|'.join(hashed))}"


def _write(space: Space, name: str, mask: Labels, like: Header | None) -> str:
    from PIL import Image

    if like and like.crs:
        return write_raster(space.write(f"{name}.tif"), mask, crs=like.crs, transform=like.transform)
    with atomic_path(path := space.write(f"{name}.png")) as partial:
        Image.fromarray(mask).save(partial)
    return str(path)


def _remarks(tool: Segmenter) -> Result:
    remarks = {"classes": tool.classes, "mask_value": MARKED if tool.states_value else None, "note": tool.note}
    return {key: value for key, value in remarks.items() if value}


def _meta(checkpoint: Checkpoint, seconds: float) -> Result:
    torch = sys.modules.get("torch")
    slot = torch.cuda.current_device() if torch and torch.cuda.is_initialized() else "cpu"
    meta = {"question_id": None, "worker_id": 0, "pid": os.getpid(), "gpu_slot": slot, "lock_wait_ms": 0.0}
    meta["forward_ms"] = round(seconds * 1000, 1)
    if checkpoint.substitute:
        meta["substitute"] = f"The model '{checkpoint.card.name}' was used in place of the published checkpoint."
    return meta


def _declared(tool: Segmenter) -> DoraTool:
    def of_pair(space: Space, pre_image_path: str, post_image_path: str) -> Result:
        return _segment(space, tool, pre_image_path, post_image_path)

    def of_post(space: Space, post_image_path: str) -> Result:
        return _segment(space, tool, post_image_path)

    def of_image(space: Space, image_path: str) -> Result:
        return _segment(space, tool, image_path)

    functions: dict[tuple[str, ...], Callable[..., Any]] = {(PRE, POST): of_pair, (POST,): of_post, (IMAGE,): of_image}
    returns = ("mask_path", *_remarks(tool), "_meta")
    return DoraTool(f"seg.{tool.name}", "perception", functions[tool.parameters], returns, tool.description)


TOOLS = tuple(map(_declared, SEGMENTERS))
