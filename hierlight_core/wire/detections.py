"""vision_msgs/Detection2DArray and Detection3DArray."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hierlight_core.detections import Detections
from hierlight_core.errors import HierLightError
from hierlight_core.geometry.ground import Places
from hierlight_core.options import MAX_OBJECTS
from hierlight_core.wire.cdr import PREFIX, TRUNCATED, Header, Reader, Writer
from hierlight_core.wire.class_map import ClassMap

POSE = (0.0,) * 6 + (1.0,) + (0.0,) * 36  # of a hypothesis: no position, the unit quaternion, no covariance
BOX_2D = 5  # numbers: centre x, y and angle; width, height
NO_ID = Writer().string("").align(4).content


def encode_detections(header: Header, detections: Detections) -> bytes:
    """Serialise with each row's nonzero hypotheses, best first."""
    low, high = np.hsplit(detections.boxes.astype(np.float64), 2)  # in which centre and size give the same corners back
    return _encode(header, detections, np.c_[(low + high) / 2, np.zeros(len(low)), high - low])


def encode_places(header: Header, detections: Detections, places: Places | None) -> bytes:
    """Serialise the detections that have a place. Each box is a flat square, and each hypothesis has the covariance."""
    if places is None:
        return _encode(header, detections[:0], np.empty((0, 0)))
    count = len(places.rows)
    covariances = np.pad(places.covariances, [(0, 0), (0, 3), (0, 3)]).reshape(count, 36)
    poses = np.c_[places.positions, np.zeros((count, 3)), np.ones(count)]
    sizes = np.c_[places.extents, places.extents, np.zeros(count)]
    return _encode(header, detections[places.rows], np.c_[poses, sizes], np.c_[poses, covariances])


@lru_cache(maxsize=32)
def _blanks(class_names: tuple[str, ...], box_numbers: int) -> list[bytes]:
    """Return a blank hypothesis per class and a blank box: to start at a multiple of 8 bytes, then at 4 past one."""
    blanks = []
    for offset in (0, 4):
        blanks += [Writer(offset).string(name).numbers("d", 0.0, *POSE).content for name in class_names]
        blanks.append(Writer(offset).numbers("d", *[0.0] * box_numbers).content)
    return blanks


def _encode(
    header: Header, detections: Detections, boxes: NDArray[np.float64], poses: NDArray[np.float64] | None = None
) -> bytes:
    """A detection is a head, its hypotheses, a box and an id. Blanks are joined, then the numbers written in."""
    start, count, classes = (
        Writer().header(header).numbers("I", len(detections)),
        len(detections),
        len(detections.class_names),
    )
    if not count:
        return PREFIX + start.content
    rows, labels = np.nonzero(detections.probabilities)
    scores = detections.probabilities[rows, labels]
    order, counts = np.lexsort((-scores, rows)), np.bincount(rows, minlength=count)
    tails: NDArray[np.intp] = np.cumsum(counts + 3) - 2
    heads: NDArray[np.intp] = tails - counts - 1
    hypotheses: NDArray[np.intp] = np.arange(len(rows)) + 3 * rows + 1

    ids = [NO_ID] * count
    if detections.track_ids is not None:
        texts = [b"%d\0" % track if track else b"\0" for track in detections.track_ids.tolist()]
        ids = [len(text).to_bytes(4, "little") + text + bytes(-len(text) % 4) for text in texts]
    head = Writer().header(header).numbers("I", 0).content
    blanks = [*_blanks(detections.class_names, boxes.shape[1]), head, *ids]
    lengths = np.fromiter(map(len, blanks), np.intp)
    kinds = np.empty(tails[-1] + 2, np.intp)
    kinds[hypotheses], kinds[tails], kinds[heads] = labels[order], classes, len(blanks) - count - 1
    kinds[tails + 1] = np.arange(len(blanks) - count, len(blanks))
    kinds[heads + 1] += (classes + 1) * ((np.append(start.end, lengths[-count:-1]) + len(head)) % 8 > 0)
    ends: NDArray[np.intp] = start.end + np.cumsum(lengths[kinds])

    message = bytearray().join([PREFIX, start.content, *np.array(blanks, object)[kinds].tolist()])
    words, doubles = (
        np.frombuffer(message, f"<{kind}{size}", (len(message) - 4) // size, 4) for kind, size in (("u", 4), ("f", 8))
    )
    words[ends[heads] // 4 - 1] = counts
    doubles[ends[hypotheses] // 8 - len(POSE) - 1] = scores[order]
    np.put(doubles, ends[tails, None] // 8 + np.arange(-boxes.shape[1], 0), boxes)
    if poses is not None:
        np.put(doubles, ends[hypotheses, None] // 8 + np.arange(-len(POSE), 0), poses[rows])
    return bytes(message)


def decode_detections(message: bytes, class_map: ClassMap) -> tuple[Header, Detections]:
    reader = Reader(message)
    header, (count,) = reader.header(), reader.numbers("I")
    if count > MAX_OBJECTS:
        raise HierLightError(f"a message has {count} detections, over the limit of {MAX_OBJECTS}")
    body = message[len(PREFIX) :]
    words, doubles = (
        np.frombuffer(body, f"{reader.order}{kind}{size}", len(body) // size) for kind, size in (("u", 4), ("f", 8))
    )
    try:
        counts, names, score_places, box_places, ids = _walk(
            body, words.astype(np.uint32, copy=False).data, reader.at // 4, count
        )
        scores, boxes = doubles[score_places], doubles[np.array(box_places, np.intp)[:, None] + np.arange(BOX_2D)]
    except IndexError as error:
        raise HierLightError(TRUNCATED) from error
    corners = np.hstack([boxes[:, :2] - np.abs(boxes[:, 3:]) / 2, boxes[:, :2] + np.abs(boxes[:, 3:]) / 2])
    if not ((np.abs(corners) < 1e9).all() and np.isfinite(scores).all()):
        raise HierLightError("a message has a box or a score that is not finite")
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    hypotheses = np.repeat(np.arange(count), counts), np.fromiter(map(numbers.__getitem__, names), np.intp), scores
    found = class_map.detections(
        corners.astype(np.float32), [name.decode(errors="replace") for name in numbers], *hypotheses
    )
    tracks = np.array([int(text) if text.isdigit() and len(text) < 19 else 0 for text in ids], np.int64)
    return header, Detections(found.boxes, found.probabilities, found.class_names, tracks if tracks.any() else None)


def _walk(
    body: bytes, words: memoryview, at: int, count: int
) -> tuple[list[int], list[bytes], list[int], list[int], list[bytes]]:
    """Return each detection's number of hypotheses, their names, where their scores and the boxes lie, and the ids.

    Strings make every offset depend on the last, so this is a loop. `at` counts words of 4 bytes; places count 8.
    """
    counts, names, scores, boxes, ids = [], [], [], [], []
    for _ in range(count):
        at += 3 + (words[at + 2] + 3) // 4  # the header
        counts.append(words[at])
        at += 1
        for _ in range(counts[-1]):
            length = words[at]
            names.append(body[4 * at + 4 : 4 * at + 3 + length])
            place = (4 * at + length + 11) // 8
            scores.append(place)
            at = 2 * (place + 1 + len(POSE))
        boxes.append((at + 1) // 2)
        at = 2 * (boxes[-1] + BOX_2D)
        ids.append(body[4 * at + 4 : 4 * at + 3 + words[at]])
        at += 1 + (words[at] + 3) // 4
    return counts, names, scores, boxes, ids
