import pytest

from speed.geodisaster_side_by_side import radar_water, routing

pytestmark = pytest.mark.slow


def test_native_water_is_nearer_the_labels_than_the_published_threshold(data, tmp_path):
    iou = radar_water(data, tmp_path)["IoU"]
    # Of Otsu's and of a fixed threshold on VH, as measured in the data set's notes.
    assert iou["MapFlood"] == pytest.approx(0.313, abs=0.02)
    assert iou["map water"] > 0.646


def test_the_native_route_matches_the_stored_one_and_follows_the_flood(data, tmp_path):
    trips = routing(data, tmp_path)
    assert list(trips["dry"]) == pytest.approx(list(trips["PlanRoutes"]), abs=0.06)
    cut_off = trips["flooded"].isna()
    assert 0 < cut_off.sum() < len(trips)
    assert (trips["flooded"] > trips["PlanRoutes"] + 1)[~cut_off].all()
    assert trips["why"][cut_off].str.contains("closed.*by water").all()
