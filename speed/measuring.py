"""Wall time, CPU time and peak memory of a fresh Python process and all that it starts. For Linux and macOS."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import psutil

_SAMPLE_SECONDS = 0.05


@dataclass(frozen=True)
class Measured:
    wall: float
    cpu: float
    megabytes: float
    # What it printed.
    output: bytes

    @property
    def document(self) -> Any:
        return json.loads(self.output)


def measure(
    arguments: Sequence[object], environment: Mapping[str, str] | None = None, cores: int | None = None
) -> Measured:
    """With `cores`, it is held to that many where the system allows. A failure ends this program too."""
    command, peak, ended = [sys.executable, *map(str, arguments)], [0], threading.Event()
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(command, env={**os.environ, **(environment or {})}, stdout=output, stderr=errors)
        if cores and hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(process.pid, sorted(os.sched_getaffinity(0))[:cores])

        def watch() -> None:
            while not ended.wait(_SAMPLE_SECONDS):
                with suppress(psutil.Error):
                    peak[0] = max(peak[0], _held_by_tree(psutil.Process(process.pid), peak[0]))

        (watcher := threading.Thread(target=watch, daemon=True)).start()
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        ended.set()
        watcher.join()
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            said = errors.read()[-2000:].decode(errors="replace")
            raise SystemExit(f"{' '.join(command)} ended with status {process.returncode}\n{said}")
        # The kernel's own peak misses no moment, but is that of one process.
        largest = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Measured(wall, usage.ru_utime + usage.ru_stime, max(largest, peak[0]) / 1e6, output.read())


def _held_by_tree(root: psutil.Process, peak: int) -> int:
    """Pages that processes share count once. That is slow to find out, so it is done only near the peak."""
    tree = [root, *root.children(recursive=True)]
    resident = sum(each.memory_info().rss for each in tree)
    if len(tree) == 1 or resident <= peak or sys.platform != "linux":
        return int(resident)
    return int(sum(each.memory_full_info().pss for each in tree))
