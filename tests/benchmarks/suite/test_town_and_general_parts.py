import random
from dataclasses import replace

import numpy as np
import pytest
import shapely

from aftermap.api.context import executor_for
from aftermap.api.loading import load
from aftermap.benchmarks.suite.composing import Draft, Term, Unfit
from aftermap.benchmarks.suite.generating import all_parts
from aftermap.benchmarks.suite.judging import matches
from aftermap.benchmarks.suite.parts.measures import measured, touching
from aftermap.benchmarks.suite.scenes.drawing import draw_scene
from aftermap.benchmarks.suite.scenes.town import SIDE, draw_town
from aftermap.benchmarks.suite.tasks import FAMILIES, Truth
from aftermap.plans.cache import Cache
from aftermap.plans.plan import Plan

MODULES = ("multi_hazard", "regions", "measures", "locating", "combining", "questions")
PARTS = [each for each in all_parts() if each.make.__module__.rpartition(".")[2] in MODULES]
PARTS = [each for each in PARTS if set(each.roles) & set(FAMILIES) <= {"multi_hazard"}]
REFUSED = ("unanswerable", "wrong_sensor")


@pytest.fixture(scope="module")
def scenes():
    """Misleading ones first, so that they are the ones played."""
    return sorted((draw_scene("multi_hazard", seed) for seed in range(16)), key=lambda scene: not scene.misleading)


def drafted(scenes, wanted, kind):
    wanted, parts = replace(wanted, weight=100), [each for each in PARTS if each is not wanted]
    for seed in range(2000):
        scene = scenes[seed // 40 % len(scenes)]
        if not scene.roles.issuperset(wanted.roles):
            continue
        draft = Draft(scene, [*parts, wanted], random.Random(seed))
        try:
            term = draft.use(wanted) if wanted.kind == kind else draft.need(kind)
        except Unfit:
            continue
        if wanted in draft.used:
            return draft, term
    pytest.fail("The part is never drawn.")


@pytest.mark.parametrize("seed", range(3))
def test_a_town_hangs_together(seed):
    town = draw_town(random.Random(seed))
    points = [*town.facilities, *town.shelters, *town.places]
    names = [each.name[:3] for each in (*points, *town.zones, *town.roads)]
    streets = shapely.union_all([road.shape.buffer(1) for road in town.roads])
    assert len(set(names)) == len(names)
    assert streets.geom_type == "Polygon"
    assert all(streets.contains(each.shape) for each in points)
    assert sum(zone.shape.area for zone in town.zones) == SIDE**2
    assert sum(town.people_in(zone.shape) for zone in town.zones) == pytest.approx(town.population.sum())


def test_people_are_counted_by_covered_fraction_with_the_first_row_in_the_north():
    population = np.zeros((20, 20))
    population[0, :2] = 10, 40
    town = replace(draw_town(random.Random(0)), population=population)
    assert town.people_in(shapely.box(0, 1900, 125, 2000)) == 10 + 40 / 4


def test_a_seed_gives_the_same_bytes(tmp_path):
    for name, seed in {"a": 1, "b": 1, "c": 2}.items():
        draw_scene("multi_hazard", seed).write(tmp_path / name)
    a, b, c = ({path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in "abc")
    assert a == b != c


def test_an_event_without_population_lacks_only_what_counts_people(scenes, tmp_path):
    scenes[0].write(tmp_path)
    whole, lacking = (
        {layer.role for layer in load(path).layers}
        for path in (tmp_path / "event.toml", scenes[0].write_without(tmp_path, "population"))
    )
    assert whole - lacking == {"population", "places"}


def test_a_feature_on_an_edge_or_an_empty_measure_makes_no_question():
    ground = Term("", truth=shapely.box(0, 0, 100, 100))
    assert touching(ground, [shapely.box(90, 0, 110, 10), shapely.Point(105, 5)]) == [True, False]
    with pytest.raises(Unfit):
        touching(ground, [shapely.Point(100.1, 5)])
    with pytest.raises(Unfit):
        measured(ground, lambda shape: 0)


@pytest.mark.slow
@pytest.mark.parametrize("part", [x for x in PARTS if x.kind not in REFUSED], ids=lambda x: x.make.__name__)
def test_a_gold_plan_reaches_the_truth(part, scenes, tmp_path):
    draft, question = drafted(scenes, part, "question")
    draft.scene.write(tmp_path / "event")
    plan = Plan(steps=draft.steps, answer={f"a{n}": x.reference for n, x in enumerate(question.fields)})
    executor = executor_for(load(tmp_path / "event" / "event.toml"), None, Cache(tmp_path / "cache"))
    for term, figure in zip(question.fields, executor.run(plan).evidence.answer.values(), strict=True):
        assert matches(Truth(value=term.truth, unit=term.unit, tolerance=term.tolerance), figure.value, figure.unit)


@pytest.mark.parametrize("part", [x for x in PARTS if x.kind in REFUSED], ids=lambda x: x.make.__name__)
def test_a_sentence_to_refuse_is_whole_and_asks_for_no_field(part, scenes):
    _, sentence = drafted(scenes, part, part.kind)
    assert sentence.words[0].isupper()
    assert sentence.words.endswith(("?", "."))
    assert not sentence.fields
