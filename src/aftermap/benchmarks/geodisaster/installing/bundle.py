"""The test bundle: a second data root with the evaluation inputs and the files that they declare, and no gold."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from aftermap.api.context import announce
from aftermap.benchmarks.geodisaster.handles import Entry
from aftermap.benchmarks.geodisaster.installing.declared import is_required
from aftermap.benchmarks.geodisaster.release import ASSETS, INPUTS, MINIATURE_MARK, Record, Release, read_lines
from aftermap.benchmarks.geodisaster.scope import entries_in, is_private
from aftermap.benchmarks.manifests import MANIFEST, plain_name, read_manifest, write_manifest
from aftermap.core.errors import InputError
from aftermap.core.files import write_text

# The keys that the tools may know.
_PUBLIC = frozenset(
    {"dataset_id", "id", "sample_id", "source", "source_id", "question_type", "question", "raw_question"}
    | {"initial_artifacts", "available_initial_handles", "metadata", "category", "answer_schema"}
)
GOLD_KEYS = frozenset({"gt_chain", "expected_final_answer", "resolved_final_answer"})


def check_target(root: Path, target: Path) -> None:
    if target.resolve().is_relative_to(root.resolve()):
        raise InputError(f"--bundle {target}: lies inside the release. Name a folder outside {root}.")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"--bundle {target}: is not an empty folder. Name a new one.")


def write_bundle(release: Release, target: Path) -> dict[str, Any]:
    """`target` appears only when it is whole."""
    check_target(release.root, target)
    records, files = list[Record](), dict[str, Path]()
    for (number, record), task in zip(read_lines(release.data / INPUTS), release.evaluation_inputs(), strict=True):
        where = f"{release.data / INPUTS}, line {number}"
        public = {key: value for key, value in record.items() if key in _PUBLIC}
        if gold := gold_keys_in(public):
            raise InputError(f"{where}: holds `{min(gold)}`, so no bundle is made.")
        records.append(public | ({"answer_schema": task.answer_schema} if task.answer_schema else {}))
        needed = [entry for entry in entries_in(task.cards) if is_required(entry)]
        for entry in entries_in(public):
            files.update(_files_of(entry, release, where, needed=entry in needed))
    try:
        (parent := target.resolve().parent).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".bundle-", dir=parent) as folder:
            _write(built := Path(folder, "root"), release, records, files)
            if target.exists():
                target.resolve().rmdir()
            built.rename(target.resolve())
    except OSError as error:
        raise InputError(f"--bundle {target}: cannot be written: {error}") from error
    return {"folder": str(target), "tasks": len(records), "files": len(files)}


def is_bundle(folder: Path) -> bool:
    try:
        return json.loads((folder / MANIFEST).read_bytes()).get("kind") == "geodisaster_test_bundle"
    except (OSError, ValueError, AttributeError):
        return False


def verify_bundle(folder: Path) -> tuple[int, dict[str, str]]:
    """How many files are sound, and the faults. Whatever the manifest does not list is one."""
    entries = read_manifest(folder / MANIFEST)
    faults = {name: fault for name, entry in entries.items() if (fault := entry.fault_of(folder / name))}
    for path in folder.rglob("*"):
        name = path.relative_to(folder).as_posix()
        if path.is_symlink():
            faults[name] = "is a link"
        elif path.is_file() and name not in entries and name != MANIFEST:
            faults[name] = "is not in the manifest"
    return len(entries.keys() - faults.keys()), faults


def gold_keys_in(value: Any) -> set[str]:
    if isinstance(value, dict):
        return set(GOLD_KEYS & value.keys()).union(*map(gold_keys_in, value.values()))
    return set().union(*map(gold_keys_in, value)) if isinstance(value, list) else set()


def _files_of(entry: Entry, release: Release, where: str, *, needed: bool) -> Iterator[tuple[str, Path]]:
    name = plain_name(entry.path.removeprefix("./").rstrip("/"), where)
    if is_private(name, entry.label) or not name.startswith(f"{ASSETS}/"):
        raise InputError(f"{where}: declares the private path {name}, so no bundle is made.")
    if (source := _public_target(name, release, where)).exists():
        yield from _walk(name, source, release, where, ())
    elif needed:
        raise InputError(f"{where}: declares {name}, which is missing. Run prepare without --verify-only first.")


def _walk(name: str, source: Path, release: Release, where: str, above: tuple[Path, ...]) -> Iterator[tuple[str, Path]]:
    if source.is_file():
        yield name, source
    elif source.is_dir() and source not in above:
        for child in sorted(source.iterdir()):
            below = f"{name}/{child.name}"
            if not is_private(below) and "trajector" not in child.name.lower():
                yield from _walk(below, _public_target(below, release, where), release, where, (*above, source))


def _public_target(name: str, release: Release, where: str) -> Path:
    assets = (release.root / ASSETS).resolve()
    try:
        target = (release.root / name).resolve()
    except (OSError, RuntimeError) as error:
        raise InputError(f"{where}: {name} cannot be followed: {error}") from error
    inside = target.is_relative_to(assets) and not target.is_relative_to(release.data.resolve())
    if not inside or is_private(target.relative_to(assets).as_posix()):
        raise InputError(
            f"{where}: a link leads {name} to {target}, which is not a public input, so no bundle is made."
        )
    return target


def _write(root: Path, release: Release, records: list[Record], files: Mapping[str, Path]) -> None:
    write_text(root / "data" / INPUTS, "".join(json.dumps(record) + "\n" for record in records))
    mark = {f"data/{MINIATURE_MARK}": release.data / MINIATURE_MARK} if release.is_miniature else {}
    for name, source in {**files, **mark}.items():
        announce(f"Bundling {name}")
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, root / name)
    held = [path for path in root.rglob("*") if path.is_file()]
    write_manifest(root, held, format=1, kind="geodisaster_test_bundle", tasks=len(records))
