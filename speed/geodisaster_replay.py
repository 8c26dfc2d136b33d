"""CPU seconds to replay a GeoDisaster task, by type, against the limit of half a second.

python speed/geodisaster_replay.py RELEASE
python speed/geodisaster_replay.py --real DIR

The second generates the miniature on the real 512-pixel radar chips in DIR, with forest and hazard rasters as large.
`largest` is the longest side of any raster or picture that the type's tasks declare.
"""

import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from aftermap.benchmarks.geodisaster.miniature import forest_plots, multi_hazard
from aftermap.benchmarks.geodisaster.miniature._hazard_scenes import NAMES, make_scene
from aftermap.benchmarks.geodisaster.miniature.assembling import write_miniature
from aftermap.benchmarks.geodisaster.records import task_of
from aftermap.benchmarks.geodisaster.release import find_release
from aftermap.benchmarks.geodisaster.replaying import ChainRun, run_chain
from aftermap.grid.gdal import open_raster

LIMIT_S, TASKS_A_TYPE, SIDE = 0.5, 3, 512


def enlarged_miniature(root: Path, real: Path) -> Path:
    """The gold answers no longer fit the files, and are not read here."""
    write_miniature(root, real)
    for plot in forest_plots.plots(None, 0, SIDE):
        forest_plots.write_plot(root, plot)
    for domain in NAMES:
        for number, agreeing in enumerate((True, False), 1):
            multi_hazard.write_scene(root, make_scene(domain, agreeing, None, 0, SIDE), f"sample_{number:06}")
    return root


def longest_side(run: ChainRun, root: Path) -> int:
    sides = [0]
    for card in run.episode.dialect.cards.values():
        for path in (root / entry.path for entry in card.entries):
            if path.suffix in (".tif", ".png") and path.is_file():
                with open_raster(path) as raster:
                    sides.append(max(raster.shape))
    return max(sides)


def main(folder: Path) -> int:
    release, by_type, slowest = find_release(folder), defaultdict(list), 0.0
    schemas = release.schemas()
    for record in release.core_records():
        task = task_of(record, schemas)
        by_type[task.logical_type].append((task, record["gt_chain"]))
    print(f"{'type':50} largest  seconds  of the limit")
    for name, tasks in sorted(by_type.items()):
        times, side = [], 0
        # The first goes twice, since its first turn pays for imports.
        for task, chain in [tasks[0], *tasks[:TASKS_A_TYPE]]:
            with tempfile.TemporaryDirectory() as scratch:
                started = time.process_time()
                run = run_chain(task, chain, release.root, Path(scratch))
                times.append(time.process_time() - started)
            if run.failure:
                sys.exit(f"{task.id}: {run.failure}")
            side = max(side, longest_side(run, release.root))
        seconds = max(times[1:])
        slowest = max(slowest, seconds)
        print(f"{name:50} {side:7} {seconds:8.3f} {seconds / LIMIT_S:13.2f}")
    print(f"The slowest task takes {slowest / LIMIT_S:.2f} of the limit.")
    return int(slowest >= LIMIT_S)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--real", real]:
            with tempfile.TemporaryDirectory() as generated:
                sys.exit(main(enlarged_miniature(Path(generated), Path(real))))
        case [folder]:
            sys.exit(main(Path(folder)))
        case _:
            sys.exit(__doc__)
