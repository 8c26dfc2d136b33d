"""One worker process, as the runner sees it. It is started afresh, never forked, so it holds only what it is sent."""

import os
import pickle
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from aftermap.benchmarks.runner.jobs import Job, Outcome
from aftermap.core.errors import AftermapError

# To start Python and import a job's modules, which does not count against the job's own limit.
_STARTING_S = 300
_SERVE = "from aftermap.benchmarks.runner.child import serve; serve()"


class Worker:
    """Keeps its process, and so its loaded models, from job to job. A process that is lost is replaced."""

    def __init__(self, number: int, gpu: str | None = None, *, threads: int | None = None) -> None:
        """`gpu` is the value of CUDA_VISIBLE_DEVICES, and `threads` that of AFTERMAP_WORKERS; None inherits it."""
        self.number, self._gpu, self._threads = number, gpu, threads
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._changing = threading.Lock()

    def run(self, job: Job) -> Outcome:
        request = pickle.dumps((pickle.dumps(job.work), self.number))
        process, started = self._alive(), time.monotonic()
        assert process.stdin is not None
        with suppress(OSError):
            process.stdin.write(request)
            process.stdin.flush()
        kind, content = self._reply(process, _STARTING_S)
        if kind == "started":
            started = time.monotonic()
            kind, content = self._reply(process, job.time_limit_s)
        seconds = time.monotonic() - started
        if kind == "result":
            return Outcome(job.key, self.number, seconds, pickle.loads(content))
        return Outcome(job.key, self.number, seconds, error=content)

    def close(self) -> None:
        """From any thread. A job under way is lost."""
        with self._changing:
            self._closed = True
            if self._process:
                _end(self._process)

    def _alive(self) -> "subprocess.Popen[bytes]":
        with self._changing:
            if self._closed:
                raise AftermapError("The run was stopped.")
            if self._process is None or self._process.poll() is not None:
                own = {"PYTHONPATH": os.pathsep.join(sys.path)}
                own |= {} if self._gpu is None else {"CUDA_VISIBLE_DEVICES": self._gpu}
                own |= {} if self._threads is None else {"AFTERMAP_WORKERS": str(self._threads)}
                # In a session of its own, so that Ctrl-C stops the runner and is not recorded as a task's crash.
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _SERVE],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | own,
                    start_new_session=True,
                )
            return self._process

    def _reply(self, process: "subprocess.Popen[bytes]", limit_s: float) -> tuple[str, Any]:
        assert process.stdout is not None
        late = threading.Event()

        def stop() -> None:
            late.set()
            process.kill()

        timer = threading.Timer(limit_s, stop)
        timer.start()
        reply = None
        try:
            with suppress(EOFError, OSError, ValueError, pickle.UnpicklingError):
                reply = pickle.load(process.stdout)
        finally:
            timer.cancel()
            timer.join()
        if reply is None or late.is_set():
            _end(process)
        if reply is not None:
            return reply
        if late.is_set():
            return "error", f"Timed out after {limit_s:g} s."
        status = process.returncode
        return "error", f"The worker ended with {f'signal {-status}' if status < 0 else f'status {status}'}."


def run_alone(job: Job, number: int, gpu: str | None) -> Outcome:
    """In a process of its own, so that the time limit holds and a crash is contained on any executor."""
    worker = Worker(number, gpu)
    try:
        return worker.run(job)
    finally:
        worker.close()


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.wait()
    for pipe in (process.stdin, process.stdout):
        with suppress(OSError):
            if pipe:
                pipe.close()
