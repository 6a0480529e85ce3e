"""Train the cascade's trunk, as a flat classifier, and take features and class statistics from it."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hierlight_core.boxes import Boxes
from hierlight_core.datasets import Dataset
from hierlight_core.frames.images import Image
from hierlight_core.hierarchy.distance import class_centroids
from hierlight_core.hierarchy.synthesis import ClassStatistics
from hierlight_core.inference.crops import aspects, cut_crops
from hierlight_core.networks.cascade import FlatClassifier, Trunk
from hierlight_core.training.examples import ExampleSampler, recoloured
from hierlight_core.training.hardware import mixed_precision
from hierlight_core.training.image_cache import ImageCache
from hierlight_core.training.optimizer import Optimizer
from hierlight_core.training.run import Run

BATCH = 256
ROUND = 128  # batches that are cut in one pass over the images


def train_trunk(
    flat: FlatClassifier,
    sampler: ExampleSampler,
    crops: int,
    minutes: float | None,
    checkpoint: Path,
    device: torch.device,
) -> Run:
    """Train on `crops` examples, and leave `flat` on `device` with its averaged weights."""
    flat.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    run = Run(
        flat, Optimizer(flat, muon=True, rate=3e-3, weight_decay=0.05), checkpoint, math.ceil(crops / BATCH), minutes
    )
    for _, (images, shapes, labels) in zip(run, _batches(sampler, run.step, min(ROUND, run.steps)), strict=False):
        images = recoloured(images.to(device))
        with mixed_precision(device):
            logits = flat(images, shapes.to(device))
        run.learn(functional.cross_entropy(logits.float(), labels.to(device), label_smoothing=0.03))
    flat.load_state_dict(run.average.state_dict())
    flat.eval()
    return run


def _batches(sampler: ExampleSampler, step: int, per_round: int) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    while True:
        examples = sampler.draw(step // per_round, per_round * BATCH)
        parts = (part.split(BATCH)[step % per_round :] for part in (examples.crops, examples.aspects, examples.labels))
        yield from zip(*parts, strict=True)
        step += per_round - step % per_round


@torch.no_grad()
def features_of(trunk: Trunk, crops: Tensor, shapes: Tensor, augment: bool = False) -> Tensor:
    """Return (N, width) features on the CPU."""
    device = next(trunk.parameters()).device
    features = torch.empty(len(crops), trunk.width)
    for start in range(0, len(crops), BATCH):
        images, part = crops[start : start + BATCH].to(device), shapes[start : start + BATCH].to(device)
        images = recoloured(images) if augment else images
        with mixed_precision(device):
            features[start : start + BATCH] = trunk(images, part)
    return features


def box_features(trunk: Trunk, image: Image, corners: Boxes) -> Tensor:
    crops = cut_crops(image, corners, trunk.crop)
    return features_of(trunk, torch.from_numpy(crops), torch.from_numpy(aspects(corners)))


@torch.no_grad()
def class_statistics(
    flat: FlatClassifier, training: Dataset, calibration: Dataset, images: ImageCache
) -> ClassStatistics:
    """Return centroids over the training labels, and the flat model's confusion on labels that it has not seen."""

    def labelled(dataset: Dataset) -> tuple[Tensor, np.ndarray]:
        features = [box_features(flat.trunk, images[sample], sample.boxes) for sample in dataset.samples]
        return torch.cat(features), np.concatenate([sample.labels for sample in dataset.samples])

    classes = len(training.class_names)
    features, labels = labelled(training)
    centroids = class_centroids(features.numpy(), labels, classes)
    features, labels = labelled(calibration)
    guesses = flat.head(features.to(next(flat.parameters()).device))[:, :classes].argmax(1).cpu().numpy()
    counts = np.bincount(labels * classes + guesses, minlength=classes**2).reshape(classes, classes)
    return ClassStatistics(training.class_names, centroids, counts.astype(np.float64))
