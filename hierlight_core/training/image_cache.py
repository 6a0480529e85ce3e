"""Decoded training images. Decoding one takes longer than learning from a crop of it."""

from hierlight_core.datasets import Dataset, Sample
from hierlight_core.frames.images import Image, read_image

CACHE_BYTES = 4 << 30


class ImageCache:
    """Holds as many as fit in 4 GiB. It reads all of them once, so that a corrupt file fails before training."""

    def __init__(self, *datasets: Dataset):
        self._held: dict[Sample, Image] = {}
        total = 0
        for sample in (sample for dataset in datasets for sample in dataset.samples):
            image = read_image(sample.path)
            total += image.nbytes
            if total <= CACHE_BYTES:
                self._held[sample] = image

    def __getitem__(self, sample: Sample) -> Image:
        return self._held[sample] if sample in self._held else read_image(sample.path)
