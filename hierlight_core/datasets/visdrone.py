"""VisDrone2019-DET's own layout: images/NAME.jpg beside annotations/NAME.txt."""

from collections.abc import Sequence
from pathlib import Path

from hierlight_core.datasets.builder import IGNORED, WHOLE, Builder, Label, Splits, child, files
from hierlight_core.datasets.dataset import Dataset
from hierlight_core.datasets.rows import read_rows
from hierlight_core.errors import HierLightError
from hierlight_core.frames.images import list_images

CLASS_NAMES = ("pedestrian", "people", "bicycle", "car", "van", "truck", "tricycle", "awning-tricycle", "bus", "motor")
CATEGORIES = (IGNORED, *CLASS_NAMES, None)  # the last is "others", which is background
COLUMNS = "x,y,w,h,score,category,truncation,occlusion"


def splits(folder: Path) -> Splits:
    images, label_files = child(folder, "images"), files(child(folder, "annotations"), ".txt")
    return {WHOLE: lambda: _read(folder, images, label_files)} if images and label_files else {}


def labels_in(place: str, row: Sequence[float]) -> list[Label]:
    """Return the label, if any, in a row of `COLUMNS`."""
    x, y, width, height, _, category = row[:6]
    if category not in range(len(CATEGORIES)):
        raise HierLightError(f"{place}: category {category:g}, but VisDrone's run from 0 to {len(CATEGORIES) - 1}")
    name = CATEGORIES[int(category)]
    return [(x, y, x + width, y + height, name)] if name else []


def _read(folder: Path, images: Path, label_files: list[Path]) -> Dataset:
    builder, by_stem = Builder(folder, CLASS_NAMES), {path.stem: path for path in label_files}
    for image in list_images(images):
        if image.stem not in by_stem:
            raise HierLightError(f"{image}: no annotations/{image.stem}.txt; an empty one means no objects")
        rows = read_rows(by_stem[image.stem], COLUMNS, range(6, 9))
        builder.add(
            image, [label for place, row in rows for label in labels_in(place, row)], clip=image.stem.split("_")[0]
        )
    return builder.finish()
