"""Wall time, CPU time and peak memory of the main commands, beside the cost of importing the libraries they stand on.

python speed/commands.py EVENT_FOLDER [--repeats N]
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

if not __package__:
    sys.path.insert(0, str(Path(__file__).parents[1]))

from speed.measuring import Measured, measure

_BASELINE = "import geopandas, rasterio, scipy.sparse.csgraph, matplotlib.figure"
_QUESTION = "How many people live in the flooded area?"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("event")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    runs: dict[str, list[Measured]] = {}
    for _ in range(options.repeats):
        with tempfile.TemporaryDirectory() as scratch:
            jobs = {
                "importing the libraries": ["-c", _BASELINE],
                "--help": ["-m", "aftermap", "--help"],
                "assess, empty cache": ["-m", "aftermap", "assess", options.event, "-o", f"{scratch}/out"],
                "ask, cached": ["-m", "aftermap", "ask", _QUESTION, options.event],
                "verify": ["-m", "aftermap", "verify", f"{scratch}/out"],
            }
            for name, arguments in jobs.items():
                runs.setdefault(name, []).append(measure(arguments, {"AFTERMAP_CACHE": f"{scratch}/cache"}))
            sizes = [f"{x.name} {x.stat().st_size / 1e6:.1f} MB" for x in sorted(Path(scratch).glob("out/*.*"))]
    seconds = {name: statistics.median(run.wall for run in each) for name, each in runs.items()}
    print("| Job | Wall time | CPU time | Times the imports | Peak memory |\n|---|---|---|---|---|")
    for name, each in runs.items():
        ratio = seconds[name] / seconds["importing the libraries"]
        cpu, peak = statistics.median(run.cpu for run in each), max(run.megabytes for run in each)
        print(f"| {name} | {seconds[name]:.2f} s | {cpu:.2f} s | {ratio:.2f} | {peak:.0f} MB |")
    print("\n" + ", ".join(sizes))


if __name__ == "__main__":
    main()
