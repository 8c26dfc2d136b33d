"""torchvision's Swin, and a UPerNet that hands each level down after its convolution, as no library's does."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torchvision.models import SwinTransformer

from aftermap.perception.segmentation.published.parts import Tensors, conv_norm_relu, resized

_POOLED_SIDES, _PATCH = (1, 2, 3, 6), 4


class _Pyramid(nn.Module):  # type: ignore[misc]
    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            nn.Sequential(nn.AdaptiveAvgPool2d(side), *conv_norm_relu(channels, width, 1)) for side in _POOLED_SIDES
        )
        self.bottleneck = conv_norm_relu(channels + len(self.stages) * width, width, 3)

    def forward(self, maps: Tensor) -> Tensor:
        return self.bottleneck(torch.cat([maps, *(resized(stage(maps), maps.shape[2:]) for stage in self.stages)], 1))


class _Decoder(nn.Module):  # type: ignore[misc]
    def __init__(self, channels: Sequence[int], width: int) -> None:
        super().__init__()
        self.ppm = _Pyramid(channels[-1], width)
        self.lateral_convs = nn.ModuleList(conv_norm_relu(each, width, 1) for each in channels[:-1])
        self.fpn_convs = nn.ModuleList(conv_norm_relu(width, width, 3) for _ in channels[:-1])
        self.fusion = conv_norm_relu(len(channels) * width, width, 3)

    def forward(self, features: list[Tensor]) -> Tensor:
        levels = [self.ppm(features[-1])]
        for at in reversed(range(len(self.fpn_convs))):
            lateral = self.lateral_convs[at](features[at])
            levels.insert(0, self.fpn_convs[at](lateral + resized(levels[0], lateral.shape[2:])))
        return self.fusion(torch.cat([resized(each, levels[0].shape[2:]) for each in levels], 1))


class Network(nn.Module):  # type: ignore[misc]
    def __init__(
        self,
        channels: int,
        classes: int,
        *,
        width: int = 96,
        depths: Sequence[int] = (2, 2, 6, 2),
        decoder_width: int = 256,
    ) -> None:
        super().__init__()
        swin = SwinTransformer([_PATCH, _PATCH], width, list(depths), num_heads=[3, 6, 12, 24], window_size=[7, 7])
        swin.features[0][0] = nn.Conv2d(channels, width, _PATCH, _PATCH)
        self.backbone_model = swin
        self.decoder = _Decoder([width * 2**at for at in range(len(depths))], decoder_width)
        self.classifier = nn.Sequential(
            conv_norm_relu(decoder_width, decoder_width, 3), nn.Conv2d(decoder_width, classes, 1)
        )

    def adopt(self, stored: Tensors) -> Tensors:
        """The backbone was registered under two names, and a file may have either or both."""
        return {name.replace("feature_extractor.swin_model.", "backbone_model."): each for name, each in stored.items()}

    def forward(self, batch: Tensor) -> Tensor:
        cells, features = batch, []
        for at, layer in enumerate(self.backbone_model.features):
            cells = layer(cells)
            if at % 2:
                features.append(cells.permute(0, 3, 1, 2))
        return resized(self.classifier(self.decoder(features)), batch.shape[2:])
