"""YOLOv8's loss from Ultralytics' parts, with two changes.

Ignored regions teach nothing. And as only a cell inside a label can be assigned to it, the assigner skips all others.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from ultralytics.utils.loss import DFLoss
from ultralytics.utils.metrics import bbox_iou
from ultralytics.utils.tal import TaskAlignedAssigner, bbox2dist, dist2bbox

from hierlight_core import boxes, sparse
from hierlight_core.boxes import Boxes
from hierlight_core.networks.detector import BINS, DetectorNetwork
from hierlight_core.training.crops import Crop

GAINS = (7.5, 0.5, 1.5)  # YOLOv8's weights of overlap, class and distribution


def cells_inside(per_image: list[Boxes], height: int, width: int, stride: int) -> NDArray[np.bool_]:
    """Return the (B, height, width) cells whose centre lies in one of its image's boxes."""
    masks = []
    xs, ys = (np.arange(width) + 0.5) * stride, (np.arange(height) + 0.5) * stride
    for corners in per_image:
        columns = (corners[:, 0, None] <= xs) & (xs <= corners[:, 2, None])
        rows = (corners[:, 1, None] <= ys) & (ys <= corners[:, 3, None])
        masks.append(rows.T @ columns)
    return np.stack(masks)


class DetectionLoss:
    def __init__(self, network: DetectorNetwork, classes: int):
        self.network = network
        self.assigner = TaskAlignedAssigner(10, classes, alpha=0.5, beta=6.0, stride=network.body.strides)
        self.distribution = DFLoss(BINS)

    def __call__(self, features: list[Tensor], logits: list[Tensor], crops: list[Crop]) -> Tensor:
        """Return the weighted overlap, class and distribution losses of the network's outputs for `crops`."""
        device = logits[0].device
        # The assigner widens tiny labels to this side, so that some cell's centre falls in each.
        reach = [_at_least(crop.boxes, self.assigner.stride_val) for crop in crops]
        levels, taught, offset = [], [], 0
        for branch, x, stride in zip(self.network.box, features, self.network.body.strides, strict=True):
            batch, _, height, width = x.shape
            near = cells_inside(reach, height, width, stride)
            taught.append(~cells_inside([crop.ignored for crop in crops], height, width, stride).ravel())
            cells = np.flatnonzero(near)
            where = [cells, cells // (height * width), sparse.cell_centres(cells, height, width)]
            where.append(np.full((len(cells), 1), stride, np.float32))
            index, *place = (torch.from_numpy(part).to(device) for part in where)
            levels.append([branch(x, index).float(), index + offset, *place])
            offset += batch * height * width
        box_logits, rows, images, centres, strides = map(torch.cat, zip(*levels, strict=True))

        with torch.autocast(device.type, enabled=False):
            scores = torch.cat([level.flatten(0, 2) for level in logits]).float()
            predicted = dist2bbox(self.network.reach(box_logits), centres, xywh=False)
            wanted, quality = self._assign(scores[rows], predicted * strides, centres * strides, images, crops)
            weight, total = quality.sum(1), quality.sum().clamp(min=1)
            chosen = weight.nonzero()[:, 0]

            targets = torch.zeros_like(scores).index_copy_(0, rows, quality)
            mask = torch.from_numpy(np.concatenate(taught)).to(device).index_fill_(0, rows[chosen], True)
            classes = functional.binary_cross_entropy_with_logits(
                scores, targets, mask[:, None].float(), reduction="sum"
            )

            wanted = wanted[chosen] / strides[chosen]
            overlap = 1 - bbox_iou(predicted[chosen], wanted, xywh=False, CIoU=True)[:, 0]
            if self.network.direct:  # it has no distribution, so take each side's relative error
                sides = (wanted[:, 2:] - wanted[:, :2]).clamp(min=1).repeat(1, 2)
                spread = ((predicted[chosen] - wanted).abs() / sides).sum(1, keepdim=True)
            else:
                reach = bbox2dist(centres[chosen], wanted, BINS - 1)
                spread = self.distribution(box_logits[chosen].view(-1, BINS), reach)
            parts = torch.stack([overlap @ weight[chosen], classes, spread[:, 0] @ weight[chosen]])
            return parts * parts.new_tensor(GAINS) / total

    @torch.no_grad()
    def _assign(
        self, scores: Tensor, predicted: Tensor, centres: Tensor, images: Tensor, crops: list[Crop]
    ) -> tuple[Tensor, Tensor]:
        """Return each cell's (K, 4) wanted box and (K, classes) wanted scores, which are zero if it has no label."""
        wanted, quality = torch.zeros_like(predicted), torch.zeros_like(scores)
        for index, crop in enumerate(crops):
            if len(crop.labels):
                own = (images == index).nonzero()[:, 0]
                labels = torch.from_numpy(crop.labels).to(scores.device)[None, :, None]
                corners = torch.from_numpy(crop.boxes).to(scores.device)[None]
                self.assigner.topk = self.assigner.topk2 = min(10, len(own))
                result = self.assigner(
                    scores[own][None].sigmoid(),
                    predicted[own][None],
                    centres[own],
                    labels,
                    corners,
                    torch.ones_like(labels),
                )
                wanted[own], quality[own] = result[1][0], result[2][0]
        return wanted, quality


def _at_least(corners: Boxes, side: float) -> Boxes:
    half = boxes.sizes(corners).clip(min=side) / 2
    return np.concatenate([boxes.centres(corners) - half, boxes.centres(corners) + half], axis=1)
