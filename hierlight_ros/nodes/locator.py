"""Puts detections on the ground, off the frame's path, and only while someone listens or a log is kept."""

from pathlib import Path

from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from hierlight_core.errors import HierLightError
from hierlight_core.geometry.ground import footprint, locate
from hierlight_core.tracking.finds import Finds
from hierlight_core.wire.class_map import ClassMap
from hierlight_core.wire.detections import encode_places
from hierlight_ros.links import Deliver
from hierlight_ros.markers import ground_markers
from hierlight_ros.nodes.base import QUEUE, Step
from hierlight_ros.options import LocatorNodeOptions
from hierlight_ros.packet import Packet
from hierlight_ros.subscribers import DetectionsSubscriber
from hierlight_ros.whereabouts import Whereabouts


class LocatorNode(Step[LocatorNodeOptions]):
    options_type = LocatorNodeOptions
    _finds: Finds | None = None
    _whereabouts: Whereabouts | None = None

    def advertise(self) -> None:
        self._places = self.create_publisher(Detection3DArray, "detections_3d", 10)
        self._markers = self.create_publisher(MarkerArray, "markers", 100)

    def load(self) -> None:
        self._finds = Finds(Path(self.options.log_file).expanduser() if self.options.log_file else None)

    def unload(self) -> None:
        if self._finds:
            self._finds.close()
        self._finds = None

    def wanted(self) -> bool:
        return bool(
            self.options.log_file or self._places.get_subscription_count() or self._markers.get_subscription_count()
        )

    def connect(self) -> None:
        def remote(deliver: Deliver) -> DetectionsSubscriber:
            return DetectionsSubscriber(self, deliver, "detections", ClassMap(), camera=True)

        self._whereabouts = Whereabouts(self, self.options)
        self.listen("detections", remote, QUEUE)

    def stop_listening(self) -> None:
        super().stop_listening()
        if self._whereabouts:
            self._whereabouts.close()
        self._whereabouts = None

    def process(self, packet: Packet) -> None:
        whereabouts, found, seconds = self._whereabouts, packet.detections, packet.header.nanoseconds / 1e9
        if whereabouts is None or self._finds is None or found is None:
            return
        try:
            intrinsics = whereabouts.intrinsics(packet.image)
            frame, pose = whereabouts.pose(packet.header, wait=True)
        except HierLightError as error:
            self.health.warn(f"no positions: {error}", "unlocated")
            self._finds.update(seconds, packet.image, found, None, None)
            self._places.publish(encode_places(packet.header._replace(frame_id=self.options.world_frame), found, None))
            return
        header, places = packet.header._replace(frame_id=frame), locate(found.boxes, intrinsics, pose, self.options)
        if self._places.get_subscription_count():
            self._places.publish(encode_places(header, found, places))
        fresh = self._finds.update(seconds, packet.image, found, places, whereabouts.to_globe(packet.header))
        if self._markers.get_subscription_count():
            self._markers.publish(ground_markers(header, fresh, footprint(intrinsics, pose, self.options)))
