"""One round of `map damage`: grade with the labels so far, and propose the next buildings to label."""

import json
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from aftermap.api.context import Settings, announce
from aftermap.api.labelling import Buildings, open_buildings
from aftermap.core.errors import InputError, NotApplicableError
from aftermap.core.files import atomic_path, write_text
from aftermap.core.text import counted, listing, suggest
from aftermap.layers.reading.grades import FROM_LABEL, FROM_MODEL, NOT_GRADED, NOT_SEEN
from aftermap.layers.reading.names import key
from aftermap.layers.vocabulary import XBD_GRADES
from aftermap.perception.grading import summary
from aftermap.perception.grading.backbone import MODEL
from aftermap.perception.grading.features import change_scores
from aftermap.perception.grading.labels import labels_text, read_labels
from aftermap.perception.grading.model import Grading

_FORMAT = 1
_DEFAULTS = {"propose": "20", "features": "auto"}
_FEATURES, _MOST_PROPOSED = ("auto", "dinov2", "plain"), 200


def map_damage(
    images: Sequence[Path],
    footprints: Sequence[Path],
    out: Path,
    *,
    before: Sequence[Path] = (),
    labels: Path | None = None,
    settings: Settings = None,
) -> dict[str, Any]:
    wanted, features = grading_settings(settings)
    if out.suffix.lower() not in (".geojson", ".json"):
        raise InputError(f"{out}: the result is GeoJSON, so its name must end in .geojson.")
    if any(path.resolve() == out.resolve() for path in (*images, *footprints, *before)):
        raise InputError(f"{out}: is an input. Write the grades to another file.")
    given = read_labels(labels) if labels else {}
    buildings = open_buildings(images, footprints, before, features=features)
    warnings = [*buildings.warnings, *(_unused(given, buildings, labels) if labels else ())]
    grading = None
    if labels:
        announce("Fitting")
        try:
            grading = buildings.grade(given)
        except NotApplicableError as reason:
            warnings.append(f"{labels.name}: {reason} Only the labelled buildings have a grade; label more.")
    rows = graded_rows(buildings, given, grading, ranked=bool(before))
    ranked = int(rows["change_rank"].notna().sum()) if before else 0
    method = "grades" if grading else "change ranking" if ranked else "none"
    document: dict[str, Any] = {
        "method": method,
        "features": "plain" if buildings.described.learned is None else MODEL,
        "buildings": len(rows),
        "labelled": int((rows["grade_source"] == FROM_LABEL).sum()),
        "estimated": int((rows["grade_source"] == FROM_MODEL).sum()),
        "not_observed": len(rows) - len(buildings.seen_uids),
        "ranked": ranked,
        "totals": grading and summary.totals(grading),
        "cross_validation": grading and summary.cross_validation(grading, buildings.codes(given)),
    }
    write_graded(out, buildings, rows, about=document)
    warnings += summary.cautions(grading, buildings.codes(given)) if grading else []
    return {
        "output": str(out),
        **document,
        "to_label": _ask_for_labels(buildings, buildings.propose(wanted, given, grading), given, out),
        "assumptions": [note for draft in buildings.drafts for note in draft.notes.assumptions],
        "warnings": warnings + _limits(document, buildings, before=bool(before)),
    }


def graded_rows(
    buildings: Buildings, labels: Mapping[str, str], grading: Grading | None, *, ranked: bool = False
) -> pd.DataFrame:
    """The columns that are added to the footprints."""
    seen, codes = np.flatnonzero(buildings.described.seen), buildings.codes(labels)
    grades = codes if grading is None else grading.grades
    rows = pd.DataFrame(
        {
            "grade": np.array([*XBD_GRADES, None])[grades],
            "confidence": np.where(codes < 0, np.nan, 1) if grading is None else grading.confidence,
            "grade_source": np.select([codes >= 0, grades >= 0], [FROM_LABEL, FROM_MODEL], NOT_GRADED),
        },
        index=seen,
    )
    if ranked:
        rows["change"] = change_scores(buildings.described)
        rows["change_rank"] = rows["change"].rank(method="first", ascending=False).astype("Int64")
    return rows.reindex(range(len(buildings.uids))).fillna({"grade_source": NOT_SEEN}).assign(uid=buildings.uids)


def write_graded(out: Path, buildings: Buildings, rows: pd.DataFrame, *, about: Mapping[str, Any]) -> None:
    """A property of the footprints that has the name of an added one is kept behind `source_`."""
    added, taken, features = iter(_records(rows)), set(map(key, rows)), []
    for draft in buildings.drafts:
        owns = _records(draft.rows) if len(draft.rows.columns) else [{} for _ in range(len(draft))]
        for own, shape in zip(owns, shapely.to_geojson(shapely.orient_polygons(draft.geometries)), strict=True):
            new, properties = next(added), {}
            if " ".join(str(own.get("uid")).split()) == new["uid"]:
                new["uid"] = own.pop("uid")
            for name, value in own.items():
                while key(name) in taken or name in properties:
                    name = f"source_{name}"
                properties[name] = value
            geometry = shape and json.loads(shape)
            features.append({"type": "Feature", "properties": properties | new, "geometry": geometry})
    collection = {"type": "FeatureCollection", "aftermap": {"format": _FORMAT, **about}, "features": features}
    write_text(out, json.dumps(collection, ensure_ascii=False, allow_nan=False) + "\n")


def _records(rows: pd.DataFrame) -> list[dict[str, Any]]:
    return json.loads(rows.to_json(orient="records", double_precision=15, date_format="iso", default_handler=str))


def grading_settings(settings: Settings) -> tuple[int, str]:
    for name in settings or {}:
        if name not in _DEFAULTS:
            raise InputError(f"--set {name}: `map damage` has no such setting. {suggest(name, _DEFAULTS)}")
    wanted, features = (str((settings or {}).get(name, default)) for name, default in _DEFAULTS.items())
    if not wanted.isdecimal() or int(wanted) > _MOST_PROPOSED:
        raise InputError(f"--set propose={wanted}: give a whole number from 0 to {_MOST_PROPOSED}.")
    if features not in _FEATURES:
        raise InputError(f"--set features={features}: {suggest(features, _FEATURES)}")
    return int(wanted), features


def _unused(labels: Mapping[str, str], buildings: Buildings, path: Path) -> list[str]:
    known, seen = set(buildings.uids), set(buildings.seen_uids)
    strange = [uid for uid in labels if uid not in known]
    if strange and len(strange) == len(labels):
        raise InputError(
            f"{path}: no footprint has any of its uids, such as '{strange[0]}'. Theirs are like '{buildings.uids[0]}'."
        )
    unseen = [uid for uid in labels if uid in known and uid not in seen]
    return [
        f"{path.name}: {counted(len(uids), 'label')} not used, because {why}: {listing(uids, limit=3)}."
        for uids, why in ((strange, "no footprint has the uid"), (unseen, "the image does not show the building"))
        if uids
    ]


def _ask_for_labels(
    buildings: Buildings, uids: list[str], given: Mapping[str, str], out: Path
) -> dict[str, Any] | None:
    if not uids:
        return None
    announce("Drawing the contact sheet")
    text = labels_text(uids, given)
    # An earlier file may hold someone's work, so only an identical one is written over.
    names = (out.with_name(f"{out.stem}-labels-{number}.csv") for number in count(1))
    table = next(path for path in names if not path.exists() or (path.is_file() and path.read_bytes() == text.encode()))
    with atomic_path(table.with_suffix(".png")) as unfinished:
        buildings.contact_sheet(uids).save(unfinished, compress_level=1)
    write_text(table, text)
    return {"uids": uids, "csv": str(table), "sheet": str(table.with_suffix(".png"))}


def _limits(document: Mapping[str, Any], buildings: Buildings, *, before: bool) -> list[str]:
    notes = []
    if document["method"] == "change ranking":
        notes.append(
            "This is a change ranking, not damage grades: it says where to look first. Season, shadow and the angle "
            "of view change a roof too, and in a flood the ranking is little better than chance."
        )
    if unseen := document["not_observed"]:
        notes.append(f"No grade for {counted(unseen, 'footprint')}: outside the image, on no data, or too small.")
    if before and (unranked := len(buildings.seen_uids) - document["ranked"]):
        notes.append(
            f"No change score for {counted(unranked, 'footprint')}, which the image from before does not show."
        )
    if any(draft.frame.pixels for draft in buildings.drafts):
        notes.append("The footprints are in pixels. To assess the result, state its `pixel_size_m` in event.toml.")
    return notes
