"""Work for the runner's tests. Workers import this, so it imports little."""

import os
import time


def report(worker):
    print("A library's chatter must not reach the runner's pipe.")
    return {"process": os.getpid(), "gpu": os.environ.get("CUDA_VISIBLE_DEVICES")}


def meet(folder, expected, worker):
    """Ends only once that many workers are at work together."""
    (folder / str(worker)).touch()
    while len(list(folder.iterdir())) < expected:
        time.sleep(0.01)
    return report(worker)


def fail(worker):
    raise ValueError("no such thing")


def crash(worker):
    os._exit(7)


def hang(worker):
    time.sleep(3600)
