"""Draws the detections on their frame, in its own thread, and only while someone looks."""

import time

from sensor_msgs.msg import CompressedImage

from hierlight_core.frames.drawing import annotate, thumbnail
from hierlight_core.inference.cascade import Scene
from hierlight_core.wire.class_map import ClassMap
from hierlight_core.wire.images import encode_compressed
from hierlight_ros.links import Deliver, Outlet
from hierlight_ros.nodes.base import Step
from hierlight_ros.options import VisualizerNodeOptions
from hierlight_ros.packet import Packet
from hierlight_ros.subscribers import DetectionsSubscriber


class VisualizerNode(Step[VisualizerNodeOptions]):
    options_type = VisualizerNodeOptions
    _link_free = 0.0  # when the radio link will have carried the last picture

    def advertise(self) -> None:
        self._annotated = self.outlet(Outlet, "annotated")
        self._compressed = self.create_publisher(CompressedImage, "annotated/compressed", 1)

    def wanted(self) -> bool:
        return self._annotated.heard or self._compressed.get_subscription_count() > 0

    def connect(self) -> None:
        def remote(deliver: Deliver) -> DetectionsSubscriber:
            return DetectionsSubscriber(self, deliver, "detections", ClassMap(), camera=True)

        self.listen("detections", remote, queue=1)

    def process(self, packet: Packet) -> None:
        assert packet.detections is not None
        if packet.image is None:
            self.health.warn("cannot draw detections that lack their frame", "missing_frame")
            return
        if self._annotated.heard:
            self._annotated.send(Packet(packet.header, Scene(annotate(packet.image, packet.detections))))
        if self._compressed.get_subscription_count() and time.monotonic() >= self._link_free:
            jpeg = thumbnail(packet.image, packet.detections, self.options.link_width)
            message = encode_compressed(packet.header, "bgr8; jpeg compressed bgr8", jpeg)
            self._link_free = time.monotonic() + 8 * len(message) / (1000 * self.options.link_kbits)
            self._compressed.publish(message)
