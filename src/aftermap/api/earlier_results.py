"""What a results folder holds already, and what becomes of it when another run is saved there."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from aftermap.api.storage.mirror import Mirror
from aftermap.core.files import hash_file, hash_json
from aftermap.layers.saved_runs import ANSWER_FILE, EVIDENCE_FILE, LAYERS_FILE, REPORT_FILE, SUMMARY_FILE, saved_outputs


@dataclass
class Earlier:
    """Names are relative to the folder."""

    # Unchanged results that the new run supersedes.
    replaced: list[str] = field(default_factory=list)
    # In the new run's way, but edited or not Aftermap's at all.
    set_aside: list[str] = field(default_factory=list)
    # Results of another kind, such as a report when an answer is saved. Each with its hash as it was written.
    staying: dict[str, str] = field(default_factory=dict)


def earlier_results(folder: Path, written: Collection[str]) -> Earlier:
    (mirror := Mirror()).refresh(folder, [EVIDENCE_FILE])
    recorded, earlier = saved_outputs(folder), Earlier()
    mirror.refresh(folder, [*recorded, *written, SUMMARY_FILE, ANSWER_FILE, REPORT_FILE, LAYERS_FILE])
    for name in dict.fromkeys([*recorded, *written]):
        if not (path := folder / name).is_file():
            continue
        is_answer = name == ANSWER_FILE or name.endswith(".gpx") or (name.endswith(".png") and "/" not in name)
        if name not in written and (ANSWER_FILE if is_answer else SUMMARY_FILE) not in written:
            earlier.staying[name] = recorded[name]
        elif name in recorded and hash_output(path) == recorded[name]:
            earlier.replaced.append(name)
        else:
            earlier.set_aside.append(name)
    return earlier


def hash_output(path: Path) -> str:
    """JSON is hashed by content, so that reformatting it is no change."""
    if path.suffix == ".json":
        try:
            return hash_json(json.loads(path.read_bytes()))
        except ValueError:
            pass
    return hash_file(path)
