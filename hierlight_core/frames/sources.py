"""Open whatever a user names as a source."""

import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2

from hierlight_core.errors import HierLightError
from hierlight_core.frames.flight import Flight, labelled_ground
from hierlight_core.frames.frame import Frame, OnFault, Source
from hierlight_core.frames.images import SUFFIXES, check_size, list_images, read_image
from hierlight_core.frames.live import LiveSource
from hierlight_core.frames.recorded import BagSource
from hierlight_core.frames.scenery import drawn_ground
from hierlight_core.options import Excerpt
from hierlight_core.wire.bag import is_bag

STILLS_RATE = 5.0


def open_source(name: str, excerpt: Excerpt | None = None, timeout: float = 5.0) -> Source:
    """Open an image, a folder, a video, a bag, a camera, a URL, a GStreamer pipeline, or `flight[:IMAGE]`."""
    path, excerpt = Path(name).expanduser(), excerpt or Excerpt()
    if _exists(name):
        if is_bag(path):
            return BagSource(path, excerpt)
        if is_stills(name):
            return Stills(list_images(path) if path.is_dir() else [path], excerpt)
        if path.is_file():
            return Video(path, excerpt)
    if not excerpt.whole and ("://" in name or " ! " in name or re.match(r"\d+$|/dev/v|flight(:|$)", name)):
        raise HierLightError("start, end and every apply to files and bags, not to a live source or a flight")
    if " ! " in name:
        return LiveSource(name, cv2.CAP_GSTREAMER, timeout)
    if name.isdecimal() or name.startswith(("/dev/video", "/dev/v4l/")):
        return LiveSource(f"/dev/video{name}" if name.isdecimal() else name, cv2.CAP_V4L2, timeout)
    if re.match(r"\w+://", name):
        return LiveSource(name, cv2.CAP_FFMPEG, timeout)
    if name == "flight":
        return Flight(drawn_ground())
    if name.startswith("flight:"):
        return Flight(labelled_ground(Path(name.removeprefix("flight:")).expanduser()))
    raise HierLightError(f"{name or 'source'}: no such file or folder")


def is_stills(name: str) -> bool:
    """Return whether `name` is an image or a folder of them, which need have nothing to do with each other."""
    path = Path(name).expanduser()
    return _exists(name) and not is_bag(path) and (path.is_dir() or path.suffix.lower() in SUFFIXES)


def is_tracked(name: str, choice: bool | None) -> bool:
    """Return whether to follow objects through this source: the user's choice, or else yes unless it is stills."""
    return not is_stills(name) if choice is None else choice


def _exists(name: str) -> bool:
    return os.path.exists(os.path.expanduser(name))  # noqa: PTH110, PTH111  Path reads "" as "."


class Stills:
    def __init__(self, paths: list[Path], excerpt: Excerpt):
        self.paths = [path for _, path in excerpt.of((index / STILLS_RATE, path) for index, path in enumerate(paths))]
        self.rate: float | None = STILLS_RATE
        self.length: int | None = len(self.paths)
        faults: list[HierLightError] = []
        if next(self.frames(faults.append), None) is None and faults:
            raise faults[0]

    def frames(self, on_fault: OnFault) -> Iterator[Frame]:
        for index, path in enumerate(self.paths):
            try:
                yield Frame(read_image(path), path.stem, seconds=index / STILLS_RATE)
            except HierLightError as error:
                on_fault(error)

    def close(self) -> None:
        pass


class Video:
    def __init__(self, path: Path, excerpt: Excerpt):
        self.path, self.excerpt = path, excerpt
        capture = self._open()
        text = (
            int(capture.get(cv2.CAP_PROP_FOURCC)).to_bytes(8, "little", signed=True).startswith(b"ansi")
        )  # FFmpeg plays those
        if capture.isOpened():
            check_size(
                int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)), str(path)
            )
        if text or not capture.grab():
            raise HierLightError(f"{path}: not an image or a video, or damaged")
        rate = capture.get(cv2.CAP_PROP_FPS)
        self.rate: float | None = rate if 0 < rate <= 1000 else 30.0
        self._count = max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
        self.length: int | None = (excerpt.whole and self._count) or None

    def _open(self) -> cv2.VideoCapture:
        return cv2.VideoCapture(str(self.path.resolve()), cv2.CAP_FFMPEG)

    def frames(self, on_fault: OnFault) -> Iterator[Frame]:
        capture = self._open()
        for index, seconds in self.excerpt.of((time, time) for time in self._grabs(capture, on_fault)):
            yield Frame(capture.retrieve()[1], index, seconds=seconds)

    def _grabs(self, capture: cv2.VideoCapture, on_fault: OnFault) -> Iterator[float]:
        """Step through the frames, and yield their times."""
        assert self.rate
        count, seconds = 0, 0.0
        while capture.grab():
            stated = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            # Ubuntu's OpenCV states 0 for the last frames, which the decoder gives after the file has ended.
            count, seconds = count + 1, seconds + 1 / self.rate if count and not stated else stated
            yield seconds
        # Many containers only estimate their length from their duration, so a variable rate must not count as damage.
        if max(count, seconds * self.rate) + 2 < 0.9 * self._count:
            on_fault(HierLightError(f"{self.path}: truncated or damaged after {count} of {self._count} frames"))

    def close(self) -> None:
        pass


def read_ahead(source: Source, on_fault: OnFault) -> Iterator[Frame]:
    """Yield the source's frames, decoding the next while the caller works on this one."""
    frames = source.frames(on_fault)
    if source.rate is None:  # it has its own thread, and a frame read early would be stale
        yield from frames
        return
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, frames, None)
        while (frame := coming.result()) is not None:
            coming = reader.submit(next, frames, None)
            yield frame
