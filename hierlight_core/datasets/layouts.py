"""Recognise a data set's format from its layout, and find its splits."""

from pathlib import Path

from hierlight_core.datasets import bag, coco, sequences, visdrone, voc, yolo
from hierlight_core.datasets.builder import WHOLE, Splits, split_named
from hierlight_core.datasets.dataset import Dataset
from hierlight_core.errors import HierLightError

# Each returns the splits that it recognises at a path, or none. The most particular come first.
READERS = (
    bag.splits,
    sequences.visdrone_mot,
    sequences.uavdt,
    sequences.uav123,
    visdrone.splits,
    yolo.splits,
    voc.splits,
    coco.splits,
)
FORMATS = "VisDrone DET or MOT, UAVDT, UAV123, YOLO, COCO JSON, Pascal VOC or a bag with truth"


def find_splits(path: Path) -> Splits:
    """Return a reader for each of "train", "val" and "test" that exists, or for the `WHOLE` of unsplit data."""
    if not path.exists():
        raise HierLightError(f"{path}: no such file or folder")
    if own := _recognised(path):
        return own
    splits: Splits = {}
    folders: dict[str, Path] = {}
    for folder in sorted(path.iterdir()) if path.is_dir() else []:
        if (name := split_named(folder.name)) != WHOLE and len(inner := _recognised(folder)) == 1:
            if folders.setdefault(name, folder) != folder:
                raise HierLightError(
                    f"{path}: both {folders[name].name} and {folder.name} look like its {name} split; name one"
                )
            (splits[name],) = inner.values()
    if not splits:
        raise HierLightError(f"{path}: not recognised as {FORMATS}")
    return splits


def read_dataset(path: Path, split: str) -> Dataset:
    """Read one split. Data that has only one part is that part, whatever it is called."""
    splits = find_splits(path)
    if len(splits) == 1:
        return next(iter(splits.values()))()
    if split == "val" and split not in splits:  # training then sets one aside from the train split
        split = "train"
    if split not in splits:
        raise HierLightError(f"{path}: has no {split} split, only {' and '.join(splits)}")
    return splits[split]()


def _recognised(path: Path) -> Splits:
    return next(filter(None, (reader(path) for reader in READERS)), {})
