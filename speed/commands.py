"""Wall time, CPU time and peak memory of the main commands, beside the cost of importing the libraries they stand on.

python speed/commands.py EVENT_FOLDER [--repeats N]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

_BASELINE = "import geopandas, rasterio, scipy.sparse.csgraph, matplotlib.figure"
_QUESTION = "How many people live in the flooded area?"


def measure(arguments: list[str], cache: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes of one run of Python."""
    environment = os.environ | {"AFTERMAP_CACHE": str(cache)}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    started, spent, peak = time.perf_counter(), _children_cpu(), 0
    process = psutil.Popen([sys.executable, *arguments], env=environment, **quiet)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.005)
    if process.returncode:
        raise SystemExit(f"{' '.join(arguments)} ended with status {process.returncode}")
    return time.perf_counter() - started, _children_cpu() - spent, peak / 1e6


def _children_cpu() -> float:
    times = os.times()
    return times.children_user + times.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("event")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    runs: dict[str, list[tuple[float, float, float]]] = {}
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
                runs.setdefault(name, []).append(measure(arguments, Path(scratch) / "cache"))
            sizes = [f"{x.name} {x.stat().st_size / 1e6:.1f} MB" for x in sorted(Path(scratch).glob("out/*.*"))]
    seconds = {name: statistics.median(run[0] for run in each) for name, each in runs.items()}
    print("| Job | Wall time | CPU time | Times the imports | Peak memory |\n|---|---|---|---|---|")
    for name, each in runs.items():
        ratio = seconds[name] / seconds["importing the libraries"]
        cpu, peak = statistics.median(run[1] for run in each), max(run[2] for run in each)
        print(f"| {name} | {seconds[name]:.2f} s | {cpu:.2f} s | {ratio:.2f} | {peak:.0f} MB |")
    print("\n" + ", ".join(sizes))


if __name__ == "__main__":
    main()
