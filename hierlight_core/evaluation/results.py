"""COCO results lists: what `hierlight detect` writes and `hierlight evaluate --detections` reads."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
import numpy as np

from hierlight_core import boxes
from hierlight_core.datasets import Dataset
from hierlight_core.detections import Detections
from hierlight_core.errors import HierLightError
from hierlight_core.frames.frame import Frame

log = logging.getLogger(__name__)


class Row(msgspec.Struct, kw_only=True, omit_defaults=True):
    image_id: str | int
    category_id: int | None = None
    category: str | None = None
    bbox: tuple[float, float, float, float]
    score: float
    track_id: int | None = None
    stamp: int | None = None


def encode_results(results: Iterable[tuple[Frame, Detections]]) -> Iterator[str]:
    """Yield the JSON text piece by piece, a row to a line, so that memory stays flat over a long video."""
    separator = "\n"
    yield "["
    for frame, found in results:
        columns = (
            found.labels.tolist(),
            boxes.to_xywh(found.boxes).astype(float).round(3).tolist(),
            found.scores.astype(float).round(6).tolist(),
        )
        tracks = [None] * len(found) if found.track_ids is None else found.track_ids.tolist()
        for label, box, score, track in zip(*columns, tracks, strict=True):
            row = Row(
                image_id=frame.name,
                category_id=label + 1,
                category=found.class_names[label],
                bbox=box,
                score=score,
                track_id=track,
                stamp=frame.stamp,
            )
            yield separator + msgspec.json.encode(row).decode()
            separator = ",\n"
    yield "\n]\n"


def read_results(path: Path, dataset: Dataset) -> list[Detections]:
    """Return one `Detections` per sample. A row's class is its `category`, or else the data set's `category_id`th."""
    try:
        rows = msgspec.convert(json.loads(path.read_bytes()), list[Row], strict=False)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise HierLightError(f"{path}: not a COCO results list: {error}") from error
    stems = [sample.path.stem for sample in dataset.samples]
    if len(set(stems)) < len(stems):
        raise HierLightError(f"{path}: cannot be matched by image_id, as the data has images with the same name")
    # Ultralytics writes a stem of digits as a number, without its leading zeros.
    stem_of: dict[str | int, str] = {int(stem): stem for stem in stems if stem.isdecimal()}
    stem_of |= {name: sample.path.stem for sample in dataset.samples for name in (sample.path.name, sample.path.stem)}
    stamped = all(stem.isdecimal() for stem in stems)
    names: dict[str, int] = {}
    table = defaultdict(list)
    for number, row in enumerate(rows, 1):
        if row.category is None and row.category_id not in range(1, len(dataset.class_names) + 1):
            raise HierLightError(
                f"{path} row {number}: category_id is {row.category_id}, but must be 1 to {len(dataset.class_names)}"
            )
        if not np.isfinite([*row.bbox, row.score]).all() or min(*row.bbox[2:], row.score) < 0:
            raise HierLightError(f"{path} row {number}: its box's sides and its score must be finite and not negative")
        name = row.category or dataset.class_names[(row.category_id or 1) - 1]
        table[stem_of.get(row.stamp if row.stamp is not None and stamped else row.image_id)].append(
            [*row.bbox, max(row.score, 1e-30), names.setdefault(name, len(names))]
        )
    if strays := len(table.pop(None, [])):
        if not table:
            raise HierLightError(f"{path}: no image_id is the stem of one of the data's images, such as {stems[0]!r}")
        log.warning("%s: left out %d rows whose image is not in the data", path, strays)
    arrays = (np.array(table[stem]).reshape(-1, 6) for stem in stems)
    class_names = tuple(names) or dataset.class_names
    return [
        Detections.from_labels(boxes.from_xywh(a[:, :4]), a[:, 5].astype(int), a[:, 4], class_names) for a in arrays
    ]
