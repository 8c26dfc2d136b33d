"""Work in a process of its own, so that it can be stopped mid-step, and neither blocks nor crashes the server."""

import multiprocessing
import os
import signal
import tempfile
import threading
import traceback
from collections.abc import Callable
from functools import cache
from typing import Any

from aftermap.api.context import listening, watching
from aftermap.api.workbench.home import Setup
from aftermap.core.errors import AftermapError
from aftermap.layers.confinement.libraries import restrict_libraries

# Imported once by the process that workers are forked from.
_PRELOADED = [
    *("aftermap.api.workbench.tasks", "aftermap.api.workbench.surveying", "aftermap.layers.reading.files"),
    *("pyogrio", "rasterio", "geopandas", "exactextract", "scipy.sparse.csgraph", "scipy.spatial", "scipy.ndimage"),
]


class Worker:
    """Runs `task(setup, *arguments)` once. `stop` may come from any thread, at any time."""

    def __init__(self, task: Callable[..., Any], setup: Setup, *arguments: Any) -> None:
        self._call = (task, setup, arguments)
        self._lock = threading.Lock()
        self._process: Any = None
        self._stopped = False

    def result(self, on_progress: Callable[[str], None] = lambda _: None) -> Any:
        """Raises AftermapError if the task fails or is stopped."""
        incoming, outgoing = _context().Pipe(duplex=False)
        with incoming:
            with outgoing, self._lock:
                if self._stopped:
                    raise AftermapError("The work was stopped.")
                process = _context().Process(target=_serve, args=(outgoing, dict(os.environ), *self._call), daemon=True)
                process.start()
                self._process = process
            try:
                while (message := incoming.recv())[0] == "progress":
                    on_progress(message[1])
            except (EOFError, OSError):
                message = ("error", "The work stopped without a result. It may have run out of memory.")
            finally:
                self.stop()
        if message[0] == "error":
            raise AftermapError(message[1])
        return message[1]

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            if self._process is not None:
                self._process.kill()
                self._process.join()
                self._process = None


@cache
def _context() -> Any:
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    return context


def _serve(pipe: Any, environment: dict[str, str], task: Callable[..., Any], setup: Setup, arguments: Any) -> None:
    # Ctrl-C is for the server, which then stops its workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = str(setup.home.scratch)
    told: set[str] = set()

    def tell(line: str, *_: int) -> None:
        if line not in told:
            told.add(line)
            pipe.send(("progress", setup.plain(line)))

    try:
        restrict_libraries()
        with watching(tell), listening(tell):
            pipe.send(("result", task(setup, *arguments)))
    except AftermapError as error:
        pipe.send(("error", setup.plain(str(error))))
    except Exception as error:
        traceback.print_exc()
        pipe.send(("error", f"Aftermap failed: {type(error).__name__}: {error}"))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
