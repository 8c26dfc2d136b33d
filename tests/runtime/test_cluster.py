"""A real scheduler and workers, started as a user starts them, with every port on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
from typer.testing import CliRunner

import aftermap
from aftermap.api import context
from aftermap.apps.cli.main import app
from aftermap.grid import cluster, remote
from tests.runtime import scenes

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def command(*words):
    done = CliRunner().invoke(app, [*map(str, words), "--json"], catch_exceptions=False)
    return done.exit_code, json.loads(done.stdout)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@contextmanager
def dask(folder, *words):
    own = {"PYTHONPATH": os.pathsep.join([*sys.path, str(Path(__file__).parents[2])])}
    own |= {"DASK_TEMPORARY_DIRECTORY": str(folder), "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False"}
    with (folder / "log.txt").open("ab") as log:
        program = [sys.executable, "-m", "dask", *words, *LOOPBACK]
        process = subprocess.Popen(program, cwd=folder, env=os.environ | own, stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    """The address, the two workers, the scheduler, and what a run was told before there were workers."""
    pytest.importorskip("distributed")
    folder = tmp_path_factory.mktemp("dask")
    with dask(folder, "scheduler", "--port", "0", "--scheduler-file", "at.json") as scheduler:
        wait_until(lambda: (folder / "at.json").exists() and (folder / "at.json").read_bytes().endswith(b"}"))
        address = json.loads((folder / "at.json").read_bytes())["address"]
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(cluster, "_STARTING_SECONDS", 0)
            unstaffed = command("inspect", folder, "--scheduler", address)
        worker = partial(dask, folder, "worker", address, "--nthreads", "1", "--no-nanny")
        with worker() as first, worker() as second:
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(cluster, "_STARTING_SECONDS", 120)
                with cluster.connected(address) as joined:
                    wait_until(lambda: len(joined.slots()) == 2)
            yield address, (first, second), scheduler, unstaffed


@pytest.fixture
def address(started, tmp_path, monkeypatch):
    monkeypatch.setenv("AFTERMAP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(context, "Runner", scenes.SMALL_TILES)
    return started[0]


def test_a_missing_extra_or_address_is_named(village, monkeypatch):
    monkeypatch.setitem(sys.modules, "dask", None)
    with pytest.raises(aftermap.InputError, match=r"pip install .*\[cluster\]"):
        aftermap.assess(village, scheduler="tcp://127.0.0.1:0")
    assert "give the address" in command("ask", "How many?", village, "--scheduler", "")[1]["error"]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (Path.unlink, "cannot read it"),
        (Path.touch, None),
        (partial(Path.write_bytes, data=b"other"), "has another file"),
    ],
)
def test_a_worker_must_see_the_same_files(tmp_path, change, fault):
    (scene := tmp_path / "scene.tif").write_bytes(b"cells")
    call = partial(remote.call, remote.build(), str(tmp_path), cluster._parcel(len), cluster._parcel([scene]))
    change(scene)
    if fault:
        with pytest.raises(aftermap.InputError, match=f"scene.tif: a worker on .* {fault}.*AFTERMAP_CACHE"):
            call()
    else:
        assert call()


@pytest.mark.slow
def test_a_cluster_without_workers_or_with_another_version_is_refused(started, village, monkeypatch):
    address, _, _, (status, unstaffed) = started
    assert status == 2 and "has no workers" in unstaffed["error"]
    monkeypatch.setattr(remote, "__version__", "0.0.0")
    with pytest.raises(aftermap.InputError, match=f"has Aftermap {aftermap.__version__} .* but this is 0.0.0"):
        aftermap.assess(village, scheduler=address)


@pytest.mark.slow
def test_a_large_argument_reaches_each_worker_once_and_errors_come_back(started, tmp_path):
    with context.scheduled(started[0]):
        places = range(0, 4000, 100)
        assert list(context.runner().map(partial(scenes.look_up, scenes.Heavy(tmp_path)), places, "")) == [*places]
        with pytest.raises(aftermap.InputError, match="tile 0 is damaged"):
            list(context.runner().map(scenes.refuse, range(4), ""))
    assert {x.name: x.read_bytes() for x in tmp_path.iterdir()} == {str(worker.pid): b"." for worker in started[1]}


@pytest.mark.slow
def test_benchmark_tasks_give_the_same_on_a_cluster(address, tmp_path, monkeypatch):
    from aftermap.benchmarks.dora.miniature import write_miniature

    monkeypatch.chdir(tmp_path)
    write_miniature(tmp_path / "dora")
    replay = ["bench", "dora", "replay", "--data", "dora", "--tasks", "t1", "t2", "--limit", "1"]
    status, document = command(*replay, "--scheduler", address)
    assert document["total"]["same"] and (status, document) == command(*replay)


@pytest.mark.slow
def test_a_cluster_gives_the_in_process_results_also_when_a_worker_is_killed(started, address, tmp_path, monkeypatch):
    """The last to use the cluster, as it takes it down."""
    event, (doomed, survivor), scheduler = scenes.write_event(tmp_path / "event"), started[1], started[2]
    expected = scenes.figures(event)
    monkeypatch.setenv("AFTERMAP_CACHE", str(tmp_path / "second"))
    assert command("run", "flood", event, "--scheduler", address)[1]["figures"] == expected

    def killing(process):
        return context.watching(lambda work, done, _: work.startswith("Mapping water") and done == 9 and process.kill())

    monkeypatch.setenv("AFTERMAP_CACHE", str(tmp_path / "third"))
    with killing(doomed):
        assert scenes.figures(event, scheduler=address) == expected
    assert doomed.poll() is not None

    monkeypatch.setenv("AFTERMAP_CACHE", str(tmp_path / "fourth"))
    monkeypatch.setattr(cluster, "_REPLACING_SECONDS", 0)
    with killing(survivor), pytest.raises(aftermap.AftermapError, match="all its workers are gone"):
        scenes.figures(event, scheduler=address)

    monkeypatch.setattr(cluster, "_CONNECTING_SECONDS", 1)
    scheduler.kill()
    scheduler.wait()
    with pytest.raises(aftermap.InputError, match="no Dask scheduler answers there"):
        scenes.figures(event, scheduler=address)
