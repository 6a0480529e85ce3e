"""Draws the detections on their frame, in its own thread, and only while someone looks."""

from hierlight_core.frames.drawing import annotate
from hierlight_core.inference.cascade import Scene
from hierlight_core.wire.class_map import ClassMap
from hierlight_ros.links import Deliver, Outlet
from hierlight_ros.nodes.base import Step
from hierlight_ros.options import NodeOptions
from hierlight_ros.packet import Packet
from hierlight_ros.subscribers import DetectionsSubscriber

HISTORY_BYTES = 128 << 20


class VisualizerNode(Step[NodeOptions]):
    options_type = NodeOptions

    def advertise(self) -> None:
        self._annotated = self.outlet(Outlet, "annotated")

    def connect(self) -> None:
        if self._annotated.heard and not self.listening:
            self.listen("detections", self._subscribe, queue=1)
        elif not self._annotated.heard:
            self.stop_listening()

    def _subscribe(self, deliver: Deliver) -> DetectionsSubscriber:
        return DetectionsSubscriber(self, deliver, "detections", ClassMap(), True, HISTORY_BYTES)

    def tick(self) -> None:
        if not self.halted.is_set():
            self.connect()
        super().tick()

    def process(self, packet: Packet) -> None:
        assert packet.detections is not None
        if packet.scene:
            self._annotated.send(Packet(packet.header, Scene(annotate(packet.scene.image, packet.detections))))
        else:
            self.health.warn("cannot draw detections that lack their frame", "missing_frame")
