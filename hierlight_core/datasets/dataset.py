"""The type that every reader returns."""

import dataclasses
import hashlib
from collections.abc import Callable, Container, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierlight_core.boxes import Boxes
from hierlight_core.errors import HierLightError
from hierlight_core.frames.images import Image, read_image
from hierlight_core.options import Excerpt


@dataclasses.dataclass(frozen=True, eq=False)
class Sample:
    """One labelled image. Labels that lie at least half inside its `ignored` regions are already removed."""

    path: Path  # for a frame of a bag, the bag's path and then the frame's stamp
    boxes: Boxes
    labels: NDArray[np.int64]
    ignored: Boxes
    clip: str  # the video that it is from, where the format says so
    recorded_digest: str | None = None

    @cached_property
    def digest(self) -> str:
        """Identifies the image file's content, whatever its name."""
        return (
            hashlib.sha256(self.path.read_bytes()).hexdigest()[:16]
            if self.recorded_digest is None
            else self.recorded_digest
        )

    @property
    def stamp(self) -> int | None:
        """Its nanoseconds, if its name is a stamp."""
        return int(self.path.stem) if self.path.stem.isdecimal() else None


def read_files(samples: Sequence[Sample]) -> Iterator[Image]:
    return (read_image(sample.path) for sample in samples)


@dataclasses.dataclass(frozen=True)
class Dataset:
    class_names: tuple[str, ...]
    samples: tuple[Sample, ...]
    reader: Callable[[Sequence[Sample]], Iterator[Image]] = read_files

    def images(self) -> Iterator[Image]:
        return self.reader(self.samples)

    def class_counts(self) -> NDArray[np.int64]:
        """Return (images, classes) counts of labels."""
        return np.stack([np.bincount(sample.labels, minlength=len(self.class_names)) for sample in self.samples])

    def subset(self, keep: ArrayLike) -> "Dataset":
        return dataclasses.replace(self, samples=tuple(self.samples[index] for index in np.flatnonzero(keep)))

    def excerpt(self, excerpt: Excerpt) -> "Dataset":
        """Seconds count from the first image's stamp."""
        first = self.samples[0].stamp
        if (excerpt.start or excerpt.end is not None) and any(sample.stamp is None for sample in self.samples):
            raise HierLightError(f"{self.samples[0].path.parent}: start and end need images that are named by stamp")
        timed = ((max((sample.stamp or 0) - (first or 0), 0) / 1e9, sample) for sample in self.samples)
        if not (samples := tuple(sample for _, sample in excerpt.of(timed))):
            raise HierLightError(f"{self.samples[0].path.parent}: has no labelled frame between start and end")
        return dataclasses.replace(self, samples=samples)

    def without(self, digests: Container[str]) -> "Dataset":
        """Return the images that a model has not met, given the digests of those that it has."""
        fresh = self.subset([sample.digest not in digests for sample in self.samples])
        if not fresh.samples:
            raise HierLightError(
                f"{self.samples[0].path.parent}: all of these images were used in training, so none can score it"
            )
        return fresh

    def relabelled(self, class_names: tuple[str, ...], labels: NDArray[np.int64]) -> "Dataset":
        """Return the same with each class replaced by its entry in `labels`; -1 drops a class."""
        samples = []
        for sample in self.samples:
            new = labels[sample.labels]
            samples.append(dataclasses.replace(sample, boxes=sample.boxes[new >= 0], labels=new[new >= 0]))
        return Dataset(class_names, tuple(samples), self.reader)
