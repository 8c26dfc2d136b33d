import json
import multiprocessing
import pkgutil
import random
import signal
import sys
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
import pytest
import shapely

import aftermap
from aftermap import tools
from aftermap.api import context
from aftermap.grid.tiles import Runner, Tile
from aftermap.plans import outcomes, resuming
from tests.runtime import scenes

computed = []


def scaled(factor, _folder, number):
    computed.append(number)
    return np.full(50, factor * number)


@pytest.fixture
def attempt(tmp_path, monkeypatch):
    """Gives the first cell of each of the first `taken` tiles, and the tiles that were computed for that."""
    monkeypatch.setattr(resuming, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(resuming, "_SHARE", 1)

    def run(name, taken, factor=2):
        computed.clear()
        runner = Runner(workers=1, resumer=resuming.FinishedTiles(tmp_path, name, 10**9))
        tiles = runner.map(partial(scaled, factor, tmp_path / name), range(6), "")
        return [int(next(tiles)[0]) for _ in range(taken)], list(computed)

    return run


def test_a_later_attempt_computes_only_what_is_missing(attempt):
    assert attempt("try-1", 3) == ([0, 2, 4], [0, 1, 2])
    assert attempt("try-2", 5) == ([0, 2, 4, 6, 8], [3, 4])
    assert attempt("try-3", 6) == ([0, 2, 4, 6, 8, 10], [5])
    assert attempt("try-4", 2, factor=3) == ([0, 3], [0, 1])


def test_a_torn_or_altered_record_is_computed_again(attempt, tmp_path):
    attempt("try-1", 3)
    [log] = tmp_path.iterdir()
    data = bytearray(log.read_bytes()[:-1])
    data[200] ^= 1
    log.write_bytes(data)
    assert attempt("try-2", 4) == ([0, 2, 4, 6], [0, 2, 3])


def test_a_quick_step_keeps_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(resuming, "_QUIET_SECONDS", 3600)
    assert list(Runner(resumer=resuming.FinishedTiles(tmp_path, "a", 10**9)).map(abs, [-1, -2], "")) == [1, 2]
    assert not list(tmp_path.iterdir())


def test_an_outcome_comes_back_exactly_or_is_refused():
    shapes = np.array([shapely.box(0, 0, 1 / 3, 1), None, shapely.Polygon()])
    numbers = [np.float32(0.1), float("inf"), np.arange(6, dtype="u1").reshape(2, 3).T, np.empty((0, 2)), np.True_]
    given = (numbers, Counter({(1, "a"): 2}), {3}, b"\n", Tile(1, 2, 3, 4), shapes, shapes[0], None, "line\nbreak")
    assert repr(outcomes.from_bytes(outcomes.to_bytes(given))) == repr(given)
    for other in (pd.DataFrame({"a": [1]}), np.ma.masked_array([1]), shapely.LinearRing(shapes[0].exterior), print):
        with pytest.raises(TypeError):
            outcomes.to_bytes(other)
    with pytest.raises(ValueError, match="not a kept outcome"):
        outcomes.from_bytes(b'[["record", "pathlib", "Path", {}], []]\n')


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    """Runs the event in another process. Gives None if that was killed."""
    if sys.platform == "win32":
        pytest.skip("needs signals and a limit on file sizes")
    event, processes = scenes.write_event(tmp_path_factory.mktemp("event")), multiprocessing.get_context("forkserver")
    # Imported once, so that the kills fall in the work.
    ours = ["aftermap.api.running", *(f"aftermap.tools.{x.name}" for x in pkgutil.iter_modules(tools.__path__))]
    libraries = ["geopandas", "rasterio.features", "scipy.ndimage", "scipy.sparse.csgraph", "pyogrio", "exactextract"]
    processes.set_forkserver_preload([*ours, *libraries, "pytest"])

    def run(folder, **trouble):
        ours, theirs = processes.Pipe()
        arguments = (event, folder / "out", folder / "cache", theirs)
        process = processes.Process(target=scenes.troubled_run, args=arguments, kwargs=trouble)
        process.start()
        process.join()
        assert process.exitcode in (0, -signal.SIGKILL)
        return ours.recv() if ours.poll() else None

    expected, reused, seconds = run(tmp_path_factory.mktemp("calm"))
    assert expected["affected_area_km2"]["value"] == pytest.approx(np.pi * 1.2**2, rel=0.02) and not reused
    return run, expected, seconds


def assert_whole_or_absent(out, expected, monkeypatch):
    if (out / "answer.json").exists():
        assert json.loads((out / "answer.json").read_text(encoding="utf-8"))["figures"] == expected
    if (out / "evidence.json").exists():
        monkeypatch.setattr(context, "Runner", scenes.SMALL_TILES)
        assert aftermap.verify(out).differences == ()


@pytest.mark.slow
def test_a_killed_run_goes_on_from_its_finished_tiles(troubled, tmp_path):
    run, expected, _ = troubled
    tile = random.Random(1).randrange(5, 30)
    assert run(tmp_path, kill_at_tile=tile) is None
    assert not (tmp_path / "out").exists()
    found, reused, _ = run(tmp_path)
    assert found == expected and reused >= tile
    assert not list((tmp_path / "cache" / "tiles").iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_kills_at_random_moments_leave_no_false_result(troubled, tmp_path, monkeypatch, seed):
    (run, expected, seconds), chance = troubled, random.Random(seed)
    for _ in range(3):
        run(tmp_path, kill_after_s=chance.uniform(0.1, 0.8) * seconds)
        assert_whole_or_absent(tmp_path / "out", expected, monkeypatch)
    assert run(tmp_path)[0] == expected


@pytest.mark.slow
@pytest.mark.parametrize("most_bytes", [0, 1500, 7000])
def test_a_full_disk_is_an_error_and_leaves_no_false_result(troubled, tmp_path, most_bytes):
    run, expected, _ = troubled
    assert "cannot be written" in run(tmp_path, most_bytes=most_bytes)[0]
    assert not list((tmp_path / "out").glob("*"))
    assert run(tmp_path)[0] == expected
