"""Labelled images: one reader per format, one `Dataset` type."""

from pathlib import Path

from hierlight_core.datasets import visdrone
from hierlight_core.datasets.dataset import Dataset, Sample
from hierlight_core.errors import HierLightError

__all__ = ["Dataset", "Sample", "read_dataset"]


def read_dataset(folder: Path, split: str) -> Dataset:
    """Read `folder`, or its one subfolder whose name ends in `split` ("train" or "val")."""
    if not folder.is_dir():
        raise HierLightError(f"{folder}: no such folder")
    candidates = [folder] if visdrone.recognises(folder) else sorted(folder.iterdir())
    found = [
        candidate
        for candidate in candidates
        if (candidate == folder or candidate.name.lower().endswith(split)) and visdrone.recognises(candidate)
    ]
    if len(found) > 1:
        raise HierLightError(f"{folder}: holds {' and '.join(path.name for path in found)}; name one of them")
    if not found:
        raise HierLightError(f"{folder}: no images/ and annotations/ here, nor in a '{split}' subfolder")
    return visdrone.read(found[0])
