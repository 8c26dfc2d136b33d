"""Fetch what a data folder lacks, add the Sen1Floods11 chips, verify and audit the whole, and cut the bundle."""

import tempfile
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from aftermap.api.context import announce
from aftermap.benchmarks import origins
from aftermap.benchmarks.geodisaster.installing import bundle, sen1floods
from aftermap.benchmarks.geodisaster.installing.audit import audit
from aftermap.benchmarks.geodisaster.installing.checksums import SUMS, faults_in, read_sums
from aftermap.benchmarks.geodisaster.installing.declared import all_tasks
from aftermap.benchmarks.geodisaster.release import MINIATURE_MARK, MINIATURE_WARNING, Release, find_release
from aftermap.core.errors import InputError
from aftermap.core.files import atomic_path

_NOT_COPIED = (".git/", ".cache/")


@dataclass(frozen=True)
class Choices:
    # `hf`, or the path of a folder or a zip archive. None is `hf`, unless the release is already whole.
    source: str | None = None
    repository: str = "vimageiitb/GeoDisaster"
    revision: str = "main"
    # An address, a path, or `none`. None is the publisher's bucket.
    sen1floods11: str | None = None
    verify_only: bool = False
    bundle: Path | None = None
    miniature: bool = False
    real: Path | None = None


def prepare(root: Path, choices: Choices) -> dict[str, Any]:
    _check(root, choices)
    document: dict[str, Any] = {"status": "failed", "data": str(root), "source": None, "fetched": 0}
    document |= {"verified": 0, "faults": {}, "sen1floods11": None, "audit": None, "bundle": None, "warnings": []}
    if bundle.is_bundle(root):
        document["verified"], document["faults"] = bundle.verify_bundle(root)
        return document | {"status": "failed" if document["faults"] else "ready"}
    if choices.miniature:
        from aftermap.benchmarks.geodisaster.miniature.assembling import write_miniature

        write_miniature(root, choices.real)
    document |= _obtain(root, choices)
    if not document["faults"]:
        _complete(find_release(root), root / ".cache", choices, document)
    if choices.bundle and not document["bundle"]:
        document["warnings"].append("No bundle is made from a release with faults.")
    return document


def _check(root: Path, choices: Choices) -> None:
    """Before any downloading."""
    if root.exists() and not root.is_dir():
        raise InputError(f"{root}: is a file, and the release needs a folder.")
    if choices.miniature and (choices.verify_only or choices.source or choices.sen1floods11):
        raise InputError("--miniature is generated, so it takes no --source, --sen1floods11 or --verify-only.")
    if choices.real and not (choices.miniature and choices.real.is_dir()):
        raise InputError(f"--real {choices.real}: must be a folder, and goes with --miniature.")
    if choices.verify_only and (choices.source or choices.sen1floods11 not in (None, "none")):
        raise InputError("--verify-only fetches nothing, so it takes no --source, and only `none` for --sen1floods11.")
    if choices.source not in (None, "hf") and not (choices.source and Path(choices.source).expanduser().exists()):
        raise InputError(f"--source {choices.source}: is not `hf`, a folder or a zip archive.")
    chips = choices.sen1floods11 or "none"
    if chips != "none" and not chips.startswith(("http://", "https://")) and not Path(chips).expanduser().exists():
        raise InputError(f"--sen1floods11 {chips}: is not `none`, an address, a folder or a zip archive.")
    if bundle.is_bundle(root) and (choices.source or choices.miniature or choices.bundle or choices.sen1floods11):
        raise InputError(f"{root}: is a test bundle, which can only be verified. Name another folder with --data.")
    if choices.bundle:
        bundle.check_target(root, choices.bundle)


def _obtain(root: Path, choices: Choices) -> dict[str, Any]:
    """Leaves the release's own files on the disk, and says how they are."""
    held = next((folder for folder in (root, root / "data") if (folder / SUMS).is_file()), None)
    offline = choices.verify_only or (not choices.source and _holds_miniature(root))
    if held and not choices.source:
        found = _verified(held)
        if offline or not found["faults"]:
            return found
    elif offline:
        raise InputError(f"{root}: holds no {SUMS}, so it is not a release. Get one by leaving out --verify-only.")
    with _origin(root, choices) as origin:
        inner = origins.at_manifest(origin, SUMS)
        fetched = _fetch(inner, held or root)
        return {"source": origin.label, "fetched": fetched, **_verified(held or root)}


def _verified(folder: Path) -> dict[str, Any]:
    with origins.local(folder) as origin:
        sums = read_sums(folder / SUMS, set(origin.names))
    faults = faults_in(folder, sums)
    return {"verified": len(sums) - len(faults), "faults": faults}


def _origin(root: Path, choices: Choices) -> AbstractContextManager[origins.Origin]:
    if choices.source and choices.source != "hf":
        return origins.local(Path(choices.source).expanduser())
    return origins.hugging_face(choices.repository, choices.revision, root / ".cache")


def _fetch(origin: origins.Origin, root: Path) -> int:
    names = {name for name in origin.names if name != SUMS and not name.startswith(_NOT_COPIED)}
    miniature = any(name.endswith(f"data/{MINIATURE_MARK}") for name in names)
    if (root / SUMS).exists() and _holds_miniature(root) != miniature:
        raise InputError(f"{root}: the miniature and the real release cannot share it. Name another with --data.")
    with tempfile.TemporaryDirectory() as folder:
        origin.fetch(SUMS, listing := Path(folder, SUMS))
        sums = read_sums(listing, names, f"{SUMS} of {origin.label}")
        with atomic_path(root / SUMS) as partial:
            partial.write_bytes(listing.read_bytes())
    wanted = _lacking(root, names, sums)
    for position, name in enumerate(wanted, 1):
        announce(f"File {position} of {len(wanted)}: {name}")
        origin.fetch(name, root / name)
    return len(wanted)


def _lacking(root: Path, names: set[str], sums: Mapping[str, str]) -> list[str]:
    faulty = faults_in(root, sums)
    return sorted(name for name in names if name in faulty or not (root / name).is_file())


def _holds_miniature(root: Path) -> bool:
    return any((root / data / MINIATURE_MARK).is_file() for data in ("data", "data/data"))


def _complete(release: Release, cache: Path, choices: Choices, document: dict[str, Any]) -> None:
    files = sen1floods.chip_files(all_tasks(release))
    skipped = choices.sen1floods11 == "none"
    # The miniature's chips are not the bucket's.
    if choices.verify_only or skipped or (release.is_miniature and not choices.sen1floods11):
        chips = sen1floods.verify(release.root, files)
    else:
        chips = sen1floods.install(release.root, files, choices.sen1floods11 or sen1floods.BUCKET, cache)
    document["sen1floods11"] = asdict(chips)
    if skipped and chips.faults:
        document["warnings"].append("The sen1_flood tasks cannot be run without their Sen1Floods11 files.")
    report = audit(release, apart={file.path for file in files})
    document["audit"] = {"tasks": report.tasks, "types": report.types, "faults": report.faults}
    document["warnings"] += report.notes + [MINIATURE_WARNING] * release.is_miniature
    if not report.faults and (skipped or not chips.faults):
        document["status"] = "ready"
        if choices.bundle:
            document["bundle"] = bundle.write_bundle(release, choices.bundle)
