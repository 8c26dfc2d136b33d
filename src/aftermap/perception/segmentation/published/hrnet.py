"""timm's HRNet, with a head over its four branches."""

import torch
from timm.models.hrnet import HighResolutionNet, cfg_cls
from torch import Tensor, nn

from aftermap.perception.segmentation.published.parts import Tensors, conv_norm_relu, resized

_BRANCHES = 4


class Network(nn.Module):  # type: ignore[misc]
    def __init__(self, channels: int, classes: int, *, width: int = 48, blocks: int = 4, enlarge: int = 1) -> None:
        """`enlarge` is how many times larger the network sees each window."""
        super().__init__()
        widths, config = [width * 2**at for at in range(_BRANCHES)], dict(cfg_cls["hrnet_w48"])
        for count in range(2, _BRANCHES + 1):
            sizes = {"num_channels": widths[:count], "num_blocks": [blocks] * count}
            config[f"stage{count}"] = config[f"stage{count}"] | sizes
        self.enlarge, self.backbone = enlarge, HighResolutionNet(config, in_chans=channels, head="")
        joined = sum(widths)
        self.seg_head = nn.Sequential(*conv_norm_relu(joined, joined, 1), nn.Conv2d(joined, classes, 1, bias=False))

    def adopt(self, stored: Tensors) -> Tensors:
        return {name if name.startswith("seg_head.") else f"backbone.{name}": each for name, each in stored.items()}

    def forward(self, batch: Tensor) -> Tensor:
        enlarged = resized(batch, [side * self.enlarge for side in batch.shape[2:]])
        branches = self.backbone.forward_features(enlarged)
        joined = torch.cat([resized(each, branches[0].shape[2:], align_corners=True) for each in branches], 1)
        return resized(resized(self.seg_head(joined), enlarged.shape[2:], align_corners=True), batch.shape[2:])
