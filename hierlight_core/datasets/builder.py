"""What every reader does with the boxes that it has parsed."""

import logging
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from hierlight_core import boxes
from hierlight_core.boxes import Boxes
from hierlight_core.datasets.dataset import Dataset, Sample
from hierlight_core.errors import HierLightError
from hierlight_core.frames.images import image_shape

Splits = dict[str, Callable[[], Dataset]]
Label = tuple[float, float, float, float, str]  # corners and the class's name
WHOLE = "all"
IGNORED = "ignored region"
IGNORED_NAMES = {"ignoredregion", "ignoredregions", "dontcare", "ignore"}  # in letters only
# For each EXIF orientation: whether x and y swap, then whether x and y run backwards
ORIENTATIONS = {2: (0, 1, 0), 3: (0, 1, 1), 4: (0, 0, 1), 5: (1, 0, 0), 6: (1, 1, 0), 7: (1, 1, 1), 8: (1, 0, 1)}

log = logging.getLogger(__name__)


def split_named(name: str) -> str:
    """Return the split that a name such as `instances_val2017` or `VisDrone2019-DET-test-dev` stands for."""
    words = set(re.findall("[a-z]+", name.lower()))
    spellings = {"train": {"train", "training"}, "val": {"val", "valid", "validation"}, "test": {"test", "testing"}}
    return next((split for split, spelt in spellings.items() if words & spelt), WHOLE)


def child(folder: Path, name: str) -> Path | None:
    """Return the entry of that name, in any letter case."""
    return (
        next((path for path in sorted(folder.iterdir()) if path.name.lower() == name.lower()), None)
        if folder.is_dir()
        else None
    )


def files(folder: Path | None, suffix: str) -> list[Path]:
    entries = folder.iterdir() if folder and folder.is_dir() else ()
    return sorted(path for path in entries if path.suffix.lower() == suffix and not path.name.startswith("."))


def is_ignored(name: str) -> bool:
    return re.sub(r"[\W_]", "", name.lower()) in IGNORED_NAMES


class Builder:
    """Collects samples. Class names match in any letter case, and names such as DontCare are ignored regions."""

    def __init__(self, origin: Path, class_names: Sequence[str]):
        spellings = {name.casefold(): name for name in reversed(class_names) if not is_ignored(name)}
        self.origin, self.class_names = (
            origin,
            tuple(dict.fromkeys(spellings[n.casefold()] for n in class_names if not is_ignored(n))),
        )
        self._label_of = {name.casefold(): label for label, name in enumerate(self.class_names)}
        self._samples: list[Sample] = []
        self._empty = 0

    def add(
        self, path: Path, labels: Sequence[Label], clip: str | None = None, size: tuple[float, float] | None = None
    ) -> None:
        """`size` is the image's width and height as the label file states them, if it does."""
        corners = np.array([label[:4] for label in labels], np.float32).reshape(-1, 4)
        classes = np.array([self._label_of.get(label[4].casefold(), -1) for label in labels], np.int64)
        if size and all(size):
            corners = _upright(corners, path, size)
        solid = (boxes.sizes(corners) > 0).all(axis=1)
        self._empty += int((~solid).sum())
        ignored = corners[solid & (classes < 0)]
        keep = solid & (classes >= 0) & boxes.outside(corners, ignored)
        self._samples.append(Sample(path, corners[keep], classes[keep], ignored, clip or ""))

    def finish(self) -> Dataset:
        if not self._samples or not self.class_names:
            raise HierLightError(f"{self.origin}: has no {'classes' if self._samples else 'labelled images'}")
        if self._empty:
            log.warning("%s: skipped %d boxes of zero size", self.origin, self._empty)
        return Dataset(self.class_names, tuple(self._samples))


def _upright(corners: Boxes, path: Path, size: tuple[float, float]) -> Boxes:
    """Some tools label a photo as it is stored, not as its EXIF turns it. The size that they state shows which."""
    (width, height), orientation = image_shape(path)
    if size == (width, height):
        return corners
    swap, back_x, back_y = ORIENTATIONS.get(orientation, (0, 0, 0))
    if not swap or size != (height, width):
        raise HierLightError(f"{path}: is {width}×{height}, but its labels were made on {size[0]:g}×{size[1]:g}")
    return boxes.transform(
        corners, np.array([[0, 1 - 2 * back_x, width * back_x], [1 - 2 * back_y, 0, height * back_y]], float)
    )
