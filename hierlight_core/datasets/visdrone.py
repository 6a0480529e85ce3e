"""VisDrone2019-DET's own layout: images/NAME.jpg beside annotations/NAME.txt."""

import logging
import math
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hierlight_core import boxes
from hierlight_core.datasets.dataset import Dataset, Sample
from hierlight_core.errors import HierLightError
from hierlight_core.frames.images import list_images

CLASS_NAMES = ("pedestrian", "people", "bicycle", "car", "van", "truck", "tricycle", "awning-tricycle", "bus", "motor")
IGNORED, OTHERS = 0, 11
COLUMNS = "x,y,w,h,score,category,truncation,occlusion"

log = logging.getLogger(__name__)


def recognises(folder: Path) -> bool:
    return (folder / "images").is_dir() and (folder / "annotations").is_dir()


def read(folder: Path) -> Dataset:
    label_files = {path.stem: path for path in (folder / "annotations").iterdir() if path.suffix.lower() == ".txt"}
    samples, empty = [], 0
    for image in list_images(folder / "images"):
        if image.stem not in label_files:
            raise HierLightError(f"{image}: no annotations/{image.stem}.txt; an empty one means no objects")
        rows = read_rows(label_files[image.stem])
        solid = (rows[:, 2:4] > 0).all(axis=1)
        empty += int((~solid).sum())
        corners, category = boxes.from_xywh(rows[solid, :4]), rows[solid, 5].astype(np.int64)
        ignored = corners[category == IGNORED]
        keep = (category != IGNORED) & (category != OTHERS) & boxes.outside(corners, ignored)
        samples.append(Sample(image, corners[keep], category[keep] - 1, ignored, clip=image.stem.split("_")[0]))
    if empty:
        log.warning("%s: skipped %d boxes of zero size", folder, empty)
    return Dataset(CLASS_NAMES, tuple(samples))


def read_rows(path: Path) -> NDArray[np.float64]:
    """Return a label file's (N, 6) first columns. Lines above the first row that start with no number are a header."""
    rows: list[list[float]] = []
    header = 0
    for number, line in enumerate(path.read_text(encoding="utf-8-sig", errors="replace").splitlines(), 1):
        fields = [field.strip(' "') for field in re.split(r"\s*[,;\t|]\s*| +", line.strip())]
        if not any(fields):
            continue
        if not rows and not any(re.fullmatch(r"[-+.\d]+", field) for field in fields[:2]) and "\0" not in line:
            header = header or number
            continue
        try:
            row = [float(field) for field in fields[:6]]
        except ValueError:
            row = []
        if len(row) < 6 or any(fields[8:]) or not all(map(math.isfinite, row)):
            raise HierLightError(f"{path} line {number}: expected {COLUMNS} in UTF-8, found {line[:60]!r}")
        if row[5] not in range(OTHERS + 1):
            raise HierLightError(f"{path} line {number}: category {row[5]:g}, but VisDrone's run from 0 to {OTHERS}")
        rows.append(row)
    if header and not rows:
        raise HierLightError(f"{path} line {header}: text, but no rows of {COLUMNS}; an empty file means no objects")
    return np.array(rows, np.float64).reshape(-1, 6)
