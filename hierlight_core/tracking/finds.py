"""What is known of each tracked object on the ground, and a log of them that survives a power loss."""

import dataclasses
import json
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from hierlight_core.detections import Detections
from hierlight_core.frames.images import Image, write_image
from hierlight_core.geometry.ground import Array, Places
from hierlight_core.tracking.census import CONFIRMED

SETTLE_SECONDS = 1.0  # from a track's first sighting until it is announced, unless it is lost sooner
FORGET_SECONDS = 10.0
CROP_MARGIN = 0.5
ToGlobe = Callable[[Array], tuple[float, float]]


@dataclasses.dataclass
class Find:
    """`position` and `error` are those of its surest sighting: the pose's error does not average out."""

    track: int
    first: float
    last: float
    name: str = ""
    sightings: int = 0
    score: float = 0.0
    crop: Image | None = None  # of its best score, until that is written
    position: Array | None = None
    error: float = float("inf")  # metres; the root of the summed horizontal variances
    globe: tuple[float, float] | None = None
    announced: bool = False


class Finds:
    def __init__(self, log: Path | None):
        self._finds: dict[int, Find] = {}
        self._log = log
        if log:
            log.parent.mkdir(parents=True, exist_ok=True)
            self._append("")  # so that an unwritable path fails before the flight

    def update(
        self, seconds: float, image: Image | None, found: Detections, places: Places | None, to_globe: ToGlobe | None
    ) -> list[Find]:
        """Take in one frame. Return the finds that are newly confirmed, which are logged once each."""
        place_of = {} if places is None else {row: index for index, row in enumerate(places.rows.tolist())}
        errors = [] if places is None else np.sqrt(places.covariances[:, 0, 0] + places.covariances[:, 1, 1]).tolist()
        tracks = [] if found.track_ids is None else found.track_ids.tolist()
        for row, (track, label, score) in enumerate(
            zip(tracks, found.labels.tolist(), found.scores.tolist(), strict=False)
        ):
            if not track:
                continue
            find = self._finds.get(track) or self._finds.setdefault(track, Find(track, seconds, seconds))
            find.last, find.name, find.sightings = seconds, found.class_names[label], find.sightings + 1
            if score > find.score:
                find.score, find.crop = (
                    score,
                    _crop(image, found.boxes[row]) if self._log and image is not None else None,
                )
            if places and row in place_of and errors[place_of[row]] < find.error:
                find.position, find.error = places.positions[place_of[row]], errors[place_of[row]]
                find.globe = to_globe(find.position) if to_globe else None
        return self._settle(
            lambda find: abs(seconds - find.first) >= SETTLE_SECONDS,
            lambda find: abs(seconds - find.last) > FORGET_SECONDS,
        )

    def close(self) -> None:
        self._settle(lambda _: True, lambda _: True)

    def _settle(self, due: Callable[[Find], bool], over: Callable[[Find], bool]) -> list[Find]:
        fresh = [
            find for find in self._finds.values() if not find.announced and find.sightings >= CONFIRMED and due(find)
        ]
        gone = [self._finds.pop(track) for track, find in list(self._finds.items()) if over(find)]
        for find in fresh:
            find.announced = True
        if self._log:
            if fresh:
                self._append("".join(json.dumps(self._feature(find)) + "\n" for find in fresh))
            for find in fresh + gone:  # a better crop from later on replaces the first
                if find.announced and find.crop is not None:
                    write_image(self._log.parent / self._crop_name(find), find.crop)
                    find.crop = None
        return fresh

    def _crop_name(self, find: Find) -> str:
        assert self._log
        return f"{self._log.stem}-crops/{find.first:.0f}-{find.track}.jpg"

    def _feature(self, find: Find) -> dict[str, object]:
        properties = {"time": find.first, "track_id": find.track, "class": find.name, "score": round(find.score, 3)}
        properties["crop"] = None if find.crop is None else self._crop_name(find)
        if find.position is not None:
            properties |= {"position": find.position.round(2).tolist(), "error": round(find.error, 2)}
        geometry = find.globe and {"type": "Point", "coordinates": [round(degrees, 8) for degrees in find.globe]}
        return {"type": "Feature", "geometry": geometry, "properties": properties}

    def _append(self, lines: str) -> None:
        assert self._log
        with self._log.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            torn = file.read(1) not in (b"", b"\n")  # by a power loss; the next line must not join it
            file.write(b"\n" * torn + lines.encode())
            file.flush()
            os.fsync(file.fileno())


def _crop(image: Image, box: np.ndarray) -> Image | None:
    margin = CROP_MARGIN * (box[2:] - box[:2]).max()
    x1, y1, x2, y2 = (box + [-margin, -margin, margin, margin]).round().astype(int).clip(min=0)
    crop = image[y1:y2, x1:x2]
    return crop.copy() if crop.size else None
