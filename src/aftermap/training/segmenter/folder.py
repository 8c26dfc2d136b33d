"""Which files of a folder are masks, and which images belong to each.

Paths are compared as words. Those that vary among the masks name the scene; an image's other words say what it is.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from aftermap.core.errors import InputError
from aftermap.core.text import counted, fold, listing

_Words: TypeAlias = tuple[str, ...]
_SUFFIXES = {".tif", ".tiff", ".png", ".jpg", ".jpeg", ".jp2", ".bmp", ".webp", ".vrt", ".img"}
_MASK = re.compile(r"masks?|labels?|lbl|gt|(ground)?truth|targets?|ann(otations?)?|seg(mentations?)?")
# The word in image12 or mask12.
_NUMBERED = re.compile(r"(?<![^\W_])(images?|img|masks?|labels?|gt|tile|before|after|pre|post)(?=\d)")
_BEFORE = {"before", "pre", "t1", "time1", "a"}
_AFTER = {"after", "post", "t2", "time2", "b"}
_VALIDATION = {"val", "valid", "validation"}
_TEST = {"test", "testing", "holdout", "hold"}
_STATE_THEM = "State the files with --images, --masks and, for pairs, --before: each a subfolder or a pattern with *."


@dataclass(frozen=True)
class Scene:
    name: str
    image: Path
    mask: Path
    before: Path | None = None
    # It lies in a folder named for validation.
    held_out: bool = False

    @property
    def files(self) -> list[Path]:
        return [file for file in (self.before, self.image, self.mask) if file]


@dataclass(frozen=True)
class Found:
    scenes: list[Scene]
    assumptions: list[str]
    warnings: list[str]


def find_scenes(folder: Path, images: str | None = None, before: str | None = None, masks: str | None = None) -> Found:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder. Give the folder that holds the images and their masks.")
    everything = _rasters(folder, folder.rglob("*"))
    files = [file for file in everything if not _lies_in(file, _TEST)]
    assumptions = ["Files in test folders are left out."] if len(files) < len(everything) else []
    stated = {
        flag: _stated(folder, flag, pattern, files)
        for flag, pattern in (("--images", images), ("--before", before), ("--masks", masks))
        if pattern
    }
    taken = {file for chosen in stated.values() for file in chosen}
    mask_files = stated.get("--masks") or [
        file for file in files if file not in taken and any(map(_MASK.fullmatch, _words(file)))
    ]
    if len(mask_files) < 2:
        raise InputError(
            f"{folder}: {counted(len(mask_files), 'mask')} found among {counted(len(files), 'image file')}. "
            f"Training needs two scenes or more, so that one can be held out. {_STATE_THEM}"
        )
    mask_of = _by_scene(folder, mask_files)
    taken.update(mask_files)
    earlier: dict[_Words, Path] = {}
    if images:
        later = _one_kind(folder, "--images", _kinds(folder, stated["--images"], mask_of))
    else:
        later, earlier = _recognised(folder, [file for file in files if file not in taken], mask_of, assumptions)
    if before:
        earlier = _one_kind(folder, "--before", _kinds(folder, stated["--before"], mask_of))
    whole = [key for key in mask_of if key in later and (key in earlier or not earlier)]
    scenes = [
        Scene(
            mask_of[key].as_posix(),
            folder / later[key],
            folder / mask_of[key],
            folder / earlier[key] if earlier else None,
            _lies_in(mask_of[key], _VALIDATION),
        )
        for key in whole
    ]
    if not scenes:
        raise InputError(f"{folder}: no mask has both a before and an after image. {_STATE_THEM}")
    pair = f"{earlier[whole[0]]} (before), " if earlier else ""
    assumptions.append(f"A scene's files are like {pair}{later[whole[0]]} and {mask_of[whole[0]]} (mask).")
    alone = [mask_of[key] for key in sorted(mask_of.keys() - set(whole))]
    warnings = [f"Left out {counted(len(alone), 'mask')} lacking an image: {listing(alone, limit=4)}."] if alone else []
    return Found(scenes, assumptions, warnings)


def _rasters(folder: Path, paths: Iterable[Path]) -> list[Path]:
    inside = (path.relative_to(folder) for path in paths if path.suffix.lower() in _SUFFIXES and path.is_file())
    return sorted(file for file in inside if not any(part.startswith((".", "__MACOSX")) for part in file.parts))


def _lies_in(file: Path, names: set[str]) -> bool:
    return any(word in names for part in file.parts[:-1] for word in re.split(r"[\W_]+", fold(part)))


def _words(file: Path) -> _Words:
    # Not split at digits: the 1 of s1 must not pass for scene 1.
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", file.with_suffix("").as_posix())
    return tuple(re.findall(r"[^\W_]+", _NUMBERED.sub(r"\1 ", fold(spaced))))


def _stated(folder: Path, flag: str, pattern: str, files: list[Path]) -> list[Path]:
    within = (folder / pattern if (folder / pattern).is_dir() else Path(pattern)).resolve()
    chosen = [file for file in files if file.match(pattern) or (folder.resolve() / file).is_relative_to(within)]
    if not chosen:
        raise InputError(f"{flag} {pattern}: matches no image in {folder}, which holds {listing(files, limit=4)}.")
    return chosen


def _by_scene(folder: Path, masks: list[Path]) -> dict[_Words, Path]:
    shared = {word for word in set.intersection(*(set(_words(mask)) for mask in masks)) if not word.isdigit()}
    found: dict[_Words, Path] = {}
    for mask in masks:
        key = tuple(word for word in _words(mask) if word not in shared and not _MASK.fullmatch(word))
        if found.setdefault(key, mask) != mask:
            raise InputError(f"{folder}: {found[key]} and {mask} are masks of one scene. Choose with --masks.")
    return found


def _kinds(folder: Path, files: list[Path], masks: dict[_Words, Path]) -> dict[_Words, dict[_Words, Path]]:
    """Images by the words that do not name a scene, then by scene."""
    naming = {word for key in masks for word in key}
    kinds: dict[_Words, dict[_Words, Path]] = defaultdict(dict)
    for file in files:
        key = tuple(word for word in _words(file) if word in naming)
        kind = tuple(word for word in _words(file) if word not in naming)
        if key in masks and kinds[kind].setdefault(key, file) != file:
            raise InputError(f"{folder}: {kinds[kind][key]} and {file} are images of one scene. Choose with --images.")
    if not kinds:
        raise InputError(f"{folder}: no image is named like a mask, such as {min(masks.values())}. {_STATE_THEM}")
    return kinds


def _one_kind(folder: Path, flag: str, kinds: dict[_Words, dict[_Words, Path]]) -> dict[_Words, Path]:
    found: dict[_Words, Path] = {}
    for key, file in (pair for kind in kinds.values() for pair in kind.items()):
        if found.setdefault(key, file) != file:
            raise InputError(f"{folder}: {flag} matches both {found[key]} and {file}. It must match one for a scene.")
    return found


def _recognised(
    folder: Path, files: list[Path], masks: dict[_Words, Path], assumptions: list[str]
) -> tuple[dict[_Words, Path], dict[_Words, Path]]:
    """The after and before images of the sensor that covers most scenes."""
    kinds = _kinds(folder, files, masks)

    def untimed(kind: _Words) -> _Words:
        return tuple(word for word in kind if word not in _BEFORE | _AFTER)

    earlier = {untimed(kind): images for kind, images in kinds.items() if _BEFORE & set(kind)}
    later = [kind for kind in kinds if not _BEFORE & set(kind)] or list(kinds)
    best, *others = sorted(later, key=lambda kind: -len(kinds[kind]))
    examples = [min(kinds[kind].values()) for kind in (best, *others)]
    if others and len(kinds[others[0]]) == len(kinds[best]):
        raise InputError(f"{folder}: a mask has several images, such as {listing(examples, limit=4)}. {_STATE_THEM}")
    if others:
        assumptions.append(f"Images like {listing(examples[1:], limit=4)} cover fewer scenes; --images chooses them.")
    paired = earlier.get(untimed(best), {})
    return kinds[best], {} if paired is kinds[best] else paired
