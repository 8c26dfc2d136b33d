"""A run's results as files for other programs: a workbook, CSV tables, rasters, pictures and routes."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from aftermap.core.files import atomic_path
from aftermap.plans.evidence import Evidence
from aftermap.reports.exports.gpx import write_gpx
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Summary

if TYPE_CHECKING:
    from aftermap.reports.atlas import Illustration

__all__ = ["write_gpx", "write_tables"]

_SUFFIXES = {"image/png": ".png", "image/jpeg": ".jpg", "image/svg+xml": ".svg"}


def write_tables(
    folder: Path, summary: Summary, evidence: Evidence, scene: Scene, illustrations: "Sequence[Illustration]"
) -> list[str]:
    """Write tables.xlsx, tables/ and maps/. Returns warnings."""
    from aftermap.reports.exports.delimited import write_csv
    from aftermap.reports.exports.listings import file_stem, listings
    from aftermap.reports.exports.workbook import write_workbook

    tables = listings(summary, evidence, scene)
    warnings = write_workbook(folder / "tables.xlsx", tables, summary, evidence.created)
    for table in tables:
        write_csv(folder / "tables" / f"{table.name}.csv", table, synthetic=summary.synthetic)
    for picture in illustrations:
        with atomic_path(folder / "maps" / (file_stem(picture.id) + _SUFFIXES[picture.media_type])) as unfinished:
            unfinished.write_bytes(picture.content)
    return warnings
