"""Set a tenth of a data set aside, so that nothing in it looks like an image in the rest."""

import hashlib
import re
from collections.abc import Container

import numpy as np
from numpy.typing import NDArray

from hierlight_core.datasets.dataset import Dataset, Sample
from hierlight_core.errors import HierLightError

SHARE = 0.1
COPY = re.compile(
    r"(?i)(_(jpe?g|png|bmp|tiff?|webp))?\.rf\.\w+$|[-_. ](aug|[hv]?flip|rot|mirror|copy)[-\w ]*$| \(\d+\)$"
)


def original(sample: Sample) -> str:
    """Return the name that an image shares with its augmented copies, such as Roboflow's `NAME_jpg.rf.HASH`."""
    return f"{sample.path.parent.name}/{COPY.sub('', sample.path.stem)}"


def clip_of(sample: Sample) -> str:
    """Return the format's own clip, or else the folder and the name without its last number."""
    return sample.clip or re.sub(r"\d+(?=\D*$)", "", original(sample))


def set_aside(dataset: Dataset, seen: Container[str] = ()) -> tuple[Dataset, Dataset]:
    """Return the rest, and the tenth. Images whose digest is in `seen` stay in the rest."""
    fresh = np.array([not seen or sample.digest not in seen for sample in dataset.samples])
    held = _tenth(dataset) & fresh
    if not held.any() and fresh.any():
        held = fresh.copy()
        held[fresh] = fresh.sum() < 2 or _tenth(dataset.subset(fresh))
    if not held.any() or held.all():
        raise HierLightError(f"{dataset.samples[0].path.parent}: has too few distinct, unused images to set some aside")
    return dataset.subset(~held), dataset.subset(held)


def _tenth(dataset: Dataset) -> NDArray[np.bool_]:
    """Of many draws of whole clips, take the one that comes closest to a tenth of every class.

    The draws come from hashes of the clips' names, so the same data splits alike on every machine. If there is
    one clip, or a class would be left with nothing to learn from, take each clip's end: it is least like the rest.
    """
    clips, index = np.unique([clip_of(sample) for sample in dataset.samples], return_inverse=True)
    totals = np.zeros((len(clips), len(dataset.class_names) + 1))
    np.add.at(totals, index, np.c_[dataset.class_counts(), np.ones(len(index))])
    shares = (totals / totals.sum(axis=0).clip(min=1))[:, totals.any(axis=0)]
    if len(clips) > 1:
        draws = [_draw(clips, shares[:, -1], trial) for trial in range(300)]
        best = min(draws, key=lambda chosen: np.square(shares[chosen].sum(axis=0) - SHARE).sum())
        if shares[best].sum(axis=0).max() < 1:
            return np.isin(index, best)
    names = [original(sample) for sample in dataset.samples]
    ends = set()
    for clip in range(len(clips)):
        members = sorted({names[row] for row in np.flatnonzero(index == clip)}, key=lambda name: (len(name), name))
        ends.update(members[max(int(len(members) * (1 - SHARE)), 1) :])
    return np.isin(names, list(ends) or names[-1:])


def _draw(clips: NDArray[np.str_], image_shares: NDArray[np.float64], trial: int) -> NDArray[np.intp]:
    order = np.argsort([hashlib.sha256(f"{trial}:{clip}".encode()).hexdigest() for clip in clips])
    return order[: 1 + np.abs(image_shares[order[:-1]].cumsum() - SHARE).argmin()]
