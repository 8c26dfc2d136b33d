import inspect

import pytest

import aftermap
from tests.builders import write_raster
from tests.village import write_village


def test_the_public_names_and_arguments_stay():
    shared = {"data", "layers", "settings", "out"}
    promised = {
        "load": {"data", "layers"},
        "assess": shared,
        "ask": {"question", "agent", "model", "schema", *shared},
        "run": {"plan", *shared},
        "verify": {"folder"},
    }
    assert set(aftermap.__all__) == {*promised, "AftermapError", "InputError", "PlanError", "__version__"}
    for name, arguments in promised.items():
        assert arguments <= set(inspect.signature(getattr(aftermap, name)).parameters)


def test_a_loaded_event_is_assessed_and_shown(village):
    event = aftermap.load(village)
    result = aftermap.assess(event)
    assert [(zone["name"], zone["code"]) for zone in result.zones][:2] == [("West", "0101"), ("East", "NA")]
    assert result.table("roads.rows").query("state == 'affected'")["length_km"].sum() == pytest.approx(0.19, abs=1e-4)
    assert "30 people" in result._repr_html_()
    assert "population.tif" in event._repr_html_()


def test_an_event_whose_file_changed_must_be_loaded_again(tmp_path):
    event = aftermap.load(write_village(tmp_path))
    write_raster(tmp_path / "population.tif", [[1, 2, 3, 4]])
    with pytest.raises(aftermap.InputError, match=r"population\.tif: has changed"):
        aftermap.assess(event)


def test_results_are_not_written_among_the_inputs(village):
    with pytest.raises(aftermap.InputError, match="folder of their own"):
        aftermap.assess(village, out=village)


def test_a_failed_write_leaves_the_earlier_results_whole(village, tmp_path, monkeypatch):
    aftermap.assess(village, out=tmp_path)
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("aftermap.reports.outputs.write_layers", full_disk)
    with pytest.raises(aftermap.InputError, match="No space left"):
        aftermap.assess(village, out=tmp_path, settings={"min_depth_m": 1})
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before
