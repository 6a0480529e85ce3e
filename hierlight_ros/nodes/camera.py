"""Publishes a file, a camera, a stream or a simulated flight."""

import threading
import time

from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo

from hierlight_core.errors import HierLightError
from hierlight_core.frames.flight import FlightFrame
from hierlight_core.frames.frame import Frame, Source
from hierlight_core.frames.sources import open_source
from hierlight_core.geometry.camera import Intrinsics
from hierlight_core.inference.cascade import Scene
from hierlight_core.wire.cdr import Header
from hierlight_ros.links import Outlet
from hierlight_ros.messages import airframe_pose, camera_info
from hierlight_ros.nodes.base import Step
from hierlight_ros.options import CameraNodeOptions
from hierlight_ros.packet import Packet


class CameraNode(Step[CameraNodeOptions]):
    options_type = CameraNodeOptions
    source: Source | None = None
    finished = False

    def advertise(self) -> None:
        self._images = self.outlet(Outlet, "image")
        self._info = self.create_publisher(CameraInfo, "camera_info", 10)
        self._poses = self.create_publisher(PoseStamped, "pose", 10)

    def load(self) -> None:
        if not self.options.source:
            raise HierLightError("source is empty; name one, as in `--ros-args -p source:=flight`")
        self._calibration = Intrinsics.read(self.options.calibration) if self.options.calibration else None
        self.source = open_source(self.options.source, self.options, self.options.timeout)

    def unload(self) -> None:
        if self.source:
            self.source.close()
        self.source = None

    def connect(self) -> None:
        assert self.source
        source, halted, self.finished = self.source, self.halted, False
        self.start_thread(lambda: self._play(source, halted))

    def _play(self, source: Source, halted: threading.Event) -> None:
        period = 1 / (self.options.rate or source.rate / self.options.every) if source.rate else 0
        if period:
            self.await_listener(self._images)
        due = time.monotonic()
        while not (self.finished or halted.is_set()):
            for frame in source.frames(lambda error: self.health.fault(str(error))):
                if halted.wait(due - time.monotonic()):
                    return
                due = max(due + period, time.monotonic())
                self._send(frame, 0 if period else time.monotonic() - frame.captured)
            self.finished = not self.options.loop
            halted.wait(
                due - time.monotonic() if due > time.monotonic() else period / 2
            )  # also if no frame was readable

    def _send(self, frame: Frame, waited: float) -> None:
        start = time.monotonic()
        stamp = max(self.get_clock().now().nanoseconds - round(1e9 * (waited + self.options.capture_latency)), 0)
        header = Header.at(stamp, self.options.frame_id)
        if isinstance(frame, FlightFrame) and self._poses.get_subscription_count():
            self._poses.publish(airframe_pose(header, frame.pose))
        if self._info.get_subscription_count():
            height, width = frame.image.shape[:2]
            degrees = self.options.field_of_view
            intrinsics = self._calibration or (
                Intrinsics.from_field_of_view(width, height, degrees) if degrees else frame.intrinsics
            )
            self._info.publish(camera_info(header, width, height, intrinsics))
        self._images.send(Packet(header, Scene(frame.image)))
        self.health.done(time.monotonic() - start, stamp)
