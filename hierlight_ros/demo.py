"""Run the ROS graph on one source, print its rate and latency, write what it saw, and exit."""

import argparse
import statistics
import sys
import time
from pathlib import Path

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray
from visualization_msgs.msg import MarkerArray

from hierlight_core.cli.flags import add_settings
from hierlight_core.errors import HierLightError
from hierlight_core.frames.drawing import VideoWriter, draw_map
from hierlight_core.frames.flight import Flight
from hierlight_core.frames.images import write_image
from hierlight_core.options import SOURCES, PipelineOptions
from hierlight_core.wire.cdr import Reader
from hierlight_core.wire.images import ImageMessage
from hierlight_ros.container import add_pipeline
from hierlight_ros.host import Host, serve
from hierlight_ros.nodes.camera import CameraNode

LIVE_SECONDS = 10.0
QUIET_SECONDS = 0.5


class Monitor(Node):
    """An ordinary subscriber to the graph's outputs."""

    def __init__(self, video: VideoWriter | None, mapped: bool):
        super().__init__("demo")
        self.video, self.mapped = video, mapped
        self.footprint = np.empty((0, 2))
        self.places: list[tuple[str, float, float]] = []
        if mapped:
            self.create_subscription(MarkerArray, "markers", self._on_markers, 100)
        self.results: list[tuple[float, float, int]] = []  # arrival, latency, detections
        self.picture: np.ndarray | None = None
        self.create_subscription(Detection2DArray, "detections", self._on_detections, 100, raw=True)
        self.create_subscription(Image, "annotated", self._on_picture, 10, raw=True)

    def _on_detections(self, content: bytes) -> None:
        reader = Reader(content)
        latency = (self.get_clock().now().nanoseconds - reader.header().nanoseconds) / 1e9
        self.results.append((time.monotonic(), latency, reader.numbers("I")[0]))

    def _on_picture(self, content: bytes) -> None:
        self.picture = ImageMessage(content).pixels()
        if self.mapped:
            ground = (
                draw_map(self.footprint, self.places, len(self.picture))
                if len(self.footprint)
                else 0 * self.picture[:, : len(self.picture)]
            )
            self.picture = np.hstack([self.picture, ground])
        if self.video:
            self.video.write(self.picture)

    def _on_markers(self, message: MarkerArray) -> None:
        self.footprint = np.array([(point.x, point.y) for point in message.markers[0].points]).reshape(-1, 2)
        self.places += [
            (marker.text, marker.pose.position.x, marker.pose.position.y) for marker in message.markers if marker.text
        ]


def fly(host: Host, arguments: argparse.Namespace) -> None:
    given = {name: value for name in PipelineOptions.specs() if (value := getattr(arguments, name)) is not None}
    add_pipeline(host, given | {"source": arguments.source, "loop": False, "autostart": False})
    camera, detector, *_, locator, visualizer = host.nodes
    assert isinstance(camera, CameraNode)
    host.configure(host.nodes)
    assert camera.source
    stem = _unused_stem(arguments.out)
    video = None if camera.source.length == 1 else VideoWriter(stem.with_suffix(".mp4"), camera.source.rate or 15)
    monitor = Monitor(video, mapped=isinstance(camera.source, Flight))
    host.executor.add_node(monitor)
    host.activate(host.nodes[1:])
    host.spin(until=lambda: visualizer.listening and locator.listening == monitor.mapped)

    host.activate([camera])
    deadline = time.monotonic() + (LIVE_SECONDS if camera.source.rate is None else float("inf"))
    host.spin(until=lambda: camera.finished or time.monotonic() > deadline)
    camera.trigger_deactivate()
    sent, counts = camera.health.counts["frames"], detector.health.counts
    host.spin(until=lambda: counts["frames"] + counts["faults"] + counts["dropped"] >= sent)
    deadline = time.monotonic() + QUIET_SECONDS
    host.spin(until=lambda: time.monotonic() > deadline and not visualizer.busy)
    if monitor.video:
        monitor.video.close()
    if not (monitor.results and monitor.picture is not None):
        raise HierLightError(f"{arguments.source}: gave no results")

    write_image(stem.with_suffix(".jpg"), monitor.picture)
    arrivals, latencies, objects = zip(*monitor.results, strict=True)
    rate = (
        f"{(len(arrivals) - 1) / (arrivals[-1] - arrivals[0]):.1f} frames/s, paced by the source"
        if len(arrivals) > 1
        else "one frame"
    )
    print(f"frames    {len(arrivals)} of {sent}, with {statistics.mean(objects):.1f} detections each")
    print(f"rate      {rate}")
    median, worst = 1000 * statistics.median(latencies), 1000 * max(latencies)
    print(f"latency   {median:.0f} ms median, {worst:.0f} ms worst, from stamp to result")
    if monitor.mapped:
        print(f"ground    {len(monitor.places)} objects tracked and placed")
    print("wrote    ", *sorted(stem.parent.glob(f"{stem.name}.*")))
    if camera.health.counts["faults"] and camera.source.rate:
        raise HierLightError(f"{arguments.source}: some of its frames could not be read")


def _unused_stem(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    number = 1
    while any(folder.glob(f"demo-{number}.*")):
        number += 1
    return folder / f"demo-{number}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    parser.add_argument(
        "source", metavar="SOURCE", nargs="?", default="flight", help=f"{SOURCES} (default: flight, over a drawn scene)"
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("demo-output"),
        metavar="DIR",
        help="Where the picture and video go (default: %(default)s)",
    )
    add_settings(parser, PipelineOptions)
    arguments = parser.parse_args()
    arguments.source = arguments.source or parser.error("SOURCE is empty")
    return serve(
        lambda host: fly(host, arguments), ["demo", "--ros-args", "-r", "__ns:=/hierlight_demo", "--log-level", "warn"]
    )


if __name__ == "__main__":
    sys.exit(main())
