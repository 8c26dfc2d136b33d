"""A worker's own side: jobs come pickled on standard input, and their results leave on standard output."""

import os
import pickle
import queue
import sys
import threading
from typing import IO, Any

from aftermap.core.errors import AftermapError


def serve() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Whatever a library reads or prints must not touch those two.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    waiting: queue.SimpleQueue[tuple[bytes, int]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, waiting), daemon=True).start()
    while True:
        pickled, number = waiting.get()
        try:
            work = pickle.loads(pickled)
            _send(replies, "started", None)
            _send(replies, "result", pickle.dumps(work(number)))
        except Exception as error:
            known = isinstance(error, AftermapError)
            _send(replies, "error", str(error) if known else f"{type(error).__name__}: {error}")


def _listen(requests: IO[bytes], waiting: "queue.SimpleQueue[tuple[bytes, int]]") -> None:
    """The pipe closes when the runner ends, however it does. A worker must not go on spending tokens without it."""
    try:
        while True:
            waiting.put(pickle.load(requests))
    finally:
        os._exit(0)


def _send(replies: IO[bytes], kind: str, content: Any) -> None:
    sys.stdout.flush()
    replies.write(pickle.dumps((kind, content)))
    replies.flush()
