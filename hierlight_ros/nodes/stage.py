"""One level of the cascade."""

import numpy as np

from hierlight_core.errors import HierLightError
from hierlight_core.inference.cascade import Stage
from hierlight_core.inference.selection import Selector
from hierlight_core.inference.tiling import Tiling
from hierlight_core.wire.class_map import ClassMap
from hierlight_ros.links import Deliver, DetectionsOutlet
from hierlight_ros.nodes.base import QUEUE, Step
from hierlight_ros.options import StageNodeOptions
from hierlight_ros.packet import Packet
from hierlight_ros.reporter import Reporter
from hierlight_ros.subscribers import DetectionsSubscriber


class StageNode(Step[StageNodeOptions]):
    options_type = StageNodeOptions
    _stage: Stage | None = None
    _reporter: Reporter | None = None

    def load(self) -> None:
        runtime, level = self.host.runtime(self.options), self.options.level
        self._stage = Stage(runtime, level, self.options)
        self._tiling = Tiling(self.options, runtime.model)
        rules = self.options.class_map if level == 1 else ""
        self._class_map = ClassMap(self._stage.classes, self._stage.entry.hierarchy, rules, groups=level == 1)
        self._output = self.outlet(DetectionsOutlet, f"stage_{level}/detections")
        self._output.shown = self._stage.branches
        self._reporter = Reporter(self, runtime.model) if self.options.last and level == runtime.model.depth else None
        self.apply(self.options)

    def unload(self) -> None:
        if self._reporter:
            self._reporter.close()
        if self._stage:
            self.outlet(DetectionsOutlet, f"stage_{self._stage.level}/detections").shown = None
        self._stage = self._reporter = None

    def apply(self, options: StageNodeOptions) -> None:
        assert self._stage
        selector = Selector(options, self._stage.classes, self._stage.entry.confidence)
        self._stage.options = options
        if self._reporter:
            self._reporter.use(selector)

    def connect(self) -> None:
        topic, first = f"stage_{self.options.level - 1}/detections", self.options.level == 1

        def remote(deliver: Deliver) -> DetectionsSubscriber:
            return DetectionsSubscriber(
                self, deliver, topic, self._class_map, first, self.options.history_megabytes << 20
            )

        self.listen(topic, remote, QUEUE, inline=True)

    def process(self, packet: Packet) -> None:
        assert self._stage and packet.detections is not None
        detections = packet.detections
        if unknown := [
            detections.class_names[label] for label in np.unique(detections.labels) if label >= len(self._stage.classes)
        ]:
            self.health.warn(f"passed on unknown classes: {', '.join(unknown[:10])}; see class_map", "unknown_class")
        try:
            if packet.scene is None:
                raise HierLightError(f"no frame has their stamp, {packet.header.nanoseconds / 1e9:.3f}")
        except HierLightError as error:
            self.health.warn(f"passed on detections that lack their frame: {error}", "missing_frame")
            packet = Packet(packet.header, None, detections)
        else:
            packet = packet.with_detections(self._stage(packet.scene, detections, self._tiling.passes(packet.image)))
        if self._reporter:
            self._reporter.send(packet)
        else:
            self.await_listener(self._output)
        self._output.send(packet)
