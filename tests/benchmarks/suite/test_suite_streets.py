"""The truth of the routing and damage families: by arithmetic, and against the tools."""

import math
import random

import numpy as np
import pytest
import shapely

from aftermap.benchmarks.suite.composing import Draft, Part, Unfit
from aftermap.benchmarks.suite.generating import all_parts
from aftermap.benchmarks.suite.parts import damage, routing
from aftermap.benchmarks.suite.replaying import replay
from aftermap.benchmarks.suite.scenes.drawing import draw_scene
from aftermap.benchmarks.suite.scenes.streets import Streets
from aftermap.benchmarks.suite.scenes.town import Site, Town
from aftermap.benchmarks.suite.tasks import GENERATED, Task, Truth, write_tasks
from aftermap.plans.plan import Plan

WEST, EAST, NORTH = (Site("", shapely.Point(each)) for each in [(0, 0), (400, 0), (400, 300)])


def streets(water, *links):
    roads = tuple(Site("", shapely.LineString([a.shape, b.shape])) for a, b in links)
    return Streets(Town(np.ones((1, 4)), (), (), (), (), (), roads), water)


def test_a_closed_road_is_driven_around():
    found = streets(shapely.box(120, -10, 180, 10), (WEST, EAST), (EAST, NORTH), (NORTH, WEST))
    assert (found.metres(WEST, EAST), found.closed_m) == (500 + 300, 60)


def test_people_on_and_beyond_the_water_are_cut_off():
    found = streets(shapely.box(120, -10, 180, 10), (WEST, EAST))
    assert found.metres(WEST, EAST) == math.inf
    assert found.cut_off([WEST]).tolist() == [[False, True, True, True]]
    assert found.cut_off([WEST, EAST]).tolist() == [[False, True, False, False]]


def test_a_start_at_the_edge_of_the_water_has_no_truth():
    assert streets(shapely.box(150.1, -10, 180, 10), (WEST, EAST)).cut_off([WEST]) is None


def task_of(scene, part):
    for seed in range(50):
        draft = Draft(scene, all_parts(), random.Random(seed))
        try:
            term = draft.use(part)
        except Unfit:
            continue
        truth = Truth(value=term.truth, unit=term.unit, tolerance=term.tolerance)
        plan = Plan(steps=draft.steps, answer={"a": term.reference})
        return Task(id=part.make.__name__, scene="event.toml", question=term.words, truth=[truth], plan=plan)
    raise AssertionError(f"{part.make.__name__} fits no draw")


@pytest.mark.slow
@pytest.mark.parametrize(("family", "module"), [("routing", routing), ("xbd_damage", damage)])
def test_every_part_reaches_its_truth(tmp_path, family, module):
    scene = draw_scene(family, 2)
    scene.write(tmp_path)
    parts = [x for x in vars(module).values() if isinstance(x, Part) and x.kind in ("number", "name", "verdict")]
    write_tasks(tmp_path / GENERATED, [task_of(scene, each) for each in parts])
    result = replay(tmp_path)
    assert result["differences"] == []
    assert result["correct"] == len(parts) > 0
