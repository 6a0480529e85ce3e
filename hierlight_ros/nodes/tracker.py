"""Gives each detection its track's id and class."""

import time

from hierlight_core.inference.selection import Selector
from hierlight_core.tracking.tracker import Tracker
from hierlight_core.wire.class_map import ClassMap
from hierlight_ros.links import Deliver
from hierlight_ros.nodes.base import QUEUE, Step
from hierlight_ros.options import TrackerNodeOptions
from hierlight_ros.packet import Packet
from hierlight_ros.reporter import Reporter
from hierlight_ros.subscribers import DetectionsSubscriber

IDS_PER_SECOND = 10_000  # more than a tracker starts, so ids that count from the machine's uptime are never reused


class TrackerNode(Step[TrackerNodeOptions]):
    options_type = TrackerNodeOptions
    _reporter: Reporter | None = None

    def load(self) -> None:
        self._model = self.host.model(self.options.model)
        self._level = self._model.depth if self.options.cascade else 0
        self._tracker = Tracker(self._selector(self.options), self.options, round(IDS_PER_SECOND * time.monotonic()))
        self._reporter = Reporter(self, self._model)
        self.apply(self.options)

    def unload(self) -> None:
        if self._reporter:
            self._reporter.close()
        self._reporter = None

    def _selector(self, options: TrackerNodeOptions) -> Selector:
        return Selector(options, self._model.manifest.classes, self._model.confidence(self._level > 0))

    def apply(self, options: TrackerNodeOptions) -> None:
        assert self._reporter
        self._tracker.selector = self._selector(options)
        self._reporter.use(self._tracker.selector)

    def connect(self) -> None:
        topic, manifest = f"stage_{self._level}/detections", self._model.manifest
        class_map = ClassMap(manifest.classes, manifest.cascade.hierarchy if manifest.cascade else None, groups=False)

        def remote(deliver: Deliver) -> DetectionsSubscriber:
            return DetectionsSubscriber(self, deliver, topic, class_map, camera=self._level == 0)

        self.listen(topic, remote, QUEUE, inline=True)

    def process(self, packet: Packet) -> None:
        assert self._reporter and packet.detections is not None
        passes = self._reporter.tiling.passes(packet.image)
        tracked = self._tracker(packet.image, packet.detections, packet.header.nanoseconds / 1e9 or None, passes)
        self._reporter.outlet.send(packet.with_detections(tracked))
