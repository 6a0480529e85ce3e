"""A depthwise convolution that trains quickly on a CPU.

oneDNN has no fast kernel for the gradients of one with a stride or a 5×5 window, and falls back to a loop that is
twenty times slower. Both gradients are depthwise convolutions themselves, so they can take the forward kernel.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class Depthwise(nn.Conv2d):
    def forward(self, x: Tensor) -> Tensor:
        slow = self.stride[0] > 1 or self.kernel_size[0] > 3
        if slow and self.training and x.device.type == "cpu":
            return _Depthwise.apply(x, self.weight.to(x.dtype), self.stride[0])
        return super().forward(x)


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, kernels: Tensor, stride: int) -> Tensor:
        context.save_for_backward(x, kernels)
        context.stride = stride
        return functional.conv2d(x, kernels, None, stride, kernels.shape[2] // 2, groups=len(kernels))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:  # type: ignore[override]
        (x, kernels), stride = context.saved_tensors, context.stride
        (batch, channels, height, width), side = x.shape, kernels.shape[2]
        spread = torch.zeros_like(x)
        spread[:, :, ::stride, ::stride] = gradient
        of_input = functional.conv2d(spread, kernels.flip(2, 3), None, 1, side // 2, groups=channels)

        # Each image's channel becomes a group, whose kernel is its gradient map.
        planes = x.permute(2, 3, 0, 1).reshape(1, height, width, -1).permute(0, 3, 1, 2)
        maps = gradient.reshape(-1, 1, *gradient.shape[2:]).to(x.dtype)
        sums = functional.conv2d(planes, maps, None, 1, side // 2, stride, batch * channels)[0, :, :side, :side]
        return of_input, sums.reshape(batch, channels, 1, side, side).sum(0), None
