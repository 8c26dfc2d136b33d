"""Accuracy of building grades on xBD, beside a plain linear probe, and how often the ranges hold the true totals.

python speed/accuracy_damage.py [--data DIR] [--trials N] [--buildings N] [--events NAME...]
"""

import argparse
import csv
import json
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.preprocessing import StandardScaler

from aftermap.api.labelling import Buildings, open_buildings
from aftermap.core.arrays import Floats, Ints
from aftermap.layers.vocabulary import XBD_GRADES
from aftermap.perception.grading import model
from aftermap.perception.grading.features import change_scores
from aftermap.perception.grading.likeness import Likeness, likeness_of
from aftermap.perception.grading.proposing import propose

LABELS, FIRST_ROUND = 40, 20
# Mexico's scenes have five severe buildings in 2,217: too few to score.
EVENTS = ("joplin-tornado", "hurricane-michael", "hurricane-harvey", "midwest-flooding", "socal-fire", "palu-tsunami")


def event_of(data: Path, event: str, most: int, scratch: Path, *, pairs: bool = False) -> tuple[Buildings, Ints]:
    """The first `most` graded buildings by uid, which is random. The product gets them without their grades."""
    with (data / "index.csv").open() as index:
        scenes = [row for row in csv.DictReader(index) if row["event"] == event and row["folder"] != "labels_only"]
    names = [(data / row["folder"], f"{row['scene']}_post_disaster") for row in scenes]
    documents = [json.loads((folder / "labels" / f"{name}.json").read_text()) for folder, name in names]
    truth = {x["properties"]["uid"]: x["properties"]["subtype"] for d in documents for x in d["features"]["xy"]}
    kept = set(sorted(uid for uid, grade in truth.items() if grade in XBD_GRADES)[:most])
    for (_, name), document in zip(names, documents, strict=True):
        drawn = [x for x in document["features"]["xy"] if x["properties"]["uid"] in kept]
        document["features"] = {"xy": [x | {"properties": {"uid": x["properties"]["uid"]}} for x in drawn]}
        (scratch / f"{name}.json").write_text(json.dumps(document))
    images = [next((folder / "images").glob(f"{name}.*")) for folder, name in names]
    before = [x.with_name(x.name.replace("_post_", "_pre_")) for x in images] if pairs else []
    buildings = open_buildings(images, [scratch / f"{name}.json" for _, name in names], before, features="dinov2")
    return buildings, buildings.codes({uid: truth[uid] for uid in kept})


def probe(features: Floats, truth: Ints, known: Ints, weight: str | None) -> float:
    severe, scaled = truth >= model.SEVERE, StandardScaler().fit_transform(features.astype(float))
    if len(set(severe[known])) < 2:
        return 0.0
    fitted = LogisticRegression(max_iter=1000, class_weight=weight).fit(scaled[known], severe[known])
    return float(f1_score(np.delete(severe, known), np.delete(fitted.predict(scaled), known)))


def graded(likeness: Likeness, truth: Ints, known: Ints) -> model.Grading:
    return model.grade(model.fit(likeness, np.where(np.isin(np.arange(len(truth)), known), truth, -1)))


def scores(likeness: Likeness, truth: Ints, known: Ints) -> dict[str, float]:
    grading, rest = graded(likeness, truth, known), np.delete(np.arange(len(truth)), known)
    ranges = {grades: grading.range_of(*grades) for grades in ((2, 3), (0,), (1,), (2,), (3,))}
    held = [low <= np.isin(truth, grades).sum() <= high for grades, (low, high) in ranges.items()]
    return {
        "f1": f1_score(truth[rest] >= model.SEVERE, grading.grades[rest] >= model.SEVERE),
        "accuracy": np.mean(truth[rest] == grading.grades[rest]),
        "cross_validated": np.mean(truth[known] == grading.held_out[known]),
        "confidence": grading.confidence[rest].mean(),
        "severe_held": held[0],
        "grades_held": np.mean(held[1:]),
        "severe_width": np.ptp(ranges[2, 3]) / len(truth),
    }


def proposed(likeness: Likeness, truth: Ints, rounds: tuple[int, ...], hidden: Ints) -> Ints:
    """A random tenth of the buildings is `hidden` from the proposer, so that trials differ."""
    known = np.empty(0, int)
    for count in rounds:
        varied = len(set(truth[known])) > 1
        skip = np.isin(np.arange(len(truth)), [*known, *hidden])
        known = np.r_[
            known, propose(likeness, count, skip=skip, grading=graded(likeness, truth, known) if varied else None)
        ]
    return known


def trials(buildings: Buildings, truth: Ints, count: int, paired: Buildings | None) -> list[dict[str, object]]:
    learned, full = buildings.described.learned, buildings.likeness
    assert learned is not None
    plain, rows = likeness_of(replace(buildings.described, learned=None)), []
    for seed in range(count):
        order = np.random.default_rng(seed).permutation(len(truth))
        random, hidden, rounds = order[:LABELS], order[-len(truth) // 10 :], (FIRST_ROUND, LABELS - FIRST_ROUND)
        found = {
            "probe": {"f1": probe(learned[:, 0], truth, random, None)},
            "probe, balanced": {"f1": probe(learned[:, 0], truth, random, "balanced")},
            "probe, all features": {"f1": probe(learned.reshape(len(truth), -1), truth, random, "balanced")},
            "random": scores(full, truth, random),
            "proposed at once": scores(full, truth, proposed(full, truth, (LABELS,), hidden)),
            "proposed": scores(full, truth, proposed(full, truth, rounds, hidden)),
            "plain, random": scores(plain, truth, random),
            "plain, proposed": scores(plain, truth, proposed(plain, truth, rounds, hidden)),
        }
        if paired:
            found["random, with before"] = scores(paired.likeness, truth, random)
        rows += [{"method": method, **figures} for method, figures in found.items()]
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(os.getenv("AFTERMAP_TEST_DATA", "../shared/data")) / "xbd")
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--buildings", type=int, default=400)
    parser.add_argument("--events", nargs="+", default=EVENTS)
    given, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        for event in given.events:
            (buildings, truth), paired = event_of(given.data, event, given.buildings, Path(scratch)), None
            print(f"{event}: {len(truth)} buildings, {np.sum(truth >= model.SEVERE)} severe", flush=True)
            if event in ("joplin-tornado", "midwest-flooding"):
                paired = event_of(given.data, event, given.buildings, Path(scratch), pairs=True)[0]
                change = np.nan_to_num(change_scores(paired.described))
                print(f"  change ranking: AUC {roc_auc_score(truth >= model.SEVERE, change):.2f}")
            rows += [{"event": event, **row} for row in trials(buildings, truth, given.trials, paired)]
    table = pd.DataFrame(rows)
    for figure in ("f1", "severe_held"):
        print(f"\n{figure}\n{table.pivot_table(figure, 'method', 'event', sort=False).round(2).to_string()}")
    print(
        f"\n{table.drop(columns='event').set_index('method').astype(float).groupby('method').mean().round(3).to_string()}"
    )


if __name__ == "__main__":
    main()
