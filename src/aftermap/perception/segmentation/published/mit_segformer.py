"""transformers' SegFormer, for tensors named as in the Mix Transformer."""

import re
from collections.abc import Sequence

from torch import Tensor, nn
from transformers import SegformerConfig, SegformerForSemanticSegmentation

from aftermap.perception.segmentation.architectures import renamed
from aftermap.perception.segmentation.card import Architecture
from aftermap.perception.segmentation.published.parts import Tensors, resized

_STAGES = range(4)
_NAMES = Architecture(
    name="mit_segformer",
    drop=(r"^classifier\.weight$",),
    rename={
        **{rf"^encoder\.patch_embed{at + 1}\.": f"segformer.stages.{at}.patch_embeddings." for at in _STAGES},
        **{rf"^encoder\.block{at + 1}\.": f"segformer.stages.{at}.blocks." for at in _STAGES},
        **{rf"^encoder\.norm{at + 1}\.": f"segformer.stages.{at}.layer_norm." for at in _STAGES},
        **{rf"^decoder\.linear_c{at + 1}\.": f"decode_head.linear_projections.{at}." for at in _STAGES},
        r"\.patch_embeddings\.norm\.": ".patch_embeddings.layer_norm.",
        r"\.norm1\.": ".layernorm_before.",
        r"\.norm2\.": ".layernorm_after.",
        r"\.attn\.q\.": ".attention.q_proj.",
        r"\.attn\.proj\.": ".attention.o_proj.",
        r"\.attn\.sr\.": ".attention.sequence_reduction.sequence_reduction.",
        r"\.attn\.norm\.": ".attention.sequence_reduction.layer_norm.",
        r"^decoder\.linear_fuse\.0\.": "decode_head.linear_fuse.",
        r"^decoder\.linear_fuse\.1\.": "decode_head.batch_norm.",
        r"^decoder\.linear_pred\.": "decode_head.classifier.",
        "^": "model.",
    },
    split={r"\.attn\.kv\.": (".attention.k_proj.", ".attention.v_proj.")},
)
# The library gives every LayerNorm an epsilon of 1e-5.
_FINER_NORMS = re.compile(r".*\.(layernorm_before|layernorm_after|stages\.\d\.layer_norm)")


class Network(nn.Module):  # type: ignore[misc]
    def __init__(
        self,
        channels: int,
        classes: int,
        *,
        widths: Sequence[int] = (32, 64, 160, 256),
        depths: Sequence[int] = (2, 2, 2, 2),
        decoder_width: int = 256,
    ) -> None:
        super().__init__()
        sizes = {"hidden_sizes": list(widths), "depths": list(depths), "decoder_hidden_size": decoder_width}
        config = SegformerConfig(num_channels=channels, num_labels=classes, **sizes)
        self.model = SegformerForSemanticSegmentation(config)
        for name, module in self.model.named_modules():
            if _FINER_NORMS.fullmatch(name):
                module.eps = 1e-6

    def adopt(self, stored: Tensors) -> Tensors:
        return renamed(stored, _NAMES)

    def forward(self, batch: Tensor) -> Tensor:
        return resized(self.model(batch).logits, batch.shape[2:])
