"""Send a bag's frames through the live graph one at a time, so that none is lost, and score the answers."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from vision_msgs.msg import Detection2DArray

from hierlight_core.datasets import Dataset, read_dataset
from hierlight_core.datasets.bag import TRUTH_TOPIC
from hierlight_core.errors import HierLightError
from hierlight_core.evaluation.assessment import assess
from hierlight_core.evaluation.entrants import from_messages
from hierlight_core.frames.recorded import BagSource
from hierlight_core.inference.stock import open_model
from hierlight_core.wire.bag import DETECTIONS, Bag
from hierlight_core.wire.cdr import Reader
from hierlight_ros.host import Host, serve
from hierlight_ros.options import ReplayOptions
from hierlight_ros.parameters import declare

PATIENCE = 10  # times the timeout, for the graph to come up


class Replay(Node):
    def __init__(self, host: Host):
        super().__init__("replay")
        self.host, self.options = host, declare(self, ReplayOptions)
        self.source = BagSource(Path(self.options.bag), self.options)
        kind, topic = (CompressedImage, "image/compressed") if self.source.compressed else (Image, "image")
        self.publisher = self.create_publisher(kind, topic, 1)
        self.answers: list[bytes] = []
        self.sent = self.lost = 0
        self.create_subscription(Detection2DArray, "detections", self.answers.append, 10, raw=True)
        host.executor.add_node(self)

    def play(self) -> Iterator[tuple[int, bytes]]:
        """Yield each answer, with its frame's stamp plus the time that it took."""
        deadline = time.monotonic() + PATIENCE * self.options.result_timeout
        self.host.spin(until=lambda: self._connected() or time.monotonic() > deadline)
        if not (self._connected() or self.host.stopping):
            raise HierLightError(f"nothing subscribes to {self.publisher.topic_name} and answers on detections")
        for _, message in self.source.messages():
            if self.host.stopping:
                raise HierLightError(f"{self.options.bag}: interrupted after {self.sent} frames")
            start, stamp = time.monotonic(), message.header.nanoseconds
            self.publisher.publish(message.content)
            answer = self._await(stamp, start + self.options.result_timeout)
            self.sent, self.lost = self.sent + 1, self.lost + (answer is None)
            if answer:
                yield stamp + round(1e9 * (time.monotonic() - start)), answer

    def _connected(self) -> bool:
        return bool(self.publisher.get_subscription_count() and self.count_publishers("detections"))

    def _await(self, stamp: int, deadline: float) -> bytes | None:
        while time.monotonic() < deadline and not self.host.stopping:
            self.host.spin(until=lambda: bool(self.answers) or time.monotonic() > deadline)
            if self.answers and Reader(answer := self.answers.pop(0)).header().nanoseconds == stamp:
                return answer
        return None

    def truth(self) -> Dataset | None:
        """Return the labels of the frames that will be sent, if there are any."""
        with Bag(self.source.path) as bag:
            if not self.options.data and TRUTH_TOPIC not in bag.topics(DETECTIONS):
                return None
        dataset = read_dataset(Path(self.options.data or self.options.bag), "val")
        if not self.options.whole:
            stamps = {message.header.nanoseconds for _, message in self.source.messages()}
            dataset = dataset.subset([sample.stamp in stamps for sample in dataset.samples])
        return dataset if dataset.samples else None


def replay(host: Host) -> None:
    node = Replay(host)
    if labelled := node.truth():
        dataset = labelled.without(open_model(node.options.model).used_images())
        entrant = from_messages(node.options.model, node.play(), dataset)
        print(assess(dataset, [entrant], node.options, len(labelled.samples) - len(dataset.samples)))
    else:
        print(f"{sum(1 for _ in node.play())} results and no labels, so no score; see `hierlight extract`")
    print(f"replayed {node.sent} frames; {node.lost} timed out", flush=True)


def main() -> int:
    return serve(replay)


if __name__ == "__main__":
    sys.exit(main())
