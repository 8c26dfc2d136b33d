"""Decoding one reply at a time with any network, reusing what earlier prompts computed. Importing this loads torch."""

import copy
import inspect
import threading
import time
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

import torch

from aftermap.llm.local_writing import Writing
from aftermap.llm.model import ProviderError

# The clock is read between chunks of a prompt.
CHUNK_TOKENS = 512


@dataclass
class _Context:
    """Tokens that the network has read, and its key-value cache for them."""

    adapter: str | None
    tokens: list[int] = field(default_factory=list)
    cache: Any = None


class Decoder:
    def __init__(self, network: Any) -> None:
        self._network, self._lock = network, threading.Lock()
        self._adapted = hasattr(network, "get_base_model")
        takes = inspect.signature((network.get_base_model() if self._adapted else network).forward).parameters
        self._options = {"logits_to_keep": 1} if "logits_to_keep" in takes else {}
        # transformers is renaming it, model by model.
        self._cache_name = next((name for name in ("cache", "cache_params") if name in takes), "past_key_values")
        # A team's roles take turns, each with its own prompt. A GPU has less memory, and less need.
        self._most_contexts = 4 if network.device.type == "cpu" else 1
        self._contexts: list[_Context] = []

    def forget(self) -> None:
        self._contexts = []

    def write(self, writing: Writing) -> None:
        """Raises TimeoutError."""
        with self._lock:
            if writing.adapter:
                self._network.set_adapter(writing.adapter)
            training = self._network.training
            bare = self._network.disable_adapter() if self._adapted and not writing.adapter else nullcontext()
            self._network.eval()
            try:
                with bare, torch.inference_mode():
                    context = self._context_for(writing.tokens, writing.adapter)
                    while not writing.done:
                        writing.choose(self._read(context, writing))
            finally:
                self._network.train(training)
            self._contexts = [*self._contexts, context][-self._most_contexts :]

    def _read(self, context: _Context, writing: Writing) -> Any:
        tokens = writing.tokens[len(context.tokens) :]
        for start in range(0, len(tokens), CHUNK_TOKENS):
            writing.check_time()
            chunk = tokens[start : start + CHUNK_TOKENS]
            ids = torch.tensor([chunk], device=self._network.device)
            output = self._network(input_ids=ids, use_cache=True, **{self._cache_name: context.cache}, **self._options)
            context.cache = getattr(output, self._cache_name, None)
            if context.cache is None:
                raise ProviderError("The model keeps no key-value cache, so it cannot be run here.")
            context.tokens += chunk
        return output.logits[0, -1].float().cpu()

    def _context_for(self, prompt: list[int], adapter: str | None) -> _Context:
        """The longest start of `prompt` already read, short of its last token, whose logits are needed."""
        shares = [shared_length(each.tokens, prompt[:-1]) if each.adapter == adapter else 0 for each in self._contexts]
        if not any(shares):
            return _Context(adapter)
        shared = max(shares)
        context = self._contexts[best := shares.index(shared)]
        surplus = len(context.tokens) - shared
        if surplus and not _can_forget(context.cache):
            return _Context(adapter)
        # A prompt that parts early is another conversation, and the first may yet go on.
        cache = copy.deepcopy(context.cache) if surplus > shared // 4 else self._contexts.pop(best).cache
        if surplus:
            cache.crop(-surplus)
        return _Context(adapter, prompt[:shared], cache)


def fastest_dtype(device: str) -> Any:
    """bfloat16 is the faster only on processors made for it, so a CPU is timed."""
    if device != "cpu":
        return "auto"

    def seconds(dtype: Any) -> float:
        rows, weights = torch.ones(128, 1024, dtype=dtype), torch.ones(1024, 1024, dtype=dtype)
        times = []
        for _ in range(5):
            started = time.perf_counter()
            torch.nn.functional.linear(rows, weights)
            times.append(time.perf_counter() - started)
        return min(times)

    return min((torch.float32, torch.bfloat16), key=seconds)


def shared_length(first: list[int], second: list[int]) -> int:
    differing = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


def _can_forget(cache: Any) -> bool:
    """Recurrent and sliding-window layers cannot go back to an earlier token."""
    layers = getattr(cache, "layers", None)
    return bool(layers) and all(type(layer).__name__ == "DynamicLayer" for layer in layers or ())
