"""What the networks share."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from torch import Tensor, nn

Tensors: TypeAlias = dict[str, Any]


def resized(maps: Tensor, size: Sequence[int], *, align_corners: bool = False) -> Tensor:
    return nn.functional.interpolate(maps, size=tuple(size), mode="bilinear", align_corners=align_corners)


def conv_norm_relu(channels: int, width: int, kernel: int) -> nn.Sequential:
    convolution = nn.Conv2d(channels, width, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(width), nn.ReLU())
