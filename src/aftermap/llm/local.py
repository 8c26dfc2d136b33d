"""`hf:` models: run in this process by transformers, and held by a grammar to calling an offered tool."""

import functools
import itertools
import json
import math
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from aftermap.core.errors import InputError
from aftermap.llm.local_chat import Chat
from aftermap.llm.local_grammar import call_grammar
from aftermap.llm.model import Completion, Message, Model, ProviderError, ToolCall, ToolSpec, Usage

# Reading the prompt is most of a CPU's work, so agents are told to keep it short.
_CPU_CONTEXT_TOKENS = 4096
_GPU_CONTEXT_TOKENS = 16_384


def open_local(name: str, *, context_tokens: int | None = None) -> Model:
    """`name` is a hub id or a folder. The weights are loaded once for the process."""
    name = name.removeprefix("hf:")
    if missing := [package for package in ("torch", "transformers", "llguidance") if find_spec(package) is None]:
        raise InputError(
            f"hf:{name} needs the extra 'local' ({', '.join(missing)} not found). "
            'In the Aftermap folder, run: pip install ".[local]"'
        )
    loaded = _load(name)
    return _Local(f"hf:{name}", min(context_tokens or loaded.usual_tokens, loaded.most_tokens), loaded)


class _Loaded:
    def __init__(self, tokenizer: Any, network: Any) -> None:
        import llguidance.hf

        from aftermap.llm.local_decoding import Decoder

        config = network.config.get_text_config()
        ends = network.generation_config.eos_token_id
        end_tokens = {*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id} - {None}
        self.chat = Chat(tokenizer)
        self.vocabulary = llguidance.hf.from_tokenizer(tokenizer, n_vocab=max(config.vocab_size, len(tokenizer)))
        self.decoder = Decoder(network, end_tokens=end_tokens)
        self.usual_tokens = _CPU_CONTEXT_TOKENS if network.device.type == "cpu" else _GPU_CONTEXT_TOKENS
        self.most_tokens: int = getattr(config, "max_position_embeddings", None) or _GPU_CONTEXT_TOKENS
        self.lock = threading.Lock()

    def matcher(self, tools: Sequence[ToolSpec]) -> Any:
        import llguidance

        middle: list[str | int] = []
        tokens = self.chat.encode(self.chat.call_format.middle)
        if any(map(self.vocabulary.is_special_token, tokens)):
            for special, run in itertools.groupby(tokens, self.vocabulary.is_special_token):
                part = list(run)
                middle += part if special else [self.vocabulary.decode_str(part)]
        grammar = call_grammar(tools, middle or [self.chat.call_format.middle], self.chat.call_format.closing)
        return llguidance.LLMatcher(self.vocabulary, grammar, log_level=0)


@functools.lru_cache(maxsize=1)
def _load(name: str) -> _Loaded:
    import torch
    import transformers

    from aftermap.llm.local_decoding import fastest_dtype

    device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    source = str(Path(name).expanduser()) if name.startswith("~") else name
    transformers.utils.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        if not tokenizer.chat_template:
            raise InputError(f"hf:{name} has no chat template. Choose an instruction-tuned model.")
        network = transformers.AutoModelForCausalLM.from_pretrained(
            source, trust_remote_code=False, use_safetensors=True, dtype=fastest_dtype(device)
        )
        return _Loaded(tokenizer, network.to(device).eval())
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
class _Local:
    name: str
    context_tokens: int
    _loaded: _Loaded
    vision: bool = False

    def complete(
        self,
        messages: Sequence[Message],
        *,
        tools: Sequence[ToolSpec] = (),
        max_tokens: int = 1024,
        timeout_s: float | None = None,
    ) -> Completion:
        deadline = math.inf if timeout_s is None else time.monotonic() + timeout_s
        loaded, chat = self._loaded, self._loaded.chat
        try:
            with loaded.lock:
                prompt = chat.tokens(messages, tools) + (chat.encode(chat.call_format.opening) if tools else [])
                if (room := loaded.most_tokens - len(prompt)) <= 0:
                    raise ProviderError(f"{self.name} holds {loaded.most_tokens:,} tokens, not {len(prompt):,}.")
                matcher = loaded.matcher(tools) if tools else None
                reply, whole = loaded.decoder.generate(
                    prompt, matcher, max_tokens=min(max_tokens, room), deadline=deadline
                )
        except TimeoutError:
            raise ProviderError(f"{self.name} did not finish its reply in the time left (max_seconds).") from None
        except (RuntimeError, MemoryError) as error:
            raise ProviderError(f"{self.name} failed: {error}") from error
        text = loaded.vocabulary.decode_str(reply)
        # Some templates insist on ids of nine letters and digits.
        calls = _calls(text, tools, f"c{len(prompt):08d}") if tools else ()
        return Completion(
            message=Message(role="assistant", text="" if tools else text.strip(), calls=calls),
            usage=Usage(requests=1, input_tokens=len(prompt), output_tokens=len(reply), cost_usd=0),
            cut_short=not whole,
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
