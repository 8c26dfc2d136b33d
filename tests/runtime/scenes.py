"""A radar event of many small tiles, and work for other processes to import."""

import os
import signal
import threading
import time
from functools import partial

import numpy as np
import shapely

import aftermap
from aftermap.api import context
from aftermap.grid.tiles import Runner
from aftermap.plans import resuming
from tests.builders import write_features, write_raster

SMALL_TILES = partial(Runner, tile_size=64)


def write_event(folder):
    """A lake 1,200 m in radius that crosses many tiles, with one person to the hectare."""
    folder.mkdir(parents=True, exist_ok=True)
    rows, cols = np.mgrid[:384, :384]
    decibels = np.where(np.hypot(rows - 190, cols - 200) < 120, -22.0, -8.0)
    speckled = decibels + np.random.default_rng(0).normal(0, 1.5, decibels.shape)
    write_raster(folder / "sar_vv.tif", speckled, cell=10, bands=["VV"])
    write_raster(folder / "population.tif", np.full((192, 192), 0.04), cell=20)
    halves = [shapely.box(0, -3840, 2000, 0), shapely.box(2000, -3840, 3840, 0)]
    write_features(folder / "zones.gpkg", halves, name=["West", "East"])
    return folder


def figures(event, **keywords):
    return aftermap.run("flood", event, **keywords).to_dict()["figures"]


def troubled_run(event, out, cache, report, *, kill_after_s=None, kill_at_tile=None, most_bytes=None):
    """For a process of its own. Sends its figures or its error, the tiles that it reused, and its seconds."""
    import resource

    os.environ["AFTERMAP_CACHE"] = str(cache)
    context.Runner, resuming._QUIET_SECONDS, resuming._SHARE = SMALL_TILES, 0, 1
    reused, recalled = [], resuming._recalled
    resuming._recalled = lambda *place: (reused.append(place), recalled(*place))[1]
    die = partial(os.kill, os.getpid(), signal.SIGKILL)

    def watch(work, done, total):
        if work.startswith("Mapping water") and done == kill_at_tile:
            die()

    if kill_after_s is not None:
        threading.Timer(kill_after_s, die).start()
    if most_bytes is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    started = time.monotonic()
    try:
        with context.watching(watch):
            outcome = figures(event, out=out)
    except aftermap.AftermapError as error:
        outcome = str(error)
    report.send((outcome, len(reused), time.monotonic() - started))


class Heavy:
    """A large shared argument that notes each time it is unpacked."""

    def __init__(self, folder):
        self.folder, self.values = folder, np.arange(100_000)

    def __setstate__(self, state):
        vars(self).update(state)
        with (self.folder / str(os.getpid())).open("ab") as notes:
            notes.write(b".")


def look_up(heavy, place):
    time.sleep(0.02)
    return int(heavy.values[place])


def refuse(number):
    raise aftermap.InputError(f"tile {number} is damaged")
