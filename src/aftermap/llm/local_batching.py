"""Replies that several threads ask for at once are written together. Importing this loads torch."""

import threading
from dataclasses import dataclass
from typing import Any

import torch

from aftermap.llm.local_decoding import CHUNK_TOKENS, shared_length
from aftermap.llm.local_packed import Context, PackedNetwork
from aftermap.llm.local_writing import Writing

# Of the caches of conversations that wait for their next turn.
_MOST_IDLE_BYTES = 2 * 2**30
_IDLE_FOR_A_THREAD = 6
# A prompt waits one pass for another to read a start that they share, if that saves this many tokens.
_WORTH_WAITING_TOKENS = 24


@dataclass(eq=False)
class _Job:
    writing: Writing
    context: Context | None = None
    error: BaseException | None = None
    ended: bool = False


class BatchDecoder:
    """It has no thread of its own: one of the callers runs the passes for all, until its own reply is whole."""

    def __init__(self, network: Any) -> None:
        self._network = PackedNetwork(network)
        self._changed = threading.Condition()
        self._jobs: list[_Job] = []
        self._driven = False
        self._most_at_once = 1
        # Oldest first. Only the driving thread touches it.
        self._idle: list[Context] = []

    def forget(self) -> None:
        self._idle = []

    def write(self, writing: Writing) -> None:
        job = _Job(writing)
        with self._changed:
            self._jobs.append(job)
            try:
                self._changed.wait_for(lambda: job.ended or not self._driven)
            except BaseException:
                self._jobs = [each for each in self._jobs if each is not job]
                raise
            if drives := not job.ended:
                self._driven = True
        if drives:
            self._drive(job)
        if job.error:
            raise job.error

    def _drive(self, own: _Job) -> None:
        try:
            while not own.ended:
                with self._changed:
                    jobs = list(self._jobs)
                self._most_at_once = max(self._most_at_once, len(jobs))
                with torch.inference_mode():
                    self._step(jobs)
                if any(job.ended for job in jobs):
                    with self._changed:
                        self._jobs = [job for job in self._jobs if not job.ended]
                        self._changed.notify_all()
        finally:
            with self._changed:
                self._jobs = [job for job in self._jobs if not job.ended and job is not own]
                self._driven = False
                self._changed.notify_all()

    def _step(self, jobs: list[_Job]) -> None:
        batch: list[tuple[_Job, Context, list[int]]] = []
        room = CHUNK_TOKENS
        for job in jobs:
            try:
                job.writing.check_time()
                if job.context is None and room > 0:
                    job.context = self._context_for(job.writing, jobs)
            except (TimeoutError, RuntimeError, MemoryError) as error:
                job.error, job.ended = error, True
                continue
            if job.context is not None:
                tokens = job.writing.tokens[len(job.context.tokens) :][:CHUNK_TOKENS]
                batch.append((job, job.context, tokens))
                room -= len(tokens)
        batch.sort(key=lambda each: each[1].adapter or "")
        try:
            logits = self._network.read([(context, tokens) for _, context, tokens in batch]) if batch else []
        # Whatever went wrong is raised in each caller's own thread.
        except Exception as error:
            for job, _, _ in batch:
                job.error, job.ended = error, True
            return
        for (job, context, _), scores in zip(batch, logits, strict=True):
            if len(context.tokens) == len(job.writing.tokens):
                self._extend(job, context, scores)

    def _extend(self, job: _Job, context: Context, logits: Any) -> None:
        try:
            job.writing.choose(logits)
        except Exception as error:
            job.error = error
        if job.error or job.writing.done:
            self._idle = [*self._idle, context][-_IDLE_FOR_A_THREAD * self._most_at_once :]
            while len(self._idle) > 1 and sum(each.cache.nbytes for each in self._idle) > _MOST_IDLE_BYTES:
                del self._idle[0]
            job.ended = True

    def _context_for(self, writing: Writing, jobs: list[_Job]) -> Context | None:
        """The longest start already read, short of the last token, whose logits are needed. None: ask again."""
        wanted = writing.tokens[:-1]
        busy = [(job.context, job.writing) for job in jobs if job.context and job.context.adapter == writing.adapter]
        known = [each for each in self._idle if each.adapter == writing.adapter] + [context for context, _ in busy]
        shares = [shared_length(context.tokens, wanted) for context in known]
        shared = max(shares, default=0)
        if any(shared_length(other.prompt, wanted) >= shared + _WORTH_WAITING_TOKENS for _, other in busy):
            return None
        if not shared:
            return Context(writing.adapter)
        best = min((each for each, n in zip(known, shares, strict=True) if n == shared), key=lambda c: len(c.tokens))
        if best in self._idle and shared == len(best.tokens):
            self._idle = [each for each in self._idle if each is not best]
            return best
        # It parts from this prompt, so it is another conversation, which may yet go on.
        return best.start(shared)
