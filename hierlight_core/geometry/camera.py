"""The pinhole model. As in ROS, the top left pixel's centre is at (0, 0)."""

import dataclasses
import math

import numpy as np
from numpy.typing import NDArray

from hierlight_core.errors import HierLightError
from hierlight_core.files import read_yaml


@dataclasses.dataclass(frozen=True, eq=False)
class Intrinsics:
    width: int
    height: int
    matrix: NDArray[np.float64]  # 3×3
    distortion: tuple[float, ...] = (0.0,) * 5
    distortion_model: str = "plumb_bob"

    @classmethod
    def from_field_of_view(cls, width: int, height: int, degrees: float) -> "Intrinsics":
        """Return an ideal camera with this horizontal field of view."""
        focal = width / 2 / math.tan(math.radians(degrees) / 2)
        return cls(width, height, np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]]))

    @classmethod
    def read(cls, name: str) -> "Intrinsics":
        """Read the YAML file that ROS's camera_calibration writes."""
        path, entries = read_yaml(name.removeprefix("file://"), None, "calibration")
        try:
            width, height = int(entries["image_width"]), int(entries["image_height"])
            matrix = np.array(entries["camera_matrix"]["data"], float).reshape(3, 3)
            distortion = tuple(map(float, entries["distortion_coefficients"]["data"]))
        except (KeyError, TypeError, ValueError) as error:
            raise HierLightError(f"{path}: not a camera_calibration file; missing or wrong: {error}") from error
        if min(width, height, matrix[0, 0], matrix[1, 1]) <= 0:
            raise HierLightError(f"{path}: the image size and the focal lengths must be above zero")
        return cls(width, height, matrix, distortion, str(entries.get("distortion_model", cls.distortion_model)))

    def rescaled(self, width: int, height: int) -> "Intrinsics":
        """Return the same camera for its picture resized to `width` × `height`."""
        x, y = width / self.width, height / self.height
        resize = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
        return dataclasses.replace(self, width=width, height=height, matrix=resize @ self.matrix)


@dataclasses.dataclass(frozen=True, eq=False)
class Pose:
    """A camera's optical frame (x right, y down, z forward) in the world (x east, y north, z up), in metres."""

    position: NDArray[np.float64]
    rotation: NDArray[np.float64]  # 3×3, from optical to world
