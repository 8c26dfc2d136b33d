"""The speed script's own generators and baselines, at a small scale. Nothing here asserts a time."""

import pytest

from speed import at_scale

pytestmark = pytest.mark.slow


def test_a_small_city_gives_the_figures_of_the_usual_script_and_the_experts(tmp_path, capsys):
    pytest.importorskip("rasterstats")
    status = at_scale.main(["--scale", "0.01", "--only", "city", "--only", "shelters", "--keep", str(tmp_path)])
    printed = capsys.readouterr().out
    assert status == 0, printed
    assert "| city: usual script | `people_cut_off` |" in printed
    assert "| shelters: networkx | all 3 | the same |" in printed
