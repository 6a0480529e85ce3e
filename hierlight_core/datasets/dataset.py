"""The type that every reader returns, and its split by clip."""

import dataclasses
import hashlib
from collections.abc import Container
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hierlight_core.boxes import Boxes
from hierlight_core.errors import HierLightError

CALIBRATION_SHARE = 0.1


@dataclasses.dataclass(frozen=True, eq=False)
class Sample:
    """One labelled image. Labels that lie at least half inside its `ignored` regions are already removed."""

    path: Path
    boxes: Boxes
    labels: NDArray[np.int64]
    ignored: Boxes
    clip: str  # images of one clip look alike, so a split keeps them together

    @cached_property
    def digest(self) -> str:
        """Identifies the image file's content, whatever its name."""
        return hashlib.sha256(self.path.read_bytes()).hexdigest()[:16]


@dataclasses.dataclass(frozen=True)
class Dataset:
    class_names: tuple[str, ...]
    samples: tuple[Sample, ...]

    def class_counts(self) -> NDArray[np.int64]:
        """Return (images, classes) counts of labels."""
        return np.stack([np.bincount(sample.labels, minlength=len(self.class_names)) for sample in self.samples])

    def without(self, digests: Container[str]) -> "Dataset":
        """Return the images that a model has not met, given the digests of those that it has."""
        fresh = self._subset(np.array([sample.digest not in digests for sample in self.samples]))
        if not fresh.samples:
            raise HierLightError(
                f"{self.samples[0].path.parent}: all of these images were used in training, so none can score it"
            )
        return fresh

    def split_calibration(self, seen: frozenset[str] = frozenset()) -> tuple["Dataset", "Dataset"]:
        """Return the part that networks learn from, and a tenth that they never see.

        Of many draws of whole clips, the one that comes closest to a tenth of every class wins. The draws
        come from hashes of the clips' names, so the same data splits alike on every machine and in every run.
        Images whose digest is in `seen`, as earlier weights learnt from them, never calibrate.
        """
        held = self._held_out()
        fresh = np.array([not seen or sample.digest not in seen for sample in self.samples])
        if not fresh.any():
            raise HierLightError(
                f"{self.samples[0].path.parent}: the model has learnt from all of these, so none can calibrate it"
            )
        held = held & fresh if (held & fresh).any() else fresh & (np.cumsum(fresh) <= held.sum())
        return self._subset(~held), self._subset(held)

    def _held_out(self) -> NDArray[np.bool_]:
        clips, clip_of = np.unique([sample.clip for sample in self.samples], return_inverse=True)
        if len(self.samples) < 2:
            raise HierLightError(f"{self.samples[0].path.parent}: training needs at least two images")
        if len(clips) < 2:  # one clip: its end is the least like the rest
            return np.arange(len(self.samples)) >= int(len(self.samples) * (1 - CALIBRATION_SHARE))
        totals = np.zeros((len(clips), len(self.class_names) + 1))
        np.add.at(totals, clip_of, np.c_[self.class_counts(), np.ones(len(self.samples))])
        shares = (totals / totals.sum(axis=0).clip(min=1))[:, totals.any(axis=0)]
        draws = [_draw(clips, shares[:, -1], trial) for trial in range(300)]
        return np.isin(
            clip_of, min(draws, key=lambda chosen: np.square(shares[chosen].sum(axis=0) - CALIBRATION_SHARE).sum())
        )

    def _subset(self, keep: NDArray[np.bool_]) -> "Dataset":
        return Dataset(self.class_names, tuple(self.samples[index] for index in np.flatnonzero(keep)))


def _draw(clips: NDArray[np.str_], image_shares: NDArray[np.float64], trial: int) -> NDArray[np.intp]:
    order = np.argsort([hashlib.sha256(f"{trial}:{clip}".encode()).hexdigest() for clip in clips])
    return order[: 1 + np.abs(image_shares[order[:-1]].cumsum() - CALIBRATION_SHARE).argmin()]
