"""Random checkpoints under the published tensor names, and their networks in plain operations.

Both are written from the specification, and share nothing with the product. A network here makes each tensor when it
first uses it, so one pass gives the file and the answer.
"""

import math


class Plain:
    def __init__(self):
        import torch

        torch.manual_seed(0)
        self.torch, self.f, self.tensors = torch, torch.nn.functional, {}

    def tensor(self, name, *shape, mean=0.0, spread=0.1):
        if name not in self.tensors:
            self.tensors[name] = mean + spread * self.torch.randn(shape)
        return self.tensors[name]

    def affine(self, name, *shape, bias=True):
        weight = self.tensor(f"{name}.weight", *shape, spread=math.prod(shape[1:]) ** -0.5)
        return weight, self.tensor(f"{name}.bias", shape[0]) if bias else None

    def linear(self, name, x, width):
        return self.f.linear(x, *self.affine(name, width, x.shape[-1]))

    def conv(self, name, x, width, size, stride=1, *, bias=True, padding=None, groups=1):
        tensors = self.affine(name, width, x.shape[1] // groups, size, size, bias=bias)
        return self.f.conv2d(x, *tensors, stride, int(size == 3) if padding is None else padding, groups=groups)

    def scale_and_shift(self, name, width):
        return self.tensor(f"{name}.weight", width, mean=1), self.tensor(f"{name}.bias", width)

    def layer_norm(self, name, x, eps=1e-5):
        return self.f.layer_norm(x, x.shape[-1:], *self.scale_and_shift(name, x.shape[-1]), eps)

    def batch_norm(self, name, x):
        width = x.shape[1]
        self.tensors[f"{name}.num_batches_tracked"] = self.torch.tensor(1)
        running = self.tensor(f"{name}.running_mean", width), self.tensor(f"{name}.running_var", width, mean=1.5)
        return self.f.batch_norm(x, *running, *self.scale_and_shift(name, width))

    def cb(self, name, x, width, size, stride=1, first=0):
        return self.batch_norm(f"{name}.{first + 1}", self.conv(f"{name}.{first}", x, width, size, stride, bias=False))

    def resize(self, x, size, corners=False):
        return self.f.interpolate(x, size=tuple(size), mode="bilinear", align_corners=corners)

    def attend(self, q, k, v, heads, turn=lambda x: x):
        q, k, v = (each.unflatten(-1, (heads, -1)).transpose(1, 2) for each in (q, k, v))
        return self.f.scaled_dot_product_attention(turn(q), turn(k), v).transpose(1, 2).flatten(2)


def tokens(x):
    return x.flatten(2).transpose(1, 2)


def grid(x, size):
    return x.transpose(1, 2).unflatten(2, tuple(size))


def _dinov3(p, image, width, depth, heads):
    torch, patches = p.torch, p.conv("encoder.patch_embed.proj", image, width, 16, 16)
    p.tensor("encoder.mask_token", 1, width)
    periods = p.tensors["encoder.rope_embed.periods"] = 100 ** (torch.arange(16) / 16)
    along = [2 * (torch.arange(n) + 0.5) / n - 1 for n in patches.shape[2:]]
    angles = (2 * math.pi * torch.cartesian_prod(*along)[:, :, None] / periods).flatten(1)

    def turn(x):
        a, b = x[:, :, 1:].chunk(2, -1)
        turned = torch.cat([a * angles.cos() - b * angles.sin(), b * angles.cos() + a * angles.sin()], -1)
        return torch.cat([x[:, :, :1], turned], 2)

    x, tapped = torch.cat([p.tensor("encoder.cls_token", 1, 1, width), tokens(patches)], 1), []
    for at in range(depth):
        block = f"encoder.blocks.{at}"
        weight, bias = p.affine(f"{block}.attn.qkv", 3 * width, width)
        mask = p.tensors[f"{block}.attn.qkv.bias_mask"] = torch.tensor([1.0, 0, 1]).repeat_interleave(width)
        qkv = p.f.linear(p.layer_norm(f"{block}.norm1", x, 1e-6), weight, bias * mask).chunk(3, -1)
        attended = p.linear(f"{block}.attn.proj", p.attend(*qkv, heads, turn), width)
        x = x + p.tensor(f"{block}.ls1.gamma", width, mean=0.5) * attended
        hidden = p.f.gelu(p.linear(f"{block}.mlp.fc1", p.layer_norm(f"{block}.norm2", x, 1e-6), 4 * width))
        x = x + p.tensor(f"{block}.ls2.gamma", width, mean=0.5) * p.linear(f"{block}.mlp.fc2", hidden, width)
        if (at + 1) % (depth // 4) == 0:
            tapped.append(p.layer_norm("encoder.norm", x, 1e-6))
    return tapped, patches.shape[2:]


def dinov3_dpt(p, batch, classes, width=1024, depth=24, heads=16, neck_widths=(96, 192, 384, 768), decoder_width=256):
    torch, maps = p.torch, []
    first, size = _dinov3(p, batch[:, :3], width, depth, heads)
    second = _dinov3(p, batch[:, 3:], width, depth, heads)[0] if batch.shape[1] == 6 else None
    for at, (a, channels) in enumerate(zip(first, neck_widths, strict=True)):
        neck, x, fused = f"neck_fuse_list.{at}", a, width // 2
        if second:
            b = second[at]
            neck, x, fused = f"temporal_fuse_list.{at}", torch.cat([(a - b).abs(), a * b, a, b], -1), width
        x = p.layer_norm(f"{neck}.1", p.linear(f"{neck}.0", x, fused)).relu()
        r = f"decoder.feature_processor.reassemble_layers.{at}"
        x = p.linear(f"{r}.readout_oper.project.0", torch.cat([x[:, 1:], x[:, :1].expand_as(x[:, 1:])], -1), fused)
        x = p.conv(f"{r}.conv_project", grid(p.f.gelu(x), size), channels, 1)
        if at < 2:
            side = 4 >> at
            x = p.f.conv_transpose2d(x, *p.affine(f"{r}.resize", channels, channels, side, side), side)
        elif at == 3:
            x = p.conv(f"{r}.resize", x, channels, 3, 2)
        maps.append(p.conv(f"decoder.dpt.scratch.layer{at + 1}_rn", x, decoder_width, 3, bias=False))

    def unit(name, x):
        inner = p.conv(f"{name}.conv1", x.relu(), decoder_width, 3)
        return x + p.conv(f"{name}.conv2", inner.relu(), decoder_width, 3)

    def doubled(x):
        return p.resize(x, [2 * side for side in x.shape[2:]], True)

    for m in (4, 3, 2, 1):
        name, own = f"decoder.dpt.refinenet{m}", maps[m - 1]
        refined = unit(f"{name}.resConfUnit1", own)
        x = own if m == 4 else p.resize(x, own.shape[2:], True) + refined
        x = p.conv(f"{name}.out_conv", doubled(unit(f"{name}.resConfUnit2", x)), decoder_width, 1)
    x = p.conv("decoder.dpt.output_conv.4", p.cb("decoder.dpt.output_conv", x, decoder_width, 3).relu(), classes, 1)
    return p.resize(doubled(x), batch.shape[2:], True)


def mit_segformer(p, batch, classes, widths=(32, 64, 160, 256), depths=(2, 2, 2, 2), decoder_width=256):
    x, levels = batch, []
    for s, width, depth, heads, cut in zip((1, 2, 3, 4), widths, depths, (1, 2, 5, 8), (8, 4, 2, 1), strict=True):
        side, stride = (7, 4) if s == 1 else (3, 2)
        x = p.conv(f"encoder.patch_embed{s}.proj", x, width, side, stride, padding=side // 2)
        size, x = x.shape[2:], p.layer_norm(f"encoder.patch_embed{s}.norm", tokens(x))
        for block in (f"encoder.block{s}.{at}" for at in range(depth)):
            few = y = p.layer_norm(f"{block}.norm1", x, 1e-6)
            if s < 4:
                few = tokens(p.conv(f"{block}.attn.sr", grid(y, size), width, cut, cut))
                few = p.layer_norm(f"{block}.attn.norm", few)
            keys, values = p.linear(f"{block}.attn.kv", few, 2 * width).chunk(2, -1)
            y = p.attend(p.linear(f"{block}.attn.q", y, width), keys, values, heads)
            x = x + p.linear(f"{block}.attn.proj", y, width)
            y = grid(p.linear(f"{block}.mlp.fc1", p.layer_norm(f"{block}.norm2", x, 1e-6), 4 * width), size)
            y = tokens(p.conv(f"{block}.mlp.dwconv.dwconv", y, 4 * width, 3, groups=4 * width))
            x = x + p.linear(f"{block}.mlp.fc2", p.f.gelu(y), width)
        x = p.layer_norm(f"encoder.norm{s}", x, 1e-6)
        levels.append(grid(p.linear(f"decoder.linear_c{s}.proj", x, decoder_width), size))
        x = grid(x, size)
    p.tensor("classifier.weight", classes, decoder_width, 1, 1)
    x = p.torch.cat([p.resize(each, levels[0].shape[2:]) for each in levels[::-1]], 1)
    x = p.conv("decoder.linear_pred", p.cb("decoder.linear_fuse", x, decoder_width, 1).relu(), classes, 1)
    return p.resize(x, batch.shape[2:])


def swin_upernet(p, batch, classes, width=96, depths=(2, 2, 6, 2), decoder_width=256):
    """The specification defines the backbone as torchvision's."""
    from torchvision.models import SwinTransformer

    def cbr(name, x, size, first=0):
        return p.cb(name, x, decoder_width, size, first=first).relu()

    swin = SwinTransformer([4, 4], width, list(depths), [3, 6, 12, 24], [7, 7]).eval()
    swin.features[0][0] = p.torch.nn.Conv2d(6, width, 4, 4)
    p.tensors |= swin.state_dict(prefix="backbone_model.")
    xs = [swin.features[:end](batch).permute(0, 3, 1, 2) for end in (2, 4, 6, 8)]
    pooled = [p.f.adaptive_avg_pool2d(xs[3], side) for side in (1, 2, 3, 6)]
    pooled = [p.resize(cbr(f"decoder.ppm.stages.{at}", x, 1, 1), xs[3].shape[2:]) for at, x in enumerate(pooled)]
    ps = {3: cbr("decoder.ppm.bottleneck", p.torch.cat([xs[3], *pooled], 1), 3)}
    for at in (2, 1, 0):
        summed = cbr(f"decoder.lateral_convs.{at}", xs[at], 1) + p.resize(ps[at + 1], xs[at].shape[2:])
        ps[at] = cbr(f"decoder.fpn_convs.{at}", summed, 3)
    x = cbr("decoder.fusion", p.torch.cat([p.resize(ps[at], ps[0].shape[2:]) for at in range(4)], 1), 3)
    return p.resize(p.conv("classifier.1", cbr("classifier.0", x, 3), classes, 1), batch.shape[2:])


def hrnet(p, batch, classes, width=48, blocks=4, enlarge=3):
    """The specification defines the backbone as timm's."""
    from timm.models.hrnet import HighResolutionNet, cfg_cls

    usual = cfg_cls["hrnet_w48"]
    sizes = {n: {"num_channels": [width << at for at in range(n)], "num_blocks": [blocks] * n} for n in (2, 3, 4)}
    net = HighResolutionNet(usual | {f"stage{n}": usual[f"stage{n}"] | sizes[n] for n in sizes}).eval()
    # Left as they start, the sums of the branches overflow.
    for module in net.modules():
        if isinstance(module, p.torch.nn.BatchNorm2d):
            module.weight.uniform_(0.3, 0.6)
    kept = ("conv1", "bn1", "conv2", "bn2", "layer1", "transition", "stage")
    p.tensors |= {name: each for name, each in net.state_dict().items() if name.startswith(kept)}
    large = p.resize(batch, [enlarge * side for side in batch.shape[2:]])
    branches = net.stages(net.bn2(net.conv2(net.bn1(net.conv1(large)).relu())).relu())
    x = p.torch.cat([p.resize(each, branches[0].shape[2:], True) for each in branches], 1)
    x = p.conv("seg_head.3", p.cb("seg_head", x, 15 * width, 1).relu(), classes, 1, bias=False)
    return p.resize(p.resize(x, large.shape[2:], True), batch.shape[2:])


def write_checkpoint(folder, card, window):
    """Writes the card's weights, and returns their logits on a scaled window of (channels, height, width)."""
    from safetensors.torch import save_file

    p, architecture = Plain(), card.architecture
    with p.torch.no_grad():
        batch = p.torch.from_numpy(window[None])
        logits = globals()[architecture.name](p, batch, len(card.legend), **architecture.options)
    folder.mkdir(parents=True, exist_ok=True)
    save_file(p.tensors, folder / card.weights)
    return logits[0].numpy()
