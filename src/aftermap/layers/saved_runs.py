"""Recognising the files of a saved run, which are results and not layers."""

import json
from pathlib import Path, PureWindowsPath

EVIDENCE_FILE, SUMMARY_FILE, ANSWER_FILE = "evidence.json", "summary.json", "answer.json"
REPORT_FILE, LAYERS_FILE, PDF_FILE = "report.html", "layers.gpkg", "report.pdf"
# Where files go that a run would otherwise overwrite.
SET_ASIDE_FOLDER = "set-aside"


def saved_outputs(folder: Path) -> dict[str, str]:
    """Each file that runs have saved in the folder, with its hash. Empty where there is no readable evidence."""
    try:
        evidence = json.loads((folder / EVIDENCE_FILE).read_bytes())
        outputs = {**evidence.get("earlier_outputs", {}), **evidence["outputs"]}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {}
    return {name: digest for name, digest in outputs.items() if stays_inside(name) and name != EVIDENCE_FILE}


def stays_inside(name: str) -> bool:
    """Whether a recorded name leads to a place inside its folder, on any system."""
    path = PureWindowsPath(name)
    return bool(path.parts) and not path.anchor and ".." not in path.parts
