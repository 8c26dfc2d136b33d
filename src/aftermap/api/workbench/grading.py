"""One round of labelling in the workbench: grade with the labels so far, and picture the next buildings to label."""

from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from aftermap.api.context import announce
from aftermap.api.damage_mapping import graded_rows, write_graded
from aftermap.api.labelling import Buildings, open_buildings
from aftermap.api.workbench.home import Setup, Stated, StoredLabels, recall
from aftermap.api.workbench.maps.packing import pack
from aftermap.api.workbench.reading import part_of
from aftermap.api.workbench.replies import Grading, Outcome, Proposal
from aftermap.api.workbench.requests import GradeBuildings
from aftermap.core.arrays import Geometries
from aftermap.core.errors import InputError, NotApplicableError
from aftermap.core.files import hash_file, hash_json, write_text
from aftermap.core.text import counted
from aftermap.grid.frames import Frame
from aftermap.layers.event import Event
from aftermap.layers.layer import Layer
from aftermap.layers.table import Features
from aftermap.layers.vocabulary import IGNORE, XBD_GRADES
from aftermap.perception.grading import summary
from aftermap.perception.grading.labels import labels_text

GRADED_FILE = "graded-buildings.geojson"
_PICTURE_PX = 256


def grade(
    setup: Setup, event: Event, work: GradeBuildings, folder: Path
) -> tuple[Outcome, str, tuple[Stated, Stated] | None]:
    """With the key of its labels, and if the grades are to be used, how to state them and their footprints."""
    image = _layer(setup, event, work.image, "optical", "a colour image from after the disaster")
    earlier = [_path(_layer(setup, event, work.before, "optical", "an image from before"))] if work.before else []
    outlines = _layer(setup, event, work.buildings, "buildings", "the footprints of buildings")
    key = setup.home.layer_id(footprints := _path(outlines), part_of(outlines))
    # Graded buildings that are in use lead back to their footprints, so that labelling can go on.
    if (stated := setup.decisions.layers.get(key)) and (original := setup.decisions.layers.get(stated.replaces or "")):
        key, footprints = stated.replaces or key, setup.home.uploads / original.path
    if not work.before and not work.image and event.has("optical", "before"):
        earlier = [path for x in [event.find("optical", "before")] if x and (path := _path(x)) != _path(image)]
    buildings = open_buildings([_path(image)], [footprints], earlier, features=setup.features)
    labels_key = hash_json([hash_file(_path(image)), hash_file(footprints)])[:24]
    stored, seen = recall(StoredLabels, setup.home.labels(labels_key)).labels, set(buildings.seen_uids)
    labels = {uid: given for uid, given in stored.items() if uid in seen}
    grading, warnings, text = None, list(buildings.warnings), "Label these buildings, then grade."
    if labels or work.use:
        announce("Grading")
        try:
            grading = buildings.grade(labels)
        except NotApplicableError as reason:
            text = f"{reason} Label more."
            if work.use:
                raise InputError(f"There are no grades to use yet. {text}") from None
    rows = graded_rows(buildings, labels, grading)
    proposals = _proposals(buildings, buildings.propose(work.proposals, labels, grading), rows, folder)
    shown = Grading(buildings=len(rows), labels=labels, proposals=proposals, used=work.use)
    if grading:
        shown.counts = {name: int((rows["grade"] == name).sum()) for name in XBD_GRADES}
        warnings += summary.cautions(grading, buildings.codes(labels))
        text = f"Graded {counted(len(seen), 'building')} from {counted(len(labels), 'label')}. The rest are estimates."
        totals = summary.totals(grading)
        about = {"method": "grades", "labelled": len(labels), "totals": totals}
        shown.ranges = {x: [round(totals[x]["low"]), round(totals[x]["high"])] for x in XBD_GRADES if x in totals}
        write_graded(folder / GRADED_FILE, buildings, rows, about=about)
    if labels:
        write_text(folder / "labels.csv", labels_text([], labels))
    if unseen := len(rows) - len(seen):
        warnings.append(f"No grade for {counted(unseen, 'footprint')}: outside the image, on no data, or too small.")
    drawn = _map(setup, buildings, rows, labels_key)
    outcome = Outcome(text=text, grading=shown, map=drawn, warnings=warnings)
    if not work.use:
        return outcome, labels_key, None
    left_out = setup.decisions.layers.get(key) or Stated(path=setup.home.short(footprints), part=part_of(outlines))
    return outcome, labels_key, (_stated(buildings, outlines, image, key), left_out.model_copy(update={"role": IGNORE}))


def _path(layer: Layer) -> Path:
    return Path(layer.sources[0].path)


def _layer(setup: Setup, event: Event, key: str | None, role: str, wanted: str) -> Layer:
    if key is None:
        layer = event.find(role)
    else:
        layer = next((x for x in event.layers if setup.home.layer_id(_path(x), part_of(x)) == key), None)
        standing_in = [name for name, stated in setup.decisions.layers.items() if stated.replaces == key]
        if layer is None and standing_in:
            return _layer(setup, event, standing_in[0], role, wanted)
    if layer is None:
        raise InputError(f"Grading needs {wanted}. Add the file, or give a layer the role {role}.")
    return layer


def _proposals(buildings: Buildings, uids: list[str], rows: pd.DataFrame, folder: Path) -> list[Proposal]:
    announce("Cutting pictures")
    (folder / "pictures").mkdir(parents=True, exist_ok=True)
    proposals = []
    for number, uid in enumerate(uids):
        names, row = {}, buildings.uids.index(uid)
        for moment, picture in zip(("after", "before"), reversed(buildings.pictures(uid, _PICTURE_PX)), strict=False):
            names[moment] = f"pictures/{number}-{moment}.png"
            picture.save(folder / names[moment], compress_level=1)
        at = shapely.get_coordinates(shapely.centroid(_over_image(buildings)[0][row])).tolist()
        guess = None if pd.isna(guess := rows["grade"].iloc[row]) else str(guess)
        proposals.append(Proposal(uid=uid, at=at[0] if at else None, grade=guess, **names))
    return proposals


def _over_image(buildings: Buildings) -> tuple[Geometries, Frame]:
    """The footprints in the frame where they can be seen on their image."""
    view, draft = buildings.scenes[0].after, buildings.drafts[0]
    return (view.shapes, view.image.frame) if view.image.frame.pixels else (draft.geometries, draft.frame)


def _map(setup: Setup, buildings: Buildings, rows: pd.DataFrame, labels_key: str) -> str | None:
    shapes, frame = _over_image(buildings)
    graded = Features(role="buildings", rows=rows.assign(geometry=np.array(shapes)), frame=frame)
    return pack(setup.home, hash_json([labels_key, frame.pixels, rows.to_json()]), graded, "Damage grades")


def _stated(buildings: Buildings, outlines: Layer, image: Layer, replaces: str) -> Stated:
    size = None
    if buildings.drafts[0].frame.pixels:
        frames = (layer.card().frame for layer in (outlines, image))
        if not (size := next((frame.pixel_size_m for frame in frames if frame and frame.pixel_size_m), None)):
            raise InputError("The footprints are in pixels of unknown size. State `pixel_size_m` in an event.toml.")
    date = outlines.date if outlines.date != "before" else None
    return Stated(
        path=f"graded-{replaces[:6]}.geojson", role="buildings", date=date, pixel_size_m=size, replaces=replaces
    )
