"""The detector: an architecture's body under a head. YOLOv8's box branch can run on chosen cells alone."""

import copy
import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

from hierlight_core.errors import HierLightError
from hierlight_core.networks.architecture import Architecture, Body, apply_style
from hierlight_core.networks.blocks import Conv, fused
from hierlight_core.sparse import cell_centres

PAPER_CLASSES = 10  # with which sizes are counted
BINS = 16  # each side's distance is a distribution over 0 to 15 cells


def short_distance_bias() -> Tensor:
    """Small objects span a cell or two. Starting there, not at 7.5 cells, gives useful overlaps from step one."""
    return (-0.6 * torch.arange(BINS)).repeat(4)


class BoxBranch(nn.Module):
    """Predicts 4 × BINS logits per cell: the distances to a box's left, top, right and bottom."""

    def __init__(self, inputs: int, width: int):
        super().__init__()
        self.first, self.second = Conv(inputs, width, 3), Conv(width, width, 3)
        self.last = nn.Linear(width, 4 * BINS)
        self.last.bias.data = short_distance_bias()

    def forward(self, features: Tensor, cells: Tensor | None = None) -> Tensor:
        """Convolve the whole map. Return (K, 4 × BINS) logits at the flat indices `cells`, or at all of them."""
        return self.last(_at(self.second(self.first(features)), cells))

    def sparse(self, patches: Tensor, neighbours: Tensor) -> Tensor:
        """Return (K, 4 × BINS) logits from (U, 9 × C) patches and (K, 9) neighbours, as `sparse.windows` lays out."""
        hidden = functional.pad(_on_patches(self.first, patches), (0, 0, 1, 0))
        return self.last(_on_patches(self.second, functional.embedding(neighbours, hidden).flatten(1)))


class DirectBox(nn.Conv2d):
    """Predicts the four distances themselves, which is cheap enough to do at every cell."""

    def __init__(self, inputs: int):
        super().__init__(inputs, 4, 1)
        self.weight.data.mul_(0.1)
        self.bias = nn.Parameter(torch.full((4,), 1.5))

    def forward(self, features: Tensor, cells: Tensor | None = None) -> Tensor:
        return _at(self.maps(features), cells)

    def maps(self, features: Tensor) -> Tensor:
        return super().forward(features)


def _at(maps: Tensor, cells: Tensor | None) -> Tensor:
    rows = maps.permute(0, 2, 3, 1).flatten(0, 2)
    return rows if cells is None else rows.index_select(0, cells)


def _on_patches(layer: Conv, patches: Tensor) -> Tensor:
    assert isinstance(layer.norm, nn.Identity), "fuse the network first"
    return layer.act(functional.linear(patches, layer.conv.weight.permute(0, 2, 3, 1).flatten(1), layer.conv.bias))


def distances(logits: Tensor) -> Tensor:
    """Return the (K, 4) distances, in cells, that (K, 4 × BINS) logits expect."""
    bins = torch.arange(BINS, dtype=logits.dtype, device=logits.device)
    return (logits.reshape(-1, 4, BINS).softmax(2) * bins).sum(2)


def _head(body: Body, classes: int, direct: bool) -> tuple[nn.ModuleList, nn.ModuleList]:
    """Return each level's box branch and class branch: YOLOv8's, or one 1×1 convolution each if `direct`."""
    box, score = nn.ModuleList(), nn.ModuleList()
    width = max(body.channels[0], min(classes, 100))
    for inputs, stride in zip(body.channels, body.strides, strict=True):
        box.append(DirectBox(inputs) if direct else BoxBranch(inputs, max(body.channels[0] // 4, 4 * BINS)))
        layers = [] if direct else [Conv(inputs, width, 3), Conv(width, width, 3)]
        last = nn.Conv2d(inputs if direct else width, classes, 1)
        last.bias = nn.Parameter(torch.full((classes,), math.log(5 / classes / (640 / stride) ** 2)))
        score.append(nn.Sequential(*layers, last))
    return box, score


class DetectorNetwork(nn.Module):
    def __init__(self, architecture: Architecture, classes: int):
        super().__init__()
        self.architecture, self.direct = architecture, bool(architecture.get("direct_head"))
        try:
            self.body = Body(architecture)
            self.box, self.score = _head(self.body, classes, self.direct)
            apply_style(self, architecture)
        except (KeyError, TypeError) as error:
            raise HierLightError(f"architecture {architecture['name']}: unknown or missing {error}") from error

    def forward(self, images: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """Return each level's (B, C, H, W) features and (B, H, W, classes) logits for BGR uint8 images."""
        features = self.body(images)
        return features, [score(x).permute(0, 2, 3, 1) for score, x in zip(self.score, features, strict=True)]

    def reach(self, predicted: Tensor) -> Tensor:
        """Return the (K, 4) distances that a box branch's output stands for."""
        return predicted if self.direct else distances(predicted)

    def dense(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return every cell's (B, N, 4) corners in pixels and (B, N, classes) logits, as a stock head would."""
        features, logits = self(images)
        boxes = []
        for branch, x, stride in zip(self.box, features, self.body.strides, strict=True):
            batch, _, height, width = x.shape
            centres = torch.from_numpy(cell_centres(np.arange(height * width), height, width)).to(x.device)
            reach = self.reach(branch(x).float()).reshape(batch, -1, 4)
            boxes.append(torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], -1) * stride)
        return torch.cat(boxes, 1), torch.cat([level.flatten(1, 2) for level in logits], 1).float()

    def size(self) -> tuple[int, float]:
        """Return parameters and GFLOPs as papers count them: fused, dense, at 640×640."""
        network = copy.deepcopy(self)
        fused(network)
        with FlopCounterMode(display=False) as counter, torch.no_grad():
            network.dense(torch.zeros(1, 640, 640, 3, dtype=torch.uint8))
        return sum(parameter.numel() for parameter in network.parameters()), counter.get_total_flops() / 1e9
