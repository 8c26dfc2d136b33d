"""`prepare`: fetch what a data folder lacks, add the restricted images, and verify the whole."""

import json
import tempfile
from collections import Counter
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aftermap.api.context import announce
from aftermap.benchmarks import origins
from aftermap.benchmarks.dora.release.restricted import RESTRICTED, is_restricted, restore
from aftermap.benchmarks.manifests import MANIFEST, MISSING, Entry, read_manifest
from aftermap.core.errors import InputError
from aftermap.core.files import atomic_path
from aftermap.core.text import counted, listing

MINIATURE_WARNING = (
    "This is the miniature release: generated scenes, and stand-ins for the checkpoints. It says nothing about DORA."
)
_ROOT_FILES = ("README.md", "LICENSE.md")


@dataclass(frozen=True)
class Choices:
    # `hf`, `kaggle:OWNER/NAME`, or the path of a folder or a zip archive.
    source: str = "hf"
    repository: str = "Kingdrone-Junjue/DORA"
    revision: str = "v1.1"
    checkpoints: bool = True
    gvlm: Path | None = None
    rescuenet: Path | None = None
    cache: Path | None = None
    hashing: bool = True
    verify_only: bool = False
    miniature: bool = False

    def takes(self, name: str) -> bool:
        part = name.partition("/")[0]
        return name in _ROOT_FILES or part in ("tasks", "images") or (part == "checkpoints" and self.checkpoints)


def is_miniature(root: Path) -> bool:
    try:
        return json.loads((root / MANIFEST).read_bytes()).get("miniature") is True
    except (OSError, ValueError, AttributeError):
        return False


def prepare(root: Path, choices: Choices) -> dict[str, Any]:
    given = {"restricted:gvlm": choices.gvlm, "restricted:rescuenet": choices.rescuenet}
    sources = {licence: path for licence, path in given.items() if path}
    _check(root, choices, sources)
    label, fetched, warnings = None, 0, []
    # Hashing 18 GB takes a minute, so what was found sound before fetching is not read again.
    sound: set[str] = set()
    if choices.miniature:
        from aftermap.benchmarks.dora.miniature import write_miniature

        write_miniature(root)
    elif not choices.verify_only:
        with _origin(root, choices) as origin:
            label, fetched = origin.label, _fetch(origins.at_manifest(origin), root, choices, sound)
    if not (root / MANIFEST).is_file():
        raise InputError(f"{root}: holds no {MANIFEST}. Get the release by leaving out --verify-only.")
    entries = {name: entry for name, entry in read_manifest(root / MANIFEST).items() if choices.takes(name)}
    for licence, source in sources.items():
        names = [name for name, entry in entries.items() if entry.licence == licence and entry.fault_of(root / name)]
        if lacking := restore(RESTRICTED[licence], names, source, root):
            warnings.append(f"{RESTRICTED[licence].flag} {source}: holds no {listing(lacking, joiner='or')}.")
    faults, absent = _verify(root, entries, sound, hashing=choices.hashing)
    for licence, count in Counter(entries[name].licence for name in absent).items():
        kind = RESTRICTED.get(licence)
        remedy = f"Get {kind.source}, and give it with {kind.flag}." if kind else "See the release's README."
        warnings.append(f"Absent: {counted(count, 'file')} marked {licence}. Tasks on them cannot be run. {remedy}")
    if label and choices.source.startswith("kaggle:"):
        warnings.append(f"The mirror's archive is kept as {label}. Delete it to free the space, or to get a newer one.")
    return {
        "status": "failed" if faults else "ready",
        "data": str(root),
        "source": label,
        "miniature": is_miniature(root),
        "fetched": fetched,
        "verified": len(entries) - len(faults) - len(absent),
        "hashed": choices.hashing,
        "faults": faults,
        "absent_restricted": absent,
        "warnings": warnings + [MINIATURE_WARNING] * is_miniature(root),
    }


def _check(root: Path, choices: Choices, sources: Mapping[str, Path]) -> None:
    """Before hours of downloading."""
    if root.exists() and not root.is_dir():
        raise InputError(f"{root}: is a file, and the release needs a folder.")
    if choices.miniature and (choices.verify_only or choices.source != "hf" or sources):
        raise InputError("--miniature is generated, so it takes no --source, --verify-only, --gvlm or --rescuenet.")
    if choices.verify_only and sources:
        raise InputError("--verify-only writes nothing, so it takes no --gvlm or --rescuenet.")
    for licence, path in sources.items():
        if not path.exists():
            raise InputError(f"{RESTRICTED[licence].flag} {path}: there is no such folder.")


def _origin(root: Path, choices: Choices) -> AbstractContextManager[origins.Origin]:
    cache = choices.cache or root / ".cache"
    if choices.source == "hf":
        return origins.hugging_face(choices.repository, choices.revision, cache)
    if choices.source.startswith("kaggle:"):
        return origins.kaggle(choices.source.removeprefix("kaggle:"), cache)
    if not choices.source or not Path(choices.source).expanduser().exists():
        raise InputError(f"--source {choices.source}: is not `hf`, `kaggle:OWNER/NAME`, a folder or a zip archive.")
    return origins.local(Path(choices.source).expanduser())


def _fetch(origin: origins.Origin, root: Path, choices: Choices, sound: set[str]) -> int:
    with tempfile.TemporaryDirectory() as folder:
        origin.fetch(MANIFEST, manifest := Path(folder, MANIFEST))
        try:
            entries = read_manifest(manifest)
        except InputError as error:
            raise InputError(str(error).replace(folder, origin.label)) from error
        _refuse_to_mix(root, is_miniature(Path(folder)))
        with atomic_path(root / MANIFEST) as partial:
            partial.write_bytes(manifest.read_bytes())
    # The tasks come first: they are all that scoring needs.
    names = sorted(filter(choices.takes, origin.names), key=lambda x: (x.startswith("check"), x.startswith("im"), x))
    fetched = 0
    for position, name in enumerate(names, 1):
        announce(f"File {position} of {len(names)}: {name}")
        # Two revisions of a task file can be equally long.
        hashing = choices.hashing or name.startswith("tasks/")
        if name in entries and not entries[name].fault_of(root / name, hashing=hashing):
            sound.add(name)
        else:
            origin.fetch(name, root / name)
            fetched += 1
    return fetched


def _refuse_to_mix(root: Path, miniature: bool) -> None:
    """Stand-in models must never lie beside real tasks, and nothing else's manifest is ours to replace."""
    if not (root / MANIFEST).exists():
        return
    if is_miniature(root) != miniature:
        held = "the miniature release" if is_miniature(root) else "other data"
        raise InputError(f"{root}: holds {held}. Name another folder with --data.")
    try:
        read_manifest(root / MANIFEST)
    except InputError as error:
        raise InputError(f"{error} Delete it, or name another folder with --data.") from error


def _verify(
    root: Path, entries: Mapping[str, Entry], sound: set[str], *, hashing: bool
) -> tuple[dict[str, str], list[str]]:
    """The faulty files with their faults, and the restricted files that are absent."""
    faults, absent = {}, []
    for position, (name, entry) in enumerate(entries.items(), 1):
        announce(f"Verifying {position} of {len(entries)}: {name}")
        fault = None if name in sound else entry.fault_of(root / name, hashing=hashing)
        if fault == MISSING and is_restricted(entry.licence):
            absent.append(name)
        elif fault:
            faults[name] = f"{fault}. {RESTRICTED[entry.licence].doubt}" if entry.licence in RESTRICTED else fault
    return faults, absent
