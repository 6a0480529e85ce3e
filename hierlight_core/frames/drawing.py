"""Draw detections on a frame, and write the result as a video."""

import colorsys
import dataclasses
import hashlib
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from hierlight_core.boxes import Boxes
from hierlight_core.detections import Detections
from hierlight_core.errors import HierLightError
from hierlight_core.frames.images import Image

MAX_TAGS = 40
PALETTE = 58843  # a salt under which the hues of VisDrone's classes lie far apart
FONT = cv2.FONT_HERSHEY_SIMPLEX


def class_colour(name: str) -> tuple[int, ...]:
    """Return a BGR colour. It depends on the name alone, so it is the same in every process and for any detector."""
    hue, saturation = hashlib.sha256(f"{PALETTE}{name}".encode()).digest()[:2]
    return tuple(round(255 * value) for value in colorsys.hsv_to_rgb(hue / 256, 0.6 + 0.4 * saturation / 255, 1))


def outline(canvas: Image, corners: Boxes, colour: tuple[int, ...], thickness: int) -> None:
    points = corners.round().astype(np.int32)[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    cv2.polylines(canvas, list(np.ascontiguousarray(points)), True, colour, thickness)


def overlay_heat(image: Image, heat: NDArray[np.float32]) -> Image:
    """Blend in a map of values from 0 to 1, from blue to red."""
    colours = cv2.applyColorMap((255 * cv2.resize(heat, image.shape[1::-1])).astype(np.uint8), cv2.COLORMAP_JET)
    return cv2.addWeighted(image, 0.55, colours, 0.45, 0)


def annotate(image: Image, detections: Detections) -> Image:
    """Return a copy with boxes coloured by class, and a legend with counts.

    Only the best detections get a tag, and only where it hides no other box or tag, so a crowd stays legible.
    """
    canvas = image.copy()
    scale = max(max(image.shape[:2]) / 3200, 0.35)
    corners, labels, scores = detections.boxes.round().astype(np.int32), detections.labels, detections.scores
    taken = corners.tolist()

    def tag(text: str, x: int, bottom: int, label: int, force: bool) -> int:
        (width, height), drop = cv2.getTextSize(text, FONT, scale, 1)
        area = [x, bottom - height - drop - 3, x + width + 4, bottom]
        others = np.array(taken)
        if force or (area[1] >= 0 and not ((others[:, :2] < area[2:]) & (others[:, 2:] > area[:2])).all(axis=1).any()):
            taken.append(area)
            cv2.rectangle(canvas, area[:2], area[2:], class_colour(detections.class_names[label]), cv2.FILLED)
            cv2.putText(canvas, text, (x + 2, bottom - drop), FONT, scale, (0, 0, 0), 1, cv2.LINE_AA)
        return area[3] - area[1]

    present, counts = np.unique(labels, return_counts=True)
    for label in present:
        outline(
            canvas,
            detections.boxes[labels == label],
            class_colour(detections.class_names[label]),
            max(round(2.5 * scale), 1),
        )
    bottom = canvas.shape[0] - 4
    for label, count in zip(present[::-1], counts[::-1], strict=True):
        bottom -= tag(f"{detections.class_names[label]}: {count}", 4, bottom, label, force=True) + 2
    for row, (x, y, _, _) in enumerate(corners[:MAX_TAGS].tolist()):
        detail = f"{scores[row]:.2f}" if detections.track_ids is None else f"#{detections.track_ids[row] % 1000}"
        tag(f"{detections.class_names[labels[row]]} {detail}", x, y, labels[row], force=False)
    return canvas


def thumbnail(image: Image, detections: Detections, width: int) -> bytes:
    """Return a small annotated JPEG. It is drawn after shrinking, so that its lines and text stay sharp."""
    scale = min(width / image.shape[1], 1)
    small = cv2.resize(
        image, (round(image.shape[1] * scale), max(round(image.shape[0] * scale), 1)), interpolation=cv2.INTER_AREA
    )
    drawn = annotate(small, dataclasses.replace(detections, boxes=detections.boxes * np.float32(scale)))
    return cv2.imencode(".jpg", drawn, [cv2.IMWRITE_JPEG_QUALITY, 65])[1].tobytes()


def draw_map(footprint: NDArray[np.float64], places: Sequence[tuple[str, float, float]], side: int) -> Image:
    """Return a square map, north up with a 10 m grid, of the camera's (N, 2) footprint and of named places."""
    points = np.concatenate([footprint, np.array([place[1:] for place in places]).reshape(-1, 2)])
    centre, scale = (points.min(axis=0) + points.max(axis=0)) / 2, 0.9 * side / max(np.ptp(points, axis=0).max(), 1)
    pixels = ((points - centre) * [scale, -scale] + side / 2).round().astype(np.int32)
    canvas = np.full((side, side, 3), 36, np.uint8)
    grid = np.arange(0, side, max(10 * scale, 8)).astype(int)
    canvas[grid] = canvas[:, grid] = 60
    cv2.polylines(canvas, [pixels[: len(footprint)]], True, (255, 255, 255), 1, cv2.LINE_AA)
    for (name, _, _), pixel in zip(places, pixels[len(footprint) :].tolist(), strict=True):
        cv2.circle(canvas, pixel, 4, class_colour(name), cv2.FILLED, cv2.LINE_AA)
    cv2.putText(
        canvas,
        f"{len(places)} objects on the ground; 10 m grid",
        (10, side - 12),
        FONT,
        0.5,
        (220, 220, 220),
        1,
        cv2.LINE_AA,
    )
    return canvas


class VideoWriter:
    """Writes an MP4 file at the size of its first frame."""

    def __init__(self, path: Path, rate: float):
        self.path, self.rate = path, rate
        self._writer: cv2.VideoWriter | None = None

    def write(self, image: Image) -> None:
        if self._writer is None:
            self._size = image.shape[1::-1]
            self._writer = cv2.VideoWriter(str(self.path), cv2.VideoWriter.fourcc(*"mp4v"), self.rate, self._size)
            if not self._writer.isOpened():
                raise HierLightError(f"{self.path}: cannot be written")
        self._writer.write(image if image.shape[1::-1] == self._size else cv2.resize(image, self._size))

    def close(self) -> None:
        if self._writer:
            self._writer.release()
