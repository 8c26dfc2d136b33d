import pytest

from aftermap.impact.network_building import build_network
from aftermap.layers.marked import with_marks
from aftermap.layers.source import Source
from tests.builders import features, line


def marked(*marks):
    """One straight kilometre that is graded destroyed, and one that is sound."""
    roads = features([line((0, 0), (1000, 0)), line((1000, 0), (1000, 1000))], role="roads", grade=["Destroyed", None])
    ways = roads.geometries
    stretches = [
        {"state": state, "line": [ways[way].interpolate(at, normalized=True).coords[0] for at in span]}
        for state, way, span in marks
    ]
    return build_network(with_marks(roads, Source(path="roads", marks=stretches)))


@pytest.mark.parametrize(
    ("marks", "closed_km"),
    [
        ([("closed", 1, (0.1, 0.3))], 1.2),
        ([("open", 0, (0.5, 1))], 0.5),
        ([("closed", 1, (0, 1)), ("open", 1, (0, 0.25))], 1.75),
    ],
)
def test_a_mark_changes_its_own_stretch_and_says_so(marks, closed_km):
    network = marked(*marks)
    assert network.summary()["km_closed"] == pytest.approx(closed_km, rel=1e-4)
    assert sum("by the user" in warning for warning in network.warnings) == len(marks)


def test_a_mark_on_no_road_is_not_lost_silently():
    roads = features([line((0, 0), (1000, 0))], role="roads")
    stray = Source(path="roads", marks=[{"state": "closed", "line": [[11, 46], [11.1, 46]]}])
    network = build_network(with_marks(roads, stray))
    assert (network.summary()["km_closed"], "without effect" in network.warnings[0]) == (0, True)
