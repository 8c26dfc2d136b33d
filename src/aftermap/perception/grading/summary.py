"""What a grading adds up to, and how far to trust it."""

from typing import Any

import numpy as np

from aftermap.core.arrays import Ints
from aftermap.core.text import listing
from aftermap.layers.vocabulary import XBD_GRADES
from aftermap.perception.grading.model import RANGE_LEVEL, SEVERE, Grading
from aftermap.perception.scoring import confusion

_SEVERE_CODES = tuple(range(SEVERE, len(XBD_GRADES)))
_SETS = {name: (code,) for code, name in enumerate(XBD_GRADES)} | {"damaged": (1, 2, 3), "severe": _SEVERE_CODES}
_POOR_F1, _FEW_SEVERE = 0.6, 5


def totals(grading: Grading) -> dict[str, dict[str, float]]:
    """Of the buildings that the images show: each grade's count, with a range for the true number."""
    found = {}
    for name, codes in _SETS.items():
        low, high = grading.range_of(*codes)
        count = int(np.isin(grading.grades, codes).sum())
        found[name] = {"count": count, "low": low, "high": high, "level": RANGE_LEVEL}
    return found


def cross_validation(grading: Grading, labels: Ints) -> dict[str, Any]:
    known = labels >= 0
    agreement = confusion(grading.held_out[known], labels[known])
    return {
        "method": "leave one out",
        "labels": int(known.sum()),
        "accuracy": agreement.accuracy,
        "commonest_grade_accuracy": float(np.bincount(labels[known]).max() / known.sum()),
        "severe_f1": agreement.of(*_SEVERE_CODES).f1,
    }


def cautions(grading: Grading, labels: Ints) -> list[str]:
    if (labels >= 0).all():
        return []
    notes = [f"Grades are model estimates from {(labels >= 0).sum()} labels. Quote the totals with their ranges."]
    if absent := [name for code, name in enumerate(XBD_GRADES) if code not in labels]:
        notes.append(f"No label is {listing(absent, joiner='or')}, so no building is graded so, though some may be.")
    severe, f1 = int((labels >= SEVERE).sum()), cross_validation(grading, labels)["severe_f1"]
    if 0 < severe < _FEW_SEVERE:
        notes.append(f"Severe damage is learned from only {severe} of the labels, so much may be missed. Label more.")
    elif severe and f1 < _POOR_F1:
        notes.append(f"Severe damage is told apart poorly (cross-validated F1 {f1:.2f}). Label more.")
    return notes
