"""Stage 0, and the graph's entrance: of the frames that arrive while it works, it takes the newest."""

from hierlight_core.inference.detector import BaseDetector
from hierlight_core.inference.selection import Selector
from hierlight_core.inference.stock import open_detector
from hierlight_core.inference.tiling import Tiling
from hierlight_ros.links import DetectionsOutlet
from hierlight_ros.nodes.base import Step
from hierlight_ros.options import DetectorNodeOptions
from hierlight_ros.packet import Packet
from hierlight_ros.reporter import Reporter
from hierlight_ros.subscribers import CameraSubscriber


class DetectorNode(Step[DetectorNodeOptions]):
    options_type = DetectorNodeOptions
    _detector: BaseDetector | None = None
    _reporter: Reporter | None = None

    def advertise(self) -> None:
        self._proposals = self.outlet(DetectionsOutlet, "stage_0/detections")

    def load(self) -> None:
        runtime = self.host.runtime(self.options)
        self._detector = open_detector(runtime, self.options.size)
        self._tiling = Tiling(self.options, runtime.model)
        self._reporter = Reporter(self, runtime.model) if self.options.last else None
        self.apply(self.options)
        self._detector.prepare(self.options.frame_height, self.options.frame_width)
        self.health.standing = runtime.warning
        self.get_logger().info(f"{runtime.model.name} at {self._detector.size} pixels, on {runtime.backend}")

    def unload(self) -> None:
        if self._reporter:
            self._reporter.close()
        self._detector = self._reporter = None

    def apply(self, options: DetectorNodeOptions) -> None:
        assert self._detector
        selector = Selector(
            options, self._detector.class_names, self._detector.runtime.model.confidence(not options.last)
        )
        self._threshold = options.detector_threshold(selector.confidence, not options.last)
        if self._reporter:
            self._reporter.use(selector)

    def connect(self) -> None:
        self.listen("image", lambda deliver: CameraSubscriber(self, deliver), queue=1)

    def process(self, packet: Packet) -> None:
        assert self._detector and packet.scene
        packet = packet.with_detections(self._tiling.detect(self._detector, packet.scene.image, self._threshold))
        if self._reporter:
            self._reporter.send(packet)
        else:
            self.await_listener(self._proposals)
        self._proposals.send(packet)
