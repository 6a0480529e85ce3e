"""The layers that an architecture file can name. Each takes its input and output channels first."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from hierlight_core.networks.depthwise import Depthwise


class Conv(nn.Module):
    """Convolution, batch normalisation and activation."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1, act: bool = True):
        super().__init__()
        kind = Depthwise if groups == inputs == outputs else nn.Conv2d
        self.conv = kind(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
        self.norm: nn.Module = nn.BatchNorm2d(outputs, eps=1e-3, momentum=0.03)
        self.act: nn.Module = nn.SiLU() if act else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.act(self.norm(self.conv(x)))

    def fuse(self) -> None:
        """Fold the normalisation into the convolution, for inference."""
        if isinstance(self.norm, nn.BatchNorm2d):
            self.conv, self.norm = fuse_conv_bn_eval(self.conv, self.norm), nn.Identity()


class ShortcutConv(Conv):
    """A 3×3 convolution that adds its input before the activation. Fusing moves that sum into the kernel."""

    def __init__(self, channels: int):
        super().__init__(channels, channels, 3)

    def forward(self, x: Tensor) -> Tensor:
        y = self.norm(self.conv(x))
        return self.act(y if isinstance(self.norm, nn.Identity) else x + y)

    def fuse(self) -> None:
        if isinstance(self.norm, nn.BatchNorm2d):
            super().fuse()
            self.conv.weight.data[:, :, 1, 1].diagonal().add_(1)


def fused(network: nn.Module) -> None:
    """Put `network` in evaluation mode, with every normalisation folded away."""
    for module in list(network.eval().modules()):
        if isinstance(module, Conv):
            module.fuse()


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class LDown(nn.Sequential):
    """Lightweight downsampling, equation 5 of the detector paper: depthwise with a stride, then 1×1."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 2):
        super().__init__(Conv(inputs, inputs, kernel, stride, groups=inputs), Conv(inputs, outputs))


class SplitStage(nn.Module):
    """YOLOv8's stage: half of the channels pass through a chain of units, and every step's output is merged."""

    def __init__(self, inputs: int, outputs: int, repeats: int, unit: Callable[[int], nn.Module], share: float = 0.5):
        super().__init__()
        hidden = int(outputs * share)
        self.split = Conv(inputs, 2 * hidden)
        self.units = nn.ModuleList(unit(hidden) for _ in range(repeats))
        self.merge = Conv((2 + repeats) * hidden, outputs)

    def forward(self, x: Tensor) -> Tensor:
        steps = list(self.split(x).split(self.split.conv.out_channels // 2, 1))
        for unit in self.units:
            steps.append(unit(steps[-1]))
        return self.merge(torch.cat(steps, 1))


class C2f(SplitStage):
    """A stage of two 3×3 convolutions per unit."""

    def __init__(self, inputs: int, outputs: int, repeats: int = 1, shortcut: bool = False):
        chain = Residual if shortcut else nn.Sequential
        super().__init__(inputs, outputs, repeats, lambda c: chain(Conv(c, c, 3), Conv(c, c, 3)))


class C3(nn.Module):
    """YOLOv5's stage: a chain of units on one half of the channels, merged with the other half."""

    def __init__(self, inputs: int, outputs: int, repeats: int = 1, shortcut: bool = False):
        super().__init__()
        half, chain = outputs // 2, Residual if shortcut else nn.Sequential
        self.units = nn.Sequential(
            Conv(inputs, half), *(chain(Conv(half, half), Conv(half, half, 3)) for _ in range(repeats))
        )
        self.bypass, self.merge = Conv(inputs, half), Conv(2 * half, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.merge(torch.cat([self.units(x), self.bypass(x)], 1))


class C3k2(SplitStage):
    """YOLO11's stage: residual units that narrow to half their width in the middle."""

    def __init__(self, inputs: int, outputs: int, repeats: int = 1, share: float = 0.5):
        super().__init__(inputs, outputs, repeats, lambda c: Residual(Conv(c, c // 2, 3), Conv(c // 2, c, 3)), share)


class IRDCB(SplitStage):
    """A stage of inverted residual depthwise units, equations 3 and 4: expand, filter twice, compress, add."""

    def __init__(self, inputs: int, outputs: int, repeats: int = 1, expansion: float = 2, filters: int = 2):
        def unit(channels: int) -> nn.Module:
            wide = int(channels * expansion)
            depthwise = (Conv(wide, wide, 3, groups=wide) for _ in range(filters))
            return Residual(Conv(channels, wide), *depthwise, Conv(wide, channels, act=False))

        super().__init__(inputs, outputs, repeats, unit)


class InvertedStage(nn.Sequential):
    """MobileNetV4's universal inverted bottlenecks. The first takes the stride; the others are residual.

    Each of `units` is the kernel of a depthwise filter before the expansion, that of one after it (0 for none),
    and the expansion factor.
    """

    def __init__(self, inputs: int, outputs: int, units: list[tuple[int, int, int]], stride: int = 1):
        super().__init__()
        for before, after, expansion in units:
            wide = inputs * expansion
            layers = [Conv(inputs, inputs, before, 1 if after else stride, inputs, act=False)] if before else []
            layers += [Conv(inputs, wide), *([Conv(wide, wide, after, stride, wide)] if after else [])]
            chain = Residual if stride == 1 and inputs == outputs else nn.Sequential
            self.append(chain(*layers, Conv(wide, outputs, act=False)))
            inputs, stride = outputs, 1


class PlainStage(nn.Sequential):
    """One convolution that sets width and stride, then 3×3 ones. In INT8 a CPU runs nothing else so near its peak."""

    def __init__(self, inputs: int, outputs: int, repeats: int = 1, kernel: int = 1, stride: int = 1):
        super().__init__(Conv(inputs, outputs, kernel, stride), *(ShortcutConv(outputs) for _ in range(repeats)))


class SPPF(nn.Module):
    """Spatial pyramid pooling by three 5×5 maxima in a row."""

    def __init__(self, inputs: int, outputs: int):
        super().__init__()
        self.narrow = Conv(inputs, inputs // 2)
        self.pool = nn.MaxPool2d(5, 1, 2)
        self.merge = Conv(inputs // 2 * 4, outputs)

    def forward(self, x: Tensor) -> Tensor:
        steps = [self.narrow(x)]
        for _ in range(3):
            steps.append(self.pool(steps[-1]))
        return self.merge(torch.cat(steps, 1))


BLOCKS: dict[str, Callable[..., nn.Module]] = {
    block.__name__: block for block in (Conv, LDown, C2f, C3, C3k2, IRDCB, InvertedStage, PlainStage, SPPF)
}
