"""The pieces of the labelling loop, for the command line and for anything interactive."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely
from PIL import Image

from aftermap.api.context import announce, runner
from aftermap.api.loading import hashes_of
from aftermap.core.arrays import Ints
from aftermap.core.errors import InputError
from aftermap.core.files import hash_json
from aftermap.core.text import counted, listing, suggest
from aftermap.layers.loading import read_source
from aftermap.layers.raster import Raster
from aftermap.layers.reading.draft import Draft
from aftermap.layers.source import Source
from aftermap.layers.vocabulary import XBD_GRADES
from aftermap.perception.grading import crops, model, proposing, sheet
from aftermap.perception.grading.backbone import NoBackboneError
from aftermap.perception.grading.features import Descriptions, Scene, describe
from aftermap.perception.grading.labels import CANNOT_TELL
from aftermap.perception.grading.likeness import Likeness, likeness_of
from aftermap.perception.grading.scenes import colour_view, laid_on, read_footprints
from aftermap.plans.cache import Cache

_ID_COLUMNS = ("uid", "id", "osmid", "buildingid", "code", "fid", "objectid")


@dataclass(frozen=True, eq=False)
class Buildings:
    """Footprints on their images. Labels map a uid to a grade; gradings have a row for each of `seen_uids`."""

    drafts: tuple[Draft, ...]
    scenes: tuple[Scene, ...]
    uids: tuple[str, ...]
    described: Descriptions
    warnings: tuple[str, ...]

    @cached_property
    def seen_uids(self) -> list[str]:
        return [uid for uid, seen in zip(self.uids, self.described.seen, strict=True) if seen]

    @cached_property
    def likeness(self) -> Likeness:
        return likeness_of(self.described)

    def codes(self, labels: Mapping[str, str]) -> Ints:
        if unknown := set(labels.values()) - {*XBD_GRADES, CANNOT_TELL}:
            raise InputError(f"'{min(unknown)}' is not a grade. {suggest(min(unknown), XBD_GRADES)}")
        code_of = {grade: code for code, grade in enumerate(XBD_GRADES)}
        return np.array([code_of.get(labels.get(uid, ""), -1) for uid in self.seen_uids])

    def fit(self, labels: Mapping[str, str]) -> model.Model:
        """Raises NotApplicableError if the labels are too few."""
        return model.fit(self.likeness, self.codes(labels))

    def grade(self, labels: Mapping[str, str]) -> model.Grading:
        return model.grade(self.fit(labels))

    def propose(self, count: int, labels: Mapping[str, str], grading: model.Grading | None = None) -> list[str]:
        skip = np.array([uid in labels for uid in self.seen_uids])
        return [self.seen_uids[row] for row in proposing.propose(self.likeness, count, skip=skip, grading=grading)]

    def pictures(self, uid: str, size: int = sheet.PICTURE_PX) -> list[Image.Image]:
        """One building, outlined: before, if an image shows it, then after."""
        return self._pictures([uid], size)[uid]

    def contact_sheet(self, uids: Sequence[str]) -> Image.Image:
        return sheet.contact_sheet(list(self._pictures(uids, sheet.PICTURE_PX).items()))

    def _pictures(self, uids: Sequence[str], size: int) -> dict[str, list[Image.Image]]:
        if absent := set(uids) - set(self.seen_uids):
            raise InputError(f"No building that the images show has the uid '{min(absent)}'.")
        pictures: dict[str, list[Image.Image]] = {uid: [] for uid in uids}
        rows = np.array([self.uids.index(uid) for uid in pictures])
        for scene in self.scenes:
            here = np.flatnonzero((rows >= 0) & (rows < len(scene.after.shapes)))
            for view in (view.only(rows[here]) for view in (scene.before, scene.after) if view and len(here)):
                for batch in crops.batches(view, runner().tile_size):
                    for at, picture in zip(here[batch], crops.outlined(view, batch, size), strict=True):
                        pictures[list(pictures)[at]].append(picture)
            rows = rows - len(scene.after.shapes)
        return pictures


def open_buildings(
    images: Sequence[Path], footprints: Sequence[Path], before: Sequence[Path] = (), *, features: str = "auto"
) -> Buildings:
    """`features` is dinov2, plain, or auto: the first if it can be had."""
    for flag, files in (("--footprints", footprints), ("--before", before or images)):
        if len(files) != len(images) or not images:
            raise InputError(
                f"{flag} has {counted(len(files), 'file')} for {counted(len(images), 'image')}. "
                "Give one for each image, in the same order."
            )
    announce("Reading images and footprints")
    drafts, scenes, warnings = [], [], []
    for at, (image, outlines) in enumerate(zip(images, footprints, strict=True)):
        after, earlier = colour_view(_image(image)), colour_view(_image(before[at])) if before else None
        read = read_footprints(outlines, after.image)
        if earlier:
            _check_pair(earlier.image, after.image, scaled=read.in_image is not None)
        if after.image.date == "before":
            warnings.append(f"{after.image.title}: by its name it is from before the disaster, and shows no damage.")
        drafts.append(read.draft)
        scenes.append(Scene(laid_on(after, read), earlier and laid_on(earlier, read)))
    if len({draft.frame.pixels for draft in drafts if len(draft)}) > 1:
        raise InputError("Some footprints are in pixels and others on the map, so one file cannot hold them.")
    uids = _uids(drafts)
    try:
        described = _described(scenes, learned=features != "plain")
    except NoBackboneError as reason:
        if features != "auto":
            raise InputError(str(reason)) from reason
        warnings.append(f"Plain image features (colour, edges, texture) are used, not a pretrained model's. {reason}")
        described = _described(scenes, learned=False)
    if not described.seen.any():
        raise InputError(
            f"{listing((x.name for x in footprints), limit=3)}: no footprint lies on an observed part of its image. "
            "Check that they are of one place, and in the same order."
        )
    warnings += [warning for draft in drafts for warning in draft.notes.warnings]
    return Buildings(tuple(drafts), tuple(scenes), uids, described, tuple(warnings))


def _described(scenes: Sequence[Scene], *, learned: bool) -> Descriptions:
    """Kept whole under the hash of the images and outlines, so that the next round cuts no crops."""
    cache, content = Cache.default(), []
    for view in (view for scene in scenes for view in (scene.after, scene.before)):
        if view:
            files = [list(hashes_of(source, cache).values()) for source in view.image.sources]
            content.append([files, repr(view.image.bands), shapely.to_wkb(view.shapes, hex=True).tolist()])
    key = hash_json(["buildings", learned, len(scenes), content])
    if (described := cache.get(key)) is None:
        cache.put(key, described := describe(scenes, learned=learned, cache=cache.folder / "features", runner=runner()))
    return described


def _image(path: Path) -> Raster:
    layers = read_source(Source(path=str(path.absolute()))).layers
    if len(layers) != 1 or not isinstance(image := layers[0], Raster):
        raise InputError(f"{path}: is not an image.")
    if image.role not in ("optical", "sar") and len(image.bands) >= 3:
        image = read_source(Source(path=str(path.absolute()), role="optical")).layers[0]
        assert isinstance(image, Raster)
    return image


def _check_pair(before: Raster, after: Raster, *, scaled: bool) -> None:
    if before.path == after.path:
        raise InputError(f"{after.title}: is given as both before and after.")
    if before.frame.pixels and after.frame.pixels and not scaled and before.grid.shape != after.grid.shape:
        raise InputError(f"{before.title}: is not georeferenced and has another size than {after.title}.")
    stems = [image.title.rsplit("_", 2) for image in (before, after)]
    if all(stem[-1].startswith("disaster.") for stem in stems) and stems[0][0] != stems[1][0]:
        raise InputError(f"{before.title}: is paired with {after.title}, another scene. Give them in the same order.")


def _uids(drafts: Sequence[Draft]) -> tuple[str, ...]:
    """Each footprint's own id, or else its row; behind the number of its file where ids repeat between files."""
    own = []
    for draft in drafts:
        columns = (draft.text(draft.by_key[name]) for name in _ID_COLUMNS if name in draft.by_key)
        ids = next((x.tolist() for x in columns if x.is_unique and (x != "").all()), None)
        if "uid" in draft.by_key:
            ids = [uid or f"row-{row}" for row, uid in enumerate(draft.text(draft.by_key["uid"]), start=1)]
            if repeated := [uid for uid, uses in Counter(ids).items() if uses > 1]:
                raise draft.notes.error(f"has the uid {listing(repeated, limit=3)} more than once.")
        own.append(ids or [f"row-{row}" for row in range(1, len(draft) + 1)])
    uses = Counter(uid for ids in own for uid in ids)
    return tuple(uid if uses[uid] == 1 else f"file-{at}/{uid}" for at, ids in enumerate(own, start=1) for uid in ids)
