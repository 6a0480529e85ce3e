"""Kernels and ranges on their way to INT8."""

import numpy as np
import onnx
import pytest
import torch
from torch import nn

from hierlight_core.networks.architecture import normalised
from hierlight_core.training.activations import ranges
from hierlight_core.training.export import to_onnx
from hierlight_core.training.quantisation import quantised
from hierlight_core.training.rewrites import widen_kernels
from hierlight_core.training.rounding import round_kernels


def tensors(model, kind):
    return [onnx.numpy_helper.to_array(t) for t in model.graph.initializer if len(t.dims) == 4 and t.data_type == kind]


@pytest.fixture(params=[1, 3], ids=["dense", "depthwise"])
def case(request, street):
    torch.manual_seed(0)
    layer = nn.Conv2d(3, 24, 3, padding=1, groups=request.param, bias=False)
    pixels = torch.from_numpy(street.image).permute(2, 0, 1)[None].contiguous()
    content = to_onnx(layer, lambda conv, x: conv(normalised(x)), {"x": (pixels, {})}, ["y"])
    model = onnx.load_from_string(content)
    widen_kernels(model.graph)
    (kernel,) = tensors(model, onnx.TensorProto.FLOAT)
    feeds = [{"x": pixels.numpy()}] * 4
    round_kernels(model, feeds)
    (rounded,) = tensors(model, onnx.TensorProto.FLOAT)
    return layer, normalised(pixels), kernel, rounded, quantised(content, feeds)


def test_the_output_changes_far_less_than_with_the_nearest_steps(case):
    layer, pixels, kernel, rounded, _ = case
    step = np.abs(kernel).max(axis=(1, 2, 3), keepdims=True) / 64

    def error(values):
        return nn.functional.conv2d(pixels, torch.from_numpy(values - kernel), groups=layer.groups).square().mean()

    assert error(rounded) < error((kernel / step).round() * step) / 4


def test_the_quantiser_keeps_the_rounded_kernel(case):
    *_, rounded, content = case
    (stored,) = tensors(onnx.load_from_string(content), onnx.TensorProto.INT8)
    np.testing.assert_allclose(stored, 64 * rounded / np.abs(rounded).max(axis=(1, 2, 3), keepdims=True), atol=1e-3)


def test_a_huge_value_in_a_corner_does_not_stretch_a_range():
    maps = torch.zeros(2, 1, 1, 40, 40)
    maps[..., 0, 0], maps[0, ..., 20, 20], maps[1, ..., 9, 30] = 1000, 3, 5
    model = onnx.load_from_string(to_onnx(nn.ReLU(), nn.ReLU.forward, {"x": (maps[0], {})}, ["y"]))
    assert ranges(model, ["y"], [{"x": one.numpy()} for one in maps])["y"].tolist() == [0, 4]
