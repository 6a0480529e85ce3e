"""Labelled images: one reader per format, one `Dataset` type."""

from hierlight_core.datasets.dataset import Dataset, Sample
from hierlight_core.datasets.layouts import find_splits, read_dataset

__all__ = ["Dataset", "Sample", "find_splits", "read_dataset"]
