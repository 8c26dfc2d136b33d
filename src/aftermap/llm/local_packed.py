"""One pass of a Llama-like network over the new tokens of many conversations. Importing this loads torch.

The tokens lie end to end, without padding, so each weight is fetched from memory once for them all. Each conversation
attends to its own cache and uses its own adapter. The network is only read: its mode and active adapter do not matter.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.nn import functional

_FAMILIES = ("llama", "qwen2", "qwen3")
_ROOM_TOKENS = 128


@dataclass(eq=False)
class Context:
    """Tokens that the network has read with an adapter, and their keys and values."""

    adapter: str | None
    tokens: list[int] = field(default_factory=list)
    # Layer, key or value, 1, head, token, feature. It has room for more tokens.
    cache: Any = None

    def start(self, length: int) -> "Context":
        return Context(self.adapter, self.tokens[:length], self.cache[..., :length, :].clone())


def can_pack(network: Any) -> bool:
    config = network.config
    if config.model_type not in _FAMILIES or getattr(config, "use_sliding_window", False):
        return False
    backbone = _backbone(network)
    if backbone.model.rotary_emb.rope_type not in ("default", "llama3", "linear", "yarn"):
        return False
    if any(getattr(each, "modules_to_save", None) for each in getattr(network, "peft_config", {}).values()):
        return False
    linears = [each for layer in backbone.model.layers for each in _linears(layer)]
    return type(backbone.model.embed_tokens) is torch.nn.Embedding and all(map(_is_plain, [*linears, backbone.lm_head]))


class PackedNetwork:
    def __init__(self, network: Any) -> None:
        backbone = _backbone(network)
        self._body, self._head = backbone.model, backbone.lm_head
        self._width = self._body.layers[0].self_attn.head_dim
        self._key_heads = network.config.num_key_value_heads

    def read(self, pieces: Sequence[tuple[Context, list[int]]]) -> Any:
        """Adds each piece to its context, and gives the logits after it. Keep an adapter's pieces together."""
        device = self._body.embed_tokens.weight.device
        ids = torch.tensor([token for _, tokens in pieces for token in tokens], device=device)
        places = [len(context.tokens) + n for context, tokens in pieces for n in range(len(tokens))]
        hidden = self._body.embed_tokens.weight[ids]
        cos, sin = (each[0, :, None] for each in self._body.rotary_emb(hidden, torch.tensor([places], device=device)))
        readers, end = [], 0
        for context, tokens in pieces:
            self._make_room(context, len(tokens), hidden)
            readers.append(_Reader(context, slice(end, end := end + len(tokens))))
        runs = _runs([context.adapter for context, tokens in pieces for _ in tokens])
        for number, layer in enumerate(self._body.layers):
            attention, mlp = layer.self_attn, layer.mlp
            normed = layer.input_layernorm(hidden)
            query, key, value = (
                _linear(each, normed, runs).view(len(ids), -1, self._width) for each in _linears(layer)[:3]
            )
            if hasattr(attention, "q_norm"):
                query, key = attention.q_norm(query), attention.k_norm(key)
            query = _rotated(query, cos, sin).transpose(0, 1)[None]
            pairs = torch.stack([_rotated(key, cos, sin), value]).transpose(1, 2)[:, None]
            heard = torch.cat([reader.attend(number, query, pairs, attention.scaling) for reader in readers], dim=2)
            heard = heard[0].transpose(0, 1).flatten(1)
            if layer is self._body.layers[-1]:
                last = [reader.rows.stop - 1 for reader in readers]
                hidden, heard, runs = hidden[last], heard[last], _runs([context.adapter for context, _ in pieces])
            hidden = hidden + _linear(attention.o_proj, heard, runs)
            normed = layer.post_attention_layernorm(hidden)
            inner = mlp.act_fn(_linear(mlp.gate_proj, normed, runs)) * _linear(mlp.up_proj, normed, runs)
            hidden = hidden + _linear(mlp.down_proj, inner, runs)
        for context, tokens in pieces:
            context.tokens += tokens
        return _linear(self._head, self._body.norm(hidden), runs)

    def _make_room(self, context: Context, more: int, like: Any) -> None:
        held = len(context.tokens)
        if context.cache is None or context.cache.shape[-2] < held + more:
            shape = (len(self._body.layers), 2, 1, self._key_heads, held + more + _ROOM_TOKENS, self._width)
            old, context.cache = context.cache, like.new_empty(shape)
            if held:
                context.cache[..., :held, :] = old[..., :held, :]


class _Reader:
    """One conversation's share of a pass."""

    def __init__(self, context: Context, rows: slice) -> None:
        held, new = len(context.tokens), rows.stop - rows.start
        self.rows = rows
        self._new = context.cache[..., held : held + new, :].unbind()
        self._keys, self._values = (each.unbind() for each in context.cache[..., : held + new, :].unbind(1))
        self._mask = context.cache.new_full((new, held + new), -torch.inf).triu(held + 1) if new > 1 else None

    def attend(self, layer: int, query: Any, pairs: Any, scale: float) -> Any:
        self._new[layer].copy_(pairs[..., self.rows, :])
        return functional.scaled_dot_product_attention(
            query[:, :, self.rows], self._keys[layer], self._values[layer], self._mask, scale=scale, enable_gqa=True
        )


def _runs(adapters: list[str | None]) -> list[tuple[str | None, slice]]:
    runs, end = [], 0
    for adapter, rows in itertools.groupby(adapters):
        runs.append((adapter, slice(end, end := end + len(list(rows)))))
    return runs


def _linear(module: Any, rows: Any, runs: list[tuple[str | None, slice]]) -> Any:
    base = getattr(module, "base_layer", module)
    result = functional.linear(rows, base.weight, base.bias)
    for adapter, run in runs if base is not module else ():
        if adapter in module.lora_A:
            down, up = module.lora_A[adapter].weight, module.lora_B[adapter].weight
            change = functional.linear(functional.linear(rows[run].to(down.dtype), down), up)
            result[run].add_(change, alpha=module.scaling[adapter])
    return result


def _rotated(heads: Any, cos: Any, sin: Any) -> Any:
    first, second = heads.chunk(2, dim=-1)
    return heads * cos + torch.cat([-second, first], dim=-1) * sin


def _backbone(network: Any) -> Any:
    return network.get_base_model() if hasattr(network, "get_base_model") else network


def _linears(layer: Any) -> list[Any]:
    attention, mlp = layer.self_attn, layer.mlp
    return [
        attention.q_proj,
        attention.k_proj,
        attention.v_proj,
        attention.o_proj,
        mlp.gate_proj,
        mlp.up_proj,
        mlp.down_proj,
    ]


def _is_plain(module: Any) -> bool:
    """Unquantised, with at most ordinary LoRA on it."""
    if not hasattr(module, "base_layer"):
        return type(module) is torch.nn.Linear
    ordinary = hasattr(module, "lora_A") and not module.lora_variant and not any(module.lora_bias.values())
    return ordinary and not module.merged and type(module.base_layer) is torch.nn.Linear
