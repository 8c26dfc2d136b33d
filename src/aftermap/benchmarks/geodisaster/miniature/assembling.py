"""Writing the miniature release."""

import importlib
import json
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from aftermap.api.context import announce
from aftermap.benchmarks.geodisaster import release as layout
from aftermap.benchmarks.geodisaster.exporting.export import export
from aftermap.benchmarks.geodisaster.installing import sen1floods
from aftermap.benchmarks.geodisaster.installing.checksums import write_sums
from aftermap.benchmarks.geodisaster.miniature.records import core_records, evaluation_input
from aftermap.benchmarks.geodisaster.miniature.samples import SampleTask
from aftermap.benchmarks.geodisaster.records import SOURCE_OF_FAMILY, identity_of, task_of
from aftermap.benchmarks.geodisaster.scoring.comparing import ABSOLUTE_TOLERANCE, POLICY, RELATIVE_TOLERANCE
from aftermap.core.errors import InputError
from aftermap.core.files import write_json, write_text

_GENERATED = "# Attributions\n\nAftermap generated this miniature. Its questions are model-written.\n"
_REAL = """
Some inputs are cut from your copies of these data sets, whose terms still apply: Sen1Floods11 (Cloud to Street),
xBD (non-commercial) and Hansen Global Forest Change.
"""


def write_miniature(root: Path, real: Path | None = None, seed: int = 0) -> Path:
    """`root` must be new, empty or an earlier miniature, whose files are replaced once the new ones are whole."""
    if root.is_dir() and any(root.iterdir()) and not (root / "data" / layout.MINIATURE_MARK).is_file():
        raise InputError(f"{root}: holds other data. Name a new folder with --data.")
    try:
        root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".miniature-", dir=root) as folder:
            _build(built := Path(folder), real, seed)
            for part in sorted(built.iterdir()):
                if part.is_dir() and (root / part.name).exists():
                    shutil.rmtree(root / part.name)
                part.replace(root / part.name)
    except OSError as error:
        raise InputError(f"{root}: the miniature cannot be written: {error}") from error
    return root


def _build(root: Path, real: Path | None, seed: int) -> None:
    samples: list[SampleTask] = []
    for family in SOURCE_OF_FAMILY:
        announce(f"Generating {family}")
        samples += importlib.import_module(f"{__package__}.{family}").write_samples(root, real, seed)
    release, records = layout.Release(root, root / "data"), core_records(samples)
    _write_core(release, records)
    export(release, release.data)
    write_json(release.data / layout.MINIATURE_MARK, {"format": 1, "seed": seed, "real_inputs": real is not None})
    write_text(root / "ATTRIBUTIONS.md", _GENERATED + _REAL * (real is not None))
    # As in the release, the sums leave the Sen1Floods11 chips to their installer.
    chips = sen1floods.chip_files(map(task_of, records))
    apart = {root / chip.path for chip in chips}
    write_sums(root, (path for path in root.rglob("*") if path.is_file() and path not in apart))
    sen1floods.install(root, chips, str(root), root)


def _write_core(release: layout.Release, records: list[layout.Record]) -> None:
    _write_lines(release.data / layout.BOTH_SPLITS, records)
    for split, name in layout.SOURCES.items():
        _write_lines(release.data / name, (record for record in records if record["split"] == split))
    _write_lines(release.data / layout.INPUTS, (evaluation_input(x) for x in records if x["split"] == "test"))
    schemas = {identity_of(record).logical_type: record["question"]["answer_schema"] for record in records}
    write_json(release.data / layout.SCHEMAS, {"schemas": schemas})
    numeric = {"absolute_tolerance": ABSOLUTE_TOLERANCE, "relative_tolerance": RELATIVE_TOLERANCE}
    write_json(release.data / layout.POLICY, {"schema_version": POLICY, "numeric": numeric})
    for question in (record["question"] for record in records):
        if not (file := release.root / question["question_path"]["path"]).exists():
            write_json(file, {"question": question["text"], "answer_schema": question["answer_schema"]})


def _write_lines(file: Path, records: Iterable[layout.Record]) -> None:
    write_text(file, "".join(json.dumps(record, ensure_ascii=False, allow_nan=False) + "\n" for record in records))
