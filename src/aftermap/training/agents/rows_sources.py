"""The rows of a file or folder that is not a suite, by what it holds."""

from pathlib import Path

from aftermap.api.saving import EVIDENCE_FILE
from aftermap.benchmarks.geodisaster.release import read_lines
from aftermap.benchmarks.suite.records import journals
from aftermap.benchmarks.suite.tasks import GENERATED
from aftermap.core.errors import InputError
from aftermap.training.agents.rows import Row, read_rows
from aftermap.training.agents.rows_recorded import rows_from_evidence, rows_from_run
from aftermap.training.agents.rows_release import release_files, rows_from_lines, rows_from_release


def rows_from(source: Path, seed: int = 0, *, single: bool = True) -> list[Row]:
    if source.is_file():
        if source.suffix == ".json":
            return rows_from_evidence(source, single=single)
        _, first = next(read_lines(source), (0, {}))
        return rows_from_lines(source) if "dataset_id" in first or "case_id" in first else read_rows(source)
    if journals(source):
        suite = next((folder for folder in source.resolve().parents if (folder / GENERATED).is_file()), None)
        if suite is None:
            raise InputError(f"{source}: a run must lie within its suite's folder, such as under runs/.")
        return rows_from_run(source, suite, seed=seed, single=single)
    for data in (source, source / "data", source / "data/data"):
        if release_files(data):
            return rows_from_release(data)
    if saved := [*source.glob(EVIDENCE_FILE), *sorted(source.glob(f"*/{EVIDENCE_FILE}"))]:
        return [row for path in saved for row in rows_from_evidence(path, single=single)]
    raise InputError(f"{source}: holds no suite, run of a suite, {EVIDENCE_FILE} or GeoDisaster training rows.")
