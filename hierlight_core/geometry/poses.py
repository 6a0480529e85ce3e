"""The camera's pose at a stamp, from the airframe's poses and a mount or a gimbal. Frames follow REP 103."""

import bisect
from collections import deque
from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from hierlight_core.geometry.camera import Pose
from hierlight_core.options import MountOptions

OPTICAL = Rotation.from_matrix([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])  # from x right, y down to x forward, y left
KEPT = 2000


class PoseHistory:
    """One thread may add while another asks."""

    def __init__(self) -> None:
        self._entries: deque[tuple[float, Sequence[float], Sequence[float]]] = deque(maxlen=KEPT)

    @property
    def newest(self) -> float | None:
        return self._entries[-1][0] if self._entries else None

    def add(self, seconds: float, position: Sequence[float], quaternion: Sequence[float]) -> None:
        """`quaternion` is x, y, z, w. One that is no rotation is skipped; a jump back in time starts afresh."""
        if np.isfinite([*position, *quaternion]).all() and abs(np.linalg.norm(quaternion) - 1) < 0.1:
            if self._entries and seconds < self._entries[-1][0]:
                self._entries = deque(maxlen=KEPT)
            self._entries.append((seconds, position, quaternion))

    def at(self, seconds: float, tolerance: float) -> tuple[np.ndarray, Rotation] | None:
        """Interpolate. Return None unless a pose lies within `tolerance` seconds."""
        entries = list(self._entries)
        index = bisect.bisect_left(entries, seconds, key=lambda entry: entry[0])
        around = entries[max(index - 1, 0) : index + 1]
        if not any(abs(entry[0] - seconds) <= tolerance for entry in around):
            return None
        (start, here, first), (end, there, second) = around[0], around[-1]
        share = (seconds - start) / (end - start) if end > start else 0
        rotation = Rotation.from_quat(first)
        turn = (rotation.inv() * Rotation.from_quat(second)).as_rotvec()
        return np.add(here, share * np.subtract(there, here)), rotation * Rotation.from_rotvec(share * turn)


def mount_rotation(options: MountOptions) -> Rotation:
    return Rotation.from_euler("xyz", [options.mount_roll, options.mount_pitch, options.mount_yaw], degrees=True)


def camera_pose(position: np.ndarray, body: Rotation, options: MountOptions, gimbal: Rotation | None) -> Pose:
    """A gimbal's attitude is relative to the horizon, and to the airframe's heading or to north; never to its bank."""
    if gimbal is None:
        link = body * mount_rotation(options)
    else:
        forward = body.apply([1, 0, 0])
        heading = np.pi / 2 if options.gimbal == "north" else np.arctan2(forward[1], forward[0])
        link = Rotation.from_rotvec([0, 0, heading]) * gimbal
    return Pose(
        position + body.apply([options.mount_x, options.mount_y, options.mount_z]), (link * OPTICAL).as_matrix()
    )


def body_quaternion(camera: Pose) -> list[float]:
    """Return the attitude of an airframe that carries `camera` on the default mount."""
    return (Rotation.from_matrix(camera.rotation) * (mount_rotation(MountOptions()) * OPTICAL).inv()).as_quat().tolist()
