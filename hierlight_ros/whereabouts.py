"""What the locator knows of the camera: its intrinsics, its pose at a stamp, and where on the globe that is."""

import importlib.util
import math
import time

import numpy as np
from geometry_msgs.msg import PoseStamped, QuaternionStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, NavSatFix, NavSatStatus

from hierlight_core.errors import HierLightError
from hierlight_core.frames.images import Image
from hierlight_core.geometry.camera import Intrinsics, Pose
from hierlight_core.geometry.ground import shifted
from hierlight_core.geometry.poses import PoseHistory, Rotation, camera_pose
from hierlight_core.tracking.finds import ToGlobe
from hierlight_core.wire.cdr import Header
from hierlight_ros.messages import read_header, read_intrinsics
from hierlight_ros.options import LocatorNodeOptions

SENSOR = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)  # MAVROS offers no more
FIX_AGE = 5.0  # seconds


class Whereabouts:
    """The pose comes from `pose` or `odometry` once either has spoken, and until then from TF."""

    def __init__(self, node: Node, options: LocatorNodeOptions):
        self._node, self._options, self._frame = node, options, options.world_frame
        self._body, self._gimbal = PoseHistory(), PoseHistory()
        self._intrinsics: Intrinsics | None = None
        self._fixes: list[NavSatFix] = []
        inputs = [
            (CameraInfo, "camera_info", lambda message: setattr(self, "_intrinsics", read_intrinsics(message))),
            (PoseStamped, "pose", self._on_pose),
            (
                Odometry,
                "odometry",
                lambda message: self._on_pose(PoseStamped(header=message.header, pose=message.pose.pose)),
            ),
            (QuaternionStamped, "gimbal", self._on_gimbal),
            (NavSatFix, "fix", self._on_fix),
        ]
        self._subscriptions = [
            node.create_subscription(kind, topic, callback, SENSOR) for kind, topic, callback in inputs
        ]
        self._tf = None
        if importlib.util.find_spec("tf2_ros"):  # the development wheels lack it
            import tf2_ros

            self._tf = tf2_ros.TransformListener(tf2_ros.Buffer(), node)

    def _on_pose(self, message: PoseStamped) -> None:
        at, turn = message.pose.position, message.pose.orientation
        self._frame = message.header.frame_id or self._frame
        self._body.add(read_header(message.header).seconds, (at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w))

    def _on_gimbal(self, message: QuaternionStamped) -> None:
        turn = message.quaternion
        self._gimbal.add(read_header(message.header).seconds, (0, 0, 0), (turn.x, turn.y, turn.z, turn.w))

    def _on_fix(self, message: NavSatFix) -> None:
        if message.status.status >= NavSatStatus.STATUS_FIX and math.isfinite(message.latitude + message.longitude):
            self._fixes = [*self._fixes[-19:], message]

    def intrinsics(self, image: Image | None) -> Intrinsics:
        if self._intrinsics is None:
            raise HierLightError(f"no calibration on {self._node.resolve_topic_name('camera_info')}")
        return self._intrinsics if image is None else self._intrinsics.rescaled(image.shape[1], image.shape[0])

    def pose(self, header: Header, wait: bool = False) -> tuple[str, Pose]:
        """Return the world's frame and the camera's pose in it. With `wait`, a pose that is due is awaited."""
        options, deadline = self._options, time.monotonic() + wait * self._options.pose_tolerance
        if self._body.newest is None:
            return options.world_frame, self._from_tf(header, deadline)
        histories = {"pose": self._body} | ({} if options.gimbal == "none" else {"gimbal attitude": self._gimbal})
        while time.monotonic() < deadline and any(
            0 < header.seconds - (one.newest or 0) < 1 for one in histories.values()
        ):
            time.sleep(0.005)
        found = []
        for name, history in histories.items():
            if not (entry := history.at(header.seconds, options.pose_tolerance)):
                raise HierLightError(f"no {name} within {options.pose_tolerance:g} s of the frame's stamp")
            found.append(entry)
        return self._frame, camera_pose(*found[0], options, found[1][1] if found[1:] else None)

    def _from_tf(self, header: Header, deadline: float) -> Pose:
        frames = (
            self._options.world_frame,
            header.frame_id,
            Time(nanoseconds=max(header.nanoseconds, 1)),
        )  # 0 means latest
        while self._tf and not self._tf.buffer.can_transform(*frames) and time.monotonic() < deadline:
            time.sleep(0.005)
        if not self._tf or not self._tf.buffer.can_transform(*frames):
            raise HierLightError(
                f"nothing on pose or odometry, and no TF from {frames[0]} to {frames[1]} at the frame's stamp"
            )
        transform = self._tf.buffer.lookup_transform(*frames).transform
        at, turn = transform.translation, transform.rotation
        return Pose(np.array([at.x, at.y, at.z]), Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix())

    def to_globe(self, header: Header) -> ToGlobe | None:
        """Anchor the world, whose x must be east and y north, by the latest fix that has a pose."""
        for fix in reversed(self._fixes):
            when = read_header(fix.header)._replace(frame_id=header.frame_id)
            if abs(when.seconds - header.seconds) <= FIX_AGE:
                try:
                    origin = self.pose(when)[1].position
                except HierLightError:
                    continue
                return lambda position: shifted(fix.longitude, fix.latitude, *(position - origin)[:2].tolist())
        return None

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)
        if self._tf:
            self._tf.unregister()
