import json
import os
import threading
import time

import numpy as np
import pytest
from typer.testing import CliRunner

from aftermap.api import context
from aftermap.apps.cli.main import app
from aftermap.plans import leases, upkeep
from aftermap.plans.cache import Cache
from tests.runtime import scenes


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("AFTERMAP_CACHE", str(tmp_path / "cache"))
    return Cache.default()


def end_process():
    """As the system does with its locks."""
    while leases._own:
        leases._own.popitem()[1].stream.close()


def store(cache, key, size=100_000):
    (folder := cache.new_folder(key)).mkdir(parents=True)
    (folder / "mask.tif").write_bytes(bytes(size))
    cache.put(key, str(folder / "mask.tif"), folder=folder)
    return folder


def age(folder, hours):
    for path in (folder, *folder.rglob("*")):
        os.utime(path, (then := path.stat().st_mtime - 3600 * hours, then))


def command(*words):
    return json.loads(CliRunner().invoke(app, ["cache", *words, "--json"], catch_exceptions=False).stdout)


def test_the_least_recently_used_goes_first_with_its_files(cache, monkeypatch):
    monkeypatch.setenv("AFTERMAP_CACHE_LIMIT", "350 kB")
    folders = {}
    for key in "abcd":
        folders[key] = store(cache, key)
        age(cache.folder, 0.01)
        assert cache.get("a")
        end_process()
    assert [key for key in "abcd" if cache.get(key)] == [key for key in "abcd" if folders[key].exists()] == [*"acd"]
    assert command()["parts"]["entries"]["count"] == 3 and 300_000 < command()["bytes"] < 350_000


def test_what_another_process_uses_outlasts_clearing(cache):
    used, idle = store(cache, "used"), store(cache, "idle")
    end_process()
    cache.get("used")
    theirs = leases._own.popitem()[1]
    assert command("clear")["warnings"]
    assert (used / "mask.tif").exists() and not idle.exists()
    theirs.stream.close()
    cleared = command("clear")
    assert (cleared["bytes"], cleared["warnings"], used.exists()) == (0, [], False) and cleared["freed_bytes"] > 100_000


def test_a_result_that_passes_on_an_evicted_file_is_computed_again(cache):
    file = store(cache, "first") / "mask.tif"
    cache.put("second", {"layers": [str(file)]})
    assert cache.get("second")
    file.unlink()
    assert cache.get("second") is None


def test_abandoned_attempts_are_swept(cache):
    (killed := cache.new_folder("step")).mkdir(parents=True)
    (killed / "mask.tif").touch()
    finished = store(cache, "step")
    end_process()
    (running := cache.new_folder("slow")).mkdir()
    age(cache.folder, 2)
    (cache.folder / "leases" / "tally").unlink()
    cache.put("other", 1)
    assert (killed.exists(), finished.exists(), running.exists()) == (False, True, True)


def test_copies_of_objects_go_a_folder_at_a_time(cache):
    files = [cache.folder / "s3" / "0123abcd" / "bucket" / name for name in ("new/a.shp", "new/a.dbf", "old/a.shp")]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"1234")
    cache.hold(files[:1])
    assert command("clear")["freed_bytes"] == 4
    assert [file.exists() for file in files] == [True, True, False]


def test_clearing_spares_what_is_not_ours(cache, tmp_path):
    names = ["notes.txt", "files/report.docx", "files/2024/scene.tif", "entries/mine.npz", "tiles/12/34.png"]
    theirs = [*(cache.folder / name for name in names), tmp_path / "elsewhere" / "scene.tif"]
    for path in theirs:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    (cache.folder / "files" / f"{'0' * 16}-{'0' * 8}").symlink_to(tmp_path / "elsewhere")
    store(cache, "ours")
    end_process()
    assert command("clear")["bytes"] == 0
    assert all(path.exists() for path in theirs)


@pytest.mark.parametrize("stated", ["20", "-1GB", "plenty"])
def test_a_bad_limit_is_named(cache, monkeypatch, stated):
    monkeypatch.setenv("AFTERMAP_CACHE_LIMIT", stated)
    assert f"AFTERMAP_CACHE_LIMIT={stated}" in command()["error"]


@pytest.mark.slow
def test_two_runs_share_a_cache_while_it_is_evicted(cache, tmp_path, monkeypatch):
    monkeypatch.setattr(context, "Runner", scenes.SMALL_TILES)
    event, found = scenes.write_event(tmp_path / "event"), []
    expected = scenes.figures(event)
    assert expected["people_exposed"]["value"] == pytest.approx(np.pi * 12**2, rel=0.02)
    end_process()
    monkeypatch.setenv("AFTERMAP_CACHE_LIMIT", "1kB")
    runs = [threading.Thread(target=lambda: found.extend(scenes.figures(event) for _ in range(2))) for _ in range(2)]
    for run in runs:
        run.start()
    while any(run.is_alive() for run in runs):
        upkeep.clear(cache.folder)
        time.sleep(0.02)
    assert found == [expected] * 4
