"""The detector's training examples: augmented crops around objects, where a CPU learns most per pixel."""

import dataclasses
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from hierlight_core import boxes
from hierlight_core.boxes import Boxes
from hierlight_core.datasets import Dataset, Sample
from hierlight_core.frames.images import GREY, Image
from hierlight_core.recipe import DetectorRecipe
from hierlight_core.training.effects import recolour, weather
from hierlight_core.training.image_cache import ImageCache

QUARTER_TURN = np.array([[0, -1], [1, 0]])  # at any other angle a box would grow around its object
FEATHER = 4  # pixels over which a pasted object's margin fades out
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
        self.boxes = np.concatenate([sample.boxes for sample in self.samples])
        of_its_class = np.bincount(labels)[labels]
        # A crowd's members are seen in each other's crops, so each of them needs fewer of its own.
        weights = of_its_class ** -float(recipe.balance) / np.sqrt(counts[self.owners])
        self.favoured = np.cumsum(weights)
        # Only the largest of a class still have detail when magnified, as near objects do.
        areas = boxes.areas(self.boxes)
        self.detailed = np.cumsum(weights * areas * of_its_class / np.bincount(labels, areas)[labels])
        self.balanced = np.cumsum(1 / of_its_class)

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
            pieces.append((piece, left, top))
        crop = _joined(image, pieces)
        for _ in range(random.poisson(self.recipe.paste)):
            crop = self._paste(random, crop)
        return dataclasses.replace(crop, image=weather(crop.image, random, self.recipe.weather))

    def _areas(self, random: np.random.Generator) -> Iterator[tuple[int, int, int, int]]:
        side = self.recipe.crop
        if random.random() >= self.recipe.mosaic:
            yield 0, 0, side, side
            return
        x, y = random.integers(int(side * 0.3), int(side * 0.7), 2).tolist()
        yield from [(0, 0, x, y), (x, 0, side, y), (0, y, x, side), (x, y, side, side)]

    def _piece(self, random: np.random.Generator, width: int, height: int) -> Crop:
        near = random.random() < self.recipe.near
        anchor = _draw(self.detailed if near else self.favoured, random)
        anywhere = random.random() < self.recipe.anywhere
        sample = self.samples[int(random.integers(len(self.samples)) if anywhere else self.owners[anchor])]
        source = self.images[sample]
        extent, window = np.array(source.shape[1::-1]), np.array([width, height])
        focus = random.random(2) * extent if anywhere else boxes.centres(self.boxes[anchor, None])[0]

        scale = self._scale(random, source) * (random.uniform(1.5, 4) if near else 1)
        turns = int(random.integers(1, 4)) if random.random() < self.recipe.turn else 0
        window = window[::-1] if turns % 2 else window
        slack = extent * scale - window  # negative where the whole image fits in the window
        corner = (focus * scale - random.uniform(0.1, 0.9, 2) * window).clip(np.minimum(slack, 0), np.maximum(slack, 0))
        # Mirror and turn about the window's centre.
        pose = np.linalg.matrix_power(QUARTER_TURN, turns) * [random.choice([-1, 1]), 1]
        matrix = np.c_[pose * scale, np.array([width, height]) / 2 - pose @ (corner + window / 2)]
        piece = cut(source, sample, matrix, width, height)
        return dataclasses.replace(piece, image=recolour(piece.image, random, self.recipe.colour))

    def _scale(self, random: np.random.Generator, source: Image) -> NDArray[np.float64]:
        zoom = np.exp(random.uniform(np.log(self.recipe.min_zoom), np.log(self.recipe.max_zoom)))
        return zoom * self.recipe.size / max(source.shape) * np.exp(random.uniform(-0.08, 0.08, 2))

    def _paste(self, random: np.random.Generator, crop: Crop) -> Crop:
        """Blend in an object of any class alike, with a margin of its own ground, where it hides no label."""
        anchor = _draw(self.balanced, random)
        sample, corners = self.samples[self.owners[anchor]], self.boxes[anchor, None]
        scale = self._scale(random, self.images[sample])
        window = np.ceil(boxes.sizes(corners)[0] * scale).astype(int) + 4 * FEATHER
        starts = random.integers(0, (self.recipe.crop - window).clip(min=1), (8, 2))
        places = np.c_[starts, starts + window]
        free = ~boxes.iou(places.astype(np.float32), np.concatenate([crop.boxes, crop.ignored])).any(axis=1)
        if window.max() > self.recipe.crop / 2 or not free.any():
            return crop
        left, top, right, bottom = places[free.argmax()]
        scale[0] *= random.choice([-1, 1])
        matrix = np.c_[np.diag(scale), window / 2 - boxes.centres(corners)[0] * scale]
        piece, ground = cut(self.images[sample], sample, matrix, *window.tolist()), crop.image[top:bottom, left:right]
        opacity = np.pad(np.ones(window[::-1] - 2 * FEATHER, np.float32), FEATHER, "linear_ramp")
        ground[:] = cv2.blendLinear(recolour(piece.image, random, self.recipe.colour), ground, opacity, 1 - opacity)
        return _joined(crop.image, [(crop, 0, 0), (piece, left, top)])


def _draw(cumulative: NDArray[np.float64], random: np.random.Generator) -> int:
    return int(np.searchsorted(cumulative, random.random() * cumulative[-1]))


def _joined(image: Image, pieces: list[tuple[Crop, int, int]]) -> Crop:
    """Return `image` with the labels of `pieces`, each of which has its left and top there."""
    offsets = [(piece, np.array([left, top] * 2, np.float32)) for piece, left, top in pieces]
    parts = [(piece.boxes + offset, piece.labels, piece.ignored + offset) for piece, offset in offsets]
    return Crop(image, *map(np.concatenate, zip(*parts, strict=True)))


def cut(source: Image, sample: Sample, matrix: NDArray[np.float64], width: int, height: int) -> Crop:
    whole = boxes.transform(sample.boxes, matrix)
    seen = boxes.clip(whole, width, height)
    keep = (boxes.areas(seen) >= VISIBLE * boxes.areas(whole)) & (boxes.sizes(seen).min(axis=1) >= 1)
    ignored = np.concatenate([boxes.clip(boxes.transform(sample.ignored, matrix), width, height), seen[~keep]])
    return Crop(warp(source, matrix, width, height), seen[keep], sample.labels[keep], ignored[boxes.areas(ignored) > 0])


def warp(image: Image, matrix: NDArray[np.float64], width: int, height: int) -> Image:
    """Apply a 2×3 map given in box coordinates, where a pixel's centre is at +0.5; OpenCV's is at 0."""
    shifted = np.c_[matrix[:, :2], matrix[:, 2] + matrix[:, :2].sum(axis=1) / 2 - 0.5]
    return cv2.warpAffine(image, shifted, (width, height), borderValue=(GREY,) * 3)
