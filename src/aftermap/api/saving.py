"""Writing a run to its folder: all of it, or none."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from aftermap.api.earlier_results import Earlier, earlier_results, hash_output
from aftermap.api.frames import keep_frames
from aftermap.api.storage.mirror import Mirror
from aftermap.api.storage.publishing import publish
from aftermap.core.errors import InputError
from aftermap.core.files import write_json
from aftermap.core.text import listing
from aftermap.layers.event import Event
from aftermap.layers.saved_runs import (
    ANSWER_FILE,
    EVIDENCE_FILE,
    LAYERS_FILE,
    PDF_FILE,
    REPORT_FILE,
    SET_ASIDE_FOLDER,
    SUMMARY_FILE,
)
from aftermap.plans.cache import Cache
from aftermap.plans.evidence import Evidence

__all__ = [
    "ANSWER_FILE",
    "EVIDENCE_FILE",
    "LAYERS_FILE",
    "PDF_FILE",
    "REPORT_FILE",
    "SUMMARY_FILE",
    "hash_output",
    "left_over",
    "output_folder",
    "saving",
    "staged",
]


def output_folder(out: str | os.PathLike[str], event: Event) -> Path:
    """Checked before the work starts."""
    mirror = Mirror()
    folder = mirror.path_of(out).expanduser().resolve()
    if address := mirror.address_of(folder):
        mirror.store(address).check_writable(address.below(EVIDENCE_FILE))
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{address or out}: is a file. Give a folder to write to.")
    for source in (source for layer in event.layers for source in layer.sources):
        path = Path(source.path).resolve()
        if path.parent == folder and (source.found or path.name in (LAYERS_FILE, SUMMARY_FILE, ANSWER_FILE)):
            raise _mixed(folder if address else Path(out), path.name)
    return folder


def _mixed(out: Path, name: str) -> InputError:
    named = Mirror().named
    return InputError(
        f"{named(str(out))}: holds the input {name}, so results would be mixed with the layers. "
        f"Write them to a folder of their own, such as -o {named(str(out / 'out'))}."
    )


@contextmanager
def saving(folder: Path, evidence: Evidence) -> Iterator[Path]:
    """Yield a staging folder to fill. Its files then move into `folder`, and the evidence, with their hashes, last."""
    staging = None
    try:
        folder.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=".unfinished-", dir=folder))
        yield staging
        names = staged(staging)
        earlier = earlier_results(folder, names)
        _spare_inputs(folder, evidence, [*earlier.replaced, *earlier.set_aside])
        saved = keep_frames(evidence, folder, Cache.default())
        saved.folder, saved.outputs = str(folder), {name: hash_output(staging / name) for name in names}
        saved.earlier_outputs = earlier.staying
        write_json(staging / EVIDENCE_FILE, (mirror := Mirror()).named(saved.model_dump(mode="json")))
        if mirror.address_of(folder):
            frames = {Path(x.path) for layer in saved.inputs for x in layer.files} - _input_files(evidence)
            files = {path.relative_to(folder).as_posix(): path for path in frames}
            publish(mirror, folder, files | {name: staging / name for name in (*names, EVIDENCE_FILE)}, earlier)
        else:
            _swap_in(folder, staging, [*names, EVIDENCE_FILE], earlier)
    except OSError as error:
        raise InputError(f"{error.filename2 or folder}: cannot be written: {error.strerror or error}") from error
    finally:
        if staging:
            shutil.rmtree(staging, ignore_errors=True)


def _input_files(evidence: Evidence) -> set[Path]:
    return {Path(file.path) for layer in evidence.inputs for file in layer.files}


def staged(staging: Path) -> list[str]:
    """The names of the files written so far, with their subfolders."""
    return sorted(path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file())


def left_over(folder: Path, written: Collection[str]) -> list[str]:
    """Warnings for results of an earlier run that this one does not replace, and for files that it sets aside."""
    earlier, warnings = earlier_results(folder, written), []
    main = [x for x in (SUMMARY_FILE, ANSWER_FILE, REPORT_FILE, LAYERS_FILE) if (folder / x).exists()]
    stale = [x for x in (*main, *earlier.staying) if x not in written]
    if names := dict.fromkeys("".join(name.partition("/")[:2]) for name in stale):
        warnings.append(f"In {folder.name}, {', '.join(names)}: from an earlier run, whose evidence this one replaces.")
    if earlier.set_aside:
        warnings.append(
            f"In {folder.name}, {listing(earlier.set_aside, limit=6)}: edited, or not written by Aftermap, "
            f"and so moved to {SET_ASIDE_FOLDER}/."
        )
    return warnings


def _spare_inputs(folder: Path, evidence: Evidence, leaving: list[str]) -> None:
    sources = [*evidence.other_sources, *(source for layer in evidence.inputs for source in layer.sources)]
    inputs = {Path(source["path"]).resolve() for source in sources}
    for name in leaving:
        if (folder / name).resolve() in inputs:
            raise _mixed(folder, name)


def _swap_in(folder: Path, staging: Path, names: list[str], earlier: Earlier) -> None:
    """Every move is undone if one fails, as when Excel holds the workbook open."""
    # Apart from the staging folder, which is deleted even if the undoing fails.
    retired = Path(tempfile.mkdtemp(prefix=".replaced-", dir=folder))
    aside = next(x for number in count(1) if not (x := folder / SET_ASIDE_FOLDER / str(number)).exists())
    moves = [(folder / name, retired / name) for name in earlier.replaced]
    moves += [(folder / name, aside / name) for name in earlier.set_aside]
    moves += [(staging / name, folder / name) for name in names]
    done: list[tuple[Path, Path]] = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
            done.append((source, target))
    except BaseException as error:
        for moved_from, moved_to in reversed(done):
            moved_to.replace(moved_from)
        shutil.rmtree(retired, ignore_errors=True)
        if isinstance(error, OSError):
            blocked = target if source.is_relative_to(staging) else source
            raise InputError(f"{blocked}: cannot be written: {error.strerror or error}") from error
        raise
    else:
        shutil.rmtree(retired, ignore_errors=True)
    finally:
        _remove_empty(folder, [path for move in moves for path in move])


def _remove_empty(folder: Path, files: list[Path]) -> None:
    for parent in sorted({x for file in files for x in file.parents if folder in x.parents}, reverse=True):
        with suppress(OSError):
            parent.rmdir()
