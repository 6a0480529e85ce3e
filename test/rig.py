"""Real node processes, and a plain rclpy node that talks to them as any other package would."""

import array
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

NUMBERS = itertools.count()


def image_message(image, second, frame_id="camera"):
    height, width = image.shape[:2]
    message = Image(height=height, width=width, encoding="bgr8", step=3 * width)
    message.header.stamp.sec, message.header.frame_id = second, frame_id
    message.data = array.array("B", image.tobytes())
    return message


def corners(message):
    rows = [
        (d.bbox.center.position.x, d.bbox.center.position.y, d.bbox.size_x, d.bbox.size_y) for d in message.detections
    ]
    table = np.array(rows).reshape(-1, 4)
    return np.hstack([table[:, :2] - table[:, 2:] / 2, table[:, :2] + table[:, 2:] / 2])


def hypotheses(message):
    return [[(result.hypothesis.class_id, result.hypothesis.score) for result in d.results] for d in message.detections]


def assert_same(message, detections):
    """The message must hold exactly these detections, each with its hypotheses best first."""
    np.testing.assert_allclose(corners(message), detections.boxes, atol=1e-4)
    for listed, row in zip(hypotheses(message), detections.probabilities, strict=True):
        order = np.argsort(-row, kind="stable")[: np.count_nonzero(row)]
        assert [name for name, _ in listed] == [detections.class_names[label] for label in order]
        np.testing.assert_allclose([score for _, score in listed], row[order], atol=1e-5)


class Rig:
    def __init__(self):
        self.context = rclpy.Context()
        rclpy.init(context=self.context)
        self.namespace = f"/rig_{os.getpid()}_{next(NUMBERS)}"
        self.node = rclpy.create_node("rig", namespace=self.namespace, context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.processes, self.received, self._clients = [], defaultdict(list), {}
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115  closed in `close`
        self.listen(DiagnosticArray, "/diagnostics")

    def start(self, executable, *arguments, **parameters):
        entry = "replay import main" if executable == "replay_node" else f"container import {executable} as main"
        script = f"import sys; from hierlight_ros.{entry}; sys.exit(main())"
        flags = [part for name, value in parameters.items() for part in ("-p", f"{name}:={value}")]
        command = [sys.executable, "-c", script, "--ros-args", "-r", f"__ns:={self.namespace}", *arguments, *flags]
        self.processes.append(subprocess.Popen(command, stdout=self._log, stderr=self._log))
        return self.processes[-1]

    def start_stages(self, depth, **parameters):
        return [
            self.start("stage_node", "-r", f"__node:=stage_{n}", level=n, **parameters) for n in range(1, depth + 1)
        ]

    def listen(self, kind=Detection2DArray, topic="detections", qos=100):
        self.node.create_subscription(kind, topic, self.received[topic].append, qos)
        return self.received[topic]

    def wait(self, condition, seconds=60, meanwhile=None):
        """Spin until `condition` holds. `meanwhile` is called ten times a second."""
        deadline, due = time.monotonic() + seconds, 0
        while not (value := condition()):
            assert time.monotonic() < deadline, f"timed out; the nodes said:\n{self.log}"
            if meanwhile and time.monotonic() > due:
                meanwhile()
                due = time.monotonic() + 0.1
            self.executor.spin_once(0.01)
        return value

    def idle(self, seconds):
        deadline = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > deadline)

    def result_for(self, publisher, image, second):
        """Send a frame until its result comes."""
        message = image_message(image, second)
        results = self.received["detections"]
        return self.wait(
            lambda: next((result for result in results if result.header.stamp.sec == second), None),
            meanwhile=lambda: publisher.publish(message),
        )

    def status(self, node, text):
        """Return the first diagnostic status of `node` whose message holds `text`."""
        statuses = (status for message in self.received["/diagnostics"] for status in message.status)
        return next((s for s in statuses if s.name == f"{self.namespace}/{node}" and text in s.message), None)

    def call(self, kind, name, **fields):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
            self.wait(self._clients[name].service_is_ready)
            self.idle(0.5)  # the server must discover the client too
        future = self._clients[name].call_async(kind.Request(**fields))
        self.wait(future.done)
        return future.result()

    def set(self, node, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, f"{node}/set_parameters", parameters=parameters).results[0]

    @property
    def log(self):
        self._log.seek(0)
        return self._log.read()

    def close(self):
        for process in self.processes:
            process.terminate()
        try:
            for process in self.processes:
                process.wait(20)
            assert "Traceback" not in self.log
        finally:
            for process in self.processes:
                process.kill()
            self.node.destroy_node()
            rclpy.shutdown(context=self.context)
            self._log.close()
