"""Reading an earlier assessment's folder, and comparing a new one with it."""

import os
from dataclasses import dataclass
from pathlib import Path

import shapely

from aftermap.api.saving import EVIDENCE_FILE, LAYERS_FILE, SUMMARY_FILE, hash_output
from aftermap.api.storage.mirror import Mirror
from aftermap.core.addresses import as_written
from aftermap.core.errors import InputError
from aftermap.plans.evidence import Evidence
from aftermap.plans.executor import Run
from aftermap.plans.stored import parse_document, read_document
from aftermap.reports.comparing import Saved, compare
from aftermap.reports.summary import Comparison, EarlierRun, Summary
from aftermap.spatial.footprint import Footprint


@dataclass(frozen=True)
class Earlier:
    saved: Saved
    run: EarlierRun


def read_earlier(since: str | os.PathLike[str]) -> Earlier:
    """Read before the work starts, so a run may be compared with the one that it replaces."""
    given = Path((mirror := Mirror()).local(since)).expanduser().resolve()
    path = (
        given
        if given.is_file() and given.name != EVIDENCE_FILE
        else (given.parent if given.is_file() else given) / SUMMARY_FILE
    )
    if not path.is_file():
        raise InputError(f"--since {as_written(since)}: holds no {SUMMARY_FILE}. Give a folder that assess wrote.")
    summary, digest = parse_document(Summary, read_document(path), str(path)), hash_output(path)
    evidence = None
    mirror.refresh(path.parent, [EVIDENCE_FILE, LAYERS_FILE])
    if (beside := path.with_name(EVIDENCE_FILE)).is_file():
        evidence = parse_document(Evidence, read_document(beside), str(beside))
        # The summary was edited, or a later question in the same folder replaced its evidence.
        evidence = evidence if evidence.outputs.get(SUMMARY_FILE) == digest else None
    run = EarlierRun(
        folder=mirror.named(str(path.parent)),
        summary_hash=digest,
        event=summary.event,
        as_of=summary.as_of(),
        created=evidence.created if evidence else None,
    )
    return Earlier(Saved(summary, evidence), run)


def compared(earlier: Earlier, summary: Summary, run: Run) -> Comparison:
    return compare(earlier.saved, Saved(summary, run.evidence), earlier.run, elsewhere=_elsewhere(earlier, run))


def _elsewhere(earlier: Earlier, run: Run) -> bool:
    """Whether the runs share neither area nor zones, and the earlier one's layers lie clear of this one's ground."""
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    inputs = earlier.saved.evidence.inputs if earlier.saved.evidence else []
    before, now = (
        {file.sha256 for layer in x if layer.role in ("area", "zones") for file in layer.files}
        for x in (inputs, run.evidence.inputs)
    )
    footprint, path = run.values.get("hazard"), Path(earlier.run.folder) / LAYERS_FILE
    if before & now or not isinstance(footprint, Footprint) or footprint.frame.pixels or not len(footprint.edges()):
        return False
    try:
        infos = [pyogrio.read_info(path, layer=name, force_total_bounds=True) for name, _ in pyogrio.list_layers(path)]
    except (DataSourceError, DataLayerError):
        return False
    boxes = [shapely.box(*info["total_bounds"]) for info in infos if info["features"] and info["total_bounds"]]
    return bool(boxes) and not shapely.intersects(shapely.box(*shapely.total_bounds(footprint.edges())), boxes).any()
