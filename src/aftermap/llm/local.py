"""`hf:` models: run in this process by transformers, and held by a grammar to calling an offered tool."""

import functools
import itertools
import json
import math
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from aftermap.core.errors import InputError
from aftermap.llm.local_adapters import find_adapters
from aftermap.llm.local_chat import Chat
from aftermap.llm.local_grammar import call_grammar, terse_grammar
from aftermap.llm.local_sampling import Generation, Sampling
from aftermap.llm.model import Completion, Message, ProviderError, ToolCall, ToolSpec, Usage

# Reading the prompt is most of a CPU's work, so agents are told to keep it short.
_CPU_CONTEXT_TOKENS = 4096
_GPU_CONTEXT_TOKENS = 16_384
_LOADING = threading.Lock()


def open_local(name: str, *, context_tokens: int | None = None, terse: bool | None = None) -> "LocalModel":
    """`name` is a hub id, or a folder of a model or of adapters. The weights are loaded once for the process."""
    name = name.removeprefix("hf:")
    if missing := [package for package in ("torch", "transformers", "llguidance") if find_spec(package) is None]:
        raise InputError(
            f"hf:{name} needs the extra 'local' ({', '.join(missing)} not found). "
            'In the Aftermap folder, run: pip install ".[local]"'
        )
    with _LOADING:
        loaded, trained_terse = _load(name)
    context_tokens = min(context_tokens or loaded.usual_tokens, loaded.most_tokens)
    return LocalModel(f"hf:{name}", context_tokens, loaded, trained_terse if terse is None else terse)


def live_model(network: Any, tokenizer: Any, *, terse: bool = True, name: str = "hf:training") -> "LocalModel":
    """Round a network in training, whose peft adapters are named after the roles. Update it between episodes only."""
    loaded = _Loaded(tokenizer, network)
    return LocalModel(name, min(loaded.usual_tokens, loaded.most_tokens), loaded, terse)


class _Loaded:
    def __init__(self, tokenizer: Any, network: Any) -> None:
        import llguidance.hf

        from aftermap.llm.local_batching import BatchDecoder
        from aftermap.llm.local_decoding import Decoder
        from aftermap.llm.local_packed import can_pack

        config = network.config.get_text_config()
        ends = network.generation_config.eos_token_id
        self.end_tokens = {*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id} - {None}
        self.chat = Chat(tokenizer)
        self.vocabulary = llguidance.hf.from_tokenizer(tokenizer, n_vocab=max(config.vocab_size, len(tokenizer)))
        self.decoder = BatchDecoder(network) if can_pack(network) else Decoder(network)
        self.roles = set(getattr(network, "peft_config", ()))
        self.usual_tokens = _CPU_CONTEXT_TOKENS if network.device.type == "cpu" else _GPU_CONTEXT_TOKENS
        self.most_tokens: int = getattr(config, "max_position_embeddings", None) or _GPU_CONTEXT_TOKENS
        # Tokenizers are not safe to share between threads.
        self.lock = threading.Lock()
        self._adapter_weights = [weight for name, weight in network.named_parameters() if "lora_" in name]
        self._state: Any = None
        self._compiled = functools.lru_cache(maxsize=64)(self._compile)

    def notice_training(self) -> None:
        """Keys and values computed before the adapters changed are void."""
        weights = self._adapter_weights
        # A fused optimiser leaves the versions alone, so some of the values are read too.
        state = [each._version for each in weights], [each.detach().sum().item() for each in weights[-20:]]
        if state != self._state:
            self._state = state
            self.decoder.forget()

    def matcher(self, tools: Sequence[ToolSpec], *, terse: bool) -> Any:
        return self._compiled(terse_grammar(tools) if terse else self._grammar(tools)).deep_copy()

    def _compile(self, grammar: str) -> Any:
        import llguidance

        return llguidance.LLMatcher(self.vocabulary, grammar, log_level=0)

    def _grammar(self, tools: Sequence[ToolSpec]) -> str:
        middle: list[str | int] = []
        tokens = self.chat.encode(self.chat.call_format.middle)
        if any(map(self.vocabulary.is_special_token, tokens)):
            for special, run in itertools.groupby(tokens, self.vocabulary.is_special_token):
                part = list(run)
                middle += part if special else [self.vocabulary.decode_str(part)]
        return call_grammar(tools, middle or [self.chat.call_format.middle], self.chat.call_format.closing)


@functools.lru_cache(maxsize=1)
def _load(name: str) -> tuple[_Loaded, bool]:
    """With whether it was trained on terse prompts."""
    import torch
    import transformers

    from aftermap.llm.local_decoding import fastest_dtype

    device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    source = str(Path(name).expanduser()) if name.startswith("~") else name
    if adapters := find_adapters(Path(source)):
        source = adapters.base_model
    transformers.utils.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        if not tokenizer.chat_template:
            raise InputError(f"hf:{name} has no chat template. Choose an instruction-tuned model.")
        network = transformers.AutoModelForCausalLM.from_pretrained(
            source, trust_remote_code=False, use_safetensors=True, dtype=fastest_dtype(device)
        )
        network = adapters.put_on(network) if adapters else network
        return _Loaded(tokenizer, network.to(device).eval()), bool(adapters and adapters.terse)
    except InputError:
        raise
    # The hub, the tokenizer and the weights' reader share no class of error.
    except Exception as error:
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise InputError(
            f"hf:{name} cannot be loaded: {cause} Give a hub id or a folder of a chat model that has safetensors "
            "weights and needs no code of its own."
        ) from error


@dataclass(frozen=True)
class LocalModel:
    name: str
    context_tokens: int
    _loaded: _Loaded
    terse: bool = False
    vision: bool = False
    role: str = "single"
    sampling: Sampling = field(default_factory=Sampling)
    # Of a model from `sampled`, and of its roles: each completion so far, in order.
    generations: list[Generation] | None = field(default=None, compare=False)

    def for_role(self, role: str) -> "LocalModel":
        """A role without an adapter is played by the backbone. Untrained, a single agent needs its tools listed."""
        return replace(self, role=role, terse=self.terse and (role != "single" or role in self._loaded.roles))

    def sampled(self, *, temperature: float, top_p: float = 1.0, seed: int | str = 0) -> "LocalModel":
        """A view for one episode, which keeps its `generations`. The same seed and prompt give the same reply."""
        return replace(self, sampling=Sampling(temperature, top_p, seed), generations=[])

    def complete(
        self,
        messages: Sequence[Message],
        *,
        tools: Sequence[ToolSpec] = (),
        max_tokens: int = 1024,
        timeout_s: float | None = None,
    ) -> Completion:
        from aftermap.llm.local_writing import Writing

        deadline = math.inf if timeout_s is None else time.monotonic() + timeout_s
        loaded, chat = self._loaded, self._loaded.chat
        try:
            with loaded.lock:
                if self.terse:
                    prompt = chat.terse_prompt(messages)
                else:
                    prompt = chat.tokens(messages, tools) + (chat.encode(chat.call_format.opening) if tools else [])
                if (room := loaded.most_tokens - len(prompt)) <= 0:
                    raise ProviderError(f"{self.name} holds {loaded.most_tokens:,} tokens, not {len(prompt):,}.")
                loaded.notice_training()
                matcher = loaded.matcher(tools, terse=self.terse) if tools else None
            adapter = self.role if self.role in loaded.roles else None
            writing = Writing(
                prompt, matcher, adapter, self.sampling, loaded.end_tokens, min(max_tokens, room), deadline
            )
            if not writing.done:
                loaded.decoder.write(writing)
        except TimeoutError:
            raise ProviderError(f"{self.name} did not finish its reply in the time left (max_seconds).") from None
        except (RuntimeError, MemoryError) as error:
            raise ProviderError(f"{self.name} failed: {error}") from error
        if self.generations is not None:
            self.generations.append(Generation(self.role, tuple(prompt), tuple(writing.reply), tuple(writing.choices)))
        text = loaded.vocabulary.decode_str(writing.reply)
        # Some templates insist on ids of nine letters and digits.
        calls = _calls(text, tools, f"c{len(prompt):08d}") if tools else ()
        return Completion(
            message=Message(role="assistant", text="" if tools else text.strip(), calls=calls),
            usage=Usage(requests=1, input_tokens=len(prompt), output_tokens=len(writing.reply), cost_usd=0),
            cut_short=not writing.whole,
        )


def _calls(text: str, tools: Sequence[ToolSpec], call_id: str) -> tuple[ToolCall, ...]:
    """`text` starts at the tool's name, and may be cut short anywhere."""
    name = max((tool.name for tool in tools if text.startswith(tool.name)), key=len, default=None)
    if name is None or "{" not in text:
        return ()
    written = text[text.index("{", len(name)) :]
    try:
        return (ToolCall(id=call_id, name=name, arguments=json.JSONDecoder().raw_decode(written)[0]),)
    except json.JSONDecodeError:
        return (ToolCall(id=call_id, name=name, arguments=written),)
