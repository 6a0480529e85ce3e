"""vision_msgs/Detection2DArray."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hierlight_core.detections import Detections
from hierlight_core.errors import HierLightError
from hierlight_core.options import MAX_OBJECTS
from hierlight_core.wire.cdr import PREFIX, Header, Reader, Writer
from hierlight_core.wire.class_map import ClassMap

POSE = (0.0,) * 6 + (1.0,) + (0.0,) * 36  # of a hypothesis: no position, the unit quaternion, no covariance
POSE_BYTES = 8 * len(POSE)
BOX = (0.0,) * 5  # centre x, y and angle; width, height


@lru_cache(maxsize=32)
def _blanks(class_names: tuple[str, ...]) -> list[bytes]:
    """Return a blank hypothesis per class and a blank tail: to start at a multiple of 8 bytes, then at 4 past one."""
    blanks = []
    for offset in (0, 4):
        blanks += [Writer(offset).string(name).numbers("d", 0.0, *POSE).content for name in class_names]
        blanks.append(Writer(offset).numbers("d", *BOX).string("").align(8).content)
    return blanks


def encode_detections(header: Header, detections: Detections) -> bytes:
    """Serialise with each row's nonzero hypotheses, best first.

    A detection is a head, its hypotheses and a tail. Blanks of those are joined, then the numbers are written in.
    """
    start = Writer().header(header).numbers("I", len(detections))
    if not len(detections):
        return PREFIX + start.content
    classes = len(detections.class_names)
    rows, labels = np.nonzero(detections.probabilities)
    scores = detections.probabilities[rows, labels]
    order = np.lexsort((-scores, rows))
    counts = np.bincount(rows, minlength=len(detections))
    tails: NDArray[np.intp] = np.cumsum(counts + 2) - 1
    heads: NDArray[np.intp] = tails - counts - 1
    hypotheses: NDArray[np.intp] = np.arange(len(rows)) + 2 * rows + 1

    first, later = (Writer(offset).header(header).numbers("I", 0) for offset in (start.end, 0))
    blanks = np.array([*_blanks(detections.class_names), later.content, first.content], object)
    kinds = np.empty(tails[-1] + 1, np.intp)
    kinds[hypotheses], kinds[tails], kinds[heads], kinds[0] = labels[order], classes, len(blanks) - 2, len(blanks) - 1
    kinds[heads[1:] + 1] += (classes + 1) * (later.end % 8 > 0)
    kinds[1] += (classes + 1) * (first.end % 8 > 0)
    ends: NDArray[np.intp] = start.end + np.cumsum(np.array([len(blank) for blank in blanks])[kinds])

    message = bytearray().join([PREFIX, start.content, *blanks[kinds].tolist()])
    words, doubles = (np.frombuffer(message, kind, offset=len(PREFIX)) for kind in ("<u4", "<f8"))
    corners = detections.boxes.astype(np.float64)  # in which the centre and size give back the same float32 corners
    words[ends[heads] // 4 - 1] = counts
    doubles[(ends[hypotheses] - POSE_BYTES) // 8 - 1] = scores[order]
    box = np.c_[(corners[:, :2] + corners[:, 2:]) / 2, np.zeros(len(corners)), corners[:, 2:] - corners[:, :2]]
    np.put(doubles, ends[tails, None] // 8 - 1 + np.arange(-len(BOX), 0), box)
    return bytes(message)


def decode_detections(message: bytes, class_map: ClassMap) -> tuple[Header, Detections]:
    reader = Reader(message)
    header, (count,) = reader.header(), reader.numbers("I")
    if count > MAX_OBJECTS:
        raise HierLightError(f"a message has {count} detections, over the limit of {MAX_OBJECTS}")
    hypotheses, boxes = [], np.empty((count, len(BOX)))
    for row in range(count):
        reader.header()
        for _ in range(*reader.numbers("I")):
            hypotheses.append((row, reader.string(), reader.numbers("d")[0]))
            reader.take(POSE_BYTES)
        boxes[row] = reader.numbers("d", len(BOX))
        reader.octets()
    corners = np.hstack([boxes[:, :2] - np.abs(boxes[:, 3:]) / 2, boxes[:, :2] + np.abs(boxes[:, 3:]) / 2])
    if not (np.abs(corners) < 1e9).all():
        raise HierLightError("a message has a box that is not finite")
    return header, class_map.detections(corners.astype(np.float32), hypotheses)
