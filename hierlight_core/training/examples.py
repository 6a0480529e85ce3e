"""The cascade's training examples: crops of the labels and of the detector's own proposals, right or wrong."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hierlight_core import boxes
from hierlight_core.boxes import Boxes
from hierlight_core.datasets import Dataset, Sample
from hierlight_core.detections import Detections
from hierlight_core.evaluation.matching import MATCH_IOU
from hierlight_core.inference.crops import aspects, cut_crops
from hierlight_core.networks.cascade import Trunk
from hierlight_core.recipe import Recipe
from hierlight_core.training.effects import weather
from hierlight_core.training.image_cache import ImageCache

BACKGROUND_SHARE = 0.3
JITTER = 0.07  # of a box's side
TURN = 0.08  # radians
MIRROR = np.array([2, 1, 0, 3])  # a box with its left and right swapped is cut mirrored


def true_classes(corners: Boxes, sample: Sample, background: int) -> NDArray[np.int64]:
    """Return the class of the label that each box overlaps most, or `background` if none reaches IoU 0.5."""
    overlaps = np.c_[boxes.iou(corners, sample.boxes), np.full(len(corners), MATCH_IOU - 1e-6)]
    return np.append(sample.labels, background)[overlaps.argmax(axis=1)]


@dataclasses.dataclass(frozen=True)
class Examples:
    crops: Tensor
    aspects: Tensor
    labels: Tensor  # background is the number of classes


class ExampleSampler:
    """Draws augmented examples. Round `number` depends only on the seed and `number`."""

    def __init__(
        self, dataset: Dataset, proposals: Sequence[Detections], images: ImageCache, trunk: Trunk, recipe: Recipe
    ):
        self.dataset, self.images, self.trunk, self.recipe = dataset, images, trunk, recipe
        self.background = len(dataset.class_names)
        anchors, labels, hardness = [], [], []
        for sample, found in zip(dataset.samples, proposals, strict=True):
            counted = found[boxes.outside(found.boxes, sample.ignored)]
            anchors.append(np.concatenate([sample.boxes, counted.boxes]))
            labels.append(np.append(sample.labels, true_classes(counted.boxes, sample, self.background)))
            hardness.append(np.append(np.ones(len(sample.boxes)), counted.scores))
        self.anchors = np.concatenate(anchors)
        self.owners = np.repeat(np.arange(len(anchors)), [len(part) for part in anchors])
        self.labels, self.hardness = np.concatenate(labels), np.concatenate(hardness)

    def _chances(self, balance: float) -> NDArray[np.float64]:
        false = self.labels == self.background
        objects = np.bincount(self.labels)[self.labels] ** -balance * ~false
        negatives = np.sqrt(self.hardness) * false  # the surer the detector was, the harder the negative
        weights = (1 - BACKGROUND_SHARE) * objects / objects.sum() + BACKGROUND_SHARE * negatives / (
            negatives.sum() or 1
        )
        return weights / weights.sum()

    def draw(self, number: int, count: int, balance: float = 0.5) -> Examples:
        """A `balance` of 0 draws any object alike, and 1 any class alike."""
        random = np.random.default_rng([self.recipe.seed, number])
        chosen = np.sort(random.choice(len(self.anchors), count, p=self._chances(balance)))
        corners = self.anchors[chosen]
        corners = (
            corners + random.normal(0, JITTER, (count, 4)).clip(-0.3, 0.3) * np.tile(boxes.sizes(corners), 2)
        ).astype(np.float32)
        cut = np.where(random.random((count, 1)) < 0.5, corners[:, MIRROR], corners)
        crops = np.empty((count, self.trunk.crop.side, self.trunk.crop.side, 3), np.uint8)
        labels = np.empty(count, np.int64)
        turns = random.normal(0, TURN, count).astype(np.float32)
        places = random.permutation(count)
        owners, starts = np.unique(self.owners[chosen], return_index=True)
        for owner, rows in zip(owners, np.split(np.arange(count), starts[1:]), strict=True):
            sample = self.dataset.samples[owner]
            image = weather(self.images[sample], random, self.recipe.weather)
            crops[places[rows]] = cut_crops(image, cut[rows], self.trunk.crop, turns[rows])
            labels[places[rows]] = true_classes(corners[rows], sample, self.background)
        shapes = aspects(corners[np.argsort(places)])
        quarters = random.integers(1, 4, count) * (random.random(count) < self.recipe.turn)
        for quarter in (1, 2, 3):
            crops[quarters == quarter] = np.rot90(crops[quarters == quarter], quarter, (1, 2))
        shapes[quarters % 2 == 1] *= -1
        return Examples(torch.from_numpy(crops), torch.from_numpy(shapes), torch.from_numpy(labels))


def recoloured(crops: Tensor) -> Tensor:
    """Give each crop its own brightness, saturation and white balance."""

    def around(centre: float, spread: float, channels: int = 1) -> Tensor:
        return centre + spread * (2 * torch.rand(len(crops), 1, channels, device=crops.device) - 1)

    saturation = around(1, 0.6)
    mix = (saturation * torch.eye(3, device=crops.device) + (1 - saturation) / 3) * around(1, 0.4) * around(1, 0.06, 3)
    return torch.baddbmm(around(0, 16), crops.flatten(1, 2).float(), mix).clamp_(0, 255).view(crops.shape)
