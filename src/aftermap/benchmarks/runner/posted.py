"""Jobs on a Dask worker. They run in child processes, so that time limits hold and a crash is contained."""

import threading

from aftermap.benchmarks.runner.jobs import Job, Outcome
from aftermap.benchmarks.runner.worker import Worker

# Processes between two jobs, with their models loaded, by their run and their GPU.
_idle: list[tuple[str, str | None, Worker]] = []
_busy: dict[Worker, str] = {}
_changing = threading.Lock()


def run_posted(run: str, number: int, gpu: str | None, job: Job) -> Outcome:
    with _changing:
        kept = next((each for each in _idle if each[:2] == (run, gpu)), None)
        # Else one that a killed run left behind makes way.
        if leaving := kept or next(iter(_idle), None):
            _idle.remove(leaving)
        if leaving and not kept:
            leaving[2].close()
        worker = kept[2] if kept else Worker(number, gpu, threads=1)
        worker.number, _busy[worker] = number, run
    try:
        return worker.run(job)
    finally:
        with _changing:
            if _busy.pop(worker, None):
                _idle.append((run, gpu, worker))


def dismiss(run: str) -> None:
    """End the processes of a run, with any job under way."""
    with _changing:
        ending = [worker for its, _, worker in _idle if its == run] + [x for x, its in _busy.items() if its == run]
        _idle[:] = [each for each in _idle if each[0] != run]
        for worker in ending:
            _busy.pop(worker, None)
            worker.close()
