"""The U-Net, on its own small encoder or on one of timm's."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from aftermap.core.errors import InputError

# Sides that are multiples of this halve evenly at every level.
STRIDE = 32
_WIDTHS = (16, 24, 48, 64, 96)


def _convolution(inputs: int, outputs: int, *, stride: int = 1, size: int = 3) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)
    )


class _SmallEncoder(nn.Module):  # type: ignore[misc]
    """Its first layer already halves the image: at full size a CPU would spend most of its time there."""

    def __init__(self, bands: int) -> None:
        super().__init__()
        deeper = (nn.Sequential(_convolution(a, b, stride=2), _convolution(b, b)) for a, b in pairwise(_WIDTHS))
        self.levels = nn.ModuleList([_convolution(2 * bands, _WIDTHS[0], stride=2), *deeper])

    def forward(self, values: Tensor) -> list[Tensor]:
        features, values = [], torch.cat([values, _local_contrast(values)], dim=1)
        for level in self.levels:
            values = level(values)
            features.append(values)
        return features


class UNet(nn.Module):  # type: ignore[misc]
    """Scaled bands to a logit for each class, cell for cell."""

    def __init__(self, bands: int, classes: int, encoder: str | None = None, *, pretrained: bool = False) -> None:
        super().__init__()
        self.encoder = _timm_encoder(encoder, bands, pretrained) if encoder else _SmallEncoder(bands)
        found: Sequence[int] = self.encoder.feature_info.channels() if encoder else _WIDTHS
        widths = _WIDTHS[-len(found) :]
        self.skips = nn.ModuleList(
            nn.Identity() if a == b else _convolution(a, b, size=1) for a, b in zip(found, widths, strict=True)
        )
        self.narrowings = nn.ModuleList(nn.Conv2d(deep, shallow, 1) for shallow, deep in pairwise(widths))
        self.merges = nn.ModuleList(_convolution(width, width) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], classes, 1)

    def forward(self, image: Tensor) -> Tensor:
        *features, values = (skip(level) for skip, level in zip(self.skips, self.encoder(image), strict=True))
        for level in reversed(range(len(features))):
            raised = _resized(self.narrowings[level](values), features[level])
            values = self.merges[level](features[level] + raised)
        return _resized(self.head(values), image)


def _local_contrast(image: Tensor) -> Tensor:
    """Each cell against the 136 x 136 around it: what holds when scenes are stretched or calibrated differently."""

    def around(values: Tensor) -> Tensor:
        return functional.avg_pool2d(functional.avg_pool2d(values, 8), 17, 1, 8, count_include_pad=False)

    mean = around(image)
    # The floor keeps the noise of even ground from being raised to full contrast.
    gain = (around(image * image) - mean * mean).clamp(min=0).add(0.05).rsqrt()
    return (image - _resized(mean, image)) * _resized(gain, image)


def _resized(values: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(values, size=like.shape[-2:], mode="bilinear", align_corners=False)


def _timm_encoder(name: str, bands: int, pretrained: bool) -> nn.Module:
    import timm

    try:
        encoder = timm.create_model(
            name.removeprefix("timm/"), features_only=True, in_chans=bands, pretrained=pretrained
        )
        with torch.no_grad():
            levels = encoder.eval()(torch.zeros(1, bands, 2 * STRIDE, 3 * STRIDE))
    # timm and the hub raise errors of many types, for a wrong name as for no network.
    except Exception as error:
        raise InputError(
            f"--from {name}: neither a trained model's folder nor a convolutional timm encoder that can be loaded, "
            f"such as timm/resnet18.a1_in1k ({str(error).partition(chr(10))[0]})."
        ) from error
    widths = [level.shape[1] for level in levels]
    if widths != encoder.feature_info.channels() or not 3 <= len(widths) <= len(_WIDTHS):
        raise InputError(f"--from {name}: its features do not suit a U-Net. Try timm/resnet18.a1_in1k.")
    return encoder
