"""Read and write ROS 2 bags, MCAP and sqlite3. Messages stay bytes, so a bag needs no type definitions."""

import contextlib
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hierlight_core.errors import HierLightError

IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
DETECTIONS = "vision_msgs/msg/Detection2DArray"
STORAGE_SUFFIXES = (".mcap", ".db3")
VISION_MSGS = {  # the fields of version 4.1.1
    "Point2D": "float64 x\nfloat64 y",
    "Pose2D": "Point2D position\nfloat64 theta",
    "BoundingBox2D": "Pose2D center\nfloat64 size_x\nfloat64 size_y",
    "ObjectHypothesis": "string class_id\nfloat64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose",
    "Detection2D": "std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox2D bbox\nstring id",
    "Detection2DArray": "std_msgs/Header header\nDetection2D[] detections",
}


def _storage_files(path: Path) -> list[Path]:
    """Return a bag's files in the order that they were recorded."""
    found = [
        file
        for file in (path.iterdir() if path.is_dir() else [path])
        if file.name.removesuffix(".zstd").endswith(STORAGE_SUFFIXES)
    ]
    return sorted(found, key=lambda file: (len(file.name), file.name))


def is_bag(path: Path) -> bool:
    return path.exists() and (bool(_storage_files(path)) or (path.is_file() and path.suffix == ".bag"))


class Bag(contextlib.ExitStack):
    """A bag's folder, or one file of it. A recorder that lost power wrote no metadata.yaml, so that is optional."""

    def __init__(self, path: Path):
        from rosbags.rosbag2 import Reader

        super().__init__()
        self.path = path
        parts = _storage_files(path) if path.is_dir() and not (path / "metadata.yaml").exists() else [path]
        if (
            path.is_dir()
            and parts != [path]
            and len({re.sub(r"_\d+$", "", part.name.partition(".")[0]) for part in parts}) > 1
        ):
            raise HierLightError(f"{path}: holds several bags; name one")
        with self._errors(), contextlib.ExitStack() as opened:
            self._readers = [opened.enter_context(Reader(part)) for part in parts]
            self.push(opened.pop_all())
        self.notes: Mapping[str, str] = (self._readers[0].storage.metadata.custom or {}) if self._readers else {}
        self.start: int = min(reader.start_time for reader in self._readers)
        self.seconds: float = max(max(reader.end_time for reader in self._readers) - 1 - self.start, 0) / 1e9

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # from rosbags, SQLite and each decompressor
            old = "not ros2" in str(error) or (self.path.is_file() and self.path.suffix == ".bag")
            cause = (
                "is a ROS 1 bag; convert it with `rosbags-convert`"
                if old
                else f"damaged or cut off ({error}); `mcap recover` may save an MCAP file"
            )
            raise HierLightError(f"{self.path}: {cause}") from error

    def topics(self, *kinds: str) -> list[str]:
        return sorted(
            {
                link.topic
                for reader in self._readers
                for link in reader.connections
                if link.msgtype in kinds and link.msgcount
            }
        )

    def choose(self, wanted: str, *kinds: str, besides: str = "") -> str:
        """Return the topic `wanted`, or the only one of these kinds."""
        topics = [topic for topic in self.topics(*kinds) if wanted or topic != besides]
        chosen = [topic for topic in topics if not wanted or topic.lstrip("/") == wanted.lstrip("/")]
        if len(chosen) == 1:
            return chosen[0]
        name = kinds[0].rpartition("/")[2]
        if not topics:
            raise HierLightError(
                f"{self.path}: has no {name} topic" + (f" but {besides}" if self.topics(*kinds) else "")
            )
        fault = f"has no {wanted}" if wanted else f"has several {name} topics"
        raise HierLightError(f"{self.path}: {fault}; set `topic` to one of {', '.join(topics)}")

    def count(self, topic: str) -> int:
        return sum(link.msgcount for reader in self._readers for link in reader.connections if link.topic == topic)

    def messages(self, topic: str) -> Iterator[tuple[int, bytes]]:
        """Yield each message's time of recording, in nanoseconds, and its bytes."""
        with self._errors():
            for reader in self._readers:
                if links := [link for link in reader.connections if link.topic == topic]:
                    yield from ((time, bytes(content)) for _, time, content in reader.messages(links))


class BagWriter:
    """The bag appears at `path`, in place of any that was there, only once it is whole."""

    def __init__(self, path: Path, storage: str, notes: Mapping[str, str]):
        from rosbags.rosbag2 import StoragePlugin, Writer
        from rosbags.typesys import Stores, get_types_from_msg, get_typestore

        if path.exists() and not (path.is_dir() and (is_bag(path) or not any(path.iterdir()))):
            raise HierLightError(f"{path}: exists and is not a bag's folder; choose another path")
        self._types = get_typestore(Stores.ROS2_JAZZY)
        for name, fields in VISION_MSGS.items():
            self._types.register(get_types_from_msg(fields, f"vision_msgs/msg/{name}"))
        self._path, self._scratch = path, path.resolve().with_name(f".{path.resolve().name}.partial")
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._writer = Writer(
            self._scratch / path.resolve().name, version=8, storage_plugin=StoragePlugin[storage.upper()]
        )
        for key, value in notes.items():
            self._writer.set_custom_data(key, value)
        self._links: dict[str, Any] = {}

    def __enter__(self) -> "BagWriter":
        self._writer.open()
        return self

    def write(self, topic: str, kind: str, time: int, content: bytes) -> None:
        if topic not in self._links:
            self._links[topic] = self._writer.add_connection(topic, kind, typestore=self._types)
        self._writer.write(self._links[topic], time, content)

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._writer.close()
        if failure is None:
            if self._path.exists():
                self._path.rename(self._scratch / ".old")
            self._writer.path.rename(self._path)
        shutil.rmtree(self._scratch)
