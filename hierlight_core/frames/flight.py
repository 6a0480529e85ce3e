"""A virtual camera that flies over a labelled picture, and so knows its own pose and the true boxes."""

import dataclasses
import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from hierlight_core import boxes
from hierlight_core.boxes import Boxes
from hierlight_core.datasets import read_dataset
from hierlight_core.detections import Detections
from hierlight_core.errors import HierLightError
from hierlight_core.frames.frame import Frame, OnFault
from hierlight_core.frames.images import GREY, Image, read_image
from hierlight_core.geometry.camera import Intrinsics, Pose

LABELLED_WIDTH = 110.0  # metres that a labelled picture is taken to span


@dataclasses.dataclass(frozen=True, eq=False)
class Ground:
    """A picture laid flat, with its centre at the world's origin and its top to the north."""

    image: Image
    objects: Detections
    metres_per_pixel: float

    def to_world(self) -> NDArray[np.float64]:
        """Return the 3×3 map from box coordinates to east and north."""
        height, width = self.image.shape[:2]
        scale = self.metres_per_pixel
        return np.array([[scale, 0, -scale * width / 2], [0, -scale, scale * height / 2], [0, 0, 1]])


def labelled_ground(path: Path) -> Ground:
    """Lay out one image of a data set, such as `val/images/0001.jpg`."""
    image = read_image(path)
    dataset = read_dataset(path.absolute().parent.parent, "val")
    sample = next((sample for sample in dataset.samples if sample.path.samefile(path)), None)
    if sample is None:
        raise HierLightError(f"{path}: is not one of its data set's images")
    return Ground(
        image,
        Detections.from_labels(sample.boxes, sample.labels, 1.0, dataset.class_names),
        LABELLED_WIDTH / image.shape[1],
    )


@dataclasses.dataclass(frozen=True)
class FlightPlan:
    """An arc that passes over the origin, heading east, at half time. Metres, seconds and degrees."""

    seconds: float = 8.0
    rate: float = 10.0
    altitude: float = 50.0
    speed: float = 4.0
    yaw_rate: float = 4.0
    climb: float = 0.5
    tilt: float = 0.0  # from straight down, towards the top of the picture
    width: int = 1280
    height: int = 720
    field_of_view: float = 60.0

    def pose(self, seconds: float) -> Pose:
        since = seconds - self.seconds / 2
        yaw, tilt = math.radians(self.yaw_rate) * since, math.radians(self.tilt)
        chord = self.speed * since * np.sinc(yaw / 2 / math.pi)
        position = np.array(
            [chord * math.cos(yaw / 2), chord * math.sin(yaw / 2), self.altitude + self.climb * seconds]
        )
        right = np.array([math.cos(yaw), math.sin(yaw), 0])
        forward = np.array([-math.sin(yaw) * math.sin(tilt), math.cos(yaw) * math.sin(tilt), -math.cos(tilt)])
        return Pose(position, np.column_stack([right, np.cross(forward, right), forward]))


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class FlightFrame(Frame):
    pose: Pose
    truth: Detections  # the objects that are at least half in view; a track id is the row in `Ground.objects`, from 1


class Flight:
    def __init__(self, ground: Ground, plan: FlightPlan | None = None):
        self.ground, self.plan = ground, plan or FlightPlan()
        self.rate: float | None = self.plan.rate
        self.length: int | None = round(self.plan.seconds * self.plan.rate)
        self.intrinsics = Intrinsics.from_field_of_view(self.plan.width, self.plan.height, self.plan.field_of_view)

    def frame(self, index: int) -> FlightFrame:
        pose = self.plan.pose(index / self.plan.rate)
        to_camera = pose.rotation.T @ np.column_stack([[1, 0, 0], [0, 1, 0], -pose.position])
        half_pixel = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])  # from pixel indices to box coordinates
        view = self.intrinsics.matrix @ to_camera @ self.ground.to_world()
        size = (self.plan.width, self.plan.height)
        image = cv2.warpPerspective(self.ground.image, view @ half_pixel, size, borderValue=(GREY,) * 3)

        whole, in_front = _projected(self.ground.objects.boxes, half_pixel @ view)
        cut = boxes.clip(whole, *size)
        seen = np.flatnonzero(in_front & (boxes.areas(cut) >= 0.5 * boxes.areas(whole)))
        truth = dataclasses.replace(self.ground.objects, boxes=cut, track_ids=np.arange(len(cut)) + 1)[seen]
        return FlightFrame(
            image,
            index,
            self.intrinsics,
            seconds=index / self.plan.rate,
            pose=pose,
            truth=truth,
        )

    def frames(self, on_fault: OnFault) -> Iterator[FlightFrame]:
        return map(self.frame, range(self.length or 0))

    def close(self) -> None:
        pass


def _projected(corners: Boxes, homography: NDArray[np.float64]) -> tuple[Boxes, NDArray[np.bool_]]:
    """Return the upright boxes around the mapped corners, and which of them lie in front of the camera."""
    points = corners[:, [[0, 1], [2, 1], [2, 3], [0, 3]]] @ homography[:, :2].T + homography[:, 2]
    flat = points[..., :2] / points[..., 2:]
    return np.hstack([flat.min(axis=1), flat.max(axis=1)]).astype(np.float32), points[..., 2].min(axis=1) > 0
