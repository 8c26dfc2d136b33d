"""Greedy decoding under a grammar, reusing what earlier prompts computed. Importing this loads torch."""

import copy
import inspect
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import torch

from aftermap.llm.model import ProviderError

# The clock is read between chunks of a prompt.
_CHUNK_TOKENS = 512


@dataclass
class _Context:
    """Tokens that the network has read, and its key-value cache for them."""

    tokens: list[int] = field(default_factory=list)
    cache: Any = None


class Decoder:
    def __init__(self, network: Any, *, end_tokens: Collection[int]) -> None:
        self._network, self._end_tokens = network, end_tokens
        takes = inspect.signature(network.forward).parameters
        self._options = {"logits_to_keep": 1} if "logits_to_keep" in takes else {}
        # transformers is renaming it, model by model.
        self._cache_name = next((name for name in ("cache", "cache_params") if name in takes), "past_key_values")
        # A team's roles take turns, each with its own prompt. A GPU has less memory, and less need.
        self._most_contexts = 4 if network.device.type == "cpu" else 1
        self._contexts: list[_Context] = []

    def generate(self, prompt: list[int], matcher: Any, *, max_tokens: int, deadline: float) -> tuple[list[int], bool]:
        """The reply, and whether it is whole. Without a `matcher` it is free text. Raises TimeoutError."""
        with torch.inference_mode():
            context = self._context_for(prompt)
            reply: list[int] = []
            while True:
                if matcher is not None:
                    # What the grammar fixes is read in one pass with the token before it.
                    forced = matcher.compute_ff_tokens()
                    matcher.consume_tokens(forced)
                    reply += forced
                    if matcher.is_error():
                        raise ProviderError(f"Constrained decoding failed: {matcher.get_error().splitlines()[0]}")
                if (whole := matcher is not None and matcher.is_stopped()) or len(reply) >= max_tokens:
                    break
                logits = self._read(context, (prompt + reply)[len(context.tokens) :], deadline)
                if matcher is not None:
                    allowed = torch.frombuffer(bytearray(matcher.compute_logit_bias()), dtype=torch.uint8)
                    logits = logits.masked_fill(allowed[: len(logits)] == 0, -torch.inf)
                if whole := (token := int(logits.argmax())) in self._end_tokens:
                    break
                reply.append(token)
                if matcher is not None:
                    matcher.consume_token(token)
            self._contexts = [*self._contexts, context][-self._most_contexts :]
            return reply, whole

    def _read(self, context: _Context, tokens: list[int], deadline: float) -> Any:
        for start in range(0, len(tokens), _CHUNK_TOKENS):
            if time.monotonic() >= deadline:
                raise TimeoutError
            chunk = tokens[start : start + _CHUNK_TOKENS]
            ids = torch.tensor([chunk], device=self._network.device)
            output = self._network(input_ids=ids, use_cache=True, **{self._cache_name: context.cache}, **self._options)
            context.cache = getattr(output, self._cache_name, None)
            if context.cache is None:
                raise ProviderError("The model keeps no key-value cache, so it cannot be run here.")
            context.tokens += chunk
        return output.logits[0, -1].float().cpu()

    def _context_for(self, prompt: list[int]) -> _Context:
        """The longest start of `prompt` already read, short of its last token, whose logits are needed."""
        shares = [_shared(context.tokens, prompt[:-1]) for context in self._contexts]
        if not any(shares):
            return _Context()
        shared = max(shares)
        context = self._contexts[best := shares.index(shared)]
        surplus = len(context.tokens) - shared
        if surplus and not _can_forget(context.cache):
            return _Context()
        # A prompt that parts early is another conversation, and the first may yet go on.
        cache = copy.deepcopy(context.cache) if surplus > shared // 4 else self._contexts.pop(best).cache
        if surplus:
            cache.crop(-surplus)
        return _Context(prompt[:shared], cache)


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


def _shared(first: list[int], second: list[int]) -> int:
    differing = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


def _can_forget(cache: Any) -> bool:
    """Recurrent and sliding-window layers cannot go back to an earlier token."""
    layers = getattr(cache, "layers", None)
    return bool(layers) and all(type(layer).__name__ == "DynamicLayer" for layer in layers or ())
