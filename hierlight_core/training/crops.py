"""The detector's training examples: augmented crops around objects, where a CPU learns most per pixel."""

import dataclasses
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from hierlight_core import boxes
from hierlight_core.boxes import Boxes
from hierlight_core.datasets import Dataset
from hierlight_core.frames.images import GREY, Image
from hierlight_core.recipe import DetectorRecipe
from hierlight_core.training.image_cache import ImageCache

ANYWHERE = 0.12  # share of pieces cut with no regard to objects, so that empty ground is learnt too
NEAR = 0.07  # share of pieces magnified further, for the large objects of a low flight
VISIBLE = 0.35  # an object cut to less than this share of its area becomes an ignored region


@dataclasses.dataclass(frozen=True)
class Crop:
    image: Image
    boxes: Boxes
    labels: NDArray[np.int64]
    ignored: Boxes


class CropSampler:
    """Batch number `step` depends only on the seed and `step`, so a resumed run sees what it would have seen."""

    def __init__(self, dataset: Dataset, images: ImageCache, recipe: DetectorRecipe, seed: int):
        self.samples, self.recipe, self.seed = dataset.samples, recipe, seed
        self.images = images
        labels = np.concatenate([sample.labels for sample in self.samples])
        counts = np.array([len(sample.labels) for sample in self.samples])
        self.owners = np.repeat(np.arange(len(self.samples)), counts)
        self.centres = boxes.centres(np.concatenate([sample.boxes for sample in self.samples]))
        # A crowd's members are seen in each other's crops, so each of them needs fewer of its own.
        weights = np.bincount(labels)[labels] ** -recipe.balance / np.sqrt(counts[self.owners])
        self.cumulative = np.cumsum(weights / weights.sum())

    def __getitem__(self, step: int) -> list[Crop]:
        random = np.random.default_rng([self.seed, step])
        return [self._crop(random) for _ in range(self.recipe.batch)]

    def _crop(self, random: np.random.Generator) -> Crop:
        side = self.recipe.crop
        image = np.empty((side, side, 3), np.uint8)
        pieces = []
        for left, top, right, bottom in self._areas(random):
            piece = self._piece(random, right - left, bottom - top)
            image[top:bottom, left:right] = piece.image
            offset = np.array([left, top, left, top], np.float32)
            pieces.append((piece.boxes + offset, piece.labels, piece.ignored + offset))
        return Crop(image, *map(np.concatenate, zip(*pieces, strict=True)))

    def _areas(self, random: np.random.Generator) -> Iterator[tuple[int, int, int, int]]:
        side = self.recipe.crop
        if random.random() >= self.recipe.mosaic:
            yield 0, 0, side, side
            return
        x, y = random.integers(int(side * 0.3), int(side * 0.7), 2).tolist()
        yield from [(0, 0, x, y), (x, 0, side, y), (0, y, x, side), (x, y, side, side)]

    def _piece(self, random: np.random.Generator, width: int, height: int) -> Crop:
        anchor = min(int(np.searchsorted(self.cumulative, random.random())), len(self.owners) - 1)
        anywhere = random.random() < ANYWHERE
        index = int(random.integers(len(self.samples)) if anywhere else self.owners[anchor])
        sample = self.samples[index]
        source = self.images[sample]
        extent, window = np.array(source.shape[1::-1]), np.array([width, height])
        focus = random.random(2) * extent if anywhere else self.centres[anchor]

        zoom = np.exp(random.uniform(np.log(self.recipe.min_zoom), np.log(self.recipe.max_zoom)))
        zoom *= random.uniform(1.5, 4) if random.random() < NEAR else 1
        scale = zoom * self.recipe.size / extent.max() * np.exp(random.uniform(-0.08, 0.08, 2))
        slack = extent * scale - window  # negative where the whole image fits in the window
        corner = (focus * scale - random.uniform(0.1, 0.9, 2) * window).clip(np.minimum(slack, 0), np.maximum(slack, 0))
        matrix = np.c_[np.diag(scale), -corner]
        if random.random() < 0.5:
            matrix[0] = [-scale[0], 0, width + corner[0]]

        image = warp(source, matrix, width, height)
        whole = boxes.transform(sample.boxes, matrix)
        cut = boxes.clip(whole, width, height)
        keep = (boxes.areas(cut) >= VISIBLE * boxes.areas(whole)) & (boxes.sizes(cut).min(axis=1) >= 1)
        ignored = np.concatenate([boxes.clip(boxes.transform(sample.ignored, matrix), width, height), cut[~keep]])
        return Crop(
            recolour(image, random, self.recipe.colour),
            cut[keep],
            sample.labels[keep],
            ignored[boxes.areas(ignored) > 0],
        )


def warp(image: Image, matrix: NDArray[np.float64], width: int, height: int) -> Image:
    """Apply a 2×3 map given in box coordinates, where a pixel's centre is at +0.5; OpenCV's is at 0."""
    shifted = np.c_[matrix[:, :2], matrix[:, 2] + matrix[:, :2].sum(axis=1) / 2 - 0.5]
    return cv2.warpAffine(image, shifted, (width, height), borderValue=(GREY,) * 3)


def recolour(image: Image, random: np.random.Generator, strength: float) -> Image:
    """Change brightness, saturation, white balance and sharpness."""
    saturation = 1 + 1.5 * strength * random.uniform(-1, 1)
    gains = (1 + strength * random.uniform(-1, 1)) * (1 + strength * random.uniform(-0.15, 0.15, 3))
    mix = gains[:, None] * (saturation * np.eye(3) + (1 - saturation) / 3)
    image = cv2.transform(image, np.c_[mix, np.full(3, 40 * strength * random.uniform(-1, 1))])
    return cv2.GaussianBlur(image, (3, 3), random.uniform(0.4, 1)) if random.random() < strength / 4 else image
