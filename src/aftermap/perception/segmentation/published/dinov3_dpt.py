"""timm's DINOv3 encoder and transformers' DPT decoder, for one date or two."""

from collections.abc import Sequence
from functools import partial

import timm
import torch
from torch import Tensor, nn
from transformers import DPTConfig
from transformers.models.dpt.modeling_dpt import DPTNeck, DPTSemanticSegmentationHead

from aftermap.core.errors import InputError
from aftermap.perception.segmentation.architectures import renamed
from aftermap.perception.segmentation.card import Architecture
from aftermap.perception.segmentation.published.parts import Tensors, resized

_PATCH, _BANDS, _TAPS, _ROTATION_BASE = 16, 3, 4, 100
_REASSEMBLE = r"^decoder\.feature_processor\.reassemble_layers\.(\d)\."
_NAMES = Architecture(
    name="dinov3_dpt",
    drop=(r"^encoder\.mask_token$",),
    rename={
        r"\.ls([12])\.gamma$": r".gamma_\1",
        _REASSEMBLE + r"readout_oper\.project\.": r"neck.reassemble_stage.readout_projects.\1.",
        _REASSEMBLE + r"conv_project\.": r"neck.reassemble_stage.layers.\1.projection.",
        _REASSEMBLE + r"resize\.": r"neck.reassemble_stage.layers.\1.resize.",
        **{rf"^decoder\.dpt\.scratch\.layer{at + 1}_rn\.": f"neck.convs.{at}." for at in range(_TAPS)},
        **{rf"^decoder\.dpt\.refinenet{_TAPS - at}\.": f"neck.fusion_stage.layers.{at}." for at in range(_TAPS)},
        r"\.resConfUnit(\d)\.conv(\d)\.": r".residual_layer\1.convolution\2.",
        r"\.out_conv\.": ".projection.",
        r"^decoder\.dpt\.output_conv\.": "head.head.",
    },
)


class Network(nn.Module):  # type: ignore[misc]
    def __init__(
        self,
        channels: int,
        classes: int,
        *,
        width: int = 1024,
        depth: int = 24,
        heads: int = 16,
        neck_widths: Sequence[int] = (96, 192, 384, 768),
        decoder_width: int = 256,
    ) -> None:
        super().__init__()
        if channels not in (_BANDS, 2 * _BANDS) or depth % _TAPS:
            raise InputError("dinov3_dpt takes three bands of one date or two, and its depth is a multiple of 4.")
        self.two_dates, self.head_width = channels > _BANDS, width // heads
        self.taps = [depth * (at + 1) // _TAPS - 1 for at in range(_TAPS)]
        self.encoder = timm.create_model(
            "vit_large_patch16_dinov3_qkvb",
            **{"embed_dim": width, "depth": depth, "num_heads": heads, "num_reg_tokens": 0, "num_classes": 0},
            norm_layer=partial(nn.LayerNorm, eps=1e-6),
        )
        taken, fused = (4 * width, width) if self.two_dates else (width, width // 2)
        self.fuse_name = "temporal_fuse_list" if self.two_dates else "neck_fuse_list"
        stacks = [nn.Sequential(nn.Linear(taken, fused), nn.LayerNorm(fused), nn.ReLU()) for _ in self.taps]
        self.add_module(self.fuse_name, nn.ModuleList(stacks))
        config = DPTConfig(
            **{"hidden_size": fused, "neck_hidden_sizes": list(neck_widths), "fusion_hidden_size": decoder_width},
            **{"reassemble_factors": [4, 2, 1, 0.5], "readout_type": "project", "num_labels": classes},
            use_batch_norm_in_fusion_residual=False,
        )
        self.neck, self.head = DPTNeck(config), DPTSemanticSegmentationHead(config)

    def adopt(self, stored: Tensors) -> Tensors:
        tensors = renamed(stored, _NAMES)
        count = self.head_width // 4
        usual = _ROTATION_BASE ** (torch.arange(count) / count)
        periods = tensors.pop("encoder.rope_embed.periods", usual)
        # They may have been stored in bfloat16.
        if periods.shape != usual.shape or not torch.allclose(periods.float(), usual, rtol=0.01):
            raise ValueError("its encoder.rope_embed.periods are not those of DINOv3")
        for name in [name for name in tensors if name.endswith(".attn.qkv.bias")]:
            query, key, value = (tensors.pop(name) * tensors.pop(f"{name}_mask", 1)).chunk(3)
            if key.any():
                raise ValueError(f"its {name} gives the keys a bias, and DINOv3 has none")
            attention = name.removesuffix("qkv.bias")
            tensors |= {f"{attention}q_bias": query, f"{attention}v_bias": value}
        return tensors

    def forward(self, batch: Tensor) -> Tensor:
        rows, cols = (side // _PATCH for side in batch.shape[2:])
        # The patch convolution ignores what is left over, and timm refuses it.
        dates = [self._tokens(each) for each in batch[:, :, : rows * _PATCH, : cols * _PATCH].split(_BANDS, dim=1)]
        tokens = dates[0]
        if self.two_dates:
            tokens = [torch.cat([(a - b).abs(), a * b, a, b], dim=-1) for a, b in zip(*dates, strict=True)]
        tokens = [fuse(each) for fuse, each in zip(self.get_submodule(self.fuse_name), tokens, strict=True)]
        maps = self.neck.reassemble_stage(tokens, rows, cols)
        *finer, coarsest = (convolution(each) for convolution, each in zip(self.neck.convs, maps, strict=True))
        first, *later = self.neck.fusion_stage.layers
        fused = first(coarsest)
        # On an odd grid the sizes differ. The library's own loop would resize the other map.
        for layer, each in zip(later, reversed(finer), strict=True):
            fused = layer(resized(fused, each.shape[2:], align_corners=True), each)
        return resized(self.head([fused]), batch.shape[2:], align_corners=True)

    def _tokens(self, image: Tensor) -> list[Tensor]:
        tapped = self.encoder.forward_intermediates(
            image, self.taps, return_prefix_tokens=True, norm=True, output_fmt="NLC", intermediates_only=True
        )
        return [torch.cat([class_token, patches], dim=1) for patches, class_token in tapped]
