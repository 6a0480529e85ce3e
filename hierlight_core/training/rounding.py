"""Round kernels to the steps of INT8 so that a convolution's output changes least (GPTQ, Frantar et al. 2023).

A convolution's inputs are correlated, so the weights that are not yet rounded can make up for those that are.
"""

from collections.abc import Sequence

import numpy as np
import onnx
from numpy.typing import NDArray

from hierlight_core.training.activations import Tensors, activations

STEPS = 64  # on each side of zero, as in the quantiser's reduced range
PATCHES = 256  # of each convolution's input, from each example
DAMPING = 0.01  # share of the mean variance that is added to each input's own

Array = NDArray[np.floating]


def round_kernels(model: onnx.ModelProto, feeds: Sequence[Tensors]) -> None:
    """Move every kernel, in place, to values that the quantiser will leave as they are."""
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    convolutions = [node for node in model.graph.node if node.op_type == "Conv"]
    kernels = [onnx.numpy_helper.to_array(tensors[node.input[1]]) for node in convolutions]
    moments: list[Array] = [np.zeros((), np.float32) for _ in convolutions]
    random = np.random.default_rng(0)
    for maps in activations(model, sorted({node.input[0] for node in convolutions}), feeds):
        for index, (node, kernel) in enumerate(zip(convolutions, kernels, strict=True)):
            moments[index] = moments[index] + _moments(maps[node.input[0]], kernel, random)
    for node, kernel, own in zip(convolutions, kernels, moments, strict=True):
        tensors[node.input[1]].CopyFrom(onnx.numpy_helper.from_array(_rounded(kernel, own), node.input[1]))


def _moments(maps: Array, kernel: Array, random: np.random.Generator) -> Array:
    """Return the (groups, N, N) sums of products of the N values that `kernel` reads in the (B, C, H, W) `maps`."""
    side = kernel.shape[2]
    padded = np.pad(maps, [(0, 0), (0, 0), *[(side // 2, side // 2)] * 2])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (side, side), axis=(2, 3))
    images, rows, columns = (random.integers(maps.shape[axis], size=PATCHES) for axis in (0, 2, 3))
    patches = windows[images, :, rows, columns].reshape(PATCHES, -1, kernel[0].size).transpose(1, 0, 2)
    return patches.transpose(0, 2, 1) @ patches


def _rounded(kernel: Array, moments: Array) -> Array:
    """Return `kernel` in steps of each output's largest weight / STEPS."""
    groups, width, _ = moments.shape
    damping = DAMPING * moments.trace(axis1=1, axis2=2)[:, None, None] / width + 1e-9
    shares = np.linalg.cholesky(np.linalg.inv(moments + damping * np.eye(width)))

    step = np.abs(kernel).max(axis=(1, 2, 3), keepdims=True).clip(min=1e-20) / STEPS
    wanted = (kernel / step).reshape(groups, -1, width).transpose(0, 2, 1).astype(float)
    nearest, errors = wanted.round(), np.zeros_like(wanted)
    for column in range(width):
        value = wanted[:, column] - (shares[:, column, None, :column] @ errors[:, :column])[:, 0]
        largest = np.abs(nearest[:, column]) == STEPS  # it sets the step, so it must stay
        nearest[:, column] = np.where(largest, nearest[:, column], value.round().clip(-STEPS, STEPS))
        errors[:, column] = (value - nearest[:, column]) / shares[:, column, column, None]
    return (nearest.transpose(0, 2, 1).reshape(kernel.shape) * step).astype(np.float32)
