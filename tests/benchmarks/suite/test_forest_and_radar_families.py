import random

import pytest

from aftermap.benchmarks.suite.composing import Draft, Unfit
from aftermap.benchmarks.suite.generating import _truth, all_parts
from aftermap.benchmarks.suite.judging import matches
from aftermap.benchmarks.suite.parts import deforestation, measures, patches, sen1_flood
from aftermap.benchmarks.suite.replaying import _play
from aftermap.benchmarks.suite.scenes.drawing import draw_scene
from aftermap.plans.plan import Plan

GROUNDS = {
    "deforestation": (deforestation.forest_loss, deforestation.dense_canopy, deforestation.index_drop),
    "sen1_flood": (sen1_flood.radar_water, sen1_flood.changed_water),
}
FIGURES = {
    "deforestation": (deforestation.worst_year, deforestation.mean_canopy, deforestation.mean_index),
    "sen1_flood": (sen1_flood.date_of_extreme, sen1_flood.recovery_since_peak),
}


def drawn(scene, part, parts):
    for attempt in range(200):
        draft = Draft(scene, parts, random.Random(attempt))
        try:
            term = draft.use(part)
        except Unfit:
            continue
        return term, Plan(steps=draft.steps, answer={"a1": term.reference})
    raise AssertionError(f"{part.make.__name__} never fits")


@pytest.mark.parametrize("family", GROUNDS)
def test_the_gold_plan_of_every_part_reaches_its_truth(family, tmp_path):
    scene = draw_scene(family, 2)
    scene.write(tmp_path)
    grounds = GROUNDS[family]
    asked = [drawn(scene, measures.people_inside, [ground]) for ground in grounds]
    asked += [drawn(scene, part, grounds) for part in (*FIGURES[family], patches.patch_count, patches.largest_patch)]

    for (term, _), given in zip(asked, _play(tmp_path / "event.toml", [plan for _, plan in asked], 0), strict=True):
        assert not isinstance(given, str), given
        assert matches(_truth(term), *given[0]), term.asked


@pytest.mark.parametrize(
    ("family", "lacking", "sentence"),
    [
        ("deforestation", "sar", deforestation.backscatter_without_radar),
        ("sen1_flood", "optical", sen1_flood.index_from_radar),
    ],
)
def test_a_wrong_sensor_is_one_that_the_scene_lacks(family, lacking, sentence):
    scene = draw_scene(family, 0)

    assert scene.roles.issuperset(sentence.roles)
    assert lacking not in scene.roles
    assert sentence in all_parts()
