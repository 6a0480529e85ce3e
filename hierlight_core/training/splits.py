"""Which images teach, which calibrate and which score."""

import dataclasses
from pathlib import Path

from hierlight_core.datasets import Dataset, find_splits, read_dataset
from hierlight_core.datasets.dataset import read_files
from hierlight_core.datasets.splitting import set_aside
from hierlight_core.errors import HierLightError
from hierlight_core.model import Model

MIN_TO_VALIDATE = 10  # images; fewer cannot spare a validation split
LEAST_HELD = 0.05  # of the images; where the data has grown so that fewer were set aside before, split it anew


@dataclasses.dataclass(frozen=True)
class Splits:
    training: Dataset
    calibration: Dataset
    validation: Dataset | None

    @classmethod
    def read(cls, path: Path, model: Model | None = None) -> "Splits":
        """Set a tenth aside for calibration and, where the data has no val split, one for that.

        What `model` has learnt from goes into neither, and what it had set aside stays so.
        """
        earlier = {use: set(digests) for use, digests in model.manifest.images.items()} if model else {}
        rest, parts = read_dataset(path, "train"), find_splits(path)
        if rest.reader is not read_files:
            raise HierLightError(f"{path}: training needs image files; use `hierlight extract` on a bag")

        def take(use: str, seen: set[str]) -> tuple[Dataset, Dataset]:
            held = [sample.digest in earlier.get(use, ()) for sample in rest.samples]
            if sum(held) >= LEAST_HELD * len(held) and not all(held):
                return rest.subset([not one for one in held]), rest.subset(held)
            return set_aside(rest, seen)

        validation = None
        if "val" in parts and len(parts) > 1:
            validation = parts["val"]()
        elif len(rest.samples) >= MIN_TO_VALIDATE and not {s.digest for s in rest.samples} <= (
            used := model.used_images() if model else set()
        ):
            rest, validation = take("validation", used)
        training, calibration = take("calibration", earlier.get("training", set()))
        if not training.class_counts().any():
            raise HierLightError(f"{path}: no labelled objects are left to train on")
        if validation:
            met = {sample.digest for sample in rest.samples} | (model.used_images() if model else set())
            validation = validation.subset([sample.digest not in met for sample in validation.samples])
        return cls(training, calibration, validation if validation and validation.samples else None)

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.training.class_names

    def check_classes(self, model: Model) -> None:
        if model.manifest.classes != self.class_names:
            raise HierLightError(
                f"{model.name}: its classes are not the data's, which are {', '.join(self.class_names)}"
            )
